// Package python runs a --reference that is written in Python, for any frontend.
package python

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend"
	"cudakit/internal/kernels"
	"cudakit/internal/toolkit/pyref"
)

// Reference is a function in a Python process, which starts once and serves a whole sweep.
type Reference struct {
	*pyref.Process
	File, Function string
	host           *frontend.Host
}

// Start imports a reference's file.
func Start(ctx context.Context, host *frontend.Host, file, function string) (*Reference, error) {
	if function == "" {
		return nil, fmt.Errorf("--reference names no function; write it as %s:NAME", file)
	}
	done := host.StartingReference()
	defer done()
	r := &Reference{File: file, Function: function, host: host}
	if err := r.start(ctx); err != nil {
		return nil, err
	}
	if host.Read != nil {
		host.Read(r.Imports...)
	}
	host.Helper = func() int {
		if r.Torch && r.Alive() {
			return r.PID()
		}
		return 0
	}
	return r, nil
}

func (r *Reference) start(ctx context.Context) error {
	process, err := pyref.Start(ctx, r.File, r.Function, r.host.Ordinal(), r.host.Log)
	if err == nil {
		r.Process = process
	}
	return err
}

// Takes reports whether the function has a parameter of that name.
func (r *Reference) Takes(name string) bool {
	return slices.ContainsFunc(r.Params, func(p pyref.Param) bool { return p.Name == name })
}

// RunsOnGPU is true of a PyTorch function.
func (r *Reference) RunsOnGPU() bool { return r.Torch && r.host.Ordinal() >= 0 }

// For returns the function with a group's numbers as its scalar arguments.
func (r *Reference) For(cases []*workload.Case) verify.Function {
	firstRunnable := max(0, slices.IndexFunc(cases, func(c *workload.Case) bool { return c.Err == nil }))
	bound := &call{Reference: r, leader: cases[firstRunnable]}
	if r.RunsOnGPU() {
		return baseline{bound}
	}
	return bound
}

// call is a reference for one group, as a verify.Function.
type call struct {
	*Reference
	leader *workload.Case
	// afterCall, if not nil, runs once, when the function next has given its outputs.
	afterCall func(context.Context)
}

// Name implements verify.Function.
func (p *call) Name() string { return p.File + ":" + p.Function }

// Call implements verify.Function.
func (p *call) Call(ctx context.Context, buffers []workload.Buffer, keep func(workload.Buffer) error) error {
	if !p.Alive() {
		if err := p.start(ctx); err != nil {
			return err
		}
	}
	var inputs []pyref.Value
	for _, name := range slices.Sorted(maps.Keys(p.leader.User.Scalars)) {
		if !slices.ContainsFunc(buffers, func(b workload.Buffer) bool { return b.Name == name }) {
			inputs = append(inputs, pyref.Value{Name: name, Scalar: p.leader.User.Scalars[name]})
		}
	}
	for _, b := range buffers {
		inputs = append(inputs, pyref.Value{Name: b.Name, Type: b.Type, Shape: b.Shape, Data: func(out io.Writer) error { return workload.WriteTo(ctx, b, out, nil) }})
	}
	outputs, err := p.Process.Call(ctx, inputs)
	for _, output := range outputs {
		defer output.File.Close()
	}
	if err == nil && p.afterCall != nil {
		p.afterCall(ctx)
		p.afterCall = nil
	}
	free := p.outputBuffers(buffers, outputs)
	for _, output := range outputs {
		var b workload.Buffer
		if b, err = p.place(output, buffers, &free); err != nil {
			return err
		}
		b.Content = output.File
		if b.Type.IsFloat() && output.File.Type.IsFloat() {
			b.Type = output.File.Type
		}
		if err := keep(b); err != nil {
			return err
		}
	}
	return err
}

// outputBuffers returns the buffers that the function's results are for, in order: those that the
// kernel writes or, if it wrote too few, those that the function does not take.
func (p *call) outputBuffers(buffers []workload.Buffer, outputs []pyref.Output) []workload.Buffer {
	written := slices.DeleteFunc(slices.Clone(buffers), func(b workload.Buffer) bool { return !b.IsWritten() || b.Scratch })
	if len(written) >= len(outputs) {
		return written
	}
	return slices.DeleteFunc(slices.Clone(buffers), func(b workload.Buffer) bool {
		_, taken := p.ParamFor(b.Name)
		return b.Const || b.Scratch || taken && !b.IsWritten()
	})
}

// place finds the buffer for a result: by its name, or else the next free one of its length.
func (p *call) place(output pyref.Output, buffers []workload.Buffer, free *[]workload.Buffer) (workload.Buffer, error) {
	count := output.File.Count()
	from, at := buffers, slices.IndexFunc(buffers, func(b workload.Buffer) bool { return b.Name == output.Name && !b.Const })
	if output.Name == "" {
		from, at = *free, max(slices.IndexFunc(*free, func(b workload.Buffer) bool { return b.Count() == count }), min(len(*free)-1, 0))
	}
	if at < 0 {
		return workload.Buffer{}, fmt.Errorf("the reference %s returns %s, for which the kernel has no buffer; return a dict with the buffers' names as keys",
			p.Name(), cmp.Or(output.Name, "one array more"))
	}
	b := from[at]
	if b.Count() != count {
		return b, fmt.Errorf("the reference %s returns %v for %s, which is %v; give the buffer's length, as in --arg %[3]s=out:%[5]d",
			p.Name(), kernels.Shape(output.File.Shape), b.Name, kernels.Shape(b.Shape), count)
	}
	*free = slices.DeleteFunc(slices.Clone(*free), func(other workload.Buffer) bool { return other.Name == b.Name })
	return b, nil
}
