// Package ceilings plans the checked kernels of csrc/experiments/, which each keep one part
// of a GPU as busy as it can be. `bench ceilings` and `smoke` time them.
package ceilings

import (
	"cmp"
	"math"
	"sync"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/peaks"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// The constants of ceilings.cuh.
const (
	blockThreads   = 256
	chains         = 8
	stepsPerRound  = 32
	distinctStarts = 61
)

// clocksPerLaunch is about a millisecond, beside which a launch's start and end hardly count.
const clocksPerLaunch = 1 << 21

// The variants of the memory cases. That of an arithmetic case is its unit.
const (
	DRAM   = "DRAM"
	L2     = "L2"
	Shared = "shared"
)

// Planner makes the cases for one device. The CPU executor gets small ones, which only show that the
// kernels are right.
type Planner struct {
	Properties launch.Properties
	Table      launch.Table
}

// fullWave is a launch that fills every SM once.
func (p Planner) fullWave() launch.Geometry {
	blocks := int64(3)
	if p.Table.OnGPU() {
		blocks = p.Properties.SMs * max(1, p.Properties.MaxThreadsPerSM/blockThreads)
	}
	return launch.Geometry{Grid: launch.Line(blocks), Block: launch.Line(blockThreads)}
}

// roundsFor returns how many rounds take clocksPerLaunch, given a thread's work in a round and an SM's
// in a clock.
func (p Planner) roundsFor(perRound, perClock float64) int64 {
	if !p.Table.OnGPU() {
		return 2
	}
	return max(1, int64(clocksPerLaunch*perClock/perRound/float64(p.Properties.MaxThreadsPerSM)))
}

func newCase(kernel, variant string, out workload.Buffer, want workload.Reference, inputs ...workload.Buffer) *workload.Case {
	out.Name, out.Role = "out", workload.Output
	return &workload.Case{
		Kernel: kernel, Variant: variant, Params: record.Params{}, Hot: true,
		Buffers: append(inputs, out), Checks: []workload.Check{{Buffer: out.Name, Reference: want}},
	}
}

// repeating is the reference of an output that repeats the same few values.
func repeating(values func() []float64) workload.Reference {
	values = sync.OnceValue(values)
	return func(c *workload.Chunk) error {
		period := values()
		for k := range c.Want {
			c.Want[k] = period[(c.First+int64(k))%int64(len(period))]
		}
		return nil
	}
}

// F32 returns a case of f32 multiply-adds. Its peak is that of peaks.F32.
func (p Planner) F32() (*workload.Case, error) {
	return multiplyAdd[float32](p, peaks.F32, dtype.F32)
}

// F64 returns a case of f64 multiply-adds. Its peak is that of peaks.F64.
func (p Planner) F64() (*workload.Case, error) {
	return multiplyAdd[float64](p, peaks.F64, dtype.F64)
}

func multiplyAdd[T float32 | float64](p Planner, unit peaks.Unit, t dtype.Type) (*workload.Case, error) {
	// A factor so near 1 keeps an error from fading. Both have so few bits that an f32 multiply-add is
	// exact in f64, and the reference rounds only once, as the GPU does.
	const factor, addend = 1 - 0x1p-16, 0x1p-10
	const perRound = 2 * chains * stepsPerRound
	wave, rounds := p.fullWave(), p.roundsFor(perRound, cmp.Or(peaks.PerClock(p.Properties, unit), 32))
	c := newCase("arithmetic", string(unit), workload.Buffer{Type: t, Shape: []int64{wave.Threads()}}, repeating(func() []float64 {
		ends := make([]T, distinctStarts+chains)
		for i := range ends {
			ends[i] = 1 + T(i)/128
			for range rounds * stepsPerRound {
				ends[i] = T(math.FMA(float64(ends[i]), factor, addend))
			}
		}
		sums := make([]float64, distinctStarts)
		for i := range sums {
			for _, end := range ends[i:][:chains] {
				sums[i] = float64(T(sums[i]) + end)
			}
		}
		return sums
	}))
	kernel, err := p.Table.Get(launch.Key{Kernel: "ceilings", Variant: string(unit)})
	c.Flops, c.Unit = wave.Threads()*rounds*perRound, unit
	c.Steps = func(at workload.Addresses) []launch.Step {
		return []launch.Step{launch.Launch(kernel, wave, at["out"], T(factor), T(addend), int32(rounds))}
	}
	return c, err
}
