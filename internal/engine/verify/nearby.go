package verify

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
)

// This file has the variations that need other arguments: sizes nearby, and other scalars. Each trial is
// a small check of its own, in which the references get those arguments too.

// Adaptable is a Function that can follow a case to other arguments.
type Adaptable interface {
	// With returns the function for c, the case that those flags give, or nil if it cannot take them.
	With(flags workload.Flags, c *workload.Case) Function
}

func (k *candidate) otherSizes(context.Context) (trials []trial, err error) {
	if k.c.User.Arguments == nil || k.unstable {
		return nil, nil
	}
	for _, flags := range k.c.User.Arguments.OtherSizes() {
		trials = append(trials, k.trialWith(flags, "with "+describeFlags(flags)))
	}
	return trials, nil
}

func (k *candidate) otherScalars(context.Context) (trials []trial, err error) {
	if k.c.User.Arguments == nil || k.unstable || !k.canAskReferences() {
		return nil, nil
	}
	for _, s := range k.c.User.Arguments.OtherScalars() {
		// Only a function's guard bands can show, at no risk, that the value does not suit the buffers.
		if s.MayIndex && k.Function == nil {
			continue
		}
		flags := workload.Flags{"--arg " + s.Name: s.Value}
		when := "with " + describeFlags(flags)
		if s.WasZero && !k.assumes(record.AssumesZeroed) {
			for _, b := range k.results() {
				if b.Type.IsFloat() && !b.Fixed && (b.Content == workload.Zeros || b.Content == workload.Poison) {
					flags[argFlag(b)] = withLength("random", b)
				}
			}
		}
		trials = append(trials, k.trialWith(flags, when))
	}
	return trials, nil
}

// stridedTensors gives a function the same values in tensors that are not contiguous.
func (k *candidate) stridedTensors(context.Context) ([]trial, error) {
	flags := workload.Flags{}
	var names []string
	for _, b := range k.c.Buffers {
		if b.IsTensor && !b.Strided && b.IsRead() && canMove(b) {
			flags[argFlag(b)] = withPrefix("strided", b)
			names = append(names, b.Name)
		}
	}
	if len(names) == 0 || k.c.User.Arguments == nil || k.unstable {
		return nil, nil
	}
	t := k.trialWith(flags, "when "+inWords(names, "and")+" is not contiguous")
	if len(names) > 1 {
		t.when = "when " + inWords(names, "and") + " are not contiguous"
	}
	return []trial{t}, nil
}

func (k *candidate) assumes(kind record.AssumptionKind) bool {
	return slices.ContainsFunc(k.found.Assumes, func(a record.Assumption) bool { return a.Kind == kind })
}

// describeFlags gives "K=251, M=255".
func describeFlags(flags workload.Flags) string {
	var parts []string
	for _, flag := range slices.Sorted(maps.Keys(flags)) {
		parts = append(parts, strings.TrimPrefix(strings.TrimPrefix(flag, "--arg "), "--")+"="+flags[flag])
	}
	return join(parts)
}

func (k *candidate) trialWith(flags workload.Flags, when string) trial {
	t := trial{name: describeFlags(flags), when: when, with: flags}
	t.run = func(ctx context.Context, a workload.Activity) error {
		return k.checkNearby(ctx, flags, func(near *candidate) error { return k.judgeNearby(ctx, near, a) })
	}
	t.excuses = func(ctx context.Context, cause error) (excused bool, err error) {
		if wrong := differsFromOld(cause); wrong != nil && wrong.NonFinite == 0 && !k.leftUntouched(flags, wrong.Mismatch) {
			k.warn(record.CodeNotCompared, "it differs from the old version %s; give a reference to tell which is right", when)
			return true, nil
		}
		// A reference that reads outside the buffers shows that they are too short for these arguments.
		excused = true
		err = k.checkNearby(ctx, flags, func(near *candidate) error {
			excused = false
			if near.function == nil {
				return nil
			}
			inside, err := near.function.staysInside(ctx, given)
			excused = !inside
			return err
		})
		wrongInLoading, err := asWrong(err)
		return excused && wrongInLoading == nil, unlessRefused(err)
	}
	return t
}

// leftUntouched reports whether a wrong element still holds what it started with, as in a missed tail.
func (k *candidate) leftUntouched(flags workload.Flags, m *record.Mismatch) bool {
	b, _ := k.c.User.Arguments.With(flags).Buffer(m.Buffer)
	start, err := elementText(&array{Buffer: b}, m.Index)
	return err == nil && start == m.Actual
}

// judgeNearby launches near, the candidate with other arguments.
func (k *candidate) judgeNearby(ctx context.Context, near *candidate, a workload.Activity) (err error) {
	near.trial = a
	if err := near.launch(ctx, given, a, nil); err != nil {
		return err
	}
	if near.self.outputs[given.name], err = near.keepResults(ctx); err != nil {
		return err
	}
	if len(near.references()) == 0 {
		return nil
	}
	return near.judge(ctx, given, near.first())
}

