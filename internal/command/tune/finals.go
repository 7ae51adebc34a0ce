package tune

import (
	"cmp"
	"context"
	"math"
	"slices"

	"cudakit/internal/base/failure"
	"cudakit/internal/frontend"
	"cudakit/internal/result/record"
	"cudakit/internal/run/runner"
)

const (
	// Screening is too rough to choose among fewer leaders than this.
	fewestLeaders = 3
	// leadersPerSize are added for each size, where there are several.
	leadersPerSize = 2
	// mostRetimings bounds how often a setting that was screened can cause the leaders to be timed again.
	mostRetimings = 3
	// extraComparisons is how many more settings are asked, when the leaders differ from their reference.
	extraComparisons = 6
	// mostReplaced is how many settings may lose their place as the reference before the search gives up.
	mostReplaced = 3
)

// finals times the leaders together until all of them pass, and no other setting seems faster.
func (s *Search) finals(ctx context.Context) error {
	replaced := 0
	for timings := 0; timings < mostRetimings; {
		leaders := s.leaders()
		if len(leaders) == 0 || !s.needsRetiming() {
			return nil
		}
		s.forgetFinals()
		s.showProgress("timing the leaders; ")
		passed := true
		for size := 0; size < len(s.sizes) && passed; size++ {
			var err error
			if passed, err = s.timeLeaders(ctx, size, leaders, &replaced); err != nil {
				return err
			}
		}
		if !passed {
			s.recount()
		} else {
			timings++
			for _, e := range leaders {
				for _, r := range e.results {
					r.Trial.Final = r.Status == record.OK
				}
			}
		}
		if err := s.checkpoint(); err != nil {
			return err
		}
	}
	return nil
}

func (h *history) forgetFinals() {
	for _, e := range h.entries {
		for _, r := range e.results {
			if r != nil {
				r.Trial.Final = false
			}
		}
	}
}

// scopes returns allSizes, and each size if there are several.
func (h *history) scopes() []int {
	scopes := []int{allSizes}
	for size := 0; size < len(h.votes) && len(h.votes) > 1; size++ {
		scopes = append(scopes, size)
	}
	return scopes
}

func (s *Search) leaders() (leaders []*entry) {
	for _, size := range s.scopes() {
		ranked, count := s.ranked(size, s.mayWin), leadersPerSize
		if size == allSizes {
			count = max(s.Top, fewestLeaders)
		}
		for _, e := range ranked[:min(count, len(ranked))] {
			if !slices.Contains(leaders, e) {
				leaders = append(leaders, e)
			}
		}
	}
	return leaders
}

// needsRetiming reports whether some setting seems clearly faster than the best that was timed in full.
func (s *Search) needsRetiming() bool {
	const clearly = 0.985
	return slices.ContainsFunc(s.scopes(), func(size int) bool {
		all, finals := s.ranked(size, s.mayWin), s.ranked(size, s.isFinalist)
		return len(all) > 0 && (len(finals) == 0 || all[0].timeAt(size) < clearly*finals[0].timeAt(size))
	})
}

func (h *history) isFinalist(e *entry) bool { return e.isFinal() && h.mayWin(e) }

// timeLeaders keeps their results if all pass at that size, and else only the failures.
func (s *Search) timeLeaders(ctx context.Context, size int, leaders []*entry, replaced *int) (passed bool, err error) {
	defer clear(s.extremes)
	group := slices.DeleteFunc(slices.Clone(leaders), func(e *entry) bool { return math.IsNaN(e.timeAt(size)) })
	if len(group) == 0 {
		return true, nil
	}
	references := s.references(size, leaders)
	if len(references) > 0 {
		group = slices.Concat(references[:1], slices.DeleteFunc(group, func(e *entry) bool { return e == references[0] }))
	}
	batch := s.batch(runner.Final, size, group)
	batch.FirstUntimed = !slices.Contains(leaders, group[0])
	tried, err := s.trials.Run(ctx, batch)
	if err != nil {
		return false, err
	}
	if !slices.ContainsFunc(tried, isFailure) {
		if passed, err := s.meetOwnReferences(ctx, size, group); !passed {
			return false, err
		}
		for i, e := range group {
			if screened := e.results[size].Fingerprints; slices.Contains(leaders, e) {
				s.setResult(e, size, tried[i])
				e.results[size].Fingerprints = screened // the vote compares the screening's fingerprints
			}
		}
		return true, nil
	}
	if len(references) > 0 {
		if group, tried, err = s.judgeReference(ctx, size, group, tried, references, replaced); err != nil {
			return false, err
		}
	}
	return false, s.keepFailures(size, group, tried)
}

