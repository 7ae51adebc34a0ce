package verify

import (
	"context"
	"maps"
	"slices"
	"strings"

	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
)

func join(names []string) string { return strings.Join(names, ", ") }

// uncompared names the buffers that the candidate writes and no reference covers.
func (k *candidate) uncompared() (names []string) {
	for _, b := range k.results() {
		if b.IsWritten() && k.compared[b.Name] == nil {
			names = append(names, b.Name)
		}
	}
	return names
}

// lacking names the buffers that the first kernel writes and the candidate has no place for.
func (k *candidate) lacking() (names []string) {
	if k.firstKernel == nil || k.Function != nil && k.layout() != "" { // a function of tensors is held to the reference's outputs
		return nil
	}
	for _, theirs := range k.firstKernel.kernel.results() {
		isOurs := func(b workload.Buffer) bool { return b.Peer == theirs.Peer && !b.Const }
		if theirs.IsWritten() && !theirs.Uncounted && !slices.ContainsFunc(k.c.Buffers, isOurs) {
			names = append(names, theirs.Name)
		}
	}
	return names
}

// conclude gives the verdict of a candidate that has passed every comparison.
func (k *candidate) conclude(ctx context.Context) error {
	k.warnOfOtherReference()
	if err := k.warnOfOtherResult(ctx); err != nil {
		return err
	}
	if err := k.findUnsetVariables(ctx); err != nil {
		return err
	}
	if err := k.chooseVerdict(ctx); err != nil {
		return err
	}
	if k.c.User.Recorded && k.found.Verdict != record.VerifiedNone {
		k.note(record.CodeRecordedInputs, "the verdict covers the captured inputs, and says nothing of other sizes or data")
	}
	k.found.Inconclusive = k.found.Verdict == record.VerifiedNone && k.wasGivenReference()
	if k.found.Inconclusive && !k.found.Warnings.Has(record.CodeNotVerified) {
		k.warn(record.CodeNotVerified, "not verified: none of its outputs could be compared; check the arguments")
	}
	return nil
}

// wasGivenReference reports whether the user asked for a comparison. Other settings of one kernel, and its
// old version, are compared without being asked for.
func (k *candidate) wasGivenReference() bool {
	if k.Function != nil || k.hasExpected() {
		return true
	}
	if k.firstKernel == nil {
		return false
	}
	first := k.firstKernel.kernel.c
	return first.Role != record.RoleOld && (first.Kernel != k.c.Kernel || first.File != k.c.File)
}

func (k *candidate) hasExpected() bool {
	return slices.ContainsFunc(k.c.Buffers, func(b workload.Buffer) bool { return b.Expected != nil })
}

func (k *candidate) chooseVerdict(ctx context.Context) error {
	if unset := k.c.User.Unset; len(unset) > 0 {
		k.warn(record.CodeNotVerified, "not verified: the kernel reads %s, which nothing has set and which holds zeros; give --arg %s=random, or --setup with the function that fills it",
			join(unset), unset[0])
		return nil
	}
	if k.c.User.Recorded && k.hasExpected() {
		k.chooseRecordedVerdict()
		return nil
	}
	small := k.smallUpdates()
	if len(small) > 0 {
		k.warn(record.CodeNotVerified, "%s is not verified: the reference changes it by less than the tolerance, so a kernel that did nothing would pass; "+
			"make the update larger, as with a higher learning rate, or lower --rtol", join(small))
	}
	if !slices.ContainsFunc(k.results(), func(b workload.Buffer) bool { return k.compared[b.Name] != nil && !k.tooSmall[b.Name] }) {
		k.found.Error = nil
		if k.Function != nil && len(k.uncompared()) > 0 {
			k.warn(record.CodeNotVerified, "not verified: %s gives nothing for %s", k.Function.Name(), join(k.uncompared()))
		}
		return nil
	}
	why, err := k.whyNoCheck(ctx)
	if why != "" {
		k.warn(record.CodeNotVerified, "not verified: %s", why)
		return err
	}
	k.found.Verdict = record.VerifiedFull
	k.found.Unchecked = slices.Concat(k.uncompared(), k.lacking())
	if lacking := k.lacking(); len(lacking) > 0 {
		k.warn(record.CodeNotCompared, "%s also writes %s, which this kernel lacks; mark what is no result with --arg NAME=scratch", k.firstKernel.label, join(lacking))
	}
	if len(k.found.Unchecked) > 0 {
		k.note(record.CodeNotCompared, "nothing says what %s should hold; use --expect, or mark what is no result with --arg NAME=scratch", join(k.found.Unchecked))
	}
	k.found.Unchecked = append(k.found.Unchecked, small...)
	if len(k.found.Unchecked) > 0 {
		k.found.Verdict = record.VerifiedPartial
	}
	return err
}

