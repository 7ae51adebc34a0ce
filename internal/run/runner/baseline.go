package runner

import (
	"cmp"

	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/peaks"
	"cudakit/internal/frontend"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// startBaseline has the group's reference timed, and returns it, if it is of the kind that can be.
func (s *server) startBaseline(g *group) frontend.Baseline {
	const usualCalls = 15
	baseline, canBeTimed := g.Reference.(frontend.Baseline)
	if !canBeTimed || s.CheckOnly || s.Request.Batch != nil {
		return nil
	}
	baseline.TimeNextCall(cmp.Or(s.Rounds, usualCalls), !s.Hot)
	return baseline
}

// baselineResult makes a result of a reference's times, and gives the others their speed-ups over it.
func (s *server) baselineResult(baseline frontend.Baseline, g *group, results []record.Result) (*entry, record.Notes) {
	c, timings, err := baseline.Timed()
	if err != nil {
		return nil, record.Notes{record.CodeReferenceUntimed.Notef("the reference was not timed: %v", err)}
	}
	if len(timings) == 0 {
		return nil, nil
	}
	r := s.Describe(g.device.Device.Index, c)
	for _, timing := range timings {
		r.RoundsUS = append(r.RoundsUS, timing.Microseconds)
	}
	median, interval := record.Median(r.RoundsUS)
	r.Group, r.Status = g.number, record.OK
	r.TimeUS, r.IntervalUS = &median, interval
	measure.SetBreakdown(&r, timings)
	r.Sampling = &record.Sampling{Timer: launch.Activity.String(), LaunchesPerRound: 1, BufferSets: 1, Evicts: !s.Hot, StoppedBy: "rounds"}
	if c.Flops > 0 {
		r.GFLOPPerS = record.Finite(float64(c.Flops) / median / 1e3)
	}
	peaks.Judge(&r, g.device.Device, peaks.UnitOfCall(r.Launches, nil))
	for i := range results {
		results[i].Speedup = nil
		s.SetSpeedup(&results[i], r.RoundsUS)
	}
	return &entry{Result: r}, nil
}
