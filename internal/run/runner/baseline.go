package runner

import (
	"cmp"
	"maps"

	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/peaks"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend/source"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// baselineCalls is how often a Python reference is timed, which is never unless it is PyTorch's.
func (s *session) baselineCalls(d *deviceSession) int {
	const usual = 15
	if s.Options.CheckOnly || s.Trial != nil || !d.python.Torch || d.sources.OnHost {
		return 0
	}
	return cmp.Or(s.Rounds, usual)
}

// baselineOf makes a result of a PyTorch reference's times, and gives the others their speed-ups over it.
func (s *session) baselineOf(python *source.PythonCall, g *group, results []record.Result) (*record.Result, record.Notes) {
	if python.TimingErr != nil {
		return nil, record.Notes{record.CodeReferenceUntimed.Notef("the reference was not timed: %v", python.TimingErr)}
	}
	if len(python.Timings) == 0 {
		return nil, nil
	}
	params := maps.Clone(g.firstRunnable().Params)
	maps.DeleteFunc(params, func(name string, _ any) bool { return name == "block" || name == "grid" || name == "shared" })
	r := s.Describe(g.device.Properties.Index, &workload.Case{Kernel: python.Function, Variant: python.File, Params: params, File: python.File, Role: record.RoleReference})
	for _, timing := range python.Timings {
		r.RoundsUS = append(r.RoundsUS, timing.Microseconds)
	}
	median, interval := record.Median(r.RoundsUS)
	r.Group, r.Status, r.TimeUS, r.IntervalUS = g.number, record.OK, &median, interval
	measure.SetBreakdown(&r, python.Timings)
	r.Sampling = &record.Sampling{Timer: launch.Activity.String(), LaunchesPerRound: 1, BufferSets: 1, Evicts: !s.Hot, StoppedBy: "rounds"}
	if flops := g.firstRunnable().Flops; flops > 0 {
		r.GFLOPPerS = record.Finite(float64(flops) / median / 1e3)
	}
	peaks.Judge(&r, g.device.Properties, peaks.UnitOfCall(r.Launches, nil))
	for i := range results {
		results[i].Speedup = nil
		s.SetSpeedup(&results[i], r.RoundsUS)
	}
	return &r, nil
}
