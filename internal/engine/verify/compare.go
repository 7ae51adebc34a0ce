package verify

import (
	"context"
	"math"

	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// This file launches compare, in csrc/kernels/compare.cuh, and its types mirror those there.

// tolerance allows element i an error of Absolute + Relative*|expected| + PerSensitivity*Sensitivity[i].
type tolerance struct {
	Absolute, Relative, PerSensitivity float64
	Sensitivity                        workload.AnyArray
}

type comparison struct {
	Actual, Expected          workload.AnyArray
	Tolerance                 tolerance
	Only                      launch.Address
	Count, Offset, Cols       int64
	Largest                   float64
	LargestExpected, Below    float64
	EqualNaN, ExcuseNonFinite int32
}

// tally is what a comparison found. The kernel can only raise a total, so it keeps a first index as its
// complement.
type tally struct {
	Wrong, Unwritten, NonFinite          int64
	Compared                             int64 // without the elements that are expected to be 0
	NotFirst, Last, NotFirstCol, LastCol int64
	Absolute, Relative, Share            float64
}

func (t tally) first() int64    { return ^t.NotFirst }
func (t tally) firstCol() int64 { return ^t.NotFirstCol }

// add merges the tally of a later stretch.
func (t *tally) add(later tally) {
	if later.Wrong > 0 {
		if t.Wrong == 0 {
			t.NotFirst = later.NotFirst
		}
		t.Last = later.Last
		t.NotFirstCol = max(t.NotFirstCol, later.NotFirstCol)
		t.LastCol = max(t.LastCol, later.LastCol)
	}
	t.Wrong += later.Wrong
	t.Unwritten += later.Unwritten
	t.NonFinite += later.NonFinite
	t.Compared += later.Compared
	t.Absolute = max(t.Absolute, later.Absolute)
	t.Relative = max(t.Relative, later.Relative)
	t.Share = max(t.Share, later.Share)
}

// rule is how two arrays are compared.
type rule struct {
	tolerance
	equalNaN bool
	// excuseNonFinite lets any element be an infinity or a NaN.
	excuseNonFinite bool
	// largestExpected, if not 0, skips the elements that are expected to be larger, or not finite.
	largestExpected float64
	// below, if not 0, compares only the elements that are smaller than it and not 0 (small.go).
	below float64
	// only, if not 0, has a byte for each element, which is set for those to compare.
	only launch.Address
}

// compare judges every element of actual, which must be on the device.
func compare(ctx context.Context, w *workload.Workspace, actual, expected *array, r rule) (total tally, err error) {
	if actual.Unordered && !actual.owned {
		sorted := &array{Buffer: actual.Buffer}
		defer arrays{"": sorted}.release(w)
		if err := sorted.upload(ctx, w); err != nil {
			return total, err
		}
		actual = sorted
		r.only = 0
	}
	c := comparison{
		Actual: actual.native(), Expected: expected.native(), Tolerance: r.tolerance, Only: r.only,
		Count: actual.Count(), Cols: columnsOf(actual.Buffer), Largest: math.Inf(1), LargestExpected: r.largestExpected, Below: r.below,
	}
	if actual.Type.Max() < expected.Type.Max() {
		c.Largest = actual.Type.Max()
	}
	if r.equalNaN {
		c.EqualNaN = 1
	}
	if r.excuseNonFinite {
		c.ExcuseNonFinite = 1
	}
	if expected.address() != 0 {
		err = w.Reduce(&total, "compare", c.Count, c)
		return total, err
	}
	// There was no room for the expected values, so they come a stretch at a time.
	const stretch = 1 << 22
	for ; c.Offset < actual.Count(); c.Offset += stretch {
		c.Count = min(stretch, actual.Count()-c.Offset)
		part := &array{Buffer: workload.Buffer{Name: expected.Name, Type: expected.Type, Shape: []int64{c.Count}, Content: window{expected.Content, c.Offset}}}
		var found tally
		err = part.upload(ctx, w)
		if err == nil {
			c.Actual.Data, c.Expected = actual.address().Offset(c.Offset*int64(c.Actual.Size)), part.native()
			if s := r.Sensitivity; s.Data != 0 {
				c.Tolerance.Sensitivity.Data = s.Data.Offset(c.Offset * int64(s.Size))
			}
			err = w.Reduce(&found, "compare", c.Count, c)
		}
		(arrays{"": part}).release(w)
		if err != nil {
			return total, err
		}
		total.add(found)
	}
	return total, nil
}

// columnsOf is the length of a row. A flat array is one row.
func columnsOf(b workload.Buffer) int64 {
	if len(b.Shape) == 0 {
		return 1
	}
	return b.Shape[len(b.Shape)-1]
}
