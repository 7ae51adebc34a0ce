package verify

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
)

// variation changes one thing about the launch that the user asked for.
type variation struct {
	// assumes is what a kernel that goes wrong depends on. If it is empty, such a kernel fails: cudakit
	// made the choice that is varied, and ordinary use could differ.
	assumes record.AssumptionKind
	// trials returns the launches to make, which may be none. They end at the first that goes wrong.
	trials func(*candidate, context.Context) ([]trial, error)
}

// variations are tried in order. To check one more thing, add an item.
//
// Those that move buffers come last, and other sizes last of all. A function may remember its buffers'
// addresses for as long as the size stays the same, as it does in a tensor map.
var variations = []variation{
	{"", onInputs((*candidate).chosenFloats)},
	{"", onInputs((*candidate).negativeIntegers)},
	{"", (*candidate).unequalFloats},
	{record.AssumesRange, onUnusualInputs((*candidate).farFromZero)},
	{record.AssumesRange, onUnusualInputs((*candidate).hugeIntegers)},
	{record.AssumesFinite, onUnusualInputs((*candidate).masks)},
	{record.AssumesNoTies, onUnusualInputs((*candidate).ties)},
	{record.AssumesZeroed, (*candidate).dirtyOutputs},
	{record.AssumesScalar, (*candidate).otherScalars},
	{record.AssumesAlignment, (*candidate).offsetPointers},
	{record.AssumesContiguous, (*candidate).stridedTensors},
	{record.AssumesSize, (*candidate).otherSizes},
}

// trial is one launch of a variation.
type trial struct {
	// name is the same in every worker, so that the next one knows of a fault or a hang.
	name string
	// atAnySize takes a fault in one case of a kernel for a fault in all, which spares each of them a new worker.
	atAnySize bool
	// when completes "it goes wrong ...", as in "on signed inputs".
	when string
	// with has the flags that make the user's own launch like this one. See record.Assumption.
	with map[string]string
	// run launches with that activity, and returns a *workload.WrongResult if the result is wrong.
	run func(context.Context, workload.Activity) error
	// excuses, if not nil, is asked whether a wrong result, a fault or a hang is no fault of the kernel's.
	excuses func(ctx context.Context, cause error) (bool, error)
}

func (k *candidate) tryVariations(ctx context.Context) error {
	if !k.probed {
		return nil
	}
	k.found.Assumes = append([]record.Assumption{}, k.c.Assumes...)
	defer k.function.endCalls()
	if err := k.spread(ctx); err != nil {
		return err
	}
	for _, v := range variations {
		if v.assumes != "" && k.c.Assumes != nil {
			continue
		}
		if err := k.tryVariation(ctx, v); err != nil {
			return err
		}
	}
	k.noteInputs()
	return nil
}

func (k *candidate) tryVariation(ctx context.Context, v variation) error {
	if v.assumes != "" { // the verdict does not rest on such trials
		worst, varies := k.found.Error, k.varies
		defer func() { k.found.Error, k.varies = worst, varies }()
	}
	trials, err := v.trials(k, ctx)
	if err != nil {
		return err
	}
	for _, t := range trials {
		cause, err := k.attempt(ctx, v, t)
		switch {
		case err != nil:
			return err
		case cause == nil:
			continue
		case v.assumes == "":
			return fmt.Errorf("%s: %w", t.when, cause)
		}
		k.found.Assumes = append(k.found.Assumes, record.Assumption{Kind: v.assumes, Detail: t.when + ": " + symptom(cause), With: t.with})
		break
	}
	return nil
}

// attempt runs a trial, and returns the cause if the kernel goes wrong in it. err ends the check.
//
// A fault or a hang ends the worker. The next one comes here again, and learns of it from the Watcher.
func (k *candidate) attempt(ctx context.Context, v variation, t trial) (cause, err error) {
	if !t.atAnySize {
		t.name += " in " + k.c.ID
	}
	cause = k.w.Watcher.Avoids(k.c, t.name)
	if cause == nil {
		activity := k.substitute(t.name)
		if v.assumes == "" {
			activity.Limit = 0 // only the user's own limit may fail a kernel
		}
		cause = t.run(ctx, activity)
		if err := unlessRefused(cause); err != nil || cause == nil {
			return nil, err
		}
		if _, isWrong := errors.AsType[*workload.WrongResult](cause); !isWrong && v.assumes != "" {
			return nil, nil // it refused cleanly, so its caller cannot be misled
		}
	}
	if failure.KindOf(cause) == failure.Timeout && v.assumes != "" {
		cause = errors.New("it does not finish") // the message is about the user's limit, which is longer
	}
	if t.excuses != nil {
		if excused, err := t.excuses(ctx, cause); excused || err != nil {
			return nil, err
		}
	}
	return cause, nil
}

// failIfStrict turns the assumptions into a failure, if the user asked for that. An old version is only
// there to be compared with.
func (k *candidate) failIfStrict(context.Context) error {
	if !k.Strict || len(k.found.Assumes) == 0 || k.c.Role == record.RoleOld {
		return nil
	}
	kinds := record.Result{Assumes: k.found.Assumes}.AssumedKinds()
	return &workload.WrongResult{Reason: fmt.Sprintf("it assumes %s, which --strict does not allow", strings.Join(kinds, ", "))}
}
