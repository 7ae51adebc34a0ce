package verify

import (
	"context"
	"errors"
	"slices"

	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
)

// The reference decides which of the inputs that cudakit chooses a kernel has to handle.

// domain is how the references fare on an input set.
type domain struct {
	// usable means that they give finite values to compare with, and not the same in every element.
	usable bool
	// overflows means that they are not finite in more elements than on the given inputs, and undefined
	// that some of those are NaNs.
	overflows, undefined bool
}

// onInputs returns a trial for each set on which the references can follow.
func onInputs(choose func(*candidate, context.Context) ([]inputSet, error)) func(*candidate, context.Context) ([]trial, error) {
	return func(k *candidate, ctx context.Context) (trials []trial, err error) {
		sets, err := choose(k, ctx)
		for _, set := range sets {
			trials = append(trials, k.trialOn(set, nil))
			if set.positive != nil {
				trials = append(trials, k.trialOn(*set.positive, func() bool { return k.domains[set.name].undefined }))
			}
		}
		return trials, err
	}
}

// onUnusualInputs is onInputs for an assumption. Where a kernel merely differs from its old version, it
// may as well have been mended, so only an infinity, a NaN or a stray access counts against it.
func onUnusualInputs(choose func(*candidate, context.Context) ([]inputSet, error)) func(*candidate, context.Context) ([]trial, error) {
	return func(k *candidate, ctx context.Context) ([]trial, error) {
		trials, err := onInputs(choose)(k, ctx)
		for i, t := range trials {
			trials[i].excuses = func(ctx context.Context, cause error) (bool, error) {
				if wrong := differsFromOld(cause); wrong != nil && wrong.NonFinite == 0 {
					k.warn(record.CodeNotCompared, "it differs from the old version %s; give a reference to tell which is right", t.when)
					return true, nil
				}
				return t.excuses(ctx, cause)
			}
		}
		return trials, err
	}
}

// differsFromOld returns the cause if it is a disagreement with the kernel's old version.
func differsFromOld(cause error) *workload.WrongResult {
	if wrong, is := errors.AsType[*workload.WrongResult](cause); is && wrong.Mismatch != nil && wrong.Mismatch.From == record.RoleOld {
		return wrong
	}
	return nil
}

// trialOn compares the candidate with its references on a set, unless needed says no. It may be nil.
func (k *candidate) trialOn(set inputSet, needed func() bool) trial {
	t := trial{name: set.name, when: "on " + set.text, with: flagsFor(set, k.c.Buffers)}
	t.run = func(ctx context.Context, a workload.Activity) error {
		if needed != nil && !needed() {
			return nil
		}
		defer k.forget(set)
		usable, err := k.canCompareOn(ctx, set)
		if err == nil && k.isReshaped(set) {
			return k.judgeReshaped(ctx, set, a)
		}
		if !usable {
			k.noteDropped(set)
			return err
		}
		err = k.judgeLaunch(ctx, set, a, nil)
		if err == nil {
			k.passedOn = appendNew(k.passedOn, set.kind)
		}
		return err
	}
	t.excuses = func(ctx context.Context, _ error) (bool, error) {
		if k.isReshaped(set) {
			return false, nil
		}
		defer k.forget(set)
		inside, err := k.referencesStayInside(ctx, set)
		k.noteDropped(set)
		return !inside, err
	}
	return t
}

func (k *candidate) isReshaped(set inputSet) bool {
	return k.function != nil && k.function.reshaped[set.name] && len(flagsFor(set, k.c.Buffers)) > 0
}

// judgeReshaped makes a case of a set on which the results need other buffers. Loading that compares their
// shapes, which is all that a coarse set asks.
func (k *candidate) judgeReshaped(ctx context.Context, set inputSet, a workload.Activity) error {
	return k.checkNearby(ctx, flagsFor(set, k.c.Buffers), func(near *candidate) error {
		if set.look != precise {
			return nil
		}
		return k.judgeNearby(ctx, near, a)
	})
}

// noteDropped mentions only the sets that could have failed the kernel, and not every unusual one.
func (k *candidate) noteDropped(set inputSet) {
	if why := k.dropped[set.name]; why != "" && (set.is(signed) || set.is(wide)) {
		k.note(record.CodeInputsDropped, "%s, were dropped from the check, as %s", set.text, why)
	}
}

// canAskReferences reports whether what was compared has references that can take other inputs.
func (k *candidate) canAskReferences() bool {
	for _, e := range k.compared {
		if e.from == nil {
			return false
		}
	}
	return k.probed && len(k.compared) > 0
}

