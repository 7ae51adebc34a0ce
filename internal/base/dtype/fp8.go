package dtype

import "math"

// The value of every bit pattern of the 8-bit floats.
var fp8Values = map[Type]*[256]float64{F8E4M3: listFP8(F8E4M3), F8E5M2: listFP8(F8E5M2)}

const (
	fp8Sign      = 0x80
	fp8NaN       = 0x7f
	e5m2Infinity = 0x7c
)

func listFP8(t Type) *[256]float64 {
	var values [256]float64
	fraction := table[t].fraction
	for bits := range fp8Sign {
		// Subnormals have the spacing of the least normal values, and no leading one.
		steps := max(bits>>fraction-1, 0)
		v := math.Ldexp(float64(bits-steps<<fraction), table[t].minExponent+steps-fraction)
		switch {
		case t == F8E5M2 && bits == e5m2Infinity:
			v = math.Inf(1)
		case v > t.Max():
			v = math.NaN()
		}
		values[bits], values[bits|fp8Sign] = v, -v
	}
	return &values
}

// fp8Bits rounds v to nearest even. A value that is too large becomes the greatest finite one, as in
// CUDA's conversions. So does an infinity in e4m3, which has none.
func (t Type) fp8Bits(v float64) byte {
	traits := &table[t]
	sign := byte(math.Float64bits(v)>>56) & fp8Sign
	switch {
	case math.IsNaN(v):
		return fp8NaN
	case t == F8E5M2 && math.IsInf(v, 0):
		return sign | e5m2Infinity
	}
	size := min(math.Abs(v), traits.max)
	exponent := max(int(math.Float64bits(size)>>52)-1023, traits.minExponent)
	perULP := math.Float64frombits(uint64(1023+traits.fraction-exponent) << 52)
	// The leading one, and any carry from rounding, add to the exponent's field.
	return sign | byte((exponent-traits.minExponent)<<traits.fraction+int(math.RoundToEven(size*perULP)))
}
