package ceilings

import (
	"cmp"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/peaks"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// hasWarpgroups reports whether the GPU has wgmma, which came with Hopper and went with it.
func (p Planner) hasWarpgroups() bool { return p.Properties.Major == 9 }

// TensorInstruction names what the Tensor case runs on a GPU.
func (p Planner) TensorInstruction() string {
	switch {
	case p.hasWarpgroups():
		return "wgmma.m64n128k16"
	case p.Properties.Major < 8:
		return "mma.sync.m16n8k8"
	}
	return "mma.sync.m16n8k16"
}

// TensorReach is the share of the tensor peak that TensorInstruction can reach, or 0 if that is not
// known. The large chips after Hopper keep their full rate for newer instructions.
func (p Planner) TensorReach() float64 {
	switch p.Properties.Major {
	case 7, 8, 12:
		return 1
	case 9:
		return 0.7 // measured: the power limit does not allow more for long
	}
	return 0
}

// Tensor returns a case of f16 matrix products with f32 sums. Its peak is that of peaks.Tensor. It is
// skipped where the instruction is missing.
func (p Planner) Tensor() (*workload.Case, error) {
	if p.hasWarpgroups() {
		return p.warpgroupProducts()
	}
	return p.warpProducts()
}

// Factors are whole numbers from -255 to 255. They have as many significant bits as a bfloat16, which is
// enough to take a card to its power limit, and their sums are exact.
var Factors = workload.Random{Low: -256, High: 255, Step: 1}

// The constants of warpgroups.cuh.
const (
	warpgroupBlock, warpgroup  = 384, 128
	rowsOfA, columnsOfB, depth = 64, 128, 64
	passesPerRound, slabDepth  = 8, 8
)

func (p Planner) warpgroupProducts() (*workload.Case, error) {
	const perRound = passesPerRound * 2 * rowsOfA * columnsOfB * depth * warpgroupBlock / warpgroup // of a block
	wave := launch.Geometry{Grid: launch.Line(p.Properties.SMs), Block: launch.Line(warpgroupBlock)}
	rounds := int64(clocksPerLaunch * cmp.Or(peaks.PerClock(p.Properties, peaks.Tensor), 1024) / perRound)
	factors := workload.Buffer{
		Name: "factors", Type: dtype.F16, Shape: []int64{depth / slabDepth, rowsOfA + columnsOfB, slabDepth}, Content: Factors,
	}
	out := workload.Buffer{Type: dtype.U32, Shape: []int64{wave.Threads()}}
	c := newCase("arithmetic", string(peaks.Tensor), out, repeating(func() []float64 { return warpgroupTotals(rounds) }), factors)
	kernel, err := p.Table.Get(launch.Key{Kernel: "ceilings", Variant: "wgmma"})
	c.Flops, c.Unit = p.Properties.SMs*rounds*perRound, peaks.Tensor
	c.Steps = func(at workload.Addresses) []launch.Step {
		return []launch.Step{launch.Launch(kernel, wave, at["factors"], at["out"], int32(rounds))}
	}
	return c, err
}

// factor returns an element of a line. The lines are A's rows and then B's columns.
func factor(line, k int64) int64 {
	return int64(Factors.Float32At((k/slabDepth*(rowsOfA+columnsOfB)+line)*slabDepth + k%slabDepth))
}

// warpgroupTotals returns what each thread of a warpgroup writes.
func warpgroupTotals(rounds int64) []float64 {
	totals := make([]float64, warpgroup)
	for row := range int64(rowsOfA) {
		for column := range int64(columnsOfB) {
			var sum int64
			for k := range int64(depth) {
				sum += factor(row, k) * factor(rowsOfA+column, k)
			}
			thread := row/16*32 + row%8*4 + column%8/2 // wgmma's layout of the result
			totals[thread] = float64(uint32(int64(totals[thread]) + sum*passesPerRound*rounds))
		}
	}
	return totals
}

func (p Planner) warpProducts() (*workload.Case, error) {
	const m, n, k, warp = 16, 8, 16, 32
	const perRound = stepsPerRound * 2 * m * n * k / warp
	const startingSums = 0 + 1 + 2 + 3
	wave, rounds := p.fullWave(), p.roundsFor(perRound, cmp.Or(peaks.PerClock(p.Properties, peaks.Tensor), 1024)/2)
	factors := workload.Buffer{Name: "factors", Type: dtype.F16, Shape: []int64{m + n, k}, Content: smallIntegers{}}
	out := workload.Buffer{Type: dtype.F32, Shape: []int64{wave.Threads() / warp, m, n}}
	c := newCase("arithmetic", string(peaks.Tensor), out, repeating(func() []float64 {
		sums := make([]float64, m*n)
		for i := range int64(m * n) {
			for j := range int64(k) {
				sums[i] += smallInteger(i/n*k+j) * smallInteger((m+i%n)*k+j)
			}
			sums[i] = sums[i]*float64(rounds*stepsPerRound) + startingSums
		}
		return sums
	}), factors)
	kernel, err := p.Table.Get(launch.Key{Kernel: "ceilings", Variant: "tensor"})
	c.Flops, c.Unit = wave.Threads()*rounds*perRound, peaks.Tensor
	c.Steps = func(at workload.Addresses) []launch.Step {
		return []launch.Step{launch.Launch(kernel, wave, at["factors"], at["out"], int32(rounds))}
	}
	if gpu := p.Properties; gpu.GPU && 10*gpu.Major+gpu.Minor < 75 {
		c.Skip = "needs compute capability 7.5"
	}
	return c, err
}

// smallIntegers run from -3 to 3, so that every sum of their products is exact.
type smallIntegers struct{}

func smallInteger(i int64) float64 { return float64(i*i%101%7 - 3) }

func (smallIntegers) ReadAs(t dtype.Type, first int64, raw []byte) error {
	values := make([]float64, len(raw)/t.Size())
	for i := range values {
		values[i] = smallInteger(first + int64(i))
	}
	t.Encode(raw, values)
	return nil
}
