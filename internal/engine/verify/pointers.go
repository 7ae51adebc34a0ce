package verify

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"cudakit/internal/engine/workload"
)

// This file has the variations of what a caller passes: an output that was used before, and a pointer into
// the middle of an array.

// dirtyOutputs puts a value in the outputs that start as zeros. A reference that adds to its output gets
// it too, so only a kernel that adds where it should overwrite goes wrong.
func (k *candidate) dirtyOutputs(context.Context) ([]trial, error) {
	dirt := map[string]float64{}
	var dirtied []workload.Buffer
	for _, b := range k.results() {
		e := k.compared[b.Name]
		isOverwritten := b.Role == workload.Written && k.written[b.Name] == b.Count()
		if e == nil || b.Content != workload.Zeros || b.Fixed || isOverwritten {
			continue
		}
		size, err := dirtFor(b, e)
		if err != nil {
			return nil, err
		}
		dirt[b.Peer] = size
		dirtied = append(dirtied, b)
	}
	if len(dirtied) == 0 {
		return nil, nil
	}
	set := inputSet{name: fmt.Sprint("dirt ", dirt), kind: "dirty", integers: true}
	set.replace = func(b workload.Buffer) workload.Content {
		if value, isDirty := dirt[b.Peer]; isDirty {
			return workload.Repeated(b.Type.Bytes(value))
		}
		return nil
	}
	t := trial{name: set.name, when: "when " + join(namesOf(dirtied)) + " does not start as zeros", with: map[string]string{}}
	for _, b := range dirtied {
		t.with[argFlag(b)] = withLength(fmt.Sprintf("const(%g)", dirt[b.Peer]), b)
	}
	t.run = func(ctx context.Context, a workload.Activity) error {
		defer k.forget(set)
		if k.canAskReferences() {
			if taken, err := k.referencesTakeInTime(ctx, set); !taken {
				return err
			}
			return k.judgeLaunch(ctx, set, a, nil)
		}
		// A file holds what the kernel should give, whatever its output held.
		return k.withLaunch(ctx, set, a, nil, func(outputs arrays) error { return k.judgeAsGiven(ctx, outputs) })
	}
	// If the old version adds to its output, the new one may be right not to.
	t.excuses = func(ctx context.Context, cause error) (bool, error) {
		if differsFromOld(cause) == nil {
			return false, nil
		}
		err := k.withLaunch(ctx, set, k.substitute(t.name+", again"), nil, func(outputs arrays) error { return k.judgeAsGiven(ctx, outputs) })
		return err == nil, unlessRefused(err)
	}
	return []trial{t}, nil
}

// referencesTakeInTime is referencesTake for a set that is not coarse, and is still left out to save time.
func (k *candidate) referencesTakeInTime(ctx context.Context, set inputSet) (bool, error) {
	set.look = coarse
	return k.referencesTake(ctx, set)
}

// dirtFor returns a value that shows beside the right result. An integer gets a small one, as it may be
// the next free place in a list.
func dirtFor(b workload.Buffer, e *expected) (float64, error) {
	const least = 100
	if !b.Type.IsFloat() {
		return min(least, b.Type.Max()), nil
	}
	size, err := e.typicalSize()
	return min(roundAbove(max(least, size)), math.Pow(10, math.Floor(math.Log10(b.Type.Max())))), err
}

// offsetPointers moves the inputs by one element, and then the outputs. Moving both at once would miss a
// kernel that tests the alignment of only one.
func (k *candidate) offsetPointers(context.Context) (trials []trial, err error) {
	if k.unstable {
		return nil, nil
	}
	for _, outputs := range []bool{false, true} {
		moved := slices.Clone(k.c.Buffers)
		with := map[string]string{}
		var names []string
		var bytes int64
		for i, b := range moved {
			if !canMove(b) || b.IsWritten() != outputs {
				continue
			}
			moved[i].View = workload.View{Allocation: "offset " + b.Name, Bytes: b.Stride + b.Bytes(), Offset: b.Stride}
			with[argFlag(b)] = withPrefix("offset(1)", b)
			names = append(names, b.Name)
			bytes += b.Bytes()
		}
		if len(with) > 0 && hasRoom(k.w, bytes+2*k.first().bytes()) {
			trials = append(trials, trial{
				name: fmt.Sprint("offset ", slices.Sorted(maps.Keys(with))), when: "with " + join(names) + " offset by one element", with: with, atAnySize: true,
				run: func(ctx context.Context, a workload.Activity) error { return k.judgeMoved(ctx, moved, a) },
			})
		}
	}
	return trials, nil
}

// canMove leaves out work space, which a caller allocates whole, and elements as wide as any access.
func canMove(b workload.Buffer) bool {
	const widestAccess = 16
	return b.Stride > 0 && b.Stride < widestAccess && b.Count() > 1 && b.Role != workload.Unused &&
		!b.Scratch && !b.Fixed && b.View == workload.View{}
}

// judgeMoved launches the candidate on the given inputs in other buffers.
func (k *candidate) judgeMoved(ctx context.Context, moved []workload.Buffer, a workload.Activity) error {
	giveBack, err := k.w.Borrow(moved)
	if err != nil {
		return err
	}
	own := k.c.Buffers
	k.c.Buffers = moved
	var outputs arrays
	err = k.launch(ctx, given, a, nil)
	if err == nil {
		outputs, err = k.keepResults(ctx)
	}
	k.c.Buffers = own
	_ = giveBack() // fails only after a fault, which err is
	if err != nil {
		return err
	}
	defer outputs.release(k.w)
	return k.judgeAsGiven(ctx, outputs)
}

// judgeAsGiven compares outputs with those expected of the given inputs.
func (k *candidate) judgeAsGiven(ctx context.Context, outputs arrays) error {
	if err := k.judge(ctx, given, outputs); err != nil {
		return err
	}
	wrong, err := k.differenceFromFirst(ctx, outputs)
	if wrong != nil {
		return wrong
	}
	return err
}
