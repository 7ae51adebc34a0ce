package bench

import (
	"fmt"
	"runtime"
	"slices"
	"time"

	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// Dispatch compares kernels compiled for one shape with those that take any.
func Dispatch() *Experiment {
	return &Experiment{
		Name:     "dispatch",
		Question: "Is a kernel faster for having its shape compiled in, and what does finding it cost?",
		Charts:   []record.Chart{{Title: "Bandwidth, generic and precompiled", Y: "gb_per_s"}},
		plan:     planDispatch,
		finding:  dispatchFinding,
	}
}

const (
	generic      = "generic"
	precompiled  = "precompiled"
	batchKernel  = "batch-transpose"
	lookupMetric = "lookup_ns"
)

func planDispatch(d *planBuilder) {
	// The largest shape that scale is precompiled for. The engine keeps it out of L2.
	side := int64(4096)
	if !d.Properties.GPU {
		side = 256
	}
	scale := func(label, dispatch string) *workload.Case {
		values := kernels.Values{"rows": fmt.Sprint(side), "cols": fmt.Sprint(side), "dispatch": dispatch}
		return d.builtin(kernels.Scale(), values, label, record.Params{"shape": kernels.Shape{side, side}.String()})
	}
	d.group(scale(generic, "generic"), scale(precompiled, "exact"))

	// Dividing by a power of two is a shift, and by another constant a multiplication.
	for _, n := range d.powersOfTwo(1 << 27) {
		for _, matrix := range []kernels.Shape{{4, 8}, {3, 5}} {
			d.group(batchTranspose(d, generic, n, matrix), batchTranspose(d, precompiled, n, matrix))
		}
	}
	for _, c := range slices.Concat(d.groups...) {
		if step, launches := c.MainLaunch(); launches {
			c.Metrics = map[string]float64{lookupMetric: timeLookup(d.Table, step.Kernel.Key)}
		}
	}
}

func batchTranspose(d *planBuilder, variant string, most int64, matrix kernels.Shape) *workload.Case {
	rows, cols, matrices := matrix[0], matrix[1], most/matrix.Count()
	key := launch.Key{Kernel: batchKernel, Variant: kernels.PerElement, DType: "f32"}
	if variant == precompiled {
		key.Rows, key.Cols = rows, cols
	}
	n := matrices * matrix.Count()
	c := mapping(batchKernel, variant, n, workload.Check{Equals: kernels.Transposed{Of: inputValues(), Rows: rows, Cols: cols}})
	c.Params = record.Params{"shape": matrix.String()}
	c.Steps = oneLaunch(d.entry(key), launch.Covering(n, blockThreads), n, uint32(rows), uint32(cols))
	return c
}

// timeLookup measures how many nanoseconds the host takes to find a kernel in the dispatch table.
func timeLookup(table launch.Table, key launch.Key) float64 {
	const rounds, lookups = 9, 200
	nanoseconds := make([]float64, rounds)
	for round := range nanoseconds {
		start := time.Now()
		for range lookups {
			runtime.KeepAlive(table.Find(key))
		}
		nanoseconds[round] = float64(time.Since(start).Nanoseconds()) / lookups
	}
	median, _ := record.Median(nanoseconds)
	return median
}

func dispatchFinding(rs results) string {
	gain := func(pair results) verdict { return versus(pair.variant(precompiled), pair.variant(generic)) }
	var lookup float64
	for _, r := range rs {
		lookup = max(lookup, r.Metrics[lookupMetric])
	}
	batches := rs.ofKernel(batchKernel)
	return fmt.Sprintf("A precompiled shape %s the generic kernel for elementwise scale; for a batched transpose it %s at 4x8, "+
		"and %s at 3x5. Finding a kernel in the table takes the host at most %.2g µs.",
		gain(rs.ofKernel("scale")), gain(batches.with("shape", "4x8")).alone, gain(batches.with("shape", "3x5")).alone, lookup/1e3)
}