// whyNoCheck says why the comparison could hardly have failed, or is empty.
func (k *candidate) whyNoCheck(ctx context.Context) (string, error) {
	const remedy = "; check the arguments, or give other inputs with --arg"
	ignored, err := k.ignoredInputs(ctx)
	if err != nil {
		return "", err
	}
	for _, b := range k.results() {
		e := k.compared[b.Name]
		switch {
		case e == nil:
			continue
		case !k.varies:
			return "the reference, " + e.label + ", is the same in every element" + remedy, nil
		case len(ignored) > 0:
			return "the result does not depend on " + join(ignored) + remedy, nil
		case e.from != nil && e.from.kernel != nil && len(e.from.kernel.c.User.Unset) > 0:
			return e.label + " reads " + join(e.from.kernel.c.User.Unset) + ", which nothing has set; give it with --arg", nil
		case k.EqualNaN || !k.choseInputsOf(e) || !e.Type.IsFloat():
			continue
		}
		if d, err := e.digest(k.w); err != nil || d.NaNs > 0 {
			return e.label + " gives NaNs on the guessed inputs; give others with --arg, or use --equal-nan", err
		}
	}
	return "", nil
}

// warnOfOtherReference says when the kernel that the user put first is not the reference.
func (k *candidate) warnOfOtherReference() {
	if k.Leader == "" || k.Leader == k.self.label {
		return
	}
	if k.firstKernel == nil && len(k.compared) == 0 {
		k.warn(record.CodeLeaderFailed, "%s failed, so this kernel was compared with nothing; fix that one, or use --expect or --reference", k.Leader)
	}
	for _, e := range k.compared {
		if e.from != nil && e.from == k.firstKernel && e.label != k.Leader {
			k.warn(record.CodeLeaderFailed, "%s failed, so this kernel was compared with %s; fix the first, or use --expect or --reference", k.Leader, e.label)
		}
	}
}

// warnOfOtherResult says when a macro changes the result of the kernel and of the reference alike. Only the
// user knows whether that is meant.
func (k *candidate) warnOfOtherResult(ctx context.Context) error {
	if k.firstKernel == nil || k.function == nil || slices.Equal(k.firstKernel.kernel.c.Macros, k.c.Macros) {
		return nil
	}
	first := k.firstKernel.kernel.function
	if first == nil || first == k.function {
		return nil
	}
	for _, set := range slices.Sorted(maps.Keys(k.function.outputs)) { // it calls neither again
		for _, b := range k.results() {
			differs, err := k.referencesDiffer(ctx, k.function.outputs[set][b.Peer], first.outputs[set][b.Peer], set == given.name)
			if differs {
				k.warn(record.CodeOtherResult, "its %s is not always that of %s, and %s agrees with each; if the macros should not change the result, "+
					"they spoil the reference too", b.Name, k.firstKernel.label, first.label)
			}
			if differs || err != nil {
				return err
			}
		}
	}
	return nil
}

// referencesDiffer takes the outputs of two builds, which may be nil.
func (k *candidate) referencesDiffer(ctx context.Context, ours, theirs *array, onGiven bool) (bool, error) {
	if ours == nil || theirs == nil || ours.Count() != theirs.Count() || ours.Type != theirs.Type {
		return false, nil
	}
	tol, err := k.toleranceFor(ours.Type, &expected{array: theirs, sourceRTol: k.firstKernel.kernel.narrowestRTol()})
	if err != nil {
		return false, err
	}
	tol.PerSensitivity = 0
	found, err := compare(ctx, k.w, ours, theirs, rule{tolerance: tol, equalNaN: true})
	const few = 20 // one in so many, which cancellation may explain on other inputs
	return found.Wrong > 0 && (onGiven || few*found.Wrong > ours.Count()), err
}
