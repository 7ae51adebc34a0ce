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

// tuning is the geometry that a tuned kernel is fastest with on a large array.
type tuning struct {
	packsPerThread int64
	blockThreads   int64
	blocksPerSM    int64 // 0 for as many as fit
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
		geometry = p.tunedGeometry(launch.CeilDiv(shape.Count(), packBytes/int64(t.Size())), tuned)
	case GridStride:
		geometry = alongX(p.block, p.grid, min(shape.Count(), p.Properties.SMs*p.Properties.MaxThreadsPerSM), defaultBlockThreads)
	default:
		if geometry, bounds, err = shape.OnePerElement(p.block, p.grid); err != nil {
			return err
		}
	}
	if !p.block.IsZero() && p.block != geometry.Block || !p.grid.IsZero() && p.grid != geometry.Grid {
		p.Notes = append(p.Notes, fmt.Sprintf("this launch is one-dimensional, so its grid is %v and its block %v", geometry.Grid, geometry.Block))
	}
	p.Bytes = workload.BytesMoved(p.Buffers)
	p.Steps = func(at workload.At) []launch.Step {
		return []launch.Step{launch.Launch(kernel, geometry, append(args(at), bounds)...)}
	}
	return nil
}

// tunedGeometry gives an array that cannot fill the device a thread for each pack. It holds back no
// blocks of one that is over in a few waves, or of a launch that the user shaped.
func (p *planning) tunedGeometry(packs int64, tuned tuning) launch.Geometry {
	const fewWaves = 4
	resident := p.Properties.SMs * p.Properties.MaxThreadsPerSM
	if packs <= resident {
		tuned = tuning{packsPerThread: 1, blockThreads: min(defaultBlockThreads, launch.CeilDiv(packs, warpSize)*warpSize)}
	}
	geometry := alongX(p.block, p.grid, launch.CeilDiv(packs, tuned.packsPerThread), tuned.blockThreads)
	if tuned.blocksPerSM > 0 && packs > fewWaves*resident && p.block.IsZero() && p.grid.IsZero() {
		// Shared memory that is never used: just too much for one more block to fit.
		geometry.SharedBytes = p.Properties.MaxSharedBytesPerBlock / (tuned.blocksPerSM + 1) &^ 127
	}
	return geometry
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
