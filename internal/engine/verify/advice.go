package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
)

// This file adds to a failure the flag that would allow it, where a right kernel may need one.

// disagreement is an output that failed a comparison.
type disagreement struct {
	set      inputSet
	actual   *array
	expected *expected
	rule     rule
	found    tally
	// inF64, if not nil, describes it with the values of the reference run in f64.
	inF64 *workload.WrongResult
}

// advise returns a remedy or a likely cause, or nothing. alone means that every other output agreed.
func (k *candidate) advise(ctx context.Context, d disagreement, m *record.Mismatch, alone bool) (string, error) {
	if strings.EqualFold(m.Actual, "nan") && strings.EqualFold(m.Expected, "nan") {
		return "--equal-nan lets NaNs agree", nil
	}
	if k.isCoarse(d.set) || !k.probed || k.screened != nil || d.found.Unwritten > 0 {
		return "", nil
	}
	if advice, err := k.adviseOnRecorded(ctx, d); advice != "" || err != nil {
		return advice, err
	}
	name := d.actual.Name
	if permuted, err := k.agreesWhenSorted(ctx, d); permuted || err != nil {
		return fmt.Sprintf("it has the right values in another order, which --unordered %s would allow", name), err
	}
	if workSpace, err := k.looksLikeWorkSpace(d); alone && workSpace || err != nil {
		return fmt.Sprintf("every other output agrees, so if %s is only work space, give --ignore %[1]s", name), err
	}
	if varies, err := k.variesBetweenLaunches(ctx, d.set, d.actual, d.found); varies || err != nil {
		return "it differs between identical launches, so look for a race", err
	}
	if isQuantised(d.actual.Type) {
		return k.adviseOnQuantised(d)
	}
	precision, rtol := lowerPrecision(d.actual.Buffer, d.found, d.rule.tolerance)
	if precision == "" {
		return "", nil
	}
	if spread, err := k.spoilsMostElements(ctx, d); !spread {
		return "", err
	}
	if allowed, err := k.passesSignedWithin(ctx, d, rtol); !allowed {
		return "", err
	}
	return "the error has the size of " + precision + ", which a wider --rtol and --atol would allow", nil
}

func (k *candidate) agreesWhenSorted(ctx context.Context, d disagreement) (bool, error) {
	const tooLongToSort = 1 << 25
	// Sorting also hides small errors among values that lie close together, and those are no matter of order.
	const plainly = 20 // times the tolerance
	isPlain := d.rule.tolerance == tolerance{} || d.found.Absolute > plainly*d.rule.Absolute && d.found.Share > plainly
	if !isPlain || d.actual.Unordered || d.found.Wrong < 2 || d.actual.Count() > tooLongToSort || !hasRoom(k.w, d.actual.Bytes()+d.expected.Bytes()) {
		return false, nil
	}
	sorted := arrays{"actual": {Buffer: d.actual.Buffer}, "expected": {Buffer: d.expected.Buffer}}
	defer sorted.release(k.w)
	for _, a := range sorted {
		a.Unordered = true
		if err := a.upload(ctx, k.w); err != nil {
			return false, err
		}
	}
	found, err := compare(ctx, k.w, sorted["actual"], sorted["expected"], d.rule)
	if found.Wrong > 0 || err != nil {
		return false, err
	}
	stranger := findStranger(sorted["actual"], &expected{array: sorted["expected"]}, d.rule.tolerance)
	return stranger == nil, unlessRefused(stranger)
}

// looksLikeWorkSpace reports whether the buffer is an input that holds flags, or that only the reference
// changes, or that it clears.
func (k *candidate) looksLikeWorkSpace(d disagreement) (bool, error) {
	hasOtherOutput := slices.ContainsFunc(k.results(), func(b workload.Buffer) bool { return b.Name != d.actual.Name && k.compared[b.Name] != nil })
	at := slices.IndexFunc(k.c.Buffers, func(b workload.Buffer) bool { return b.Name == d.actual.Name })
	b := k.c.Buffers[at]
	if !hasOtherOutput || !b.IsRead() || b.Content == workload.Zeros || d.expected.address() == 0 {
		return false, nil
	}
	s, err := d.expected.digest(k.w)
	return !b.IsWritten() || !s.varies() || s.holdsFlags(), err
}

// relaunch is withLaunch for a kernel that has failed already. Trouble in it only means that use is not called.
func (k *candidate) relaunch(ctx context.Context, set inputSet, use func(arrays) error) error {
	name := "again on " + set.name
	if k.avoids(name) {
		return nil
	}
	return unlessRefused(k.withLaunch(ctx, set, k.substitute(name), nil, use))
}