// checkNearby calls use with the candidate as some flags change it, unless a reference cannot follow.
func (k *candidate) checkNearby(ctx context.Context, flags workload.Flags, use func(near *candidate) error) error {
	g := k.nearbyGroup(flags)
	near, release, err := k.adapted(ctx, g, flags)
	if wrong, _ := asWrong(err); wrong != nil {
		return err
	}
	if near == nil {
		return unlessRefused(err)
	}
	defer release()

	g.firstKernel = nil
	for _, r := range k.referencesInUse() {
		switch {
		case r.kernel == nil:
			if follows, err := k.adaptFunction(ctx, near, flags); !follows {
				return unlessRefused(err)
			}
		case r.kernel.assumes(record.AssumesSize) && near.isResized(k):
			// It is known to go wrong at other sizes, so only the guard bands can judge.
		default:
			first, release, err := r.kernel.adapted(ctx, g, flags)
			if first == nil {
				return unlessRefused(err)
			}
			defer release()
			if outputs, err := first.self.outputsOn(ctx, given); outputs == nil {
				return unlessRefused(err)
			}
			g.firstKernel = first.self
		}
	}
	return use(near)
}

// nearbyGroup is shared by the group's kernels, so that a function is called once for all of them.
func (k *candidate) nearbyGroup(flags workload.Flags) *Group {
	name := describeFlags(flags)
	if k.nearby[name] == nil {
		g := &Group{Options: k.Options, Workspace: k.w, within: " with " + name}
		g.EqualNaN = true // the end of an output may now be left as poison, by the reference too
		g.SavedAs = k.SavedAs
		if k.nearby == nil {
			k.nearby = map[string]*Group{}
		}
		k.nearby[name] = g
	}
	return k.nearby[name]
}

// adapted returns the candidate with other arguments, ready to launch in g, and the function that frees
// its buffers. It is nil if there is no such case, or no room for it.
func (k *candidate) adapted(ctx context.Context, g *Group, flags workload.Flags) (near *candidate, release func(), err error) {
	c := k.c.User.Arguments.With(flags)
	if c == nil || !hasRoom(k.w, 2*probingBytes(k.c.Buffers)+workload.SetBytes(k.c.Buffers)) {
		return nil, nil, nil
	}
	c.ID, c.Role = k.c.ID, k.c.Role
	c.User.Trial = "its first call" + g.within
	c, err = c.Load(ctx, k.w)
	if err != nil || len(c.Buffers) != len(k.c.Buffers) {
		return nil, nil, err
	}
	near = newCandidate(g, c)
	near.probed, near.took = true, k.took
	for i, own := range k.c.Buffers {
		b := &near.c.Buffers[i]
		b.Role = own.Role
		if own.Role == workload.Written || own.Role == workload.Output && b.Content != workload.Poison {
			b.Role = workload.InOut // with another scalar it may be read
		}
		if own.Role == workload.Unused {
			b.Role = workload.Input
		}
		near.written[b.Name] = min(k.written[b.Name], b.Count())
		// A kernel that keeps to the size that it was made for must not spoil other memory.
		b.View.Slack = max(0, own.Bytes()-b.Bytes())
	}
	giveBack, err := k.w.Borrow(near.c.Buffers)
	if err != nil {
		return nil, nil, err
	}
	return near, func() {
		near.self.release()
		_ = giveBack() // fails only after a fault, which is reported where it happened
	}, nil
}

func (k *candidate) isResized(from *candidate) bool {
	return !slices.EqualFunc(k.c.Buffers, from.c.Buffers, func(a, b workload.Buffer) bool { return a.Count() == b.Count() }) ||
		!maps.Equal(integersOf(k.c), integersOf(from.c))
}

func integersOf(c *workload.Case) map[string]any {
	integers := maps.Clone(c.User.Scalars)
	maps.DeleteFunc(integers, func(_ string, value any) bool {
		_, isFloat := value.(float64)
		return isFloat
	})
	return integers
}

// adaptFunction gives near's group the user's function, and reports whether it gives outputs there.
func (k *candidate) adaptFunction(ctx context.Context, near *candidate, flags workload.Flags) (follows bool, err error) {
	adaptable, canAdapt := k.Function.(Adaptable)
	if !canAdapt {
		return false, nil
	}
	near.Function = adaptable.With(flags, near.c)
	if near.Function == nil {
		return false, nil
	}
	r := near.references()[0]
	r.run = near.callFunction // the buffers of the kernel that asked before are gone
	if r.outputs[given.name] == nil && !k.function.hasTimeFor(1) {
		k.leftOut = appendNew(k.leftOut, "resized")
		return false, nil
	}
	start := time.Now()
	outputs, err := r.outputsOn(ctx, given)
	k.function.spent += time.Since(start)
	return outputs != nil, err
}
