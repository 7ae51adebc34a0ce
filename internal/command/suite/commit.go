package suite

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cudakit/internal/base/snapshot"
	"cudakit/internal/frontend"
	"cudakit/internal/run/job"
	"cudakit/internal/toolkit/nvcc"
)

// commit is a baseline in git.
type commit struct {
	*snapshot.Snapshot
	// version has all but a case's own Source.
	version frontend.Version
	// suiteFolder is the present suite file's, and version.Folder the old one's.
	suiteFolder string
	// err is why its files could not be checked out.
	err error
	// suiteUnreadable means that it has a suite file, but that its cases are unknown.
	suiteUnreadable bool
}

// loadCommit returns the cases of the commit's suite file.
func (b *baseline) loadCommit(ctx context.Context, f *File, ref string, running []*Case) ([]*Case, error) {
	cache, err := nvcc.CacheFolder()
	if err != nil {
		return nil, err
	}
	files, err := snapshot.Open(ctx, f.Folder, ref, cache)
	if err != nil {
		return nil, err
	}
	c := &commit{Snapshot: files, suiteFolder: f.Folder}
	b.commit, b.warnings = c, files.Warnings

	path := c.OldPath(ctx, filepath.Join(f.Folder, filepath.Base(f.Path)))
	c.version = frontend.Version{Root: c.Root, Snapshot: c.Folder, Folder: filepath.Dir(path)}
	if c.version.Folder != f.Folder {
		c.FolderMoved(f.Folder, c.version.Folder)
	}
	c.version.Env = c.environment(ctx)
	// The old cases probably name what the present ones do, so a partial clone can fetch it all at once.
	mentions := append([]string{filepath.Base(path)}, c.version.Env...)
	for _, one := range running {
		for _, part := range one.Parts {
			mentions = append(mentions, mentionsOf(part.Job.Source)...)
		}
	}
	c.err = c.CheckOut(ctx, mentions)
	if !c.Has(path) {
		return nil, nil
	}
	old, err := Load(c.version.Path(path))
	if err != nil {
		c.suiteUnreadable = true
		b.warnings = append(b.warnings, fmt.Sprintf("the old sources are built with the present flags, as the old suite file cannot be read: %s",
			strings.ReplaceAll(err.Error(), c.Folder+"/", "")))
		return nil, nil
	}
	return old.Cases, nil
}

// mentionsOf returns all that may name a file of the build.
func mentionsOf(s *frontend.Source) []string {
	if s == nil {
		return nil
	}
	return slices.Concat(s.Files, s.With, s.Links, s.NVCCFlags, s.Defines)
}

// checkOutOldSources adds the files that only the old cases name.
func (b *baseline) checkOutOldSources(ctx context.Context, running []*Case) {
	var mentions []string
	for _, c := range running {
		for part := range c.Parts {
			mentions = append(mentions, mentionsOf(b.oldSource(ctx, c, part))...)
		}
	}
	if b.commit.err == nil {
		b.commit.err = b.commit.CheckOut(ctx, mentions)
	}
}

// environment points the compiler's variables at the commit, where they name the working tree.
func (c *commit) environment(ctx context.Context) (variables []string) {
	move := func(path string) string { return c.version.Path(c.oldPath(ctx, path)) }
	for _, name := range []string{"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"} {
		if value := os.Getenv(name); value != "" {
			folders := filepath.SplitList(value)
			for i := range folders {
				folders[i] = move(folders[i])
			}
			variables = append(variables, name+"="+strings.Join(folders, ":"))
		}
	}
	for _, name := range []string{"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"} {
		flags := strings.Split(os.Getenv(name), " ")
		if moved := nvcc.MoveFlagPaths(flags, move); !slices.Equal(moved, flags) {
			variables = append(variables, name+"="+strings.Join(moved, " "))
		}
	}
	return variables
}

// oldPath follows a path of the present suite file back to the commit, and spells it as the old suite file would.
func (c *commit) oldPath(ctx context.Context, path string) string {
	if filepath.IsAbs(path) {
		return c.OldPath(ctx, path)
	}
	old, _ := filepath.Rel(c.version.Folder, c.OldPath(ctx, filepath.Join(c.suiteFolder, path))) // both are absolute
	return old
}

// oldSource is nil for a built-in. The old suite file says how to build the old version, since a kernel and
// its flags change together. A case that it lacks borrows the present flags.
func (b *baseline) oldSource(ctx context.Context, c *Case, part int) *frontend.Source {
	present := c.Parts[part].Job
	old := b.was[c]
	switch {
	case present.Source == nil:
		return nil
	case old == nil || old.Parts[0].Job.Source == nil:
		return present.MovePaths(func(path string) string { return b.commit.oldPath(ctx, path) }).Source
	case part > 0: // a check-only size may have its own geometry, in either version
		return new(withChanges(*old.Parts[0].Job.Source, *c.Parts[0].Job.Source, *present.Source))
	}
	return old.Parts[0].Job.Source
}

// oldVersion says how the commit built a part of a case, or why it has no such thing.
func (b *baseline) oldVersion(ctx context.Context, c *Case, part int) (v *frontend.Version, whyNot string) {
	source := b.oldSource(ctx, c, part)
	if source == nil {
		return nil, "a built-in is in no commit; use --against RECORD to compare its time"
	}
	if len(source.Files) == 0 {
		return nil, "captured code is in no commit; use --against RECORD to compare its time"
	}
	if b.commit.err != nil {
		return nil, "the commit cannot be checked out: " + b.commit.err.Error()
	}
	if !slices.ContainsFunc(source.Files, b.commit.has) {
		return nil, fmt.Sprintf("the commit has no %s", source.Files[0])
	}
	v = new(b.commit.version)
	v.Source = *source
	v.Apart = c.Parts[part].Job.Source.Reference != ""
	return v, ""
}

// withChanges gives old the flags in which a check-only size differs from its case.
func withChanges(old, whole, size frontend.Source) frontend.Source {
	wholeKeys, sizeKeys := keysOf(&job.Job{Source: &whole}), keysOf(&job.Job{Source: &size})
	for i, k := range keysOf(&job.Job{Source: &old}) {
		if k.Repeats() && k.Name != "arg" && !slices.Equal(wholeKeys[i].Texts(), sizeKeys[i].Texts()) {
			k.Set(sizeKeys[i].Texts()...)
		}
	}
	return old
}

// has takes a path of the old suite file.
func (c *commit) has(path string) bool {
	inside, found := strings.CutPrefix(c.version.Path(path), c.Folder+"/")
	return found && c.Has(filepath.Join(c.Root, inside))
}
