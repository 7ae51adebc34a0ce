package bench

import (
	"fmt"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// RNG compares the ways to give threads random numbers.
func RNG() *Experiment {
	return &Experiment{
		Name:     "rng",
		Question: "Should random numbers come from a generator per element, one per thread, or a counter?",
		Flags:    []kernels.Param{sizeFlag()},
		Charts:   []record.Chart{{Title: "Time to fill an array with normal values", X: "n", LogX: true, Y: "time_us", LogY: true}},
		plan:     planRNG,
		finding:  rngFinding,
	}
}

const (
	initPerElement = "init per element"
	initPerThread  = "init per thread"
	savedStates    = "saved states"
	philox         = "philox"

	curandStateBytes = 48
)

func planRNG(d *planBuilder) {
	// Seeding every element of a larger array would take a second a launch.
	for _, n := range d.sizes([]int64{1 << 24}, []int64{smallSize}, 4) {
		matGen := func(label, variant string) *workload.Case {
			c := d.builtin(kernels.MatGen(), kernels.Values{"n": fmt.Sprint(n), "variant": variant}, label, record.Params{"n": n})
			for i := range c.Checks {
				c.Checks[i].Distribution = workload.Normal(0, 1) // Philox keeps its exact reference as well
			}
			return c
		}
		geometry := launch.Covering(min(n, d.Properties.SMs*d.Properties.MaxThreadsPerSM), blockThreads)
		seed := uint64(kernels.DefaultSeed)
		seeding, seedStates, fromStates := d.kernel("rng", "seeding-threads"), d.kernel("rng", "seed-states"), d.kernel("rng", "from-states")

		// These two have the textbook's buffer and statistical check, and launches of their own.
		perThread, saved := matGen(initPerThread, kernels.Textbook), matGen(savedStates, kernels.Textbook)
		perThread.Steps = func(at workload.Addresses) []launch.Step {
			return []launch.Step{launch.Launch(seeding, geometry, at["out"], n, seed)}
		}
		saved.Buffers = append(saved.Buffers,
			workload.Buffer{Name: "states", Type: dtype.U8, Shape: []int64{geometry.Threads(), curandStateBytes}, Role: workload.Written})
		saved.Setup = func(at workload.Addresses) []launch.Step {
			return []launch.Step{launch.Launch(seedStates, geometry, at["states"], seed)}
		}
		saved.Steps = func(at workload.Addresses) []launch.Step {
			return []launch.Step{launch.Launch(fromStates, geometry, at["out"], n, at["states"])}
		}
		d.group(matGen(initPerElement, kernels.Textbook), perThread, saved, matGen(philox, kernels.Tuned))
	}
}

func rngFinding(all results) string {
	rs := all.largest()
	counter := rs.variant(philox)
	finding := fmt.Sprintf("For %s values, counter-based Philox %s one curand_init per element, %s one per thread, and %s states seeded beforehand",
		counter.Params.Short("n"), versus(counter, rs.variant(initPerElement)), versus(counter, rs.variant(initPerThread)), versus(counter, rs.variant(savedStates)))
	var distance float64
	for _, r := range rs {
		if r.Verified == record.VerifiedNone {
			return finding + "; their distributions were not tested."
		}
		distance = max(distance, r.Metrics["ks_distance"])
	}
	return finding + fmt.Sprintf("; all pass as standard normal, with a Kolmogorov-Smirnov distance of at most %.2g.", distance)
}
