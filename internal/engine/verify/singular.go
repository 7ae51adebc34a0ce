package verify

import (
	"context"
	"slices"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
)

// Among millions of random inputs a few lie almost on a pole or a threshold, where one rounding changes
// the result entirely. The usual perturbation steps right over such a point, and so understates it.

// fineDelta is a perturbation small enough to show that slope, and still far above a float's rounding.
const fineDelta = 0x1p-14

// allowSingular compares again, with the sensitivities at fineDelta, if only a few elements are wrong.
func (k *candidate) allowSingular(ctx context.Context, set inputSet, actual *array, e *expected, r rule, found tally) (tally, error) {
	const atMostOneIn = 1000
	// Only a steady reference may excuse an element. And a user's own values may lie on a threshold by design.
	steady := e.from != nil && e.from != k.self && e.from.run != nil && !e.from.isSlow() && (e.from.kernel == nil || !e.from.kernel.unstable)
	chosen := slices.ContainsFunc(k.c.Buffers, func(b workload.Buffer) bool {
		_, isRandom := b.Content.(workload.Random)
		return b.Role == workload.Input && b.Type.IsFloat() && !isRandom
	})
	if found.Wrong == 0 || atMostOneIn*found.Wrong > actual.Count() || !steady || chosen || r.PerSensitivity > defaultRTol(dtype.F32) {
		return found, nil
	}
	all, err := e.from.sensitivitiesAt(ctx, set, sensitivityDraws, fineDelta)
	if all[e.Peer] == nil || err != nil {
		return found, err
	}
	r.Sensitivity = all[e.Peer].native()
	again, err := compare(ctx, k.w, actual, e.array, r)
	if again.Wrong > 0 || err != nil {
		return found, err
	}
	k.note(record.CodeNearPole, "a few elements of %s agree only because the reference has a pole or a jump there", actual.Name)
	return again, nil
}
