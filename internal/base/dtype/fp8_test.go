package dtype

import (
	"math"
	"strconv"
	"testing"
)

// An e5m2 is the upper byte of an f16. An e4m3 is too, with its bits one place lower and a bias that is
// 8 less.
func TestEveryFP8ValueAgreesWithF16(t *testing.T) {
	for i := range 256 {
		bits := byte(i)
		e4m3 := 256 * F16.Value([]byte{bits << 7, bits&0x80 | bits&0x7f>>1})
		if bits&0x7f == 0x7f {
			e4m3 = math.NaN()
		}
		for element, want := range map[Type]float64{F8E4M3: e4m3, F8E5M2: F16.Value([]byte{0, bits})} {
			got := element.Value([]byte{bits})
			text, err := strconv.ParseFloat(string(element.AppendText(nil, []byte{bits})), 64)
			if math.IsNaN(want) {
				if !math.IsNaN(got) || !math.IsNaN(text) || element.Bytes(got)[0] != 0x7f {
					t.Errorf("%s %#x: got %g, want NaN", element, bits, got)
				}
			} else if got != want || element.Bytes(got)[0] != bits || err != nil || element.Bytes(text)[0] != bits {
				t.Errorf("%s %#x: got %g, written as %g and encoded as %#x; want %g", element, bits, got, text, element.Bytes(got), want)
			}
		}
	}
}

func TestFP8RoundsToNearestEven(t *testing.T) {
	for element, last := range map[Type]byte{F8E4M3: 0x7e, F8E5M2: 0x7b} {
		value := func(bits byte) float64 { return element.Value([]byte{bits}) }
		for bits := range last {
			low, high := value(bits), value(bits+1)
			tie := (low + high) / 2
			if element.ULP(low) != high-low || element.Round(tie) != value(bits+bits&1) || element.Round(-tie) != -value(bits+bits&1) ||
				element.Round(math.Nextafter(tie, low)) != low || element.Round(math.Nextafter(tie, high)) != high {
				t.Errorf("%s: wrong between %g and %g", element, low, high)
			}
		}
		if value(last) != element.Max() || element.Round(-1e300) != -element.Max() || element.Round(5e-324) != 0 {
			t.Errorf("%s: greatest %g, overflow %g, underflow %g", element, value(last), element.Round(-1e300), element.Round(5e-324))
		}
	}
	if got := F8E4M3.Round(math.Inf(-1)); got != -448 {
		t.Errorf("-inf is %g in e4m3", got)
	}
}
