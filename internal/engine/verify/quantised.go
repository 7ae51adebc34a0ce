package verify

import (
	"context"
	"slices"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
)

// Pixels and quantised values are floats rounded to 8 bits, so a right kernel may be off by one where the
// float lies almost halfway. Other integers are counts and indexes, to which no tolerance applies.

func isQuantised(t dtype.Type) bool { return t == dtype.I8 || t == dtype.U8 }

// floatInputs returns those that a perturbation changes.
func (k *candidate) floatInputs() []workload.Buffer {
	return slices.DeleteFunc(k.usedBuffers(), func(b workload.Buffer) bool { return !b.IsRead() || !b.Type.IsFloat() || b.Fixed })
}

func (k *candidate) takesFloats() bool { return len(k.floatInputs())+len(k.c.User.FloatArgs) > 0 }

// allowRounding lets a few elements be off by one, if the least change of the inputs changes them too.
// It uses the kernel's own changes, as the reference may be a file. A race changes elements by chance,
// so the kernel must also give the same output again.
func (k *candidate) allowRounding(ctx context.Context, set inputSet, actual *array, e *expected, r rule, found tally) (tally, error) {
	const atMostOneIn = 50
	if found.Absolute > 1 || found.Wrong > max(1, actual.Count()/atMostOneIn) || !k.takesFloats() || !actual.owned {
		return found, nil
	}
	delta := fineDelta
	for _, b := range k.floatInputs() {
		delta = max(delta, 2*b.Type.ULP(1))
	}
	set.scalars = len(k.floatInputs()) == 0 // such as the weight that blends two images
	all, err := k.self.sensitivitiesAt(ctx, set, 2*sensitivityDraws, delta)
	if all[actual.Peer] == nil {
		return found, err
	}
	r.PerSensitivity, r.Sensitivity = 2*delta, all[actual.Peer].native()
	again, err := compare(ctx, k.w, actual, e.array, r)
	if again.Wrong > 0 || err != nil {
		return found, err
	}
	if varies, err := k.variesBetweenLaunches(ctx, set, actual, found); varies || err != nil {
		return found, err
	}
	k.note(record.CodeNearPole, "a few elements of %s are off by one, where their inputs lie on the edge between two values", actual.Name)
	return again, nil
}
