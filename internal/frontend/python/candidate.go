package python

import (
	"context"
	"fmt"
	"slices"

	"cudakit/internal/base/abi"
	"cudakit/internal/base/failure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend/bind"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/toolkit/pyhost"
)

// loaded is a case of a Python function, in a workspace.
type loaded struct {
	*callee
	v   *invocation
	w   *workload.Workspace
	c   *workload.Case
	ctx context.Context //nolint:containedctx // a launch.Function takes none
	// encoded are the case's steps as package bind made them, with the bytes of each parameter.
	encoded func(workload.Addresses) []launch.Step
	// profiles means that the next call is for a profiler.
	profiles bool
}

// attach implements bind.Entry.Attach.
func (f *callee) attach(ctx context.Context, w *workload.Workspace, c *workload.Case) (err error) {
	l := &loaded{callee: f, w: w, c: c, ctx: ctx, encoded: c.Steps}
	if l.v, err = invoke(f.host, f.Function, c, c.Buffers, f.paramNames()); err != nil {
		return fmt.Errorf("%s: %w", f.ID.Name, err)
	}
	if err := l.checkTensorsOfReference(); err != nil {
		return err
	}
	if err := l.learn(); err != nil {
		return err
	}
	c.Steps = func(at workload.Addresses) []launch.Step { return l.steps(at, nil) }
	if f.OnGPU {
		c.User.WithHold = func(hold workload.Hold, at workload.Addresses) []launch.Step { return l.steps(at, holdOf(hold)) }
		c.User.Profile = func() error {
			l.profiles = true
			return nil
		}
	}
	return nil
}

// checkTensorsOfReference refuses an --arg that describes a tensor for the reference alone. Only the function's
// own parameters get buffers, so the reference would get the flag's text.
func (l *loaded) checkTensorsOfReference() error {
	if l.reference == nil {
		return nil
	}
	for _, param := range l.reference.Params {
		_, isText := l.c.User.Scalars[param.Name].(string)
		_, isTaken := l.ParamFor(param.Name)
		if t, _ := l.sweep.TypeFor(l.entry, param.Name); t == bind.Tensor && isText && !isTaken && param.Kind != "str" {
			return failure.Input.Errorf("--arg %s: %s takes that tensor, and %s does not; give it a parameter of that name", param.Name, l.reference.Name(), l.ID.Name)
		}
	}
	return nil
}

func (f *callee) paramNames() []string {
	names := []string{}
	for _, param := range f.entry.Params {
		names = append(names, param.Name)
	}
	return names
}

// learn calls the reference and the function once each. That compiles them, and shows which inputs must stay as
// they are, and what buffers the results need.
func (l *loaded) learn() error {
	trial := l.c.User.Trial
	if cause := l.w.Watcher.Avoids(l.c, trial); trial != "" && cause != nil {
		return &workload.WrongResult{Reason: cause.Error()}
	}
	inputs := slices.Clone(l.c.Buffers)
	giveBack, err := l.w.Borrow(inputs)
	if err != nil {
		return err
	}
	defer giveBack() //nolint:errcheck // it fails only after a fault, which is reported where it happened

	var theirs *behaviour
	if l.reference != nil {
		if theirs, err = l.reference.study(l.ctx, l.w, l.c, l.comparesKernels(l.c)); err != nil {
			return err
		}
		theirs.markLeftAlone(l.c.Buffers, l.reference.Name())
	}
	if err := l.w.Reset(l.ctx, inputs); err != nil {
		return err
	}
	call := l.v.call(l.ctx, pyhost.Check, l.w.Device, l.w.Addresses(inputs, 0))
	call.Shown = trial == ""
	var reply pyhost.Reply
	var kernels []string
	err = l.w.Do(l.c, workload.Activity{Kind: workload.FirstCall, Substitute: trial}, func() (err error) {
		reply, err = l.Call(call)
		if err == nil && theirs != nil && len(theirs.kernels) > 0 && l.comparesKernels(l.c) {
			kernels, err = l.v.kernels(call)
		}
		return blame(l.host, err, failure.Wrong, l.ID.Name+" failed")
	})
	if err != nil {
		return err
	}
	if len(kernels) > 0 && !slices.ContainsFunc(kernels, func(name string) bool { return !slices.Contains(theirs.kernels, name) }) {
		l.c.Warnings = append(slices.Clip(l.c.Warnings), record.CodeReferenceKernels.Notef(
			"it launches only kernels that %s launches too; if it has one of its own, check that it is used", l.reference.Name()))
	}
	if err := l.checkResults(reply.Results, theirs); err != nil {
		return err
	}
	return l.addResults(reply.Results, theirs)
}

