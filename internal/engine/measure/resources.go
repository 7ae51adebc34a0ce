package measure

import (
	"cudakit/internal/base/quantity"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// resources also refuses a launch that this device cannot make, more clearly than CUDA would.
func (g *groupRun) resources(c *workload.Case) (*record.Resources, error) {
	step, launches := c.MainLaunch()
	properties := g.target.Device.Properties()
	if !launches || !properties.GPU || step.Kind != launch.LaunchKernel {
		return nil, nil
	}
	r, err := g.target.Device.Resources(step.Kernel, step.Geometry)
	if err != nil {
		return nil, err
	}
	shared := r.StaticSharedBytes + step.Geometry.SharedBytes
	if threads := step.Geometry.Block.Count(); threads > r.MaxThreads {
		return nil, launch.Impossible("%s runs at most %d threads a block, by its registers or launch bounds, not %d; use a smaller --block",
			step.Kernel.Instantiation, r.MaxThreads, threads)
	}
	if shared > properties.MaxSharedBytesPerBlock {
		return nil, launch.Impossible("%s asks for %s of shared memory and a block may have %s; ask for less", step.Kernel.Instantiation,
			quantity.FormatBytes(shared), quantity.FormatBytes(properties.MaxSharedBytesPerBlock))
	}
	if fit := r.BlocksPerSM * properties.SMs; step.Kernel.Cooperative && step.Geometry.Grid.Count() > fit {
		return nil, launch.Impossible("%s synchronises its grid, so all its blocks must run at once, and %d fit, not %d; use --grid '%d*sms' or less",
			step.Kernel.Instantiation, fit, step.Geometry.Grid.Count(), r.BlocksPerSM)
	}
	return &record.Resources{
		Registers: r.Registers, SharedBytes: shared, LocalBytes: r.LocalBytes,
		BlocksPerSM: int(r.BlocksPerSM), OccupancyPercent: 100 * r.Occupancy, LimitedBy: r.LimitedBy,
	}, nil
}
