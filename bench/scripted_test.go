package bench

import (
	"maps"
	"slices"
	"testing"

	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// imaginedGPU is a setting to plan for and never to run on. Both executors have the same table.
func imaginedGPU(values kernels.Values, freeBytes int64) *Setting {
	properties := launch.Properties{GPU: true, SMs: 132, MaxThreadsPerSM: 2048, MaxSharedBytesPerBlock: 227 << 10, ConcurrentManaged: true}
	return &Setting{Planner: &kernels.Planner{Properties: properties, Table: launch.CPU().Table()}, FreeBytes: freeBytes, Values: values}
}

const plentyFree = 80 << 30

func planned(t *testing.T, e *Experiment, s *Setting) [][]*workload.Case {
	t.Helper()
	groups, err := e.Plan(s)
	if err != nil {
		t.Fatalf("%s %v: %v", e.Name, s.Values, err)
	}
	return groups
}

// script gives made-up microseconds by "variant" or by "variant param=value". The rest take 100.
type script map[string]float64

func (s script) microseconds(c *workload.Case) float64 {
	for _, name := range c.Params.Names() {
		if time, found := s[c.Variant+" "+name+"="+c.Params.Text(name)]; found {
			return time
		}
	}
	if time, found := s[c.Variant]; found {
		return time
	}
	return 100
}

// scripted returns the results that the engine would give for an experiment's real plan.
func scripted(t *testing.T, e *Experiment, values kernels.Values, times script) (all []record.Result) {
	t.Helper()
	for number, group := range planned(t, e, imaginedGPU(values, plentyFree)) {
		for _, c := range group {
			r := record.Result{
				Experiment: c.Experiment, Kernel: c.Kernel, Variant: c.Variant, Params: maps.Clone(c.Params), Group: number, Cache: "cold",
				Status: record.ExpectedIncomplete, Bytes: c.Bytes, Metrics: map[string]float64{measure.UndoneMetric: 99},
				Resources: &record.Resources{Registers: 16, OccupancyPercent: 100, LimitedBy: "threads"},
			}
			if time := times.microseconds(c); !c.Incomplete {
				r.Status, r.Verified, r.Metrics = record.OK, record.VerifiedSample, nil
				r.TimeUS, r.RoundsUS = &time, slices.Repeat([]float64{time}, record.MinRounds)
				if c.Bytes > 0 {
					r.GBPerS = new(float64(c.Bytes) / time / 1e3)
				}
			}
			all = append(all, r)
		}
	}
	return all
}
