package dtype

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/x448/float16"
	"pgregory.net/rapid"
)

func TestParseFloat(t *testing.T) {
	for name, want := range map[string]Type{"f32": F32, "Float": F32, "DOUBLE": F64, "half": F16, "fp16": F16, "BFloat16": BF16} {
		if got, err := ParseFloat(" " + name); got != want || err != nil {
			t.Errorf("%q: got %v, %v", name, got, err)
		}
	}
	for _, name := range []string{"", "i32", "f8"} {
		if _, err := ParseFloat(name); err == nil || !strings.Contains(err.Error(), "f32, f64, f16 or bf16") {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func TestTraitsMatchNames(t *testing.T) {
	for element := F32; element < Bool; element++ {
		name := strings.NewReplacer("e4m3", "f8", "e5m2", "f8").Replace(element.String())
		if !strings.HasSuffix(name, strconv.Itoa(8*element.Size())) || element.IsFloat() != strings.Contains(name, "f") ||
			element.IsSigned() == strings.HasPrefix(name, "u") {
			t.Errorf("%s: size %d, float %t, signed %t", name, element.Size(), element.IsFloat(), element.IsSigned())
		}
	}
}

func TestSlicesReadBack(t *testing.T) {
	for element := F32; element <= Bool; element++ {
		want := [3]float64{1, 0, min(element.Max(), 1<<53)}
		if element.IsSigned() {
			want[1] = -want[2]
		}
		var got [3]float64
		raw := make([]byte, 3*element.Size())
		element.Encode(raw, want[:])
		element.Decode(got[:], raw)
		if got != want {
			t.Errorf("%s: got %v, want %v", element, got, want)
		}
	}
}

// Every finite 16-bit value reads back, is one ULP from the next, and shares a tie with it by parity.
func TestEveryHalfValue(t *testing.T) {
	for _, element := range []Type{F16, BF16} {
		value := func(bits uint16) float64 { return element.Value(binary.LittleEndian.AppendUint16(nil, bits)) }
		bits := uint16(0)
		for ; value(bits) < element.Max(); bits++ {
			low, high := value(bits), value(bits+1)
			tie, nudge := (low+high)/2, (high-low)/64
			if element.Round(-low) != -low || element.ULP(low) != high-low || element.Round(tie) != value(bits+bits&1) ||
				element.Round(tie-nudge) != low || element.Round(tie+nudge) != high {
				t.Fatalf("%s: wrong between %g and %g", element, low, high)
			}
		}
		if value(bits) != element.Max() || !math.IsInf(value(bits+1), 1) {
			t.Errorf("%s: the last values are %g and %g", element, value(bits), value(bits+1))
		}
	}
}

func TestFloatLimits(t *testing.T) {
	for element, minNormal := range map[Type]float64{F32: 0x1p-126, F64: 0x1p-1022, F16: 0x1p-14, BF16: 0x1p-126} {
		// A NaN with every payload bit set would carry into the sign if it were rounded like a number.
		nan := math.Float64frombits(math.MaxInt64)
		if element.MinNormal() != minNormal || !math.IsNaN(element.Round(nan)) || !math.IsInf(element.Round(-2*element.Max()), -1) {
			t.Errorf("%s: least normal %g, NaN %g, overflow %g", element, element.MinNormal(), element.Round(nan), element.Round(-2*element.Max()))
		}
	}
}

func TestTextReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		element := rapid.SampledFrom(Floats()).Draw(t, "type")
		raw := element.Bytes(rapid.Float64Range(-element.Max(), element.Max()).Draw(t, "value"))
		text := string(element.AppendText(nil, raw))
		if v, err := strconv.ParseFloat(text, 64); err != nil || !bytes.Equal(element.Bytes(v), raw) {
			t.Fatalf("%x is written as %s", raw, text)
		}
	})
	raw := binary.LittleEndian.AppendUint64(nil, 1<<63+255)
	for element, want := range map[Type]string{I64: "-9223372036854775553", U64: "9223372036854776063", I8: "-1", U8: "255"} {
		if got := string(element.AppendText(nil, raw)); got != want {
			t.Errorf("%s: got %s, want %s", element, got, want)
		}
	}
}

// Rounding depends on the top 20 bits of an f32, and on whether any of the rest is set.
func TestF16AgreesWithTheLibrary(t *testing.T) {
	for top := range uint32(1 << 20) {
		for _, rest := range []uint32{0, 1, 0xfff} {
			v := float64(math.Float32frombits(top<<12 | rest))
			if got, want := binary.LittleEndian.Uint16(F16.Bytes(v)), float16.Fromfloat32(float32(v)).Bits(); got != want {
				t.Fatalf("%g is %#x, want %#x", v, got, want)
			}
		}
	}
}

func BenchmarkEncodeF16(b *testing.B) {
	values, raw := make([]float64, 1<<16), make([]byte, 2<<16)
	for i := range values {
		values[i] = math.Sin(float64(i) * float64(i))
	}
	b.SetBytes(4 << 16) // as f32
	for b.Loop() {
		F16.Encode(raw, values)
	}
}
