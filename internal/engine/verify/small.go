package verify

import (
	"context"

	"cudakit/internal/base/dtype"
)

// The floor lets an output be off by what cancelling against a constant would cost it, as in 1 + erf(x).
// But such a difference is 0 or at least one rounding of the constant. An output that is far smaller than
// that and not 0, such as the end of a running product, was computed on its own scale and is judged on it.

// measureSmall returns the wrong elements among those, if they are too many to be noise.
func (k *candidate) measureSmall(ctx context.Context, set inputSet, actual *array, e *expected, usual rule) (tally, error) {
	const (
		offBy         = 0.25 // an approximation may be poor in its tail, but not this poor
		leastWrong    = 4
		atLeastOneIn  = 10
		belowRounding = 32
	)
	scale, err := k.scaleOf(given, e)
	if err != nil {
		return tally{}, err
	}
	rounding := dtype.F32.ULP(1)
	if actual.Type == dtype.F64 && e.Type == dtype.F64 {
		rounding = dtype.F64.ULP(1)
	}
	r := usual
	r.below = scale * rounding / belowRounding
	r.Relative = max(r.Relative, offBy)
	r.Absolute = 4 * max(underflow(actual.Type), underflow(e.Type))
	isNoise := func(t tally) bool { return t.Wrong < leastWrong || atLeastOneIn*t.Wrong < t.Compared }
	found, err := compare(ctx, k.w, actual, e.array, r)
	if err == nil && !isNoise(found) {
		found, err = k.measure(ctx, set, actual, e, r)
	}
	if isNoise(found) {
		return tally{}, err
	}
	return found, err
}
