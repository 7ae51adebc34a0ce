package verify

import (
	"context"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
)

// Pixels and quantised values are floats rounded to 8 bits, so a right kernel may be off by one. Other
// integers are counts and indexes, to which no tolerance applies.

func isQuantised(t dtype.Type) bool { return t == dtype.I8 || t == dtype.U8 }

// compareQuantised compares 8-bit integers as numbers, within --atol. exact is what their bits gave.
func (k *candidate) compareQuantised(ctx context.Context, actual *array, e *expected, exact tally) (tally, error) {
	floats := arrays{}
	defer floats.release(k.w)
	if e.Type != actual.Type || !hasRoom(k.w, 2*int64(dtype.F16.Size())*actual.Count()) {
		return exact, nil
	}
	for side, a := range map[string]*array{"actual": actual, "expected": e.array} {
		floats[side] = &array{Buffer: workload.Buffer{Name: a.Name, Type: dtype.F16, Shape: a.Shape, Content: workload.Converted{Content: a.Content, From: a.Type}}}
		if err := floats[side].upload(ctx, k.w); err != nil {
			return exact, err
		}
	}
	return compare(ctx, k.w, floats["actual"], floats["expected"], rule{tolerance: tolerance{Absolute: valueOr(k.ATol, 0)}})
}
