package bind

import (
	"context"
	"fmt"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// loadOwnCopy returns a copy of the code that no other case of the group has set up with other arguments.
// The cases take turns, so each must keep what its own --setup has left.
func (b *binding) loadOwnCopy(w *workload.Workspace, setup *binding) (*Loaded, error) {
	code, err := b.Load(w)
	for err == nil && setup != nil && code.setUpFor == w && code.setUpWith != setup.argumentsKey() {
		code, err = code.Next(w)
	}
	return code, err
}

// argumentsKey is equal for bindings that pass the same numbers, and arrays with the same contents. b may be nil.
func (b *binding) argumentsKey() string {
	if b == nil {
		return ""
	}
	key := fmt.Sprint(b.values)
	for _, buffer := range b.buffers() {
		key += " " + buffer.ContentKey()
	}
	return key
}

// setUpReference is for a reference that has a Setup.
func (b *binding) setUpReference(ctx context.Context, w *workload.Workspace) error {
	if b.referenceSetup == nil {
		return nil
	}
	code, err := b.referenceSetup.loadOwnCopy(w, b.referenceSetup)
	if err == nil {
		err = b.referenceSetup.setUp(ctx, w, code, workload.Activity{Kind: workload.Referring})
	}
	if err == nil {
		return nil
	}
	if failure.KindOf(err) == failure.Wrong { // never to be taken for the setting's fault
		err = failure.Input.Errorf("%v", err)
	}
	if isApart := b.referenceSetup.Variant == ""; isApart {
		err = fmt.Errorf("%w; that is built with the first value of each macro, so put values that work first", err)
	}
	return verify.ReferenceError{Err: fmt.Errorf("--setup, for the reference: %w", err)}
}

// setUp calls a --setup function, which may be nil: once, or once for each group and choice of its arguments.
func (b *binding) setUp(ctx context.Context, w *workload.Workspace, code *Loaded, activity workload.Activity) error {
	if b == nil || code.setUpFor != nil && len(b.slots) == 0 || code.setUpFor == w && code.setUpWith == b.argumentsKey() {
		return nil
	}
	code.setUpFor = nil // a call that fails may leave anything
	step := b.step()
	step.Function = code.Function(b.Entry, false)
	setup := &workload.Case{Buffers: b.buffers(), Steps: b.steps(step)}
	for i, a := range b.arrays {
		if peer := b.peerOf(a); peer != nil && peer.Name == a.Name {
			setup.Buffers[i] = peer.Buffer
			continue
		}
		setup.Buffers[i].Memory = launch.Pinned // which serves as a host pointer and as a device pointer
		// One copy of the code must not touch what another has kept.
		setup.Buffers[i].View = workload.View{Allocation: fmt.Sprintf("%p %s", code, a.Name), Bytes: a.Bytes()}
	}
	if err := w.Add(setup.Buffers); err != nil {
		return err
	}
	if err := w.Reset(ctx, setup.Buffers); err != nil {
		return err
	}
	if err := w.Launch(setup, activity); err != nil {
		return err
	}
	code.setUpFor, code.setUpWith = w, b.argumentsKey()
	return nil
}
