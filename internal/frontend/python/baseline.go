package python

import (
	"context"
	"maps"

	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// baseline is a PyTorch reference, as a frontend.Baseline.
type baseline struct{ *call }

func (b baseline) AfterNextCall(time func(*workload.Case, launch.BatchTimer)) {
	params := maps.Clone(b.leader.Params)
	maps.DeleteFunc(params, func(name string, _ any) bool { return name == "block" || name == "grid" || name == "shared" })
	c := &workload.Case{Kernel: b.Function, Variant: b.File, File: b.File, Role: record.RoleReference, Params: params, Flops: b.leader.Flops}
	b.afterCall = func(ctx context.Context) {
		time(c, func(batch launch.Batch) ([]launch.Timing, error) { return b.Time(ctx, batch) })
	}
}
