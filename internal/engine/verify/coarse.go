package verify

import (
	"context"
	"math"
	"time"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
)

// A kernel's precision is judged on the given and the signed inputs. The other sets look for gross errors,
// such as an overflow. Right kernels round much worse on them: a softmax of wide scores becomes a choice
// between near ties, and a variance of values near one cancels.

// closeness is how closely an input set is compared.
type closeness int

const (
	precise closeness = iota
	coarse
	// coarseOnAlike is for values that are all nearly the same. A long sum rounds them all the same way, so
	// their errors add up.
	coarseOnAlike
)

const (
	coarseFactor  = 10  // times the default tolerance
	coarsest      = 0.1 // which that never passes
	allowedChange = 4   // times an element's largest change when the inputs are perturbed
)

// isCoarse reports whether a set is compared coarsely. One on which the reference leaves its domain has
// elements at the very edge of it.
func (k *candidate) isCoarse(set inputSet) bool {
	return set.look != precise || k.domains[set.name].overflows
}

// compareCoarsely fills in the rule, and what it finds.
func (k *candidate) compareCoarsely(ctx context.Context, b workload.Buffer, d *disagreement) (err error) {
	// What an infinity or a NaN becomes as an integer differs between a CPU and a GPU.
	if !b.Type.IsFloat() && k.domains[d.set.name].overflows || isQuantised(b.Type) && d.set.masked {
		return nil
	}
	usual, err := k.expectedOf(ctx, given, b)
	if err == nil {
		d.rule, err = k.coarseRule(d.set, b.Type, d.expected, usual)
	}
	if err == nil {
		d.found, err = k.measureCoarsely(ctx, d.set, d.actual, d.expected, d.rule)
	}
	return err
}

// coarseRule widens the rule for the given inputs. The reference's values that are not finite are skipped.
func (k *candidate) coarseRule(set inputSet, t dtype.Type, e, usual *expected) (rule, error) {
	tol, err := k.toleranceFor(t, usual)
	if err != nil {
		return rule{}, err
	}
	own := max(k.narrowestRTol(), e.sourceRTol)
	rtol := min(coarseFactor*own, coarsest)
	// Ten times the given inputs' floor would cover all that a 16-bit kernel makes of tiny ones.
	usualFloor := min(rtol, coarseFactor*defaultRTol(dtype.F32))
	if t.IsFloat() && (valueOr(k.ATol, 0) > 0 || valueOr(k.RTol, 0) > own) {
		rtol, usualFloor = coarsest, coarsest // the user knows that it is less precise than its types
	}
	tol.PerSensitivity = rtol
	if !t.IsFloat() {
		return rule{tolerance: tol}, nil
	}
	scale, err := k.scaleOf(set, e)
	if err != nil {
		return rule{}, err
	}
	usualScale, err := k.scaleOf(given, usual)
	if err != nil {
		return rule{}, err
	}
	tol.Relative = max(tol.Relative, rtol)
	if set.look == coarseOnAlike {
		tol.Relative = max(tol.Relative, k.driftOfSum(e))
	}
	tol.Absolute = max(tol.Absolute, max(rtol*scale, usualFloor*usualScale)/floorShare+underflow(t))
	r := rule{tolerance: tol, equalNaN: true, largestExpected: k.largestSafeValue(t)}
	// Outside the reference's domain, a right kernel may have taken log p - log q for log(p/q).
	r.excuseNonFinite = k.domains[set.name].undefined && !set.masked
	return r, nil
}

// driftOfSum is the error of adding up, in order and in floats, as many equal terms as there are inputs
// to an output. It is never less than a long row of a product needs.
func (k *candidate) driftOfSum(e *expected) float64 {
	const least = 3e-3
	terms := int64(0)
	for _, b := range k.usedBuffers() {
		terms = max(terms, b.Count()/e.Count())
	}
	return min(max(least, float64(terms)*dtype.F32.ULP(1)), coarsest)
}

// largestSafeValue is the greatest result of a type that should not overflow on its way. Sums are expected
// to be kept in floats at least.
func (k *candidate) largestSafeValue(t dtype.Type) float64 {
	arithmetic := dtype.F32
	if k.narrowestRTol() == defaultRTol(dtype.F64) {
		arithmetic = dtype.F64
	}
	if t == dtype.F16 {
		return t.Max() / 4
	}
	return min(t.Max(), math.Sqrt(arithmetic.Max()))
}

// measureCoarsely also allows each element a few times the change that slightly other inputs make to it.
// That covers a sum that cancels, a pole, a threshold and a chaotic iteration alike.
func (k *candidate) measureCoarsely(ctx context.Context, set inputSet, actual *array, e *expected, r rule) (tally, error) {
	found, err := compare(ctx, k.w, actual, e.array, r)
	if err != nil || found.Wrong == 0 || found.NonFinite > 0 || r.PerSensitivity == 0 || set.onThresholds && !actual.Type.IsFloat() {
		return found, err
	}
	delta := r.PerSensitivity / allowedChange
	switch {
	case set.onThresholds:
		// A jump is what this set looks for, so it must not count as a slope.
		delta = sensitivityDelta
		r.PerSensitivity /= coarseFactor
	case set.crowded && r.PerSensitivity < defaultRTol(dtype.F16):
		const closer = 32 // or the perturbation would be as wide as the set
		delta /= closer
		r.PerSensitivity /= closer
	}
	again := func(source *reference, peer string, draws uint64) (ran bool, err error) {
		all, err := source.sensitivitiesAt(ctx, set, draws, delta)
		if all[peer] == nil {
			return false, err
		}
		r.Sensitivity = all[peer].native()
		found, err = compare(ctx, k.w, actual, e.array, r)
		return true, err
	}
	// The kernel's own changes are quick to find. But an unstable kernel would excuse itself, so the
	// reference is asked when many elements are wrong.
	const few = 100 // one in so many
	if few*found.Wrong > actual.Count() && (set.crowded || !e.from.isSlow()) && e.from.hasTimeFor(2*sensitivityDraws) {
		ran, err := again(e.from, e.Peer, sensitivityDraws)
		if err != nil || ran && (found.Wrong == 0 || few*found.Wrong > actual.Count()) {
			return found, err
		}
	}
	// Among many near ties, a few survive a few draws.
	draws := uint64(sensitivityDraws)
	if k.took < 20*time.Millisecond {
		draws = manyDraws
	}
	_, err = again(k.self, actual.Peer, draws)
	return found, err
}
