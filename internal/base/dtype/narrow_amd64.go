package dtype

import (
	"math"
	"slices"

	"golang.org/x/sys/cpu"
)

//go:noescape
func narrowF16(dst *uint16, src *float32, count int, most *[8]uint32)

//go:noescape
func narrowBF16(dst *uint16, src *float32, count int, most *[8]uint32)

// Narrow is a fast way to round count floats or doubles to a 16-bit type, as Encode would. It reports
// false if it cannot, as for other types or a value that is not well within range, and dst then holds garbage.
func (t Type) Narrow(dst []byte, from Type, src []byte, count int) bool {
	const lanes, piece = 8, 1024
	narrow := narrowF16
	if t == BF16 {
		narrow = narrowBF16
	}
	// Every CPU with AVX2 also has F16C.
	if t != F16 && t != BF16 || from != F32 && from != F64 || count%lanes != 0 || !cpu.X86.HasAVX2 {
		return false
	}
	var most [lanes]uint32
	var rounded [piece]float32
	limit := math.Float32bits(float32(t.Max()))
	for first := 0; first < count; first += piece {
		floats := rounded[:min(piece, count-first)]
		if from == F32 {
			floats = view[float32](src[4*first:], len(floats))
		} else {
			convert(floats, view[float64](src[8*first:], len(floats)))
		}
		narrow(&view[uint16](dst[2*first:], len(floats))[0], &floats[0], len(floats), &most)
		if slices.Max(most[:]) > limit {
			return false
		}
	}
	return true
}
