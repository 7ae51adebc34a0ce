package kernels

import (
	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// launchOver plans a kernel that fills an array of that shape. The kernel takes args and then the
// bounds.
func (p *caseBuilder) launchOver(t dtype.Type, shape Shape, tuned tuning, args func(workload.Addresses, launch.Geometry) []any) error {
	kernel, err := p.entry(t, shape)
	if err != nil {
		return err
	}
	var geometry launch.Geometry
	bounds := shape.Bounds(Linear)
	switch p.Variant {
	case Tuned:
		geometry = p.tunedGeometry(packsIn(t, shape), tuned)
	case GridStride:
		geometry = alongX(p.block, p.grid, min(shape.Count(), p.Properties.SMs*p.Properties.MaxThreadsPerSM), defaultBlockThreads)
	default:
		if geometry, bounds, err = shape.OnePerElement(p.block, p.grid); err != nil {
			return err
		}
	}
	if !p.block.IsZero() && p.block != geometry.Block || !p.grid.IsZero() && p.grid != geometry.Grid {
		p.Notes.Add(record.CodeLaunchChosen.Notef("this launch is one-dimensional, so its grid is %v and its block %v", geometry.Grid, geometry.Block))
	}
	p.Bytes = workload.BytesMoved(p.Buffers)
	p.Steps = func(at workload.Addresses) []launch.Step {
		return []launch.Step{launch.Launch(kernel, geometry, append(args(at, geometry), bounds)...)}
	}
	return nil
}

// launchMap plans a kernel of csrc/kernels/elementwise.cuh. Its tuned variant takes a walk after args.
func (p *caseBuilder) launchMap(out workload.Buffer, large tuning, args func(workload.Addresses) []any) error {
	tuned := large.forSize(p.Properties, packsIn(out.Type, out.Shape))
	walks := p.Variant == Tuned // decided now, as a caller may relabel the case
	return p.launchOver(out.Type, out.Shape, tuned, func(at workload.Addresses, geometry launch.Geometry) []any {
		if !walks {
			return args(at)
		}
		return append(args(at), p.walk(geometry, tuned))
	})
}

// mapVariants are the variants of csrc/kernels/elementwise.cuh.
func mapVariants() []Variant {
	return []Variant{
		{PerElement, "one thread per element, behind the run-time bounds wrapper"},
		{GridStride, "a grid that fills the SMs once strides over the elements"},
		{Tuned, "16-byte accesses, one or two a thread, and a scalar tail"},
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
func (p *caseBuilder) mapBuffers(names ...string) (inputs []workload.Buffer, output workload.Buffer, err error) {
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
