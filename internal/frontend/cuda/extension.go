package cuda

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"cudakit/internal/frontend"
	"cudakit/internal/frontend/bind"
	"cudakit/internal/toolkit/nvcc"
)

// This file builds the functions that take PyTorch's tensors. Package python calls them.

// TensorEntry is the Origin of the bind.Entry of such a function, which has no Params and no Load.
type TensorEntry struct {
	Module string // the path of the extension
	nvcc.TensorFunction
}

// MayTakeTensors is a quick guess, which is never wrongly false, at whether a source calls such a function.
// path finds its files.
func MayTakeTensors(s frontend.Source, path func(string) string) bool {
	return len(s.Calls) > 0 && slices.ContainsFunc(s.Files, func(file string) bool {
		return nvcc.UsesPyTorch(movePaths(nvcc.Request{Path: file, Includes: s.Includes, Flags: s.NVCCFlags}, path))
	})
}

// Contents says what kinds of entry a request has.
type Contents struct{ Tensors, Others bool }

// ContentsOf compiles nothing.
func (f *Frontend) ContentsOf(r frontend.Request) (c Contents, err error) {
	b, err := f.builderForDevice(r)
	if err != nil {
		return c, err
	}
	if err := b.addContents(r, &c); err != nil {
		return c, err
	}
	if r.Old != nil {
		b.old = r.Old
		_ = b.addContents(frontend.Request{Source: &r.Old.Source}, &c) // the old version's cases will show what is wrong
	}
	if c.Others && !f.host.Device.GPU {
		return c, NeedsGPU(r.Source.Files[0], r.Backend)
	}
	return c, nil
}

func (b builder) addContents(r frontend.Request, c *Contents) error {
	s, err := bind.NewSweep(*r.Source)
	if err != nil {
		return err
	}
	units, err := b.units(s, r)
	for _, u := range units {
		if err := b.findTensorCalls(&u); err != nil {
			return err
		}
		c.Tensors = c.Tensors || slices.Contains(u.takesTensors, true)
		c.Others = c.Others || u.hasOthers()
	}
	if _, reference := cppReference(*r.Source); c.Tensors && (reference != "" || len(r.Source.Setups) > 0) {
		return errors.New("a function that takes tensors can have no --setup, and no --reference in C++; " +
			"write --reference FILE.py:NAME, or name the function that you trust first in --call")
	}
	return err
}

// findTensorCalls sets u.takesTensors.
func (b builder) findTensorCalls(u *Unit) error {
	u.takesTensors = make([]bool, len(u.calls))
	compiler, isReal := b.compiler.(*nvcc.Compiler)
	if !isReal || len(u.calls) == 0 {
		return nil
	}
	r := u.Request
	r.Kernels, r.Functions, r.Constants = nil, u.calls, nil
	r.Defines = without(u.defines, u.constants)
	if b.old != nil {
		r = inSnapshot(r, b.old)
	}
	take, err := frontend.Once(b.host.Pool, fmt.Sprintf("tensors %#v", r), func(ctx context.Context) (*[]bool, error) {
		take, err := compiler.TakeTensors(ctx, r)
		return &take, err
	})
	if err == nil {
		u.takesTensors = *take
	}
	return err
}

// hasOthers reports whether the unit has anything but functions that take tensors.
func (u Unit) hasOthers() bool {
	return len(u.kernels) > 0 || len(u.calls) == 0 || slices.Contains(u.takesTensors, false)
}

// compileExtension builds the unit's calls that take tensors, and returns a request for the rest.
func (b builder) compileExtension(u *Unit) (rest nvcc.Request, err error) {
	if err := b.findTensorCalls(u); err != nil || !slices.Contains(u.takesTensors, true) {
		return u.Request, err
	}
	wanted, rest := u.Request, u.Request
	wanted.Kernels, wanted.Functions, rest.Functions = nil, nil, nil
	for i, name := range u.Request.Functions {
		if i < len(u.calls) && u.takesTensors[i] {
			wanted.Functions = append(wanted.Functions, name)
		} else {
			rest.Functions = append(rest.Functions, name)
		}
	}
	compiler := b.compiler.(*nvcc.Compiler) // no other finds such a call
	u.extension, err = compileOnce(b, "extension", wanted, compiler.CompileExtension, func(e *nvcc.Extension) *nvcc.Module { return e.Module })
	if err == nil {
		u.Module = u.extension.Module
	}
	return rest, err
}

// callEntries describes the unit's calls, in order.
func (f *Frontend) callEntries(u Unit) (calls []*bind.Entry) {
	inLibrary, inExtension := 0, 0
	for _, takesTensors := range u.takesTensors {
		if !takesTensors {
			calls = append(calls, f.functionEntry(u, inLibrary))
			inLibrary++
			continue
		}
		function := u.extension.Functions[inExtension]
		inExtension++
		own := u
		own.Module, own.Library = u.extension.Module, nil
		e := f.builtEntry(own, function.Name, nil)
		e.Load, e.Variables, e.Origin = nil, nil, TensorEntry{u.extension.Path, function}
		own.describeKernelsOf(e)
		e.OnlyReads = nil
		calls = append(calls, e)
	}
	return calls
}
