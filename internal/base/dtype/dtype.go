// Package dtype describes the scalar types that buffers hold, and converts their little-endian bytes
// to and from float64.
package dtype

import (
	"fmt"
	"math"
	"strings"
)

// Type is a scalar type.
type Type int

// The scalar types. The built-in kernels take the first four.
const (
	F32 Type = iota
	F64
	F16
	BF16
	F8E4M3 // __nv_fp8_e4m3, which has no infinity
	F8E5M2 // __nv_fp8_e5m2
	I8
	I16
	I32
	I64
	U8
	U16
	U32
	U64
	Bool
)

type traits struct {
	name, cpp string
	size      int
	// Floats only: bits after the point, and the exponent of the least normal value.
	fraction, minExponent int
	max                   float64
}

var table = [...]traits{
	F32:    {"f32", "float", 4, 23, -126, math.MaxFloat32},
	F64:    {"f64", "double", 8, 52, -1022, math.MaxFloat64},
	F16:    {"f16", "half", 2, 10, -14, 65504},
	BF16:   {"bf16", "bfloat16", 2, 7, -126, 0x1.fep127},
	F8E4M3: {"e4m3", "__nv_fp8_e4m3", 1, 3, -6, 448},
	F8E5M2: {"e5m2", "__nv_fp8_e5m2", 1, 2, -14, 57344},
	I8:     {name: "i8", cpp: "int8_t", size: 1, max: math.MaxInt8},
	I16:    {name: "i16", cpp: "int16_t", size: 2, max: math.MaxInt16},
	I32:    {name: "i32", cpp: "int32_t", size: 4, max: math.MaxInt32},
	I64:    {name: "i64", cpp: "int64_t", size: 8, max: math.MaxInt64},
	U8:     {name: "u8", cpp: "uint8_t", size: 1, max: math.MaxUint8},
	U16:    {name: "u16", cpp: "uint16_t", size: 2, max: math.MaxUint16},
	U32:    {name: "u32", cpp: "uint32_t", size: 4, max: math.MaxUint32},
	U64:    {name: "u64", cpp: "uint64_t", size: 8, max: math.MaxUint64},
	Bool:   {name: "bool", cpp: "bool", size: 1, max: 1},
}

// Floats lists the types of the built-in kernels.
func Floats() []Type { return []Type{F32, F64, F16, BF16} }

// ParseFloat reads the name of one of Floats as people write it, in any case.
func ParseFloat(name string) (Type, error) {
	switch strings.ToLower(strings.TrimSpace(name)) {
	case "f32", "fp32", "float32", "float", "single":
		return F32, nil
	case "f64", "fp64", "float64", "double":
		return F64, nil
	case "f16", "fp16", "float16", "half", "__half":
		return F16, nil
	case "bf16", "bfloat16", "bfloat", "__nv_bfloat16":
		return BF16, nil
	}
	return 0, fmt.Errorf("unknown dtype %q; use f32, f64, f16 or bf16", name)
}

func (t Type) String() string { return table[t].name }

// CPP is the type's name in the kernel sources.
func (t Type) CPP() string { return table[t].cpp }

// Size is the bytes in one element.
func (t Type) Size() int { return table[t].size }

// IsFloat reports whether t is a floating-point type.
func (t Type) IsFloat() bool { return t <= F8E5M2 }

// IsSigned reports whether t holds negative values.
func (t Type) IsSigned() bool { return t <= I64 }

// Max is the greatest finite value.
func (t Type) Max() float64 { return table[t].max }

// MinNormal is the least positive normal value of a floating-point type.
func (t Type) MinNormal() float64 { return math.Ldexp(1, table[t].minExponent) }

// ULP is the spacing of a floating-point type's values around v.
func (t Type) ULP(v float64) float64 {
	exponent := table[t].minExponent
	if v != 0 {
		_, e := math.Frexp(v)
		exponent = max(exponent, e-1)
	}
	return math.Ldexp(1, exponent-table[t].fraction)
}

// Arithmetic is the type in which the built-in kernels compute for storage type t.
func (t Type) Arithmetic() Type {
	if t == F64 {
		return F64
	}
	return F32
}

// Parse reads the name of any type: cudakit's own, NumPy's or PyTorch's.
func Parse(name string) (Type, error) {
	short := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(name)), "torch.")
	if t, err := ParseFloat(short); err == nil {
		return t, nil
	}
	short = strings.NewReplacer("float8_e4m3fn", "e4m3", "float8_", "", "uint", "u", "int", "i", "long", "i64").Replace(short)
	for t := range table {
		if table[t].name == short {
			return Type(t), nil
		}
	}
	return 0, fmt.Errorf("unknown dtype %q; use f32, f64, f16, bf16, e4m3, e5m2, i8 to i64, u8 to u64, or bool", name)
}

// MarshalText implements encoding.TextMarshaler.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Type) UnmarshalText(text []byte) (err error) {
	*t, err = Parse(string(text))
	return err
}
