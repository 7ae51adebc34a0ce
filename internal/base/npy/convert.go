package npy

import (
	"fmt"
	"math"

	"cudakit/internal/base/dtype"
)

// convert writes len(values) elements of src to dst as another type, with values as its workspace.
// It returns the index of the first element that does not fit, or -1.
func convert(to dtype.Type, dst []byte, from dtype.Type, src []byte, values []float64) int {
	if (from == dtype.I64 && to == dtype.U64) || (from == dtype.U64 && to == dtype.I64) {
		// i64 and u64 are copied bit for bit, as float64 would round them. They agree below 2^63.
		for i := range values {
			if src[8*i+7] >= 0x80 {
				return i
			}
		}
		copy(dst, src)
		return -1
	}
	if to.Narrow(dst, from, src, len(values)) {
		return -1
	}
	from.Decode(values, src)
	bad := -1
	switch {
	case !to.IsFloat():
		bad = firstUnrepresentable(to, values)
	case from.Max() > to.Max():
		bad = firstOverflow(to, values)
	}
	if bad < 0 {
		to.Encode(dst, values)
	}
	return bad
}

func firstUnrepresentable(integer dtype.Type, values []float64) int {
	low, end := 0.0, integer.Max()+1 // end is a power of two, so float64 holds it exactly
	if integer.IsSigned() {
		low = -end
	}
	for i, v := range values {
		if v != math.Trunc(v) || v < low || v >= end { // a NaN differs from its own Trunc
			return i
		}
	}
	return -1
}

func firstOverflow(float dtype.Type, values []float64) int {
	limit := float.Max()
	for i, v := range values {
		if math.Abs(v) > limit && overflows(float, v) {
			return i
		}
	}
	return -1
}

// overflows reports whether v, which is past the type's greatest value, is too far past to round to it.
func overflows(float dtype.Type, v float64) bool {
	switch {
	case math.IsInf(v, 0):
		return float == dtype.F8E4M3 // which has no infinity
	case float.Size() == 1: // these saturate, so rounding would not tell
		ulp := float.ULP(float.Max())
		return math.RoundToEven(math.Abs(v)/ulp)*ulp > float.Max()
	}
	return math.IsInf(float.Round(v), 0)
}

func conversionError(to, from dtype.Type, element []byte, index int64) error {
	problem := "is out of range for %s; use a wider type, or rescale the array"
	if v := from.Value(element); !to.IsFloat() && v != math.Trunc(v) {
		problem = "is not a whole number, as %s needs; round the array, or use a float type"
	}
	return fmt.Errorf("the value %s at index %d "+problem, from.AppendText(nil, element), index, to)
}