// referencesInUse returns those that some buffer was compared with.
func (k *candidate) referencesInUse() []*reference {
	used := map[*reference]bool{}
	for _, e := range k.compared {
		used[e.from] = true
	}
	return slices.DeleteFunc(k.references(), func(r *reference) bool { return !used[r] })
}

// canCompareOn reports whether the references have something to compare with on an input set.
func (k *candidate) canCompareOn(ctx context.Context, set inputSet) (bool, error) {
	if !k.canAskReferences() || len(set.changed(k.c.Buffers)) == 0 {
		return false, nil
	}
	if taken, err := k.referencesTake(ctx, set); !taken {
		return false, err
	}
	d, err := k.domainOf(ctx, set)
	k.domains[set.name] = d
	if !d.usable && d.overflows {
		k.dropped[set.name] = "the reference is not finite on them"
	}
	return d.usable && err == nil, err
}

// referencesTake reports whether every reference in use gives outputs on a set, in the time allowed.
func (k *candidate) referencesTake(ctx context.Context, set inputSet) (bool, error) {
	for _, r := range k.referencesInUse() {
		switch {
		case set.is(fresh) && r.isSlow():
			return false, nil
		case !set.integers && !set.is(fresh) && r.failsNearerThan(set):
			k.dropped[set.name] = r.label + " fails on values nearer to the given ones"
			return false, nil
		case set.look != precise && !k.isAtHand(r, set) && !r.hasTimeFor(1):
			k.leftOut = appendNew(k.leftOut, set.kind)
			return false, nil
		}
		if outputs, err := r.outputsOn(ctx, set); outputs == nil {
			if why := r.dropped[set.name]; why != "" {
				k.dropped[set.name] = r.label + " " + why
			}
			return false, err
		}
	}
	return true, nil
}

// isAtHand reports whether a reference's outputs on a set would take no new call.
func (k *candidate) isAtHand(r *reference, set inputSet) bool {
	return r.outputs[set.name] != nil || r.started[set.name] != nil || r == k.function && k.isSaved(set)
}

// referencesStayInside is referencesTake, but also asks for the same outputs with other guard bands.
// A reference that reads outside its buffers has no right answer.
func (k *candidate) referencesStayInside(ctx context.Context, set inputSet) (bool, error) {
	if taken, err := k.referencesTake(ctx, set); !taken {
		return false, err
	}
	for _, r := range k.referencesInUse() {
		if inside, err := r.staysInside(ctx, set); !inside {
			k.dropped[set.name] = r.label + " reads outside its buffers on them"
			return false, err
		}
	}
	return true, nil
}

func (k *candidate) domainOf(ctx context.Context, set inputSet) (d domain, err error) {
	for _, b := range k.results() {
		usual := k.compared[b.Name]
		if usual == nil {
			continue
		}
		e, err := k.expectedOf(ctx, set, b)
		if e == nil {
			return domain{}, err
		}
		now, nowErr := e.digest(k.w)
		before, beforeErr := usual.digest(k.w)
		if err := errors.Join(nowErr, beforeErr); err != nil {
			return domain{}, err
		}
		// A mask of -inf in the output is there on any inputs.
		d.overflows = d.overflows || now.NonFinite > before.NonFinite
		d.undefined = d.undefined || now.NaNs > before.NaNs
		d.usable = d.usable || now.varies() || e.Count() == 1 && now.NonFinite == 0
	}
	return d, nil
}

// forget frees what was kept of a set. The references keep their outputs for the next kernel, if memory is plentiful.
func (k *candidate) forget(set inputSet) {
	const plenty = 16 // times the outputs
	k.self.forget(set)
	for _, r := range k.references() {
		if !hasRoom(k.w, plenty*r.outputs[set.name].bytes()) {
			r.forget(set)
		}
	}
}

func appendNew(list []string, item string) []string {
	if item == "" || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// noteInputs says which sets agreed, and which there was no time for.
func (k *candidate) noteInputs() {
	if len(k.passedOn) > 0 {
		inputs := inWords(k.passedOn, "and") + " inputs"
		k.found.Notes.Add(record.CodeAlsoComparedOn.Notef("also compared on %s", inputs).About(inputs))
	}
	if len(k.leftOut) > 0 {
		k.warn(record.CodeLeftOut, "the reference is too slow to compare on %s inputs; check a smaller size too", inWords(k.leftOut, "or"))
	}
}

// inWords lists items as in "a, b and c".
func inWords(items []string, conjunction string) string {
	last := len(items) - 1
	if last == 0 {
		return items[0]
	}
	return join(items[:last]) + " " + conjunction + " " + items[last]
}
