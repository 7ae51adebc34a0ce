package suite

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"cudakit/internal/result/record"
	"cudakit/internal/run/job"
)

// baseline is what --against names: a commit or a record, and the cases that it had.
type baseline struct {
	commit *commit
	record *record.Record
	// was gives each present case's old self, if it has one. removed are the old cases that are nobody's.
	was      map[*Case]*Case
	removed  []*Case
	warnings []string
}

// loadBaseline takes the cases that will run, so that no more of a commit is fetched than they need.
func loadBaseline(ctx context.Context, f *File, against string, running []*Case) (b *baseline, err error) {
	b = &baseline{}
	var old []*Case
	isRecord := strings.HasSuffix(against, ".json")
	if !isRecord { // a ref comes first, as many a folder has a program named main
		old, err = b.loadCommit(ctx, f, against, running)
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
	if b.commit != nil {
		b.checkOutOldSources(ctx, running)
	}
	return b, ctx.Err()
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