// variesBetweenLaunches reports whether an output changes by a good part of its error when nothing else does.
func (k *candidate) variesBetweenLaunches(ctx context.Context, set inputSet, actual *array, found tally) (varies bool, err error) {
	const goodPart = 0.1
	for range repeatLaunches {
		err = k.relaunch(ctx, set, func(outputs arrays) error {
			again, err := compare(ctx, k.w, outputs[actual.Peer], actual, rule{tolerance: tolerance{Absolute: goodPart * found.Absolute}, equalNaN: true})
			varies = again.Wrong > 0 && (found.Absolute > 0 || again.NonFinite > 0)
			return err
		})
		if varies || err != nil {
			break
		}
	}
	return varies, err
}

func (k *candidate) adviseOnQuantised(d disagreement) (string, error) {
	if d.found.Absolute != 1 || d.expected.address() == 0 {
		return "", nil
	}
	values, err := d.expected.digest(k.w)
	switch {
	case values.holdsFlags():
	case k.takesFloats():
		return "none is off by more than 1, but rounding does not explain it, so check how it converts to an integer", err
	case 2*(d.found.Last-d.found.first()) > d.actual.Count() && !followsColumns(d.actual.Buffer, d.found):
		return "none is off by more than 1, which --atol 1 would allow", err
	}
	return "", err
}

// spoilsMostElements reports whether most elements have a part of the error. Rounding spoils nearly all of
// them a little, while a bug that follows a row, a warp or a tail leaves the others exact.
func (k *candidate) spoilsMostElements(ctx context.Context, d disagreement) (bool, error) {
	part := d.found.Share / 200
	r := rule{equalNaN: true, tolerance: tolerance{Absolute: part * d.rule.Absolute, Relative: part * d.rule.Relative}}
	inexact, err := compare(ctx, k.w, d.actual, d.expected.array, r)
	return 3*inexact.Wrong >= 2*inexact.Compared && err == nil, err
}

// lowerPrecision names the precision whose rounding has the size of an error, if one has, and the
// tolerance that it needs at most.
func lowerPrecision(b workload.Buffer, found tally, tol tolerance) (name string, rtol float64) {
	onOwnScale := found.Share * tol.Relative
	if tol.PerSensitivity == 0 || found.Share <= 1 || found.NonFinite > 0 || b.Type.Size() == 1 ||
		b.Count() > 1 && (found.Wrong < max(4, b.Count()/200) || 2*(found.Last-found.first()) < b.Count() || followsColumns(b, found)) {
		return "", 0
	}
	for _, lower := range []struct {
		name string
		// It explains an error of up to rtol in a kernel whose tolerance is at most that of this type.
		within dtype.Type
		rtol   float64
	}{
		{"float's rounding", dtype.F64, 1e-5},
		{"the rounding of TF32 or half", dtype.F32, 8e-3},
		{"bfloat16's rounding", dtype.F32, 3e-2},
	} {
		if tol.Relative <= defaultRTol(lower.within) && onOwnScale < lower.rtol {
			return lower.name, lower.rtol
		}
	}
	return "", 0
}

// passesSignedWithin tells rounding from the missing tail of a long sum, which is as small on positive
// inputs and far larger on signed ones.
func (k *candidate) passesSignedWithin(ctx context.Context, d disagreement, rtol float64) (passes bool, err error) {
	from := d.expected.from
	if !d.set.is(given) || from == nil || len(signed.changed(k.c.Buffers)) == 0 {
		return true, nil
	}
	all, err := from.outputsOn(ctx, signed)
	if all[d.expected.Peer] == nil {
		return err == nil, err
	}
	e := *d.expected
	e.array = all[e.Peer]
	wider := rtol / d.rule.Relative
	r := rule{tolerance: tolerance{Absolute: wider * d.rule.Absolute, Relative: rtol, PerSensitivity: rtol}, largestExpected: d.actual.Type.Max()}
	err = k.relaunch(ctx, signed, func(outputs arrays) error {
		found, err := k.measure(ctx, signed, outputs[d.actual.Peer], &e, r)
		passes = found.Wrong == 0
		return err
	})
	return passes && err == nil, err
}

// followsColumns reports whether the wrong elements lie in a narrow band of a matrix.
func followsColumns(b workload.Buffer, found tally) bool {
	cols := columnsOf(b)
	return cols < b.Count() && cols > 4 && 4*(found.LastCol-found.firstCol()) < cols
}
