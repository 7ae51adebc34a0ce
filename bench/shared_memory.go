package bench

import (
	"fmt"

	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// SharedMemory compares the variants of transpose with a copy, and those of scan with each other.
func SharedMemory() *Experiment {
	return &Experiment{
		Name:     "shared-memory",
		Question: "How close to a plain copy does shared memory bring a transpose and a scan?",
		Flags:    []kernels.Param{powerOfTwoFlag()},
		Charts:   []record.Chart{{Title: "Bandwidth, beside a copy of the same bytes", Y: "gb_per_s"}},
		plan:     planSharedMemory,
		finding:  sharedMemoryFinding,
	}
}

const deviceCopy = "device"

func planSharedMemory(d *planBuilder) {
	for _, n := range d.powersOfTwo(1 << 28) {
		copied := mapping("copy", deviceCopy, n, workload.Check{Equals: inputValues()})
		copied.Steps = func(at workload.Addresses) []launch.Step { return []launch.Step{launch.Copy(at["out"], at["x"], 4*n)} }
		d.onlyOnGPU("device memory to copy", copied)

		group, matrix := []*workload.Case{copied}, folded(n, 2)
		for _, spec := range []*kernels.Spec{kernels.Transpose(), kernels.Scan()} {
			for _, variant := range spec.VariantNames() {
				values := kernels.Values{"rows": fmt.Sprint(matrix[0]), "cols": fmt.Sprint(matrix[1]), "variant": variant}
				group = append(group, d.builtin(spec, values, variant, nil))
			}
		}
		for _, c := range group {
			// The driver may carry out a copy otherwise in a graph than on a stream, where programs make theirs.
			c.Timer, c.Params = launch.Events, record.Params{"n": n, "shape": matrix.String()}
		}
		d.group(group...)
	}
}

func sharedMemoryFinding(all results) string {
	rs := all.largest()
	transposes, scans, copied := rs.ofKernel("transpose"), rs.ofKernel("scan"), rs.variant(deviceCopy)
	ofCopy := func(r record.Result) float64 { return 100 * *copied.TimeUS / *r.TimeUS }
	tiled, best, scan := transposes.variant(kernels.Tiled), transposes.fastest(), scans.variant(kernels.Tuned)
	return fmt.Sprintf("At %s a tiled transpose %s the naive one, and a padded tile %s an unpadded one; the best (%s) reaches %.1f%% of a device copy's %.0f GB/s. "+
		"The tuned scan %s scanning by doubling, and reaches %.0f%% of the copy.",
		copied.Params.Text("shape"), versus(tiled, transposes.variant(kernels.Naive)), versus(transposes.variant(kernels.Padded), tiled),
		best.Variant, ofCopy(best), *copied.GBPerS, versus(scan, scans.variant(kernels.Doubling)), ofCopy(scan))
}
