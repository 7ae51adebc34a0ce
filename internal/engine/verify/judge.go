package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
)

// repeatLaunches is how often the first launch is repeated, in search of one that goes wrong.
const repeatLaunches = 3

// judgeGiven compares the first launch and its repeats with the reference. What has no reference is
// compared with the first launch.
func (k *candidate) judgeGiven(ctx context.Context) error {
	if err := k.judge(ctx, given, k.first()); err != nil || !k.probed {
		return err
	}
	for range repeatLaunches {
		err := k.withLaunch(ctx, given, workload.Activity{}, nil, func(outputs arrays) error {
			if err := k.judge(ctx, given, outputs); err != nil {
				return prefixed("in a later launch, though the first was right: ", err)
			}
			wrong, err := k.differenceFromFirst(ctx, outputs)
			if wrong != nil && !k.unstable {
				k.warnOfRace(wrong)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (k *candidate) warnOfRace(wrong *workload.WrongResult) {
	m := wrong.Mismatch
	k.unstable = true
	k.unsteadiness = wrong
	k.warn(record.CodePossibleRace, "possible race: %s[%d] was %s and then %s in identical launches; look for a missing __syncthreads or atomic",
		m.Buffer, m.Index, m.Expected, m.Actual)
}

// judgeLaunch launches the candidate, and compares its outputs with the reference's.
func (k *candidate) judgeLaunch(ctx context.Context, set inputSet, a workload.Activity, alter func() error) error {
	return k.withLaunch(ctx, set, a, alter, func(outputs arrays) error { return k.judge(ctx, set, outputs) })
}

// withLaunch launches the candidate, and calls use with a copy of its outputs.
func (k *candidate) withLaunch(ctx context.Context, set inputSet, a workload.Activity, alter func() error, use func(arrays) error) error {
	if err := k.launch(ctx, set, a, alter); err != nil {
		return err
	}
	outputs, err := k.keepResults(ctx)
	if err != nil {
		return err
	}
	defer outputs.release(k.w)
	return use(outputs)
}

// judge compares one launch's outputs with the reference's.
func (k *candidate) judge(ctx context.Context, set inputSet, outputs arrays) error {
	var wrong []disagreement
	for _, b := range k.results() {
		d, err := k.judgeOutput(ctx, set, b, outputs[b.Peer])
		if err != nil {
			return err
		}
		if d != nil {
			wrong = append(wrong, *d)
		}
	}
	if len(wrong) == 0 {
		return nil
	}
	result, err := k.mismatch(wrong[0].actual, wrong[0].expected, wrong[0].found)
	if err != nil {
		return err
	}
	if err := k.checkReferenceRepeats(ctx, wrong[0]); err != nil {
		return err
	}
	if wrong[0].inF64 != nil {
		result = wrong[0].inF64
	}
	advice, err := k.advise(ctx, wrong[0], result.Mismatch, len(wrong) == 1)
	if err != nil {
		return err
	}
	if advice != "" {
		result.Reason += "; " + advice
	}
	return result
}

// judgeOutput returns nil if an output agrees with its reference, or has none.
func (k *candidate) judgeOutput(ctx context.Context, set inputSet, b workload.Buffer, actual *array) (*disagreement, error) {
	e, err := k.expectedOf(ctx, set, b)
	if e == nil {
		return nil, err
	}
	d := &disagreement{set: set, actual: actual, expected: e}
	if err := k.compareOutput(ctx, b, d); err != nil {
		return d, err
	}
	if d.found.Wrong > 0 {
		wide, err := k.compareInF64(ctx, b, d)
		if wide == nil || err != nil {
			return d, err
		}
		if wide.found.Wrong > 0 {
			d.inF64 = wide.inF64
			return d, nil
		}
		d.found, d.rule = wide.found, wide.rule
	}
	if b.Unordered && actual.owned && d.found.Absolute > 0 && !k.isCoarse(set) {
		if err := findStranger(actual, e, d.rule.tolerance); err != nil {
			return nil, err
		}
	}
	if err := k.checkUpdateSize(ctx, set, b, e, d.rule); err != nil || !b.IsWritten() && b.Expected == nil || k.startsRight(b) {
		return nil, err
	}
	return nil, k.recordPass(set, b, e, d.found, d.rule.tolerance)
}

func (k *candidate) compareOutput(ctx context.Context, b workload.Buffer, d *disagreement) error {
	if k.isCoarse(d.set) {
		return k.compareCoarsely(ctx, b, d)
	}
	return k.compareClosely(ctx, b, d)
}

// compareClosely fills in the rule, and what it finds.
func (k *candidate) compareClosely(ctx context.Context, b workload.Buffer, d *disagreement) (err error) {
	const farOff = 0.25
	d.rule.equalNaN = k.EqualNaN || k.c.User.Recorded || !b.IsWritten() || k.choseInputsOf(d.expected)
	d.rule.tolerance, err = k.toleranceFor(b.Type, d.expected)
	if err == nil {
		d.found, err = k.measure(ctx, d.set, d.actual, d.expected, d.rule)
	}
	switch {
	case err != nil:
	case d.found.Wrong > 0 && isQuantised(b.Type):
		d.found, err = k.allowRounding(ctx, d.set, d.actual, d.expected, d.rule, d.found)
	case d.found.Wrong == 0 && d.found.Relative > farOff && d.rule.PerSensitivity > 0:
		var small tally
		small, err = k.measureSmall(ctx, d.set, d.actual, d.expected, d.rule)
		if small.Wrong > 0 {
			d.found = small
		}
	}
	return err
}

// choseInputsOf reports whether NaNs in a reference's output may come of inputs that cudakit chose.
// They are then no fault of the kernel's.
func (k *candidate) choseInputsOf(e *expected) bool {
	return e.from != nil && slices.ContainsFunc(k.c.Buffers, func(b workload.Buffer) bool { return takesSigns(b) && b.Role != workload.Written })
}

func (k *candidate) recordPass(set inputSet, b workload.Buffer, e *expected, found tally, tol tolerance) error {
	worst := record.WorstError{}
	if k.found.Error != nil {
		worst = *k.found.Error
	}
	const most = 1e300 // JSON has no infinity
	if !k.isCoarse(set) {
		k.found.Error = &record.WorstError{
			Absolute: min(most, max(worst.Absolute, found.Absolute)), Relative: min(most, max(worst.Relative, found.Relative)),
			ShareOfTolerance: max(worst.ShareOfTolerance, found.Share),
		}
	}
	if set.is(given) {
		how := "exactly"
		if b.Type.IsFloat() {
			how = fmt.Sprintf("within --rtol %g", tol.Relative)
		} else if isQuantised(b.Type) && valueOr(k.ATol, 0) >= 1 {
			how = fmt.Sprintf("within --atol %g", *k.ATol)
		}
		k.compared[b.Name] = e
		k.noteComparison(b.Name, fmt.Sprintf("compared with %s, %s", e.label, how))
	}
	k.varies = k.varies || e.Count() == 1 || !e.hasDigest()
	if k.varies {
		return nil
	}
	d, err := e.digest(k.w)
	k.varies = d.UnlikeFirst > 0
	return err
}

// differenceFromFirst compares the outputs that have no reference with those of the first launch.
func (k *candidate) differenceFromFirst(ctx context.Context, outputs arrays) (*workload.WrongResult, error) {
	for _, b := range k.results() {
		if k.compared[b.Name] != nil || k.first() == nil {
			continue
		}
		if wrong, err := k.difference(ctx, outputs[b.Peer], k.first()[b.Peer], false); wrong != nil || err != nil {
			return wrong, err
		}
	}
	return nil, nil
}

// difference compares an output with that of an earlier launch: exactly, or allowing for the order of float atomics.
func (k *candidate) difference(ctx context.Context, actual, earlier *array, exactly bool) (*workload.WrongResult, error) {
	e := &expected{array: earlier, label: "its first launch", from: k.self}
	r := rule{equalNaN: true}
	if !exactly {
		tol, err := k.toleranceFor(actual.Type, e)
		if err != nil {
			return nil, err
		}
		r.tolerance = k.betweenLaunches(tol)
	}
	found, err := k.measure(ctx, given, actual, e, r)
	if err != nil || found.Wrong == 0 {
		return nil, err
	}
	return k.mismatch(actual, e, found)
}

// judgeAfterTiming catches a kernel whose later launches do less than its first.
func (k *candidate) judgeAfterTiming(ctx context.Context) error {
	const when = "after timing, though its first launches were right: "
	if len(k.compared) > 0 {
		set := given
		if _, err := k.canCompareOn(ctx, fresh); err != nil {
			return err
		}
		if d, taken := k.domains[fresh.name]; taken && !d.overflows {
			set = fresh
		}
		err := k.judgeLaunch(ctx, set, workload.Activity{}, func() error { return k.poisonOutputs(ctx) })
		// On other inputs a kernel may rightly skip an element, which the reference then skips too.
		if wrong, is := errors.AsType[*workload.WrongResult](err); is && set.is(fresh) && wrong.Unwritten > 0 && wrong.Unwritten == wrong.Mismatch.Count {
			err = k.judgeLaunch(ctx, set, workload.Activity{}, nil)
		}
		if err != nil {
			return prefixed(when+set.describe(), err)
		}
	}
	if !k.probed || len(k.uncompared()) == 0 {
		return nil
	}
	return k.withLaunch(ctx, given, workload.Activity{}, func() error { return k.poisonOutputs(ctx) }, func(outputs arrays) error {
		wrong, err := k.differenceFromFirst(ctx, outputs)
		switch {
		case wrong == nil:
		case wrong.Unwritten > 0, !k.unstable && outputs.isFloat(wrong.Mismatch.Buffer) && 2*wrong.Mismatch.Count > k.written[wrong.Mismatch.Buffer]:
			return prefixed("after timing: ", wrong)
		case k.repeatable:
			return prefixed("after timing: ", cause{}.failure(wrong))
		case !k.unstable: // such as the order of a list that atomics fill
			k.warnOfRace(wrong)
			k.found.Fingerprints = nil
		}
		return err
	})
}

func (all arrays) isFloat(name string) bool {
	for _, a := range all {
		if a.Name == name {
			return a.Type.IsFloat()
		}
	}
	return false
}

// poisonOutputs fills the float buffers that are written whole and never read.
func (k *candidate) poisonOutputs(ctx context.Context) error {
	for _, b := range k.results() {
		if b.Role == workload.Written && b.Type.IsFloat() && !k.isAliased(b) && k.written[b.Name] == b.Count() {
			if err := k.w.Refill(ctx, b, workload.Poison, 0); err != nil {
				return err
			}
		}
	}
	return nil
}

func prefixed(prefix string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s%w", prefix, err)
}
