package measure

import (
	"slices"

	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// spanKey is what the spans that are added up have in common.
type spanKey struct {
	name     string
	transfer bool
}

// spanTotals is one kind of span in each of some timings.
type spanTotals struct {
	spanKey
	microseconds []float64
	counts       []int
}

// totalsOf adds up the spans of each timing by name, in the order in which the names first come.
func totalsOf(timings []launch.Timing) (totals []spanTotals) {
	index := map[spanKey]int{}
	for i, timing := range timings {
		for _, span := range timing.Spans {
			key := spanKey{span.Name, span.Transfer}
			if _, seen := index[key]; !seen {
				index[key] = len(totals)
				totals = append(totals, spanTotals{key, make([]float64, len(timings)), make([]int, len(timings))})
			}
			totals[index[key]].microseconds[i] += span.Microseconds
			totals[index[key]].counts[i] += span.Count
		}
	}
	return totals
}

// meanCall makes one round of consecutive calls. A span's count is the most that one call had.
func meanCall(calls []launch.Timing) launch.Timing {
	round := launch.Timing{
		Microseconds: mean(timesOf(calls)),
		HoldBroken:   slices.ContainsFunc(calls, func(call launch.Timing) bool { return call.HoldBroken }),
	}
	for _, t := range totalsOf(calls) {
		round.Spans = append(round.Spans, launch.Span{Name: t.name, Transfer: t.transfer, Count: slices.Max(t.counts), Microseconds: mean(t.microseconds)})
	}
	return round
}

// setBreakdown gives a host function's result the median time of each of its kernels, copies and fills.
func setBreakdown(r *record.Result, rounds []launch.Timing, timer launch.Timer) {
	const mostlyBusy = 0.75
	busy := 0.0
	for _, t := range totalsOf(rounds) {
		median, _ := record.Median(t.microseconds)
		if t.name == launch.UntracedName && median == 0 { // a pause in a few rounds, and no work
			continue
		}
		r.Launches = append(r.Launches, record.Launch{Name: t.name, Transfer: t.transfer, Count: slices.Max(t.counts), TimeUS: median})
		busy += median
	}
	if timer == launch.Activity && busy > 0 && busy < mostlyBusy**r.TimeUS {
		r.Warnings.Add(record.CodeHostGaps.Notef("it waits for the GPU, so its work cannot be queued ahead: its launches take %.4g µs, "+
			"and the rest of its time is gaps, which tracing widens; remove the wait, or use a larger size", busy))
	}
}
