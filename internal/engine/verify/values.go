package verify

import (
	"context"
	"fmt"
	"math"
	"slices"

	"cudakit/internal/engine/workload"
)

// This file has the input sets of the variations. None leaves a range that the user gave.

// floatsFrom is a coarse set in which the floats come from another range.
func floatsFrom(kind string, low, high float64, look closeness) inputSet {
	text := fmt.Sprintf("%s inputs, with floats from random(%g,%g)", kind, low, high)
	return inputSet{name: text, text: text, kind: kind, replace: floatsIn(low, high, 0), look: look}
}

var (
	// tiny shows a misplaced epsilon, and wide an overflow or a missing clamp.
	tiny = floatsFrom("tiny", -0.001, 0.001, coarseOnAlike).orElse(floatsFrom("tiny", 0, 0.001, coarseOnAlike))
	wide = floatsFrom("wide", -100, 100, coarse).orElse(floatsFrom("wide", 0, 100, coarse))
	// nearOne keeps a long product from vanishing.
	nearOne = floatsFrom("near-one", 0.9, 1.1, coarseOnAlike)
)

// chosenFloats goes outwards from the given range. A reference that uses the values as indexes then
// strays into a guard band before it could stray further.
func (k *candidate) chosenFloats(context.Context) ([]inputSet, error) {
	sets := []inputSet{signed}
	isTensor := func(b workload.Buffer) bool { return b.IsTensor || b.Supplied != "" }
	if slices.ContainsFunc(k.c.Buffers, isTensor) && !slices.ContainsFunc(k.c.Buffers, takesSigns) {
		sets = append(sets, fresh) // no other set would show a result that was kept from an earlier call
	}
	if k.reduces() && k.hasLengthsOfFirstKernel() {
		sets = append(sets, greatestLast, leastLast)
	}
	rest := []inputSet{tiny, nearOne, wide}
	if slices.ContainsFunc(k.references(), func(r *reference) bool { return !r.hasTimeFor(len(rest)) }) {
		rest = []inputSet{wide, tiny, nearOne} // some may be left out, and wide finds the most
	}
	if k.readsFP8() {
		rest = slices.DeleteFunc(rest, tiny.is)
	}
	return append(sets, rest...), nil
}

// readsFP8 reports whether an input's type can hold no tiny, far or infinite values.
func (k *candidate) readsFP8() bool {
	return slices.ContainsFunc(k.c.Buffers, func(b workload.Buffer) bool { return b.IsRead() && b.Type.IsFloat() && b.Type.Size() == 1 })
}

// chosenInputs returns the inputs whose range cudakit chose.
func (k *candidate) chosenInputs(floats bool) []workload.Buffer {
	return slices.DeleteFunc(slices.Clone(k.c.Buffers), func(b workload.Buffer) bool {
		return !b.DefaultRange || !b.IsRead() || b.Type.IsFloat() != floats
	})
}

// farFromZero shows a maximum that starts from a constant, and a variance that cancels.
func (k *candidate) farFromZero(context.Context) ([]inputSet, error) {
	const distance = 1000
	if k.readsFP8() {
		return nil, nil
	}
	// A 16-bit type has few values out there. The step gives the same ones to a reference of another type.
	width, step := 1.0, 0.0
	for _, b := range k.chosenInputs(true) {
		if b.Type.Size() == 2 {
			step = max(step, b.Type.ULP(2*distance))
			width = 16 * step
		}
	}
	far := func(low float64) inputSet {
		set := floatsFrom("far", low, low+width, coarseOnAlike)
		set.replace = floatsIn(low, low+width, step)
		set.crowded = true
		return set
	}
	if k.domains[signed.name].undefined {
		return []inputSet{far(distance)}, nil
	}
	return []inputSet{far(-distance - width).orElse(far(distance))}, nil
}

// masks puts -inf in the longest input, as in the scores of a softmax. In every input at once it would
// leave nothing finite to compare.
func (k *candidate) masks(context.Context) ([]inputSet, error) {
	inputs := k.chosenInputs(true)
	if len(inputs) == 0 || k.readsFP8() {
		return nil, nil
	}
	longest := slices.MaxFunc(inputs, func(a, b workload.Buffer) int { return int(a.Count() - b.Count()) })
	set := inputSet{name: "masks in " + longest.Peer, text: "inputs with -inf masks in " + longest.Name, kind: "masked", look: coarse, masked: true}
	set.replace = changeRandom(func(b workload.Buffer, r *workload.Random) {
		r.Masked = b.Peer == longest.Peer && b.DefaultRange && b.Type.IsFloat()
	})
	return []inputSet{set}, nil
}

// ties has few distinct values, among them zeros and halves.
func (k *candidate) ties(context.Context) ([]inputSet, error) {
	const steps, integers = 16, 4
	set := inputSet{name: "ties", text: "inputs with many equal values", kind: "tied", look: coarse, onThresholds: true}
	set.replace = changeRandom(func(b workload.Buffer, r *workload.Random) {
		switch {
		case !b.Type.IsFloat():
			r.High = min(r.High, r.Low+integers)
		case b.DefaultRange:
			r.Low, r.High, r.Step = -2, 2, 4.0/steps
		case r.Step == 0:
			r.Step = (r.High - r.Low) / steps
		}
	})
	return []inputSet{set}, nil
}

// roundAbove returns the least power of ten that is at least v.
func roundAbove(v float64) float64 { return math.Pow(10, math.Ceil(math.Log10(v))) }
