package verify

import (
	"context"
	"errors"
	"fmt"
	"time"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
)

// Function is a user's --reference.
type Function interface {
	Name() string
	// Call computes the outputs for a case's buffers, whose Contents are the inputs. It gives keep each
	// one as a buffer with its Peer, Type, Shape and a Content that lasts until keep returns.
	Call(ctx context.Context, buffers []workload.Buffer, keep func(workload.Buffer) error) error
}

// ReferenceError is the failure of a user's reference, which says nothing of the kernel.
type ReferenceError struct{ Err error }

func (e ReferenceError) Error() string { return e.Err.Error() }
func (e ReferenceError) Unwrap() error { return e.Err }

// slowCall is the time past which a reference function is called no more than a verdict needs.
const slowCall = 300 * time.Millisecond

// reference is a kernel or a function whose outputs others are compared with.
type reference struct {
	w     *workload.Workspace
	label string
	// run returns its outputs on an input set, or nil if it cannot take that set.
	run    func(context.Context, inputSet) (arrays, error)
	kernel *candidate // nil for a function
	slow   bool
	err    error // of a function on the given inputs

	// These are by the name of the input set. The keys of sensitivities and draws also hold the delta.
	outputs, sensitivities map[string]arrays
	draws                  map[string]uint64
	dropped                map[string]string // why
}

func newReference(w *workload.Workspace, label string, run func(context.Context, inputSet) (arrays, error)) *reference {
	return &reference{
		w: w, label: label, run: run,
		outputs: map[string]arrays{}, sensitivities: map[string]arrays{}, draws: map[string]uint64{}, dropped: map[string]string{},
	}
}

func (r *reference) release() {
	for _, bySet := range []map[string]arrays{r.outputs, r.sensitivities} {
		for name, all := range bySet {
			all.release(r.w)
			delete(bySet, name)
		}
	}
}

// outputsOn returns the outputs on an input set. For a set that is dropped it returns nil.
func (r *reference) outputsOn(ctx context.Context, set inputSet) (arrays, error) {
	if known := r.outputs[set.name]; known != nil || r.err != nil || r.dropped[set.name] != "" || r.run == nil {
		return known, r.err
	}
	if !set.is(given) && !hasRoom(r.w, 3*r.outputs[given.name].bytes()) {
		r.dropped[set.name] = "has no room for its outputs on them"
		return nil, nil
	}
	all, err := r.run(ctx, set)
	if err == nil && !set.is(given) {
		r.dropped[set.name], err = r.whyUnusable(ctx, all)
	}
	if err != nil || r.dropped[set.name] != "" {
		all.release(r.w)
		if set.is(given) {
			r.err = err
		}
		return nil, err
	}
	r.outputs[set.name] = all
	return all, nil
}

// whyUnusable says why outputs on substituted inputs are nothing to compare with, or is empty.
func (r *reference) whyUnusable(ctx context.Context, all arrays) (string, error) {
	if all == nil {
		return "fails on them", nil
	}
	for peer, a := range all {
		usual := r.outputs[given.name][peer]
		if usual == nil || !a.Type.IsFloat() {
			continue
		}
		now, nowErr := digestOf(r.w, a.Buffer, a.address())
		before, beforeErr := digestOf(r.w, usual.Buffer, usual.address())
		// A mask of -inf is there on any inputs.
		if err := errors.Join(nowErr, beforeErr); err != nil || now.NonFinite > before.NonFinite {
			return "is not finite on them", err
		}
	}
	if works, err := r.stillWorks(ctx); !works {
		return "no longer gives its first result", err
	}
	return "", nil
}

// stillWorks reports whether a kernel still gives its first result. One that has stopped doing its work
// must not be the reference for others.
func (r *reference) stillWorks(ctx context.Context) (bool, error) {
	k := r.kernel
	if k == nil || k.first() == nil {
		return true, nil
	}
	if err := k.launch(ctx, given, workload.Activity{Substitute: "again"}, nil); err != nil {
		return false, unlessRefused(err)
	}
	for _, b := range k.results() {
		found, err := k.changeFromFirst(ctx, b, 0)
		if err != nil || b.Type.IsFloat() && 2*found.Wrong > max(1, k.written[b.Name]) {
			return false, err
		}
	}
	return true, nil
}

// runAsReference implements reference.run for a kernel.
func (k *candidate) runAsReference(ctx context.Context, set inputSet) (arrays, error) {
	name := set.name
	if set.delta != 0 {
		name += ", perturbed"
	}
	if k.w.Watcher.Avoids(k.c, name) {
		return nil, nil
	}
	if err := k.launch(ctx, set, k.substitute(name), nil); err != nil {
		return nil, unlessRefused(err)
	}
	return k.keepResults(ctx)
}

