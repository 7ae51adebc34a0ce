package tune

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
	"cudakit/internal/command/tune/search"
	"cudakit/internal/engine/measure"
	"cudakit/internal/result/compare"
	"cudakit/internal/result/record"
	"cudakit/internal/run/job"
)

// Merge names the winner of the record that record.MergeShards made of a search's shards.
func Merge(merged *record.Record, shards []*record.Record) {
	t := *merged.Tuning
	t.Parameters = slices.Clone(t.Parameters)
	for _, shard := range shards {
		t.Finished = t.Finished && shard.Tuning.Finished
		t.Seconds = max(t.Seconds, shard.Tuning.Seconds)
	}
	merged.Tuning = &t
	historyOf(merged).summarise()
}

// summarise writes the settings' results and all that follows from them into the record.
func (h *history) summarise() {
	t := h.tuning
	slices.SortFunc(h.entries, func(x, y *entry) int { return x.order - y.order })
	clear(h.extremes)
	if t.Finished {
		h.failOutvoted()
	}
	h.record.Results = nil
	t.Tried, t.PassedOver = len(h.entries), map[record.Cause]int{}
	index := map[*record.Result]*int{}
	for _, e := range h.entries {
		for _, r := range e.results {
			if r != nil {
				index[r] = new(len(h.record.Results))
				h.record.Results = append(h.record.Results, *r)
			}
		}
		if failed := e.failure(); failed != nil {
			t.PassedOver[failed.Trial.Cause]++
		}
	}
	h.warnOfWrong()
	t.Best, t.First, t.Gain = nil, nil, nil
	t.Top, t.Command = nil, nil
	t.BestBySize = make([]*int, len(t.Sizes))
	if !t.Finished {
		return
	}
	h.findEffects()
	for size := range t.Sizes {
		if ranked := h.ranked(size, h.isFinalist); len(ranked) > 0 {
			t.BestBySize[size] = index[ranked[0].results[size]]
		}
	}
	top := h.ranked(allSizes, h.isFinalist)
	for _, e := range top {
		leader := record.Leader{TimeUS: e.timeAt(allSizes), Ties: ties(e, top[0])}
		for _, r := range e.results {
			leader.Results = append(leader.Results, *index[r])
		}
		t.Top = append(t.Top, leader)
	}
	if len(top) > 0 {
		first := slices.MinFunc(h.ranked(allSizes, h.mayWin), func(x, y *entry) int { return x.order - y.order })
		t.Best, t.First = index[top[0].results[0]], index[first.results[0]]
		t.Gain = new(first.timeAt(allSizes) / top[0].timeAt(allSizes))
		t.Top = t.Top[:min(len(top), max(1, t.Shown))]
		t.Command = h.benchCommand(top[0])
	}
}

// ties compares two settings by their geometric means over the sizes.
func ties(e, best *entry) bool {
	interval := func(r *record.Result) *record.Interval {
		return cmp.Or(r.IntervalUS, &record.Interval{Low: *r.TimeUS, High: *r.TimeUS})
	}
	low := func(r *record.Result) float64 { return interval(r).Low }
	high := func(r *record.Result) float64 { return interval(r).High }
	return compare.Tie(record.Ratio{
		Ratio:    e.timeAt(allSizes) / best.timeAt(allSizes),
		Interval: &record.Interval{Low: e.meanAt(allSizes, low) / best.meanAt(allSizes, high), High: e.meanAt(allSizes, high) / best.meanAt(allSizes, low)},
	})
}

// failOutvoted fails the settings whose output is not that of most. They keep their fingerprints, so that
// they can vote again when shards are merged.
func (h *history) failOutvoted() {
	for _, e := range h.entries {
		for size, r := range e.results {
			v := &h.votes[size]
			if !v.isOutvoted(e) || r.Status != record.OK {
				continue
			}
			own, how := r.Fingerprints, "differs"
			for i, theirs := range v.majority().outputs {
				if i < len(own) && !agree(own[i], theirs) {
					how = own[i].Buffer + " differs"
					if leavesMore(own[i], theirs) {
						how += fmt.Sprintf(", with %d elements unwritten,", own[i].Unwritten)
					}
				}
			}
			from := fmt.Sprintf("that on which %d of %d settings agree; run it with `cudakit check` beside another", v.majority().size, len(v.classOf))
			if v.hasPlain && h.triesFlag(e) {
				from = "that without --try-flag; if that is only rounding, give a larger --rtol"
			}
			measure.MarkFailed(r, failure.Wrong.Errorf("its output %s from %s", how, from))
			r.TimeUS, r.IntervalUS, r.RoundsUS, r.GBPerS, r.PercentOfPeak, r.GFLOPPerS = nil, nil, nil, nil, nil, nil
			r.Fingerprints, r.Trial.Cause, r.Trial.Final = own, record.CauseOutvoted, false
		}
	}
}

