package bench

import (
	"fmt"

	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// GridStride compares the ways to cover an array with threads.
func GridStride() *Experiment {
	return &Experiment{
		Name:     "grid-stride",
		Question: "Should each thread take one element, or should a fixed grid stride over them all?",
		Flags:    []kernels.Param{sizeFlag()},
		Charts:   []record.Chart{{Title: "Bandwidth of add, by how threads cover the array", X: "n", LogX: true, Y: "gb_per_s", LogY: true}},
		MaxTime:  shortBudget,
		plan:     planGridStride,
		finding:  gridStrideFinding,
	}
}

// A single block would spend seconds on a larger array, and show nothing new.
const mostForOneBlock = 1 << 24

// strideGrid is a grid for the loop. With no blocks for each SM it is a single block.
type strideGrid struct {
	name  string
	perSM int64
}

var strideGrids = []strideGrid{{"1 block", 0}, {"1/SM", 1}, {"2/SM", 2}, {"8/SM", 8}, {"32/SM", 32}}

func (g strideGrid) variant() string { return "stride, " + g.name }

func planGridStride(d *planBuilder) {
	sms := d.Properties.SMs
	fitting := d.Properties.MaxThreadsPerSM / blockThreads
	// An H100 holds 270,336 threads at once: more than the first size, and far fewer than the others.
	for _, n := range d.sizes([]int64{1 << 16, 1 << 24, 1 << 28}, []int64{1 << 10, 1 << 20}, 3*4) {
		add := func(label, variant string, blocks int64) *workload.Case {
			values := kernels.Values{"n": fmt.Sprint(n), "variant": variant}
			if blocks > 0 {
				values["grid"] = fmt.Sprint(blocks)
			}
			return d.builtin(kernels.Add(), values, label, record.Params{"n": n})
		}
		group := []*workload.Case{add(kernels.PerElement, kernels.PerElement, 0)}
		for _, grid := range strideGrids {
			if grid.perSM > 0 || n <= mostForOneBlock {
				group = append(group, add(grid.variant(), kernels.GridStride, max(1, grid.perSM*sms)))
			}
		}
		group = append(group, add(kernels.Tuned, kernels.Tuned, 0))
		if n > fitting*sms*blockThreads {
			group = append(group, onTooSmallAGrid(*group[0], fitting, sms))
		}
		d.group(group...)
	}
}

// onTooSmallAGrid is the classic mistake: the grid of a grid-stride loop, without the loop.
func onTooSmallAGrid(c workload.Case, perSM, sms int64) *workload.Case {
	steps := c.Steps
	c.Variant, c.Incomplete = fmt.Sprintf("no loop, %d/SM", perSM), true
	c.Steps = func(at workload.Addresses) []launch.Step {
		launches := steps(at)
		launches[0].Geometry.Grid = launch.Line(perSM * sms)
		return launches
	}
	return &c
}

func gridStrideFinding(all results) string {
	rs := all.largest()
	perElement, tuned := rs.variant(kernels.PerElement), rs.variant(kernels.Tuned)
	grids := map[string]string{}
	for _, grid := range strideGrids {
		grids[grid.variant()] = grid.name
	}
	loop := rs.where(func(r record.Result) bool { return grids[r.Variant] != "" }).fastest()
	finding := fmt.Sprintf("At %s elements the best grid-stride loop (%s) %s one thread per element, and the tuned kernel, at %.0f GB/s, %s that loop",
		tuned.Params.Short("n"), grids[loop.Variant], versus(loop, perElement), *tuned.GBPerS, versus(tuned, loop))
	for _, r := range rs.withStatus(record.ExpectedIncomplete) {
		finding += fmt.Sprintf("; with no loop, a grid that only fills the SMs leaves %.4g%% of the work undone", r.Metrics[measure.UndoneMetric])
	}
	return finding + "."
}