func isFailure(t runner.Tried) bool { return t.Result.Status != record.OK }

func (s *Search) keepFailures(size int, group []*entry, tried []runner.Tried) error {
	for i, e := range group {
		if tried[i].Result.Status == record.NotRun {
			return failure.Internal.Errorf("internal error: the setting %s was not run; please report it", s.label(e))
		} else if isFailure(tried[i]) {
			s.setResult(e, size, tried[i])
		}
	}
	return nil
}

// meetOwnReferences checks settings as check would, which builds a C++ reference with their own macros.
func (s *Search) meetOwnReferences(ctx context.Context, size int, group []*entry) (passed bool, err error) {
	batch := s.batch(runner.Check, size, group)
	if !slices.ContainsFunc(batch.Settings, frontend.Setting.ChangesReference) {
		return true, nil
	}
	batch.OwnReference = true
	tried, err := s.trials.Run(ctx, batch)
	if err != nil {
		return false, err
	}
	return !slices.ContainsFunc(tried, isFailure), s.keepFailures(size, group, tried)
}

// references returns the settings that the leaders may be compared with, the best choice first, or none if
// every output has a reference. A leader may be fast because it is wrong, so another setting is better, and
// best is one whose very bits many others give.
func (s *Search) references(size int, leaders []*entry) []*entry {
	all, sameBits := s.ranked(size, s.mayWin), map[string]int{}
	bitsOf := func(e *entry) (bits string) {
		for _, f := range e.results[size].Fingerprints {
			if f.Unwritten < f.Count {
				bits += f.Hash
			}
		}
		return bits
	}
	for _, e := range all {
		sameBits[bitsOf(e)]++
	}
	if sameBits[""] == len(all) {
		return nil
	}
	if plain := slices.DeleteFunc(slices.Clone(all), s.triesFlag); len(plain) > 0 {
		all = plain
	}
	// Prefer the fastest setting that is no leader, as it costs least to run. Failing that, take the slowest
	// leader, so that the winner is not its own reference.
	preference := func(e *entry) (class int, within float64) {
		if slices.Contains(leaders, e) {
			return 1, -e.timeAt(size)
		}
		return 0, e.timeAt(size)
	}
	slices.SortStableFunc(all, func(x, y *entry) int {
		xClass, xWithin := preference(x)
		yClass, yWithin := preference(y)
		return cmp.Or(sameBits[bitsOf(y)]-sameBits[bitsOf(x)], xClass-yClass, cmp.Compare(xWithin, yWithin))
	})
	return all
}

// judgeReference decides whether it is the group's first setting or those that differ from it that are
// wrong, as a fingerprint can miss a few elements. It returns the outcomes that stand.
func (s *Search) judgeReference(ctx context.Context, size int, group []*entry, tried []runner.Tried, references []*entry, replaced *int) ([]*entry, []runner.Tried, error) {
	reference := tried[0]
	if reference.Result.Status != record.OK {
		return group[:1], tried[:1], nil // the others were compared with nothing trustworthy
	}
	count := func() (agree, differ int) {
		for i, t := range tried {
			if s.triesFlag(group[i]) && !s.triesFlag(group[0]) {
				continue
			}
			if t.Result.Status == record.OK {
				agree++
			} else if t.Result.Mismatch != nil && t.Result.Mismatch.From == record.RoleCandidate {
				differ++
			}
		}
		return agree, differ
	}
	others := slices.DeleteFunc(slices.Clone(references), func(e *entry) bool { return slices.Contains(group, e) })
	if agree, differ := count(); differ >= agree && len(others) > 0 {
		// From end to end of the list, as its first settings are the likeliest to share the reference's bits.
		asked := group[:1:1]
		for i := range min(extraComparisons, len(others)) {
			asked = append(asked, others[i*len(others)/min(extraComparisons, len(others))])
		}
		more, err := s.trials.Run(ctx, s.batch(runner.Check, size, asked))
		if err != nil || more[0].Result.Status != record.OK {
			return group[:1], more[:1], err
		}
		group, tried = append(group, asked[1:]...), append(tried, more[1:]...)
	}
	agree, differ := count()
	if agree > differ {
		return group, tried, nil
	}
	*replaced++
	if agree == differ || differ < 2 || *replaced > mostReplaced || len(references) <= 2+*replaced && *replaced > 1 {
		return nil, nil, s.disagreement(size)
	}
	reference.Err = failure.Wrong.Errorf("%d other settings give another result, and %d the same; give --reference or --expect to be sure", differ, agree-1)
	reference.Result, reference.Cause = record.Result{Status: record.Failed}, record.CauseWrong
	return group[:1], []runner.Tried{reference}, nil
}
