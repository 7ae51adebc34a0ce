package kernels

import (
	"fmt"

	"cudakit/internal/dtype"
	"cudakit/internal/launch"
	"cudakit/internal/workload"
)

const (
	packBytes = 16
	warpSize  = 32
)

// tuning is the geometry that a tuned kernel is fastest with.
type tuning struct {
	packsPerThread int64
	blockThreads   int64
}

// launchOver plans a kernel that fills an array of that shape. The kernel takes args and then the
// bounds.
func (p *planning) launchOver(t dtype.Type, shape Shape, tuned tuning, args func(workload.At) []any) error {
	kernel, err := p.entry(t, shape)
	if err != nil {
		return err
	}
	var geometry launch.Geometry
	bounds := shape.Bounds(Linear)
	switch p.Variant {
	case Tuned:
		threads := launch.CeilDiv(shape.Count(), tuned.packsPerThread*packBytes/int64(t.Size()))
		geometry = alongX(p.block, p.grid, threads, p.spreadBlock(threads, tuned.blockThreads))
	case GridStride:
		geometry = alongX(p.block, p.grid, min(shape.Count(), p.Properties.SMs*p.Properties.MaxThreadsPerSM), defaultBlockThreads)
	default:
		if geometry, bounds, err = shape.OnePerElement(p.block, p.grid); err != nil {
			return err
		}
	}
	if !p.block.IsZero() && p.block != geometry.Block || !p.grid.IsZero() && p.grid != geometry.Grid {
		p.Notes = append(p.Notes, fmt.Sprintf("this launch is one-dimensional, so it has %v blocks of %v threads", geometry.Grid, geometry.Block))
	}
	p.Bytes = workload.BytesMoved(p.Buffers)
	p.Steps = func(at workload.At) []launch.Step {
		return []launch.Step{launch.Launch(kernel, geometry, append(args(at), bounds)...)}
	}
	return nil
}

// spreadBlock shrinks a block until there is one for every SM, and to no more warps than have work.
func (p *planning) spreadBlock(threads, preferred int64) int64 {
	const smallest = 128
	block := preferred
	for block > smallest && threads/block < p.Properties.SMs {
		block /= 2
	}
	return min(block, launch.CeilDiv(threads, warpSize)*warpSize)
}

// mapVariants are the variants of csrc/kernels/elementwise.cuh.
func mapVariants() []Variant {
	return []Variant{
		{PerElement, "one thread per element, behind the run-time bounds wrapper"},
		{GridStride, "a grid that fills the SMs once strides over the elements"},
		{Tuned, "one 16-byte access per thread, and a scalar tail"},
	}
}

// mapParams are the parameters of a kernel that maps those inputs to one output.
func mapParams(inputs ...string) []Param {
	params := shapeParams()
	for _, name := range inputs {
		params = append(params, Param{Name: name, Kind: File, Help: "read " + name + " from a .npy or raw .bin file (default: random)"})
	}
	return append(params, dtypeParam(), seedParam("the random inputs"),
		Param{Name: "in-place", Kind: Switch, Help: "write the result over " + inputs[0]})
}

// mapBuffers declares the inputs and the output of such a kernel, and returns the output last.
func (p *planning) mapBuffers(names ...string) (inputs []workload.Buffer, output workload.Buffer, err error) {
	if inputs, err = p.inputs(names...); err != nil {
		return nil, output, err
	}
	if p.isOn("in-place") {
		inputs[0].Role = workload.InOut
		p.Buffers = inputs
		return inputs, inputs[0], nil
	}
	output = workload.Buffer{Name: "out", Type: inputs[0].Type, Shape: inputs[0].Shape, Role: workload.Output}
	p.Buffers = append(append(p.Buffers, inputs...), output)
	return inputs, output, nil
}
