package verify

import (
	"context"
	"fmt"
	"math"
	"slices"

	"cudakit/internal/base/dtype"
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
func chosenFloats(k *candidate, _ context.Context) ([]inputSet, error) {
	sets := []inputSet{signed}
	if k.reduces() && k.hasLengthsOfFirstKernel() {
		sets = append(sets, greatestLast, leastLast)
	}
	if !k.readsFP8() {
		sets = append(sets, tiny)
	}
	return append(sets, nearOne, wide), nil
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
func farFromZero(k *candidate, _ context.Context) ([]inputSet, error) {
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
func masks(k *candidate, _ context.Context) ([]inputSet, error) {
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
func ties(*candidate, context.Context) ([]inputSet, error) {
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

// negativeIntegers shows a remainder that is taken for a modulus, and keys that are taken as unsigned.
func (k *candidate) negativeIntegers(ctx context.Context) ([]trial, error) {
	data, err := k.dataIntegers(ctx)
	data = slices.DeleteFunc(data, func(b workload.Buffer) bool { return !workload.IsSignedInteger(b.Type) })
	set := integersIn("negative", data, func(_ dtype.Type, r *workload.Random) { r.Low = -r.High })
	set.text = "integers of both signs in " + join(namesOf(data))
	t := k.trialOn(set, nil)
	// The reference may only compare a label that the kernel uses as an index. A kernel that does so also
	// strays on large labels, and one that merely mistakes the sign does not.
	t.excuses = func(ctx context.Context, _ error) (bool, error) {
		large := integersIn("large", data, func(t dtype.Type, r *workload.Random) { r.High = min(t.Max(), math.MaxInt32) })
		outputs, err := k.runAsReference(ctx, large)
		outputs.release(k.w)
		return outputs == nil, err
	}
	return []trial{t}, err
}

// hugeIntegers shows a sum or a product that overflows, and a sort that skips the upper bits.
func hugeIntegers(k *candidate, ctx context.Context) ([]inputSet, error) {
	data, err := k.dataIntegers(ctx)
	return []inputSet{hugeIn(data...)}, err
}

func hugeIn(buffers ...workload.Buffer) inputSet {
	set := integersIn("huge", buffers, func(t dtype.Type, r *workload.Random) {
		r.High = min(t.Max()+1, 1<<52) // past that, random values would all be even
		if workload.IsSignedInteger(t) {
			r.Low = -r.High
		}
	})
	set.text = "huge integers in " + join(namesOf(buffers))
	return set
}

// integersIn is a coarse set that changes the range of some integer buffers.
func integersIn(kind string, buffers []workload.Buffer, change func(dtype.Type, *workload.Random)) inputSet {
	types := map[string]dtype.Type{}
	for _, b := range buffers {
		types[b.Peer] = b.Type
	}
	replace := changeRandom(func(b workload.Buffer, r *workload.Random) {
		if t, chosen := types[b.Peer]; chosen && b.DefaultRange {
			change(t, r)
		}
	})
	return inputSet{name: fmt.Sprint(kind, " integers in ", types), kind: kind + " integer", replace: replace, look: coarse, integers: true}
}

// dataIntegers returns the integer inputs whose range cudakit chose, and which are no indexes or lengths.
// The reference tells: on -1 it stays within its buffers, and on huge values it does not fault or hang.
func (k *candidate) dataIntegers(ctx context.Context) (data []workload.Buffer, err error) {
	if !k.canAskReferences() {
		return nil, nil
	}
	for _, b := range k.chosenInputs(false) {
		if b.Type.Size() == 1 {
			continue // the signed set covers those
		}
		// One step outside the range keeps an index within the guard bands, where it does no harm.
		justOutside := integersIn("outside", []workload.Buffer{b}, func(t dtype.Type, r *workload.Random) {
			if workload.IsSignedInteger(t) {
				r.Low, r.High = -1, 1
			} else {
				r.Low, r.High = r.High, r.High+1
			}
		})
		justOutside.kind = "negative integer"
		isData, err := k.referencesStayInside(ctx, justOutside)
		if isData {
			isData, err = k.referencesTake(ctx, hugeIn(b))
		}
		if err != nil {
			return nil, err
		}
		if isData {
			data = append(data, b)
		}
	}
	return data, nil
}

func namesOf(buffers []workload.Buffer) (names []string) {
	for _, b := range buffers {
		names = append(names, b.Name)
	}
	return names
}

// roundAbove returns the least power of ten that is at least v.
func roundAbove(v float64) float64 { return math.Pow(10, math.Ceil(math.Log10(v))) }
