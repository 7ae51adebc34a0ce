package python

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/toolkit/pyhost"
)

// behaviour is what one call has shown of a reference.
type behaviour struct {
	expectation
	// These are by the buffers' Peer. A buffer that the reference does not take is in none.
	leftAlone, changed, returned map[string]bool
	// kernels is empty unless they were asked for.
	kernels []string
}

// key is the same for calls that get the same arguments.
func (v *invocation) key() string { return fmt.Sprintf("%p", v.made) + v.argumentsKey() }

// argumentsKey leaves out what --inputs has made, and so is the same in every process.
func (v *invocation) argumentsKey() (key string) {
	for _, a := range v.arguments {
		key += " " + a.Text
	}
	for _, b := range v.buffers {
		key += " " + b.Peer + " " + b.ContentKey()
	}
	return key
}

// study calls the reference on a case's inputs, which the workspace must have.
func (r *reference) study(ctx context.Context, w *workload.Workspace, c *workload.Case, withKernels bool) (_ *behaviour, err error) {
	activity := workload.Activity{Kind: workload.Referring}
	if c.User.Trial != "" {
		activity.Substitute = "the reference before " + c.User.Trial
		if err := w.Watcher.Avoids(c, activity.Substitute); err != nil {
			return nil, r.failed(errors.New(err.Error())) // drops the cause's kind: this worker has not faulted
		}
	}
	v, err := r.invokeOn(c, c.Buffers)
	if err != nil {
		return nil, verify.ReferenceError{Err: err}
	}
	key := v.key()
	if r.studied[key] != nil {
		return r.studied[key], nil
	}
	if err := w.Reset(ctx, c.Buffers); err != nil {
		return nil, err
	}
	for i, b := range v.buffers {
		if b.Peer != "" {
			v.buffers[i].Content = w.Current(b)
		}
	}
	scratch := workload.NewWorkspace(w.Device, 0, nil)
	defer scratch.Close()
	call, err := v.refer(ctx, scratch)
	if err != nil {
		return nil, err
	}
	call.Shown = !r.hasShown
	r.hasShown = true
	err = w.Do(c, activity, func() error {
		reply, err := r.Call(call)
		if err != nil {
			return r.failed(err)
		}
		r.studied[key] = behaviourOf(v, reply, r.Name())
		if withKernels {
			r.studied[key].kernels, err = v.kernels(call)
		}
		return r.failed(err)
	})
	if err != nil {
		return nil, verify.ReferenceError{Err: err}
	}
	return r.studied[key], nil
}

func behaviourOf(v *invocation, reply pyhost.Reply, name string) *behaviour {
	b := &behaviour{expectation: expectation{who: name, results: reply.Results, anyDevice: !v.OnGPU}, leftAlone: map[string]bool{}, changed: map[string]bool{}, returned: map[string]bool{}}
	hasType := func(types ...dtype.Type) bool {
		return slices.ContainsFunc(v.buffers, func(b workload.Buffer) bool { return slices.Contains(types, b.Type) })
	}
	// A reference may work in f64 to be exact, and one without PyTorch gets the types that it lacks as f32.
	b.anyFloat = !hasType(dtype.F64) && slices.ContainsFunc(reply.Results, func(o pyhost.Output) bool { return o.Type == dtype.F64 }) ||
		v.Library != "torch" && hasType(dtype.BF16, dtype.F8E4M3, dtype.F8E5M2)
	for i, buffer := range v.buffers {
		isIt := func(o pyhost.Output) bool { return o.Argument == i }
		b.changed[buffer.Peer] = slices.ContainsFunc(reply.Changed, isIt)
		b.returned[buffer.Peer] = slices.ContainsFunc(reply.Results, isIt)
		// One that works in place may happen to change nothing, as a ReLU does on positive inputs.
		mayWorkInPlace := len(reply.Results)+len(reply.Changed) == 0 || b.returned[buffer.Peer]
		isForOutput := v.made.arrayOf(buffer).Origin == "empty"
		b.leftAlone[buffer.Peer] = !b.changed[buffer.Peer] && !mayWorkInPlace && !isForOutput && !slices.Contains(reply.Reshaped, i)
	}
	return b
}

// markLeftAlone makes const the inputs that the reference takes and does not change.
func (b *behaviour) markLeftAlone(buffers []workload.Buffer, reference string) {
	for i, buffer := range buffers {
		if b.leftAlone[buffer.Peer] && !buffer.Scratch && buffer.Content != workload.Poison {
			buffers[i].Const, buffers[i].LeftAloneBy = true, reference
		}
	}
}

// baseline returns the reference as a case to time.
func (r referenceCall) baseline() *workload.Case {
	params := maps.Clone(r.leader.Params)
	maps.DeleteFunc(params, func(name string, _ any) bool { return name == "block" || name == "grid" || name == "shared" })
	return &workload.Case{
		Kernel: r.ID.Name, Variant: r.file, File: r.file, Role: record.RoleReference, Params: params, Flops: r.leader.Flops, Timer: launch.Activity,
		Buffers: r.leader.Buffers,
		User:    &workload.UserCode{Label: r.Name(), Scalars: r.leader.User.Scalars, Origin: r.leader.User.Origin, KeepsData: r.HasWeights, Load: r.loadBaseline},
	}
}

// loadBaseline leaves the case only the buffers that the reference takes. It gets its own copies of those
// that it changes, which the other cases may only read.
func (r *reference) loadBaseline(ctx context.Context, w *workload.Workspace, c *workload.Case) error {
	if err := w.Add(c.Buffers); err != nil {
		return err
	}
	does, err := r.study(ctx, w, c, false)
	if err != nil {
		return err
	}
	v, err := r.invokeOn(c, c.Buffers)
	if err != nil {
		return err
	}
	for i := range v.buffers {
		if b := &v.buffers[i]; does.changed[b.Peer] {
			b.Role, b.View = workload.InOut, workload.View{Allocation: "the reference's " + b.Name, Bytes: b.Bytes()}
		}
	}
	c.Buffers = v.buffers
	c.Steps = func(at workload.Addresses) []launch.Step {
		timed := remote{v, func(mode pyhost.Mode, _ [][]byte) pyhost.Call { return v.call(ctx, mode, w.Device, at) }}
		return []launch.Step{{Kind: launch.CallFunction, Kernel: &launch.Kernel{Instantiation: r.ID.Name}, Function: timed.Time, Remote: timed}}
	}
	return nil
}
