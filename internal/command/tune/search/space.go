package search

import (
	"encoding/binary"
	"slices"
)

// MaxChecks is the most settings that Enumerate looks at. A larger space is never listed whole.
const MaxChecks = 1 << 22

// Space is every combination of some parameters' values. A point is one combination: for each
// parameter, an index into its values. The search does best when the values are in order.
type Space struct {
	Sizes []int                  // how many values each parameter has
	Valid func(point []int) bool // nil allows every point; it must not keep or change point
	// Values may have each parameter's values as text. The search then tries powers of two sooner.
	Values [][]string
}

// Enumerate returns the first valid points, up to most of them, with the last parameter varying
// fastest. complete says that the space has no others.
func Enumerate(space Space, most int) (points [][]int, complete bool) {
	point := make([]int, len(space.Sizes))
	count := space.countUpTo(MaxChecks + 1)
	for range min(count, MaxChecks) {
		if space.allows(point) {
			if len(points) >= most {
				return points, false
			}
			points = append(points, slices.Clone(point))
		}
		space.advance(point)
	}
	return points, count <= MaxChecks
}

func (s Space) allows(point []int) bool { return s.Valid == nil || s.Valid(point) }

// countUpTo returns the number of points, valid or not, or limit if there are more.
func (s Space) countUpTo(limit int) int {
	count := 1
	for _, size := range s.Sizes {
		count = min(count*min(max(size, 0), limit), limit)
	}
	return count
}

// advance moves point to the next one, and from the last back to the first.
func (s Space) advance(point []int) {
	for i := len(point) - 1; i >= 0; i-- {
		point[i]++
		if point[i] < s.Sizes[i] {
			return
		}
		point[i] = 0
	}
}

// inRange says whether point has one index for each parameter, within its values.
func inRange(point, sizes []int) bool {
	return slices.EqualFunc(point, sizes, func(index, size int) bool { return index >= 0 && index < size })
}

// key makes a point usable in a map.
func key(point []int) string {
	packed := make([]byte, 0, 32)
	for _, index := range point {
		packed = binary.AppendUvarint(packed, uint64(index))
	}
	return string(packed)
}
