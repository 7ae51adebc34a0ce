package verify

import (
	"context"
	"math"
	"time"

	"cudakit/internal/base/dtype"
)

// By default element i may be off by rtol * (|expected| + sensitivity + floor). A sum that cancels is
// off by a share of its terms and not of itself, which the sensitivity measures. The floor is for a
// result that cancels against a constant in the code, as 1 - cos x does.

// floorShare is how many times smaller the floor is than a typical value.
const floorShare = 10

// defaultRTol allows for another order of summation, and for fused or approximate arithmetic. The
// 8-bit floats are only ever storage, and theirs allows for the tensor cores' short sums of them.
func defaultRTol(t dtype.Type) float64 {
	return map[dtype.Type]float64{
		dtype.F64: 1e-9, dtype.F32: 1e-4, dtype.F16: 4e-3, dtype.BF16: 1e-2, dtype.F8E4M3: 3e-2, dtype.F8E5M2: 3e-2,
	}[t]
}

// narrowestRTol is the default for the narrowest float that the candidate reads or writes: tensor
// cores that sum halves into floats do not reach a float's precision.
func (k *candidate) narrowestRTol() (rtol float64) {
	for _, b := range k.usedBuffers() {
		rtol = max(rtol, defaultRTol(b.Type))
	}
	return rtol
}

// scaleOf is the typical size of an output or of the inputs, whichever is less.
func (k *candidate) scaleOf(set inputSet, e *expected) (float64, error) {
	output, err := e.typicalSize()
	if err != nil {
		return 0, err
	}
	input, err := k.typicalInput(set)
	return min(output, input), err
}

// typicalInput is the least of the float inputs' median magnitudes, or infinity if there are none.
func (k *candidate) typicalInput(set inputSet) (float64, error) {
	if known, found := k.inputScales[set.name]; found {
		return known, nil
	}
	least := math.Inf(1)
	for _, b := range k.c.Buffers {
		if !b.IsRead() || !b.Type.IsFloat() {
			continue
		}
		all, err := magnitudes(set.content(b), b.Type, b.Count())
		if err != nil {
			return 0, err
		}
		if len(all) > 0 {
			least = min(least, all[(len(all)-1)/2])
		}
	}
	k.inputScales[set.name] = least
	return least, nil
}

// toleranceFor is the tolerance of a buffer against what is expected of it, without the sensitivities.
func (k *candidate) toleranceFor(t dtype.Type, e *expected) (tolerance, error) {
	if isQuantised(t) {
		return tolerance{Absolute: valueOr(k.ATol, 0)}, nil
	}
	if !t.IsFloat() {
		return tolerance{}, nil
	}
	ownTypes := max(defaultRTol(t), defaultRTol(e.Type), e.sourceRTol)
	if k.ATol != nil {
		return tolerance{Absolute: *k.ATol, Relative: valueOr(k.RTol, ownTypes+rounding(t, e.Type))}, nil
	}
	scale, err := k.scaleOf(given, e)
	usual := max(ownTypes, k.narrowestRTol())
	relative := valueOr(k.RTol, usual+rounding(t, e.Type))
	// A wider --rtol widens only the relative part.
	tol := tolerance{Relative: relative, PerSensitivity: min(relative, usual)}
	tol.Absolute = tol.PerSensitivity * scale / floorShare
	if relative > 0 {
		tol.Absolute += max(underflow(t), underflow(e.Type))
	}
	return tol, err
}

// rounding is one step of an 8-bit float, which the least difference before rounding may come to.
func rounding(types ...dtype.Type) (step float64) {
	for _, t := range types {
		if t.Size() == 1 {
			step = max(step, t.ULP(1))
		}
	}
	return step
}

// underflow is the error of a value too small for its type. Fast arithmetic flushes the subnormals
// of the wide types to zero.
func underflow(t dtype.Type) float64 {
	if t.Max() > math.MaxUint32 {
		return t.MinNormal()
	}
	return t.ULP(0)
}

// betweenLaunches widens a tolerance for two launches of one kernel, since millions of float atomics
// on one element come out differently each time. One that the user gave is kept.
func (k *candidate) betweenLaunches(tol tolerance) tolerance {
	if k.RTol != nil || k.ATol != nil || tol.Relative == 0 {
		return tol
	}
	factor := max(1, min(10, 0.1/tol.Relative))
	return tolerance{Absolute: 10 * factor * tol.Absolute, Relative: factor * tol.Relative, PerSensitivity: factor * tol.PerSensitivity}
}

func valueOr(given *float64, otherwise float64) float64 {
	if given != nil {
		return *given
	}
	return otherwise
}

// measure compares an output with what is expected of it. The sensitivities take several launches to
// find, so they are left out when the output is well within the tolerance without them.
func (k *candidate) measure(ctx context.Context, set inputSet, actual *array, e *expected, r rule) (tally, error) {
	const comfortableShare = 0.25
	found, err := compare(ctx, k.w, actual, e.array, r)
	if err != nil || r.PerSensitivity == 0 || found.Share <= comfortableShare || !actual.owned || k.Once && found.Wrong == 0 {
		return found, err
	}
	// The reference's own are best, as an erratic kernel would widen its tolerance.
	source, peer := e.from, e.Peer
	if source == nil || source.run == nil || source.isSlow() {
		source, peer = k.self, actual.Peer
	}
	usual, err := source.sensitivitiesOn(ctx, set, sensitivityDraws)
	if usual[peer] == nil || err != nil {
		return found, err
	}
	r.Sensitivity = usual[peer].native()
	found, err = compare(ctx, k.w, actual, e.array, r)
	if err == nil && mayBeBadLuck(found, actual.Count()) {
		found, err = k.measureWithMoreDraws(ctx, set, actual, e, r, found)
	}
	if err != nil {
		return found, err
	}
	return k.allowSingular(ctx, set, actual, e, r, found)
}

// mayBeBadLuck reports whether only a few elements are wrong, and not by much. Among many elements, some have
// inputs that every draw left almost as they were, and so a sensitivity that is far too low.
func mayBeBadLuck(found tally, count int64) bool {
	const atMostOneIn, mostShare = 1000, 16
	return found.Wrong > 0 && found.Wrong <= 1+count/atMostOneIn && found.Share < mostShare && found.NonFinite == 0
}

func (k *candidate) measureWithMoreDraws(ctx context.Context, set inputSet, actual *array, e *expected, r rule, found tally) (tally, error) {
	const quick = 20 * time.Millisecond
	source, peer := e.from, e.Peer
	if source == nil || source.run == nil || source.took > quick {
		source, peer = k.self, actual.Peer
	}
	if source == k.self && (k.unstable || k.took > quick) {
		return found, nil
	}
	all, err := source.sensitivitiesOn(ctx, set, manyDraws)
	if all[peer] == nil || err != nil {
		return found, err
	}
	r.Sensitivity = all[peer].native()
	return compare(ctx, k.w, actual, e.array, r)
}
