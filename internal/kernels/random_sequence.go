package kernels

import (
	"encoding/binary"
	"math"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// RandomSequence is the random stream of mat-gen, as docs/kernels.md defines it. A value is
// Offset + Spread*v, for v standard normal or uniform in (0, 1].
type RandomSequence struct {
	Type           dtype.Type
	Seed           uint64
	Normal         bool
	Offset, Spread float64
}

// The constants of Philox4x32-10.
const (
	philoxRounds              = 10
	philoxM0, philoxM1        = 0xd2511f53, 0xcd9e8d57
	philoxW0, philoxW1 uint32 = 0x9e3779b9, 0xbb67ae85
)

func philox(c0, c1, c2, c3, k0, k1 uint32) (w0, w1, w2, w3 uint32) {
	for range philoxRounds {
		p0, p1 := philoxM0*uint64(c0), philoxM1*uint64(c2)
		c0, c1, c2, c3 = uint32(p1>>32)^c1^k0, uint32(p1), uint32(p0>>32)^c3^k1, uint32(p0)
		k0, k1 = k0+philoxW0, k1+philoxW1
	}
	return c0, c1, c2, c3
}

// argument returns the bytes of Stream in csrc/kernels/stream.cuh.
func (s RandomSequence) argument(device launch.Properties) []byte {
	var raw []byte
	for round := range uint32(philoxRounds) {
		raw = binary.LittleEndian.AppendUint32(raw, uint32(s.Seed)+round*philoxW0)
		raw = binary.LittleEndian.AppendUint32(raw, uint32(s.Seed>>32)+round*philoxW1)
	}
	raw = append(raw, s.Type.Arithmetic().Bytes(s.Offset)...)
	raw = append(raw, s.Type.Arithmetic().Bytes(s.Spread)...)
	// The kernel cannot tell the card, as code compiled for Hopper may run on a later one.
	// Hopper's radius squares the spread, which must stay well inside a float's range.
	hopperRadius := s.Normal && device.Architecture() == "sm_90" && 0x1p-40 <= s.Spread && s.Spread <= 0x1p40
	raw, _ = binary.Append(raw, binary.LittleEndian, [8]bool{0: s.Normal, 4: hopperRadius}) // two words
	return raw
}

// Distribution returns what the values follow.
func (s RandomSequence) Distribution() *workload.Distribution {
	if s.Normal {
		return workload.Normal(s.Offset, s.Spread)
	}
	return workload.Uniform(s.Offset, s.Offset+s.Spread)
}

// accuracy is the error allowed, in standard deviations.
func (s RandomSequence) accuracy() float64 {
	if s.Type == dtype.F64 {
		return 1e-12
	}
	return 1e-5
}

// Check compares a buffer with the exact values, within the tolerance that releases promise.
func (s RandomSequence) Check(buffer string) workload.Check {
	return workload.Check{
		Buffer:    buffer,
		Tolerance: workload.Tolerance{Abs: s.accuracy() * s.Distribution().Stddev, ULPs: 1},
		Reference: func(b *workload.Chunk) error {
			s.Exact(b.First, b.Want)
			return nil
		},
	}
}

// Exact fills values with the elements from index first on, computed in float64.
func (s RandomSequence) Exact(first int64, values []float64) {
	perCounter := int64(16 / s.Type.Arithmetic().Size())
	skip := first % perCounter
	for counter := uint64(first / perCounter); len(values) > 0; counter++ {
		drawn := s.draw(counter)
		taken := min(int64(len(values)), perCounter-skip)
		for i := range taken {
			values[i] = s.Offset + s.Spread*drawn[skip+i]
		}
		values, skip = values[taken:], 0
	}
}

func (s RandomSequence) draw(counter uint64) (v [4]float64) {
	w0, w1, w2, w3 := philox(uint32(counter), uint32(counter>>32), 0, 0, uint32(s.Seed), uint32(s.Seed>>32))
	switch {
	case s.Type == dtype.F64:
		v[0], v[1] = unit53(w0, w1), unit53(w2, w3)
		if s.Normal {
			v[0], v[1] = boxMuller(v[0], v[1])
		}
	case s.Normal:
		v[0], v[1] = boxMuller(unit24(w0), float64(w1)*0x1p-32)
		v[2], v[3] = boxMuller(unit24(w2), float64(w3)*0x1p-32)
	default:
		v = [4]float64{unit24(w0), unit24(w1), unit24(w2), unit24(w3)}
	}
	return v
}

// unit24 rounds to f32 at both steps, as cuRAND does.
func unit24(w uint32) float64 { return float64(float32(w)*0x1p-32 + 0x1p-33) }

func unit53(low, high uint32) float64 {
	return float64(int64((uint64(high)<<32|uint64(low))>>11+1)) * 0x1p-53
}

func boxMuller(u, turns float64) (first, second float64) {
	radius := math.Sqrt(-2 * math.Log(u))
	sine, cosine := math.Sincos(2 * math.Pi * turns)
	return radius * sine, radius * cosine
}