// callFunction implements reference.run for the user's function, which gets the candidate's inputs.
func (k *candidate) callFunction(ctx context.Context, set inputSet) (arrays, error) {
	activity := workload.Activity{Kind: workload.Referring, Shown: set.is(given)}
	if !set.is(given) {
		activity.Substitute = fmt.Sprint("reference on ", set.name, set.delta != 0)
		if k.w.Watcher.Avoids(k.c, activity.Substitute) {
			return nil, nil
		}
	}
	if saved, err := k.loadSaved(ctx, set); saved != nil || err != nil {
		k.function.slow = true
		return saved, err
	}
	if err := k.fill(ctx, set); err != nil {
		return nil, err
	}
	inputs := make([]workload.Buffer, len(k.c.Buffers))
	for i, b := range k.c.Buffers {
		inputs[i] = b
		inputs[i].Content = k.w.Current(b)
	}
	all, start := arrays{}, time.Now()
	err := k.w.Do(k.c, activity, func() error {
		return k.Function.Call(ctx, inputs, func(b workload.Buffer) error {
			all[b.Peer] = &array{Buffer: b}
			return all[b.Peer].upload(ctx, k.w)
		})
	})
	k.function.slow = time.Since(start) > slowCall
	if err == nil {
		if k.function.slow {
			k.save(ctx, set, all)
		}
		return all, nil
	}
	all.release(k.w)
	if !set.is(given) {
		return nil, unlessRefused(err)
	}
	if failure.KindOf(err) == failure.Wrong { // never to be taken for the kernel's fault
		err = failure.Input.Errorf("the reference %s failed: %v", k.Function.Name(), err)
	}
	return nil, ReferenceError{err}
}

// references returns those that can be run, in the order in which they are asked for a buffer.
func (k *candidate) references() (all []*reference) {
	if k.Function != nil && k.function == nil {
		k.function = newReference(k.w, k.Function.Name(), k.callFunction)
	}
	for _, r := range []*reference{k.function, k.firstKernel} {
		if r != nil && r != k.self {
			all = append(all, r)
		}
	}
	return all
}

// expected is what a buffer should hold.
type expected struct {
	*array
	label string
	from  *reference // nil for a file
	// sourceRTol is the default tolerance of the narrowest type that the values have been through.
	sourceRTol float64
}

type fileKey struct {
	content workload.Content
	dtype   dtype.Type
}

// expectedOf returns what a buffer should hold on an input set: its --expect file, else the reference
// function's output, else the first kernel's. It is nil if there is none.
func (k *candidate) expectedOf(ctx context.Context, set inputSet, b workload.Buffer) (*expected, error) {
	if b.Expected != nil {
		return k.expectedFile(ctx, b)
	}
	for _, r := range k.references() {
		usual, err := r.outputsOn(ctx, given)
		if err != nil {
			return nil, err
		}
		theirs := usual[b.Peer]
		if theirs == nil {
			continue
		}
		if theirs.Count() != b.Count() || theirs.Type != b.Type && (!theirs.Type.IsFloat() || !b.Type.IsFloat()) {
			if b.IsWritten() {
				k.warn(record.CodeNotCompared, "%s was not compared, as it is %d of %v here and %d of %v in %s; use --expect", b.Name, b.Count(), b.Type, theirs.Count(), theirs.Type, r.label)
			}
			return nil, nil
		}
		all, err := r.outputsOn(ctx, set)
		if all[b.Peer] == nil {
			return nil, err
		}
		e := &expected{array: all[b.Peer], label: r.label, from: r}
		if r.kernel != nil {
			e.sourceRTol = r.kernel.narrowestRTol()
		}
		return e, nil
	}
	return nil, nil
}

func (k *candidate) expectedFile(ctx context.Context, b workload.Buffer) (*expected, error) {
	key := fileKey{b.Expected.Content, b.Type}
	if k.files[key] == nil {
		a := &array{Buffer: workload.Buffer{Name: b.Expected.Path, Type: b.Type, Shape: b.Shape, Content: key.content}}
		if hasRoom(k.w, 2*a.Bytes()) {
			if err := a.upload(ctx, k.w); err != nil {
				return nil, fmt.Errorf("--expect %s: %w", b.Name, err)
			}
		}
		if k.files == nil {
			k.files = map[fileKey]*array{}
		}
		k.files[key] = a
	}
	return &expected{array: k.files[key], label: b.Expected.Path, sourceRTol: defaultRTol(b.Expected.Type)}, nil
}