func (h *history) warnOfWrong() {
	const named = 3
	warnings := slices.DeleteFunc(slices.Clone(h.record.Warnings), func(w record.Note) bool { return w.Code == record.CodePassedOver })
	count := 0
	for _, e := range h.entries {
		if r := e.failure(); r != nil && (r.Trial.Cause == record.CauseWrong || r.Trial.Cause == record.CauseOutvoted) {
			count++
			if count <= named {
				warnings = append(warnings, record.CodePassedOver.Notef("passed over as wrong: %s: %s", strings.TrimSpace(h.label(e)+" "+h.tuning.Sizes[r.Trial.Size]), r.Reason))
			}
		}
	}
	if count > named {
		warnings = append(warnings, record.CodePassedOver.Notef("passed over as wrong: %d more settings; --format csv lists them, and --where can leave them out", count-named))
	}
	h.record.Warnings = warnings
}

func (h *history) findEffects() {
	var sizes []int
	var points [][]int
	var times []float64
	for _, p := range h.tuning.Parameters {
		sizes = append(sizes, len(p.Values))
	}
	for _, e := range h.entries {
		if time := e.timeAt(allSizes); h.isCandidate(e) && !math.IsNaN(time) {
			points, times = append(points, e.point), append(times, time)
		}
	}
	for i, effect := range search.Effects(sizes, points, times) {
		p := &h.tuning.Parameters[i]
		p.Effect, p.BestUS = effect.Share, nil
		for _, time := range effect.Best {
			p.BestUS = append(p.BestUS, record.Finite(time))
		}
	}
}

// benchCommand is the search's own job, with one value for each parameter.
func (h *history) benchCommand(e *entry) []string {
	j, err := job.Decode(h.record.Job)
	if err != nil {
		return nil // a newer cudakit made the shards, and has options that this one cannot write
	}
	for i, value := range h.valuesAt(e.point) {
		j = j.With(h.tuning.Parameters[i].Flag, value)
	}
	if j.Source != nil && len(h.tuning.Sizes) == 1 {
		j.Source.Where = nil // the winner meets the conditions, and there is no size for them to leave out
	}
	return j.CommandLine("bench")
}

func (h *history) disagreement(size int) error {
	at := ""
	if name := h.tuning.Sizes[size]; name != "" {
		at = " at " + name
	}
	return failure.Wrong.Errorf("the settings give different results%s, and none is clearly that of most; say which is right with --reference or --expect, "+
		"mark a buffer that may differ with --arg NAME=scratch, or an argument that changes the problem with --size-arg NAME", at)
}

// lackOfWinner is nil if some setting won, at any size.
func (h *history) lackOfWinner() error {
	t := h.tuning
	if size := h.undecidedSize(); size >= 0 {
		return h.disagreement(size)
	}
	if slices.ContainsFunc(t.BestBySize, func(i *int) bool { return i != nil }) || h.record.Shard != nil && len(h.entries) == 0 {
		return nil
	}
	kind := cmp.Or(failure.KindOf(h.firstErr), failure.Input)
	anyWrong := slices.ContainsFunc(h.entries, (*entry).isWrong)
	if anyWrong {
		kind = failure.Wrong
	}
	for _, e := range h.entries {
		if r := e.failure(); r != nil && r.Trial.Cause != record.CauseExcluded && e.isWrong() == anyWrong {
			return kind.Errorf("no setting worked; with %s: %s", h.label(e), r.Reason)
		}
	}
	return failure.Input.Errorf("no setting that meets --where was found; loosen it, or give the flags other values")
}
