package verify

import (
	"context"
	"slices"
	"time"

	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// A function that takes a stream must order all its work on it. Other calls give it a stream that is in
// order with the default one, and then wait for the whole device, which hides any fault of this kind.

// streamTrial is one of the two ways in which work can be out of order.
type streamTrial struct {
	holdsOwn     bool
	name, remedy string
}

var streamTrials = []streamTrial{
	{true, "its inputs arrive late on that stream", "launch on the stream, or make yours wait for it with cudaStreamWaitEvent"},
	{false, "its outputs are read as soon as that stream is done", "launch on the stream, or make it wait for yours with cudaStreamWaitEvent"},
}

// tryStreams is the variation of the stream.
func (k *candidate) tryStreams(ctx context.Context) error {
	if !k.probed || k.c.User.WithHold == nil {
		return nil
	}
	for _, trial := range streamTrials {
		wrong, err := k.tryStream(ctx, trial)
		if err != nil {
			return err
		}
		if wrong != nil {
			return rewordedAs(wrong, "does not order its work on the stream that it is given: when %s, %s[%d] is %s and not %s; %s",
				trial.name, wrong.Mismatch.Buffer, wrong.Mismatch.Index, wrong.Mismatch.Actual, wrong.Mismatch.Expected, trial.remedy)
		}
	}
	return nil
}

func (k *candidate) tryStream(ctx context.Context, trial streamTrial) (*workload.WrongResult, error) {
	skip := func(why any) {
		k.warn(record.CodeNotDisturbed, "the function was not checked for the case that %s: %v", trial.name, why)
	}
	if k.avoids(trial.name) {
		skip("it faulted or hung")
		return nil, nil
	}
	spares, err := k.allocateSpares(trial)
	defer func() {
		for _, spare := range spares {
			_ = k.w.Release(spare.address) // fails only after a fault, which is reported where it happened
		}
	}()
	if err != nil {
		skip(err)
		return nil, nil
	}
	held := k.heldSteps(trial, spares)
	wrong, err := k.callUntilWrong(ctx, trial, held)
	if err != nil {
		skip(err)
	}
	if wrong == nil {
		return nil, unlessRefused(err)
	}
	differs := func(disturbed bool) (bool, error) {
		work := k.c.Steps
		if disturbed {
			work = held
		}
		again, err := k.callUntilWrong(ctx, trial, work)
		return again != nil, err
	}
	// The fault may lie in the earlier call or, without a reference, be no fault.
	var caused bool
	if k.compared[wrong.Mismatch.Buffer] == nil {
		caused, err = isCausedBy(differs)
	} else {
		var wrongAnyway bool
		wrongAnyway, err = differs(false)
		caused = !wrongAnyway
	}
	if !caused || err != nil {
		return nil, unlessRefused(err)
	}
	return wrong, nil
}

// callUntilWrong gives a hold of the function's own stream a second chance. On an idle GPU a process's first
// hold does not expose early work, which the second does.
func (k *candidate) callUntilWrong(ctx context.Context, trial streamTrial, work steps) (*workload.WrongResult, error) {
	wrong, err := k.callAfterOtherInputs(ctx, trial, work)
	if wrong != nil || err != nil || !trial.holdsOwn {
		return wrong, err
	}
	return k.callAfterOtherInputs(ctx, trial, work)
}

// callAfterOtherInputs returns how the result of some steps is wrong, or unlike the first. The earlier call
// leaves other values in the function's own memory, where a read that comes too soon would find the right ones.
func (k *candidate) callAfterOtherInputs(ctx context.Context, trial streamTrial, work steps) (*workload.WrongResult, error) {
	_, err := k.try(ctx, "other inputs before a held stream", func() error {
		for i, b := range k.c.Buffers {
			if !b.Type.IsFloat() || b.Fixed || !b.IsRead() {
				continue
			}
			if err := k.w.Perturb(b, uint64(i), 0, sensitivityDelta); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	outputs, err := k.launchInstead(ctx, trial.name, k.c.Setup, work)
	if err != nil {
		return nil, err
	}
	defer outputs.release(k.w)
	if wrong, err := asWrong(k.judge(ctx, given, outputs)); wrong != nil || err != nil {
		return wrong, err
	}
	return k.differenceFromFirst(ctx, outputs)
}

// spare is room for a copy of a buffer.
type spare struct {
	workload.Buffer
	address launch.Address
}

// allocateSpares leaves out memory that the host can reach, which a function may rightly use at once.
func (k *candidate) allocateSpares(trial streamTrial) (spares []spare, err error) {
	for _, b := range k.c.Buffers {
		if b.Memory != launch.DeviceMemory || b.Const && !trial.holdsOwn {
			continue
		}
		address, err := k.w.Alloc(launch.DeviceMemory, b.Bytes())
		if err != nil {
			return spares, err
		}
		spares = append(spares, spare{b, address})
	}
	return spares, nil
}

// heldSteps calls the function under a hold. Work that starts too early reads zeros, and has its output
// overwritten. Work that ends too late is missing from the copy, which then replaces the output.
func (k *candidate) heldSteps(trial streamTrial, spares []spare) steps {
	hold := workload.Hold{Own: trial.holdsOwn, For: 10*time.Millisecond + min(2*k.took, 200*time.Millisecond)}
	return func(at workload.Addresses) []launch.Step {
		var save, zero, restore []launch.Step
		for _, s := range spares {
			save = append(save, launch.Copy(s.address, at[s.Name], s.Bytes()))
			zero = append(zero, launch.Fill(at[s.Name], 0, s.Bytes()))
			restore = append(restore, launch.Copy(at[s.Name], s.address, s.Bytes()))
		}
		if trial.holdsOwn {
			hold.Copies = restore
			return slices.Concat(save, zero, k.c.User.WithHold(hold, at))
		}
		hold.Copies = save
		return slices.Concat(k.c.User.WithHold(hold, at), restore)
	}
}
