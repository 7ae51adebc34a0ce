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
	outputs, err := k.launchInstead(ctx, trial.name, k.c.Setup, held)
	if err != nil {
		skip(err)
		return nil, unlessRefused(err)
	}
	defer outputs.release(k.w)
	if wrong, err := asWrong(k.judge(ctx, given, outputs)); wrong != nil || err != nil {
		return wrong, err
	}
	wrong, err := k.differenceFromFirst(ctx, outputs)
	if wrong == nil {
		return nil, err
	}
	caused, err := isCausedBy(func(disturbed bool) (bool, error) {
		work := k.c.Steps
		if disturbed {
			work = held
		}
		again, err := k.launchInstead(ctx, trial.name, k.c.Setup, work)
		if err != nil {
			return false, err
		}
		defer again.release(k.w)
		different, err := k.differenceFromFirst(ctx, again)
		return different != nil, err
	})
	if !caused {
		return nil, unlessRefused(err)
	}
	return wrong, nil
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
	hold := workload.Hold{Own: trial.holdsOwn, For: 5*time.Millisecond + min(2*k.took, 200*time.Millisecond)}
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