// comparesKernels leaves out the cases whose warnings nobody sees.
func (p *planner) comparesKernels(c *workload.Case) bool {
	return c.User.Trial == "" && p.Search == nil && c.Role != record.RoleOld
}

func holdOf(hold workload.Hold) *pyhost.Hold {
	h := &pyhost.Hold{Own: hold.Own, Microseconds: hold.For.Microseconds(), Copies: []pyhost.Copy{}}
	for _, step := range hold.Copies {
		h.Copies = append(h.Copies, pyhost.Copy{Dst: pyhost.Place{Address: step.Dst}, Src: pyhost.Place{Address: step.Src}, Bytes: step.Bytes})
	}
	return h
}

// steps is the call on one set of the buffers. hold may be nil.
func (l *loaded) steps(at workload.Addresses, hold *pyhost.Hold) []launch.Step {
	request := func(mode pyhost.Mode, args [][]byte) pyhost.Call {
		call := l.v.call(l.ctx, mode, l.w.Device, at)
		l.setFloats(call.Arguments, args)
		return call
	}
	steps := l.encoded(at)
	steps[0].Remote = remote{l.v, request}
	steps[0].Function = func(args [][]byte) (float64, error) {
		if l.profiles {
			l.profiles = false
			_, err := remote{l.v, request}.do(pyhost.Profile, args)
			return 0, err
		}
		call := request(pyhost.Check, args)
		call.Hold = hold
		return 0, l.checkedCall(call, at)
	}
	return steps
}

// setFloats takes them from a step's arguments, where a check may have perturbed them.
func (l *loaded) setFloats(arguments []pyhost.Argument, args [][]byte) {
	for i, param := range l.entry.Params {
		at := slices.IndexFunc(arguments, func(a pyhost.Argument) bool { return a.Param == param.Name })
		if at >= 0 && param.Type.Kind == abi.Scalar && param.Type.Scalar == bind.Float.Scalar {
			arguments[at] = pyhost.Scalar(param.Name, param.Type.Scalar.Value(args[i]))
		}
	}
}

// checkedCall leaves what the function returned or changed in the case's buffers.
func (l *loaded) checkedCall(call pyhost.Call, at workload.Addresses) error {
	returned := slices.DeleteFunc(slices.Clone(l.c.Buffers), func(b workload.Buffer) bool { return b.Returned == "" })
	for _, b := range returned {
		if l.OnGPU {
			call.Targets = append(call.Targets, pyhost.Target{Shaped: shapeOf(b), Key: b.Returned, Place: pyhost.Place{Address: at[b.Name]}})
		}
	}
	for i := range call.Arrays {
		call.Arrays[i].Private = !l.OnGPU
	}
	reply, err := l.Call(call)
	if err != nil {
		return blame(l.host, err, failure.Wrong, l.ID.Name+" failed")
	}
	if len(reply.Overruns) > 0 {
		return failure.WithRemedy(&workload.WrongResult{Reason: "wrote " + reply.Overruns[0] + ", which it made"}, "check the kernel's bounds and masks")
	}
	for _, i := range reply.Reshaped {
		if b := l.argument(i); b.LeftAloneBy != "" {
			return &workload.WrongResult{Reason: fmt.Sprintf("changed the shape or strides of its input %s, which %s leaves alone; make a view of it", b.Name, b.LeftAloneBy)}
		}
	}
	store := func(b workload.Buffer, o pyhost.Output) error {
		b.Content = workload.Converted{Content: o.Contents, From: o.Type}
		return l.w.Write(l.ctx, b, at[b.Name])
	}
	for _, o := range reply.Changed {
		if err := store(l.v.buffers[o.Argument], o); err != nil {
			return err
		}
	}
	results := slices.DeleteFunc(reply.Results, pyhost.Output.IsEmpty)
	if len(results) != len(returned) {
		return &workload.WrongResult{Reason: fmt.Sprintf("returns %d arrays with elements, and %d in its first call", len(results), len(returned))}
	}
	for _, b := range returned {
		i := slices.IndexFunc(results, func(o pyhost.Output) bool { return o.Key == b.Returned })
		// Where the shape rightly depends on the values, so does the reference's, and the engine makes another case.
		if i < 0 || !slices.Equal(results[i].Shape, b.Shape) || results[i].Type != b.Type {
			return &workload.WrongResult{Reason: fmt.Sprintf("%s is no longer %s, as it was in the first call", b.Name, describe(shapeOf(b)))}
		}
		if !l.OnGPU {
			if err := store(b, results[i]); err != nil {
				return err
			}
		}
	}
	return nil
}
