package suite

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"cudakit/internal/base/snapshot"
	"cudakit/internal/frontend"
	"cudakit/internal/result/record"
	"cudakit/internal/run/job"
	"cudakit/internal/toolkit/nvcc"
)

// baseline is what --against names: a commit or a record, and the cases that it had.
type baseline struct {
	commit *snapshot.Snapshot
	record *record.Record
	// was gives each present case's old self, if it has one. removed are the old cases that are nobody's.
	was      map[*Case]*Case
	removed  []*Case
	warnings []string
	renames  map[string]string // of files; nil until one is needed
}

func loadBaseline(ctx context.Context, f *File, against string) (b *baseline, err error) {
	b = &baseline{}
	var old []*Case
	isRecord := strings.HasSuffix(against, ".json")
	if !isRecord { // a ref comes first, as many a folder has a program named main
		old, err = b.loadCommit(ctx, f, against)
		info, absent := os.Stat(against)
		isRecord = b.commit == nil && absent == nil && !info.IsDir()
	}
	if isRecord {
		old, err = b.loadRecord(against)
	}
	if err != nil {
		return nil, fmt.Errorf("--against: %w", err)
	}
	b.was, b.removed = matchCases(f.Cases, old)
	return b, nil
}

func (b *baseline) loadRecord(path string) (old []*Case, err error) {
	if b.record, err = record.Load(path); err != nil {
		return nil, err
	}
	if len(b.record.Results) == 0 {
		return nil, fmt.Errorf("%s has no results; give a record that `cudakit test --save` wrote", path)
	}
	suite := cmp.Or(b.record.Suite, &record.Suite{})
	for _, name := range suite.Cases {
		var j job.Job
		_ = json.Unmarshal(suite.Jobs[name], &j) // without it, only a rename goes unseen
		old = append(old, &Case{Name: name, Parts: []Part{{Job: j}}})
	}
	return old, nil
}

// recorded returns the record's results under their cases' present names. A record of `bench` has no names,
// so there a result belongs to every case that gives one like it.
func (b *baseline) recorded(present []record.Result) (results []record.Result) {
	presentName, casesWith := map[string]string{}, map[string][]string{}
	for c, old := range b.was {
		presentName[old.Name] = c.Name
	}
	for _, r := range present {
		name := r.Case
		r.Case = ""
		casesWith[r.CaseKey()] = record.AppendNew(casesWith[r.CaseKey()], name)
	}
	for _, r := range b.record.Results {
		names := casesWith[r.CaseKey()]
		if names == nil {
			names = []string{cmp.Or(presentName[r.Case], r.Case)}
		}
		for _, name := range names {
			r.Case = name
			results = append(results, r)
		}
	}
	return results
}

func (b *baseline) loadCommit(ctx context.Context, f *File, ref string) ([]*Case, error) {
	cache, err := nvcc.CacheFolder()
	if err == nil {
		b.commit, err = snapshot.Take(ctx, f.Folder, ref, cache)
	}
	if err != nil {
		return nil, err
	}
	b.warnings = b.commit.Warnings
	path := filepath.Join(f.Folder, filepath.Base(f.Path))
	if !b.commit.Has(path) {
		return nil, nil
	}
	old, err := Load(b.version().Path(path))
	if err != nil {
		b.warnings = append(b.warnings, fmt.Sprintf("the old sources are built with the present flags, as the old suite file cannot be read: %s",
			strings.ReplaceAll(err.Error(), b.commit.Folder+"/", "")))
		return nil, nil
	}
	return old.Cases, nil
}

func (b *baseline) version() *frontend.Version {
	return &frontend.Version{Root: b.commit.Root, Snapshot: b.commit.Folder}
}

// matchCases pairs cases by name. Of the rest, a case was renamed if it has the same job as an old one, or
// else the same files and kernels.
func matchCases(present, old []*Case) (was map[*Case]*Case, removed []*Case) {
	sameName := func(a, b *Case) bool { return a.Name == b.Name }
	sameJob := func(a, b *Case) bool {
		x, y := a.Parts[0].Job, b.Parts[0].Job
		x.Options, y.Options = job.Options{}, job.Options{}
		return reflect.DeepEqual(x, y)
	}
	sameCode := func(a, b *Case) bool {
		x, y := a.Parts[0].Job.Source, b.Parts[0].Job.Source
		return x != nil && y != nil && slices.Equal(x.Files, y.Files) && slices.Equal(x.Kernels, y.Kernels) && slices.Equal(x.Calls, y.Calls)
	}
	was, removed = map[*Case]*Case{}, slices.Clone(old)
	for _, same := range []func(a, b *Case) bool{sameName, sameJob, sameCode} {
		for _, c := range present {
			if was[c] != nil {
				continue
			}
			if i := slices.IndexFunc(removed, func(old *Case) bool { return same(c, old) }); i >= 0 {
				was[c] = removed[i]
				removed = slices.Delete(removed, i, i+1)
			}
		}
	}
	return was, removed
}

// oldVersion says how the commit built a part of a case, or why it has no such thing. The old suite file
// says how, since a kernel and its flags change together. A case that it lacks borrows the present flags.
func (b *baseline) oldVersion(ctx context.Context, f *File, c *Case, part int) (v *frontend.Version, whyNot string) {
	present := c.Parts[part].Job.Source
	if present == nil {
		return nil, "a built-in is in no commit; use --against RECORD to compare its time"
	}
	v = b.version()
	v.Source, v.Apart = *present, present.Reference != ""
	if old := b.was[c]; old != nil && old.Parts[0].Job.Source != nil {
		v.Source = *old.Parts[0].Job.Source
		if part > 0 { // a check-only size may have its own geometry, in either version
			v.Source = withChanges(v.Source, *c.Parts[0].Job.Source, *present)
		}
	} else {
		v.Source = *c.Parts[part].Job.MovePaths(func(path string) string { return b.oldPath(ctx, f, path) }).Source
	}
	files := slices.DeleteFunc(slices.Clone(v.Files), func(file string) bool { return !b.has(file) })
	if len(files) == 0 {
		return nil, fmt.Sprintf("the commit has no %s", v.Files[0])
	}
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

// has takes a path from the working folder.
func (b *baseline) has(path string) bool {
	inside, found := strings.CutPrefix(b.version().Path(path), b.commit.Folder+"/")
	return found && b.commit.Has(filepath.Join(b.commit.Root, inside))
}

// oldPath follows a file that git has seen move.
func (b *baseline) oldPath(ctx context.Context, f *File, path string) string {
	if b.has(path) {
		return path
	}
	if b.renames == nil {
		b.renames = b.commit.Renames(ctx)
	}
	if old, err := filepath.Rel(f.Folder, b.renames[filepath.Join(f.Folder, path)]); err == nil {
		return old
	}
	return path
}
