package kernels

import (
	"fmt"
	"slices"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/npy"
	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
)

// RandomInput returns the seeded values, in (-1, 1], of a kernel's input at that position.
func RandomInput(seed uint64, position int) workload.Random {
	return workload.Random{Seed: seed, Stream: uint64(position), Low: -1, High: 1}
}

// inputs returns buffers of one shape and type: all random, or all from the files of their names.
func (p *caseBuilder) inputs(names ...string) ([]workload.Buffer, error) {
	if slices.ContainsFunc(names, p.has) {
		return p.fileInputs(names)
	}
	shape, err := p.shape()
	t, seed := p.dtype(), p.seed()
	buffers := make([]workload.Buffer, len(names))
	for i, name := range names {
		buffers[i] = workload.Buffer{Name: name, Type: t, Shape: shape, Content: RandomInput(seed, i)}
	}
	return buffers, err
}

func (p *caseBuilder) fileInputs(names []string) ([]workload.Buffer, error) {
	if err := p.refuse("is for random inputs, and these come from files; leave it out", "seed"); err != nil {
		return nil, err
	}
	t := p.dtype()
	files := make([]*npy.File, len(names))
	for i, name := range names {
		if !p.has(name) {
			return nil, fmt.Errorf("%s reads all its inputs from files or none; give --%s too", p.Kernel, name)
		}
		var err error
		if files[i], err = p.Arrays.Open(p.given[name], t); err != nil {
			return nil, fmt.Errorf("--%s: %w", name, err)
		}
		p.params[name] = p.given[name]
	}
	shape, err := p.shapeOfFiles(files)
	if err != nil {
		return nil, err
	}
	if !p.has("dtype") {
		t = commonFloat(files)
	}
	p.recordShape(shape)
	p.params["dtype"] = t.String()
	buffers := make([]workload.Buffer, len(names))
	for i, file := range files {
		if file.Type != t {
			p.Notes.Add(record.CodeConverted.Notef("%s holds %v, which is converted to %v; --dtype chooses the type", file.Path, file.Type, t))
		}
		buffers[i] = workload.Buffer{Name: names[i], Type: t, Shape: shape, Content: file}
	}
	return buffers, nil
}

// shapeOfFiles returns the one shape that the files and the flags agree on. A raw file has only a
// length.
func (p *caseBuilder) shapeOfFiles(files []*npy.File) (shape Shape, err error) {
	var source string
	if p.hasShape() {
		if shape, err = p.shape(); err != nil {
			return nil, err
		}
		source = "the size given"
	} else {
		shaped := files[max(0, slices.IndexFunc(files, func(f *npy.File) bool { return !npy.NamesRaw(f.Path) }))]
		shape, source = shaped.Shape, shaped.Path
	}
	for _, file := range files {
		if agrees := slices.Equal(file.Shape, shape) || npy.NamesRaw(file.Path) && file.Count() == shape.Count(); !agrees {
			return nil, fmt.Errorf("%s is %v but %s is %v; the shapes must be equal", source, shape, file.Path, Shape(file.Shape))
		}
	}
	return shape, nil
}

// commonFloat returns a floating-point type that holds every float in the files.
func commonFloat(files []*npy.File) dtype.Type {
	var floats []dtype.Type
	for _, file := range files {
		if file.Type.IsFloat() && !slices.Contains(floats, file.Type) {
			floats = append(floats, file.Type)
		}
	}
	switch {
	case len(floats) == 1 && slices.Contains(dtype.Floats(), floats[0]):
		return floats[0]
	case slices.Contains(floats, dtype.F64):
		return dtype.F64
	}
	return dtype.F32
}
