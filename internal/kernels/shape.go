package kernels

import (
	"errors"
	"fmt"
	"strings"

	"cudakit/internal/engine/workload"
)

// Shape is the extents of a row-major array, outermost first: [n], [rows, cols] or
// [depth, rows, cols]. An array from a file may have more, or none.
type Shape []int64

func shapeParams() []Param {
	return []Param{
		{Name: "n", Kind: Count, Help: "elements of a vector"},
		{Name: "rows", Kind: Count, Help: "rows of a matrix"},
		{Name: "cols", Kind: Count, Help: "columns of a matrix"},
		{Name: "depth", Kind: Count, Help: "matrices in a cube"},
	}
}

// Count is the number of elements.
func (s Shape) Count() int64 { return workload.Buffer{Shape: s}.Count() }

func (s Shape) String() string {
	if len(s) == 0 {
		return "scalar"
	}
	return strings.ReplaceAll(strings.Trim(fmt.Sprint([]int64(s)), "[]"), " ", "x")
}

// cube returns the shape as depth, rows and cols.
func (s Shape) cube() (depth, rows, cols int64) {
	padded := append(Shape{1, 1}, s...)
	last := len(padded) - 1
	return padded[:last-1].Count(), padded[last-1], padded[last]
}

func (v *values) hasShape() bool {
	return v.has("n") || v.has("rows") || v.has("cols") || v.has("depth")
}

// shape reads whichever of the shape's parameters the user gave.
func (v *values) shape() (Shape, error) {
	var shape Shape
	switch {
	case v.has("n"):
		if err := v.refuse("and --n both give the size; use --n for a vector, or --rows and --cols for a matrix", "rows", "cols", "depth"); err != nil {
			return nil, err
		}
		shape = Shape{v.extent("n")}
	case !v.hasShape():
		return nil, fmt.Errorf("%s needs a size; try %s", v.spec.Name, v.spec.Example)
	case !v.has("rows") || !v.has("cols"):
		return nil, errors.New("a matrix needs both --rows and --cols; give the one that is missing")
	case v.has("depth"):
		shape = Shape{v.extent("depth"), v.extent("rows"), v.extent("cols")}
	default:
		shape = Shape{v.extent("rows"), v.extent("cols")}
	}
	room := int64(workload.MaxElements)
	for _, extent := range shape {
		room /= extent
		if room == 0 {
			return nil, fmt.Errorf("a shape of %v is past the limit of 2^48 elements; use a smaller one", shape)
		}
	}
	return shape, v.err
}

// recordShape puts in the record a shape that came from a file.
func (v *values) recordShape(shape Shape) {
	depth, rows, cols := shape.cube()
	delete(v.params, "n")
	switch {
	case len(shape) < 2:
		v.params["n"] = cols
	case len(shape) > 2:
		v.params["depth"] = depth
		fallthrough
	default:
		v.params["rows"], v.params["cols"] = rows, cols
	}
}

// WithDefaultSize gives a vector's kernel that has no size one that is bound by memory on any GPU.
func (s *Spec) WithDefaultSize(given Values) Values {
	v := values{given: given}
	if _, takesSize := s.Param("n"); takesSize && !v.hasShape() && !v.has("x") && !v.has("y") {
		given["n"] = "2^26"
	}
	return given
}
