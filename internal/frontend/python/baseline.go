package python

import (
	"context"
	"maps"

	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/toolkit/pyref"
)

// baseline is a PyTorch reference, as a frontend.Baseline.
type baseline struct{ *call }

func (b baseline) TimeNextCall(calls int, cold bool) {
	b.timings, b.timingErr = nil, nil
	b.afterCall = func(ctx context.Context) {
		var timings []pyref.Timing
		timings, b.timingErr = b.Time(ctx, cold, calls)
		for _, t := range timings {
			timing := launch.Timing{Microseconds: t.Microseconds, HostMicroseconds: t.HostMicroseconds}
			for _, l := range t.Launches {
				timing.Spans = append(timing.Spans, launch.Span{Name: l.Name, Count: l.Count, Microseconds: l.Microseconds})
			}
			b.timings = append(b.timings, timing)
		}
	}
}

func (b baseline) Timed() (*workload.Case, []launch.Timing, error) {
	params := maps.Clone(b.leader.Params)
	maps.DeleteFunc(params, func(name string, _ any) bool { return name == "block" || name == "grid" || name == "shared" })
	c := &workload.Case{Kernel: b.Function, Variant: b.File, File: b.File, Role: record.RoleReference, Params: params, Flops: b.leader.Flops}
	return c, b.timings, b.timingErr
}
