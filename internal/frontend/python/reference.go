package python

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/toolkit/pyhost"
)

// reference is a --reference in Python.
type reference struct {
	*pyhost.Function
	host *frontend.Host
	file string // as typed
	// studied has what it did for each set of arguments, by invocation.key.
	studied map[string]*behaviour
	// hasShown is set after its first call, the only one whose printing is shown.
	hasShown bool
}

func (in *interpreter) referenceFor(f *pyhost.Function, file string) *reference {
	if in.references[f.ID] == nil {
		in.references[f.ID] = &reference{Function: f, host: in.host, file: file, studied: map[string]*behaviour{}}
	}
	return in.references[f.ID]
}

// Name implements verify.Function.
func (r *reference) Name() string { return r.file + ":" + r.ID.Name }

func (r *reference) failed(err error) error {
	what := "the reference " + r.Name() + " failed"
	if _, isPythons := errors.AsType[*pyhost.Error](err); !isPythons && failure.KindOf(err) == failure.Input {
		return fmt.Errorf("%s: %w", what, err)
	}
	return blame(r.host, err, failure.Input, what)
}

// addReference gives a group its Baseline, and a reference for each choice of macros, as those may be arguments.
func (p *planner) addReference(g *frontend.Group) {
	if p.reference == nil {
		return
	}
	var leaders []*workload.Case
	for _, c := range g.Cases {
		if c.Err == nil && !slices.ContainsFunc(leaders, func(other *workload.Case) bool { return slices.Equal(other.Macros, c.Macros) }) {
			leaders = append(leaders, c)
		}
	}
	for i, leader := range leaders {
		bound := referenceCall{reference: p.reference, leader: leader}
		if v, err := bound.invokeOn(leader, leader.Buffers); err == nil { // an error comes again when it is called
			bound.arguments = v.argumentsKey()
		}
		g.AddReference(leader.Macros, bound)
		if i == 0 && p.timesReference() {
			g.Baseline = bound.baseline()
		}
	}
}

// referenceCall is the reference with a case's arguments, as a verify.Function.
type referenceCall struct {
	*reference
	leader    *workload.Case
	arguments string
	widens    bool
}

// Arguments implements verify.Function.
func (r referenceCall) Arguments() string { return r.arguments }

// With implements verify.Adaptable.
func (r referenceCall) With(_ workload.Flags, c *workload.Case) verify.Function {
	r.leader = c
	return r
}

// Widened implements verify.Widener.
func (r referenceCall) Widened() verify.Function {
	r.widens = true
	return r
}

// invokeOn matches the parameters by name and, after a Python function's, the tensors that are left by position.
func (r *reference) invokeOn(c *workload.Case, buffers []workload.Buffer) (*invocation, error) {
	var inOrder []string
	for _, b := range buffers {
		if b.IsTensor {
			inOrder = append(inOrder, b.Name)
		}
	}
	v, err := invoke(r.host, r.Function, c, buffers, inOrder)
	return v, r.failed(err)
}

// refer returns a call of the reference, which gets copies of the buffers that it may change. A buffer whose
// Content is not on the device yet is uploaded to scratch.
func (v *invocation) refer(ctx context.Context, scratch *workload.Workspace) (call pyhost.Call, err error) {
	at := workload.Addresses{}
	for _, b := range v.buffers {
		place, isPlaced := b.Content.(workload.Snapshot)
		if !isPlaced {
			if place, err = scratch.Upload(ctx, b); err != nil {
				return call, err
			}
		}
		at[b.Name] = place.Address
	}
	call = v.call(ctx, pyhost.Refer, scratch.Device, at)
	for i, b := range v.buffers {
		call.Arrays[i].Private, call.Arrays[i].Strided = b.LeftAloneBy == "" || !v.OnGPU, false
	}
	return call, nil
}

// Call implements verify.Function.
func (r referenceCall) Call(ctx context.Context, buffers []workload.Buffer, keep func(workload.Buffer) error) error {
	v, err := r.invokeOn(r.leader, buffers)
	if err != nil {
		return err
	}
	scratch := workload.NewWorkspace(r.host.Memory, 0, nil)
	defer scratch.Close()
	call, err := v.refer(ctx, scratch)
	if err != nil {
		return err
	}
	call.Widen, call.Shown = r.widens, !r.hasShown && !r.widens
	r.hasShown = true
	reply, err := r.Function.Call(call)
	if err = r.failed(err); r.widens && err != nil && !launch.KillsContext(err) {
		return failure.Input.Errorf("%v", err) // even if memory ran out, as the check can do without
	} else if err != nil {
		return err
	}
	// On some values alone it may write to an input, as clipping does. They too need a case with other buffers.
	if !r.widens && slices.ContainsFunc(reply.Changed, func(o pyhost.Output) bool { return v.buffers[o.Argument].LeftAloneBy != "" }) {
		return r.failed(verify.ErrOtherShape)
	}
	outputs, err := r.place(v, reply, buffers)
	for _, b := range outputs {
		if err := keep(b); err != nil {
			return err
		}
	}
	return err
}

