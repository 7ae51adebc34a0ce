package explain

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"cudakit/internal/frontend"
	"cudakit/internal/result/record"
	"cudakit/internal/run/runner"
)

const (
	// slowestTriedUS spares the user minutes, as checking each remedy takes dozens of launches.
	slowestTriedUS = 100e3
	// leastSpeedup is what a remedy must gain to be offered.
	leastSpeedup = 1.02

	fastMath     = "--use_fast_math"
	maxRegisters = "-maxrregcount"
)

// remedy is a change of cudakit's flags that may make a case faster. One of its fields is set.
type remedy struct{ nvccFlag, block string }

func (m remedy) String() string {
	if m.block != "" {
		return "--block " + m.block
	}
	return "--nvcc-flag " + m.nvccFlag
}

func (m remedy) applyTo(source frontend.Source) frontend.Source {
	if m.block != "" {
		source.Blocks = []string{m.block}
	} else {
		source.NVCCFlags = slices.Concat(source.NVCCFlags, []string{m.nvccFlag})
	}
	return source
}

// remediesFor returns those that could help one of a case's kernels.
func remediesFor(r *record.Result, source frontend.Source, kernels []explained) (remedies []remedy) {
	const leastWeight = 0.1
	var improvable []explained
	for i, k := range kernels {
		d := r.Explanation.Kernels[i]
		if k.weight >= leastWeight && d.Bound != record.BoundLaunch && (!d.AtLimit || d.Bound == record.BoundCompute) {
			improvable = append(improvable, k)
		}
	}
	if len(improvable) == 0 {
		return nil
	}
	flags := strings.Join(slices.Concat(source.NVCCFlags, source.TryFlags), " ")
	if isCompiledHere := r.Source != nil && r.Source.NVCC != ""; isCompiledHere {
		if slices.ContainsFunc(improvable, explained.gainsByFastMath) && !strings.Contains(flags, "use_fast_math") {
			remedies = append(remedies, remedy{nvccFlag: fastMath})
		}
		if most := longestOf(improvable).registerCap(); most > 0 && !strings.Contains(flags, maxRegisters) {
			remedies = append(remedies, remedy{nvccFlag: fmt.Sprint(maxRegisters, "=", most)})
		}
	}
	if isKernel := r.Resources != nil && r.Launches == nil; isKernel && len(source.Blocks) == 0 && source.Replay == "" {
		remedies = append(remedies, remedy{block: fmt.Sprint(r.Block[0] / 2)}, remedy{block: fmt.Sprint(r.Block[0] * 2)})
	}
	return remedies
}

// gainsByFastMath goes by the machine code alone, so that it needs no counters.
func (k explained) gainsByFastMath() bool {
	var count int
	for _, in := range k.code {
		switch r := routineAt(in.Text); {
		case k.Counters != nil && in.Warps == 0:
		case r != nil && r.kind == IntegerDivision:
			count-- // cancels its one MUFU, which fast math leaves as it is
		case r != nil, in.Is("MUFU") && !strings.Contains(in.Text, "64H"):
			count++
		}
	}
	return count > 0
}

// registerCap returns the most registers with which an SM holds a quarter more warps, or 0 if they set no limit.
func (s shape) registerCap() int {
	const perSM, quarters, granule, fewest = 65536, 4, 8, 32
	if s.limitedBy != "registers" || s.occupancy >= 1 {
		return 0
	}
	// A warp takes all its registers from one quarter of the SM.
	warpsInQuarter := math.Ceil(math.Ceil(1.25*s.blocksPerSM) * math.Ceil(s.threads/warpSize) / quarters)
	most := max(fewest, math.Floor(perSM/quarters/warpSize/warpsInQuarter/granule)*granule)
	if !known(most) || most >= s.registers {
		return 0
	}
	return int(most)
}

// runBatch is the Run of a *runner.Trials.
type runBatch func(context.Context, runner.Batch) ([]runner.Tried, error)

// tryRemedies checks and times each remedy beside the original, as `bench` would. index is r's among the
// results, and keeps the cases from sharing a reference's saved outputs.
func tryRemedies(ctx context.Context, run runBatch, r *record.Result, source frontend.Source, remedies []remedy, index int) {
	e := r.Explanation
	if *r.TimeUS > slowestTriedUS {
		e.Unseen = append(e.Unseen, fmt.Sprintf("no remedy was tried, as the case takes over %g ms; explain a smaller size", slowestTriedUS/1e3))
		return
	}
	batch := runner.Batch{Stage: runner.Final, Size: index, Case: runner.KeyOf(*r), Settings: []frontend.Setting{{Source: source}}}
	for _, m := range remedies {
		batch.Settings = append(batch.Settings, frontend.Setting{Source: m.applyTo(source)})
	}
	tried, err := run(ctx, batch)
	// If the original fails, the remedies are compared with each other, which proves nothing.
	if err = cmp.Or(err, tried[0].Err); err != nil {
		e.Unseen = append(e.Unseen, fmt.Sprintf("the remedies could not be tried: %v", err))
		return
	}
	r.Tried = []record.Remedy{}
	for i, m := range remedies {
		original, changed := tried[0].Result, tried[i+1]
		if changed.Cause == record.CauseExcluded {
			continue // with it the flags give no such case, so it was not tried
		}
		if reason := m.whyRuledOut(original, changed); reason != "" {
			e.Rejected = append(e.Rejected, record.Rejected{Change: m.String(), Reason: reason})
		} else {
			r.Tried = append(r.Tried, m.measured(original, changed.Result))
		}
	}
	slices.SortStableFunc(r.Tried, func(a, b record.Remedy) int { return cmp.Compare(b.Speedup, a.Speedup) })
	if slices.ContainsFunc(r.Tried, func(m record.Remedy) bool { return m.Offered }) {
		for i := range e.Kernels {
			e.Kernels[i].AtLimit = e.Kernels[i].AtLimit && e.Kernels[i].Bound != record.BoundCompute
		}
	}
}

// whyRuledOut is "" for a remedy whose time can be compared with the original's.
func (m remedy) whyRuledOut(original record.Result, t runner.Tried) (reason string) {
	changed := t.Result
	switch {
	case t.Err != nil:
		reason = cmp.Or(changed.Reason, t.Err.Error()) // one that does not compile has no result
	case changed.Status != record.OK || changed.Verified != record.VerifiedFull || changed.Inconclusive || changed.Speedup == nil:
		reason = cmp.Or(changed.Reason, "its output could not be compared in full")
	case strings.HasPrefix(m.nvccFlag, maxRegisters) && changed.Resources != nil && changed.Resources.Registers == original.Resources.Registers:
		reason = "the kernel keeps its registers, as __launch_bounds__ overrides the flag; set the cap there"
	}
	reason, _, _ = strings.Cut(reason, "\n")
	return reason
}

// measured offers a remedy only if its gain has an interval that rules out chance.
func (m remedy) measured(original, changed record.Result) record.Remedy {
	speedup := changed.Speedup
	found := record.Remedy{
		Change: m.String(), Speedup: speedup.Ratio, Verified: changed.Verified, TimeUS: changed.TimeUS,
		Offered: speedup.Ratio >= leastSpeedup && speedup.Interval != nil && speedup.Interval.Low > 1,
		Error:   changed.Error, ErrorBefore: original.Error,
	}
	for _, a := range changed.Assumes {
		if !slices.Contains(original.AssumedKinds(), string(a.Kind)) {
			found.Assumes = append(found.Assumes, record.Assumption{Kind: a.Kind, Detail: a.Detail})
		}
	}
	return found
}
