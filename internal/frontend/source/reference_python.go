package source

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/toolkit/pyref"
)

// Python is a --reference in Python, which starts once and serves a whole sweep.
type Python struct {
	*pyref.Process
	File, Function string
	start          func(context.Context) (*pyref.Process, error)
}

// StartPython imports a reference's file. What it prints goes to log.
func (planner *Planner) StartPython(ctx context.Context, file, function string, log io.Writer) (p *Python, err error) {
	if function == "" {
		return nil, fmt.Errorf("--reference names no function; write it as %s:NAME", file)
	}
	p = &Python{File: file, Function: function, start: func(ctx context.Context) (*pyref.Process, error) {
		return pyref.Start(ctx, file, function, planner.ordinal(), log)
	}}
	p.Process, err = p.start(ctx)
	return p, err
}

// ParamNames lists the function's parameters.
func (p *Python) ParamNames() (names []string) {
	for _, param := range p.Params {
		names = append(names, param.Name)
	}
	return names
}

// For returns the function with a case's numbers as its scalar arguments. After its first call it is
// timed over so many more, which may be none.
func (p *Python) For(c *workload.Case, timedCalls int, cold bool) *PythonCall {
	return &PythonCall{Python: p, scalars: c.User.Scalars, timedCalls: timedCalls, cold: cold}
}

// PythonCall is a Python reference for one group, as a verify.Function.
type PythonCall struct {
	*Python
	Timings   []launch.Timing
	TimingErr error

	scalars    map[string]any
	timedCalls int
	cold       bool
}

// Name implements verify.Function.
func (p *PythonCall) Name() string { return p.File + ":" + p.Function }

func (p *PythonCall) time(ctx context.Context) {
	timings, err := p.Time(ctx, p.cold, p.timedCalls)
	p.timedCalls, p.TimingErr = 0, err
	for _, t := range timings {
		timing := launch.Timing{Microseconds: t.Microseconds, HostMicroseconds: t.HostMicroseconds}
		for _, l := range t.Launches {
			timing.Spans = append(timing.Spans, launch.Span{Name: l.Name, Count: l.Count, Microseconds: l.Microseconds})
		}
		p.Timings = append(p.Timings, timing)
	}
}

// Call implements verify.Function.
func (p *PythonCall) Call(ctx context.Context, buffers []workload.Buffer, keep func(workload.Buffer) error) error {
	if !p.Alive() {
		process, err := p.start(ctx)
		if err != nil {
			return err
		}
		p.Process = process
	}
	var inputs []pyref.Value
	for _, name := range slices.Sorted(maps.Keys(p.scalars)) {
		if !slices.ContainsFunc(buffers, func(b workload.Buffer) bool { return b.Name == name }) {
			inputs = append(inputs, pyref.Value{Name: name, Scalar: p.scalars[name]})
		}
	}
	for _, b := range buffers {
		inputs = append(inputs, pyref.Value{Name: b.Name, Type: b.Type, Shape: b.Shape, Data: func(out io.Writer) error { return workload.WriteTo(ctx, b, out, nil) }})
	}
	outputs, err := p.Process.Call(ctx, inputs)
	for _, output := range outputs {
		defer output.File.Close()
	}
	if err == nil && p.timedCalls > 0 {
		p.time(ctx)
	}
	free := p.outputBuffers(buffers, outputs)
	for _, output := range outputs {
		var b workload.Buffer
		if b, err = p.place(output, buffers, &free); err != nil {
			return err
		}
		if b.Content = output.File; b.Type.IsFloat() && output.File.Type.IsFloat() {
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
func (p *PythonCall) outputBuffers(buffers []workload.Buffer, outputs []pyref.Output) []workload.Buffer {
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
func (p *PythonCall) place(output pyref.Output, buffers []workload.Buffer, free *[]workload.Buffer) (workload.Buffer, error) {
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
