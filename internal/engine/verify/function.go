package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
)

// This file runs the two kinds of reference: a user's function, and the group's first kernel.

// Function is a user's --reference.
type Function interface {
	Name() string
	// Arguments is a key for its build and for the numbers and arrays that it gets, which may differ between cases.
	Arguments() string
	// Call computes the outputs for a case's buffers, whose Contents are the inputs. It gives keep each
	// one as a buffer with its Peer, Type, Shape and a Content that lasts until keep returns.
	Call(ctx context.Context, buffers []workload.Buffer, keep func(workload.Buffer) error) error
}

// Widener is a Function that can also work in f64.
type Widener interface {
	Widened() Function
}

// ErrOtherShape is a Function's error where the shape of a result depends on the inputs' values, as a filter's does.
var ErrOtherShape = errors.New("its result has another shape than in its first call")

// ReferenceError is the failure of a user's reference, which says nothing of the kernel.
type ReferenceError struct{ Err error }

func (e ReferenceError) Error() string { return e.Err.Error() }
func (e ReferenceError) Unwrap() error { return e.Err }

// substituteName tells a reference's run on a set from its other runs, and from a trial of the kernel.
func (g *Group) substituteName(who string, set inputSet) string {
	return fmt.Sprint(who, g.within, " on ", set.name, set.delta != 0, set.otherGuards)
}

// runAsReference implements reference.run for a kernel.
func (k *candidate) runAsReference(ctx context.Context, set inputSet) (arrays, error) {
	name := k.substituteName("kernel", set)
	if k.avoids(name) {
		return nil, nil
	}
	if err := k.launch(ctx, set, k.substitute(name), nil); err != nil {
		return nil, unlessRefused(err)
	}
	return k.keepResults(ctx)
}

// callFunction implements reference.run for the user's function, which gets the candidate's inputs.
func (k *candidate) callFunction(ctx context.Context, set inputSet) (arrays, error) {
	isUsersOwn := set.is(given) && k.within == ""
	activity := workload.Activity{Kind: workload.Referring, Shown: isUsersOwn}
	if !isUsersOwn {
		activity.Substitute = k.substituteName("function", set)
		if k.avoids(activity.Substitute) {
			return nil, nil
		}
	}
	if set.look != precise {
		activity.Limit = variationTime + k.function.took // a loop may count up to a huge integer
	}
	if saved, err := k.loadSaved(ctx, set); saved != nil || err != nil {
		return saved, err
	}
	start := time.Now()
	if k.function.started[set.name] != nil && set.delta == 0 && !set.otherGuards {
		all, err := k.finishCall(ctx, set, variationTime)
		k.save(ctx, set, all, time.Since(start))
		return all, err
	}
	inputs, err := k.inputsOn(ctx, set)
	if err != nil {
		return nil, err
	}
	function := k.Function
	if set.inF64 {
		function = function.(Widener).Widened()
	}
	all := arrays{}
	err = k.w.Do(k.c, activity, func() error { return function.Call(ctx, inputs, k.keepIn(ctx, all)) })
	if err == nil {
		k.function.took = time.Since(start)
		k.save(ctx, set, all, k.function.took)
		return all, nil
	}
	all.release(k.w)
	if !isUsersOwn {
		if set.delta == 0 {
			k.function.reshaped[set.name] = errors.Is(err, ErrOtherShape)
		}
		return nil, unlessRefused(err)
	}
	if failure.KindOf(err) == failure.Wrong { // never to be taken for the kernel's fault
		err = failure.Input.Errorf("the reference %s failed: %v", k.Function.Name(), err)
	}
	return nil, ReferenceError{err}
}

// inputsOn fills the candidate's buffers, and returns them with what they now hold as their Content.
func (k *candidate) inputsOn(ctx context.Context, set inputSet) ([]workload.Buffer, error) {
	inputs := slices.Clone(k.c.Buffers)
	for i, b := range inputs {
		inputs[i].Content = k.w.Current(b)
	}
	return inputs, k.fill(ctx, set)
}

// keepIn returns the function that copies a reference's outputs to the device.
func (k *candidate) keepIn(ctx context.Context, all arrays) func(workload.Buffer) error {
	return func(b workload.Buffer) error {
		b.Unordered = slices.ContainsFunc(k.c.Buffers, func(ours workload.Buffer) bool { return ours.Peer == b.Peer && ours.Unordered })
		all[b.Peer] = &array{Buffer: b}
		return all[b.Peer].upload(ctx, k.w)
	}
}

// compareInF64 asks the reference function again in f64, since its own rounding may be the greater.
// It returns that comparison, or nil if there can be none.
func (k *candidate) compareInF64(ctx context.Context, b workload.Buffer, narrow *disagreement) (*disagreement, error) {
	isNarrow := func(b workload.Buffer) bool { return b.IsRead() && b.Type.IsFloat() && b.Type != dtype.F64 }
	_, canWiden := k.Function.(Widener)
	if !canWiden || narrow.expected.from != k.function || narrow.found.Unwritten > 0 || !slices.ContainsFunc(k.c.Buffers, isNarrow) {
		return nil, nil
	}
	set := narrow.set
	set.name, set.inF64 = set.name+" in f64", true
	k.domains[set.name] = k.domains[narrow.set.name]
	if !narrow.set.is(given) {
		defer k.forget(set)
	}
	e, err := k.expectedOf(ctx, set, b)
	if e == nil || e.Count() != b.Count() {
		return nil, err
	}
	d := &disagreement{set: set, actual: narrow.actual, expected: e}
	if err := k.compareOutput(ctx, b, d); err != nil {
		return nil, err
	}
	if d.found.Wrong > 0 { // its values are quoted now, as forget may free them
		wide := *e
		wide.label += " run in f64"
		var err error
		d.inF64, err = k.mismatch(d.actual, &wide, d.found)
		return d, err
	}
	k.note(record.CodeComparedInF64, "%s agrees with %s only when that runs in f64, so the reference's own rounding is the greater", b.Name, e.label)
	return d, nil
}

// checkReferenceRepeats keeps a kernel from being blamed for a reference function that has a state, or is random.
func (k *candidate) checkReferenceRepeats(ctx context.Context, d disagreement) error {
	r := k.function
	if r == nil || d.expected.from != r || r.repeats || r.isSlow() || !d.set.is(given) || !k.probed {
		return nil
	}
	set := given
	set.name += " again"
	defer k.forget(set)
	outputs, err := r.outputsOn(ctx, set)
	again := outputs[d.actual.Peer]
	if again == nil || again.Count() != d.expected.Count() {
		return err
	}
	d.rule.equalNaN = true
	found, err := k.measure(ctx, given, again, d.expected, d.rule)
	if err != nil || found.Wrong == 0 {
		r.repeats = true
		return err
	}
	return ReferenceError{failure.Input.Errorf("the reference %s gives another %s when it is called again on the same inputs; "+
		"make its state or its random numbers an argument", r.label, d.actual.Name)}
}
