// Package snapshot copies the sources of a git commit into the cache, where they can be compiled. It
// only reads the repository: the working tree, the index and the refs stay as they are.
package snapshot

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"cudakit/internal/base/failure"
	"cudakit/internal/base/tool"
)

// Snapshot is a commit's text files, in a folder of their own.
type Snapshot struct {
	Commit string
	// Root is the top of the working tree, and Folder the top of the copy. Neither has a link in it.
	Root, Folder string
	Warnings     []string
}

// repository is a folder in a working tree.
type repository string

func (r repository) command(args ...string) tool.Command {
	return tool.Command{
		Path: "git", Args: args, Dir: string(r), Env: []string{"GIT_OPTIONAL_LOCKS=0"},
		// A hook's variables would point every command at one repository, and by a relative path.
		Unset:     []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"},
		MayPrompt: true, // a partial clone fetches what it lacks
	}
}

// output returns what a command prints, or else the first line of its complaint.
func (r repository) output(ctx context.Context, args ...string) (string, error) {
	out, err := r.command(args...).Run(ctx)
	if err == nil && out.Failed {
		line, _, _ := strings.Cut(out.Stderr, "\n")
		err = fmt.Errorf("git %s: %s", args[0], strings.TrimPrefix(line, "fatal: "))
	}
	return strings.TrimSuffix(out.Stdout, "\n"), err
}

// fields splits the output of a command that was given -z.
func (r repository) fields(ctx context.Context, args ...string) ([]string, error) {
	out, err := r.output(ctx, args...)
	return strings.FieldsFunc(out, func(c rune) bool { return c == 0 }), err
}

// Take returns the snapshot of a ref, of the repository that folder is in. It keeps it under cache.
func Take(ctx context.Context, folder, ref, cache string) (*Snapshot, error) {
	const useRecord = "give --against a record that `cudakit test --save` wrote"
	root, err := repository(folder).output(ctx, "rev-parse", "--show-toplevel")
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, failure.Machine.Errorf("%s is no file, and git was not found; install git, or %s", ref, useRecord)
	case err != nil && strings.Contains(err.Error(), "not a git repository"):
		return nil, fmt.Errorf("%s is no file, and %s is not in a git repository; %s", ref, folder, useRecord)
	case err != nil:
		return nil, fmt.Errorf("%w; make `git status` work in %s, or %s", err, folder, useRecord)
	}
	s, repo := &Snapshot{}, repository(root)
	if s.Root, err = filepath.EvalSymlinks(root); err != nil {
		return nil, err
	}
	shallow, _ := repo.output(ctx, "rev-parse", "--is-shallow-repository")
	s.Commit, err = repo.output(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", ref+"^{commit}")
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil && shallow == "true":
		return nil, fmt.Errorf("%s is not in this shallow clone; fetch it, as with `git fetch --deepen 1` for HEAD's parent, or set fetch-depth in actions/checkout", ref)
	case err != nil:
		return nil, fmt.Errorf("%s is neither a commit nor a file; check its spelling, or run `git fetch`", ref)
	}
	if base, _ := repo.output(ctx, "merge-base", s.Commit, "HEAD"); base != "" && base != s.Commit {
		s.Warnings = append(s.Warnings, fmt.Sprintf(
			"%s has commits that HEAD lacks, so their changes count as yours; merge it, or use --against %.12s, where the two parted", ref, base))
	}
	return s, s.copyOut(ctx, filepath.Join(cache, "commits"))
}

// Has reports whether the commit has a file of the working tree, whose path is absolute.
func (s *Snapshot) Has(path string) bool {
	relative, err := filepath.Rel(s.Root, path)
	if err != nil {
		return false
	}
	resolved, err := filepath.EvalSymlinks(filepath.Join(s.Folder, relative))
	return err == nil && strings.HasPrefix(resolved, s.Folder+"/")
}

// Renames gives the old path of each file that git sees as moved since the commit, by its present one.
// Both are absolute.
func (s *Snapshot) Renames(ctx context.Context) map[string]string {
	fields, _ := repository(s.Root).fields(ctx, "diff-index", "-z", "--find-renames", "--diff-filter=R", "--name-status", s.Commit, "--")
	renames := map[string]string{}
	for ; len(fields) >= 3; fields = fields[3:] {
		renames[filepath.Join(s.Root, fields[2])] = filepath.Join(s.Root, fields[1])
	}
	return renames
}