// place returns the buffers that the reference has outputs for, with those as their Content.
func (r *reference) place(v *invocation, reply pyhost.Reply, buffers []workload.Buffer) (outputs []workload.Buffer, err error) {
	isPlaced := func(b workload.Buffer) bool {
		return slices.ContainsFunc(outputs, func(other workload.Buffer) bool { return other.Name == b.Name })
	}
	add := func(b workload.Buffer, o pyhost.Output) error {
		if count := (workload.Buffer{Shape: o.Shape}).Count(); b.Count() != count {
			return fmt.Errorf("the reference %s returns %v for %s, which is %v; give the buffer's length, as in --arg %[3]s=out:%[5]d",
				r.Name(), kernels.Shape(o.Shape), b.Name, kernels.Shape(b.Shape), count)
		}
		b.Content = o.Contents
		if b.Type.IsFloat() && o.Type.IsFloat() {
			b.Type = o.Type
		} else if b.Type != o.Type {
			b.Content = workload.Converted{Content: o.Contents, From: o.Type}
		}
		outputs = append(outputs, b)
		return nil
	}

	forPython := slices.ContainsFunc(buffers, func(b workload.Buffer) bool { return b.IsTensor || b.Returned != "" })
	if len(reply.Results)+len(reply.Changed) == 0 {
		return nil, r.failed(errors.New("it returned nothing and changed no argument; return its result"))
	}
	free := freeBuffers(v, buffers, len(reply.Results))
	if slices.ContainsFunc(buffers, func(b workload.Buffer) bool { return b.Returned != "" }) {
		free = nil
	}
	for _, o := range reply.Results {
		returned := slices.IndexFunc(buffers, func(b workload.Buffer) bool { return b.Returned == o.Key })
		switch {
		case returned >= 0 && !slices.Equal(buffers[returned].Shape, o.Shape):
			return nil, r.failed(verify.ErrOtherShape)
		case o.IsEmpty():
			continue
		case returned < 0 && forPython && len(free) == 0: // it was empty at first
			return nil, r.failed(verify.ErrOtherShape)
		}
		b, err := r.bufferFor(v, o, buffers, slices.DeleteFunc(slices.Clone(free), isPlaced))
		if err == nil {
			err = add(b, o)
		}
		if err != nil {
			return nil, err
		}
	}
	// If it has results, what it did to its arguments counts only for a Python function, which could do the same.
	// An argument that it returns counts even if unchanged, as it may work in place on other values.
	returned := slices.DeleteFunc(slices.Clone(reply.Results), func(o pyhost.Output) bool { return o.Argument < 0 })
	for _, o := range slices.Concat(reply.Changed, returned) {
		b := v.buffers[o.Argument]
		if b.Peer != "" && !isPlaced(b) && !b.Scratch && (forPython || len(reply.Results) == 0) {
			if err := add(b, o); err != nil {
				return nil, err
			}
		}
	}
	// A function may return what the reference writes to an argument.
	for _, b := range buffers {
		if b.Returned != "" && !isPlaced(b) && len(reply.Results) == 0 && len(reply.Changed) == 1 && !b.Scratch {
			err = cmp.Or(err, add(b, reply.Changed[0]))
		}
	}
	return outputs, err
}

// freeBuffers returns those that a reference's results are for, in order: those that the kernel writes or, if
// it wrote too few, those that the reference does not take.
func freeBuffers(v *invocation, buffers []workload.Buffer, results int) []workload.Buffer {
	written := slices.DeleteFunc(slices.Clone(buffers), func(b workload.Buffer) bool { return !b.IsWritten() || b.Scratch })
	if len(written) >= results {
		return written
	}
	return slices.DeleteFunc(slices.Clone(buffers), func(b workload.Buffer) bool {
		taken := slices.ContainsFunc(v.buffers, func(other workload.Buffer) bool { return other.Name == b.Name })
		return b.Const || b.Scratch || taken && !b.IsWritten() && v.made.arrayOf(b).Origin != "empty"
	})
}

// bufferFor finds a result's buffer: the one that the function returns in its place, the one of its name, or
// else the next free one of its length.
func (r *reference) bufferFor(v *invocation, o pyhost.Output, buffers, free []workload.Buffer) (b workload.Buffer, err error) {
	name, isNamed := strings.CutPrefix(o.Key, ".")
	at := slices.IndexFunc(buffers, func(b workload.Buffer) bool { return b.Returned == o.Key })
	if at < 0 && isNamed {
		at = slices.IndexFunc(buffers, func(b workload.Buffer) bool { return b.Name == name && !b.Const })
	}
	switch count := (workload.Buffer{Shape: o.Shape}).Count(); {
	case at >= 0:
		b = buffers[at]
	case isNamed:
		return b, fmt.Errorf("the reference %s returns %s, for which the kernel has no buffer; return a dict with the buffers' names as keys", r.Name(), name)
	case len(free) == 0:
		return b, fmt.Errorf("the reference %s returns one array more, for which the kernel has no buffer; return a dict with the buffers' names as keys", r.Name())
	default:
		b = free[max(0, slices.IndexFunc(free, func(b workload.Buffer) bool { return b.Count() == count }))]
	}
	if v.made.arrayOf(b).Scattered {
		return b, fmt.Errorf("the reference %s returns %s, which --inputs does not make contiguous; let the reference write to it", r.Name(), b.Name)
	}
	return b, nil
}
