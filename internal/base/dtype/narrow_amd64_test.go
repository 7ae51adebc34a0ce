package dtype

import (
	"bytes"
	"math"
	"testing"

	"golang.org/x/sys/cpu"
)

func TestNarrowRoundsAsEncodeDoes(t *testing.T) {
	if !cpu.X86.HasAVX2 {
		t.Skip("needs AVX2")
	}
	for _, to := range []Type{F16, BF16} {
		// Every finite value, and the tie above it with its two neighbours.
		var values []float64
		for bits := range 1 << 16 {
			low, high := to.Value([]byte{byte(bits), byte(bits >> 8)}), to.Value([]byte{byte(bits + 1), byte((bits + 1) >> 8)})
			if tie := float32((low + high) / 2); math.Abs(low) < to.Max() && math.Abs(high) <= to.Max() {
				values = append(values, low, float64(tie), float64(math.Nextafter32(tie, 0)), float64(math.Nextafter32(tie, 2*tie)))
			}
		}
		for _, from := range []Type{F32, F64} {
			narrowed := func() (got []byte, ok bool) {
				src, got := make([]byte, from.Size()*len(values)), make([]byte, 2*len(values))
				from.Encode(src, values)
				return got, to.Narrow(got, from, src, len(values))
			}
			want := make([]byte, 2*len(values))
			to.Encode(want, values)
			if got, ok := narrowed(); !ok || !bytes.Equal(got, want) {
				t.Errorf("%v to %v: took them %v, and equal %v", from, to, ok, bytes.Equal(got, want))
			}
			for _, values[1029] = range []float64{math.NaN(), math.Inf(-1), 1.003 * to.Max()} {
				if _, ok := narrowed(); ok {
					t.Errorf("%v to %v took %v", from, to, values[1029])
				}
			}
			values[1029] = 0
		}
	}
}
