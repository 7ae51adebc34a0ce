package dtype

import (
	"math"
	"strconv"
	"unsafe"

	"github.com/x448/float16"
)

type number interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// view reads raw as n values of T. CUDA's hosts are all little-endian and allow unaligned access.
func view[T number](raw []byte, n int) []T {
	raw = raw[:n*int(unsafe.Sizeof(T(0)))]
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(raw))), n)
}

func convert[To, From number](dst []To, src []From) {
	for i, v := range src {
		dst[i] = To(v)
	}
}

// Decode fills dst from the first len(dst) elements of raw. 64-bit integers past 2^53 are rounded.
func (t Type) Decode(dst []float64, raw []byte) {
	n := len(dst)
	switch t {
	case F32:
		convert(dst, view[float32](raw, n))
	case F64:
		copy(dst, view[float64](raw, n))
	case F16:
		for i, bits := range view[uint16](raw, n) {
			dst[i] = float64(float16.Frombits(bits).Float32())
		}
	case BF16:
		for i, bits := range view[uint16](raw, n) {
			dst[i] = float64(math.Float32frombits(uint32(bits) << 16))
		}
	case F8E4M3, F8E5M2:
		values := fp8Values[t]
		for i, bits := range raw[:n] {
			dst[i] = values[bits]
		}
	case I8:
		convert(dst, view[int8](raw, n))
	case I16:
		convert(dst, view[int16](raw, n))
	case I32:
		convert(dst, view[int32](raw, n))
	case I64:
		convert(dst, view[int64](raw, n))
	case U8, Bool:
		convert(dst, raw[:n])
	case U16:
		convert(dst, view[uint16](raw, n))
	case U32:
		convert(dst, view[uint32](raw, n))
	case U64:
		convert(dst, view[uint64](raw, n))
	}
}

// Encode writes src to raw. Floats round to nearest even, the 16-bit ones by way of f32 as they do
// in the kernels, and the 8-bit ones saturate. Values for an integer type must be in its range.
func (t Type) Encode(raw []byte, src []float64) {
	n := len(src)
	switch t {
	case F32:
		convert(view[float32](raw, n), src)
	case F64:
		copy(view[float64](raw, n), src)
	case F16:
		encodeF16(view[uint16](raw, n), src)
	case BF16:
		dst := view[uint16](raw, n)
		for i, v := range src {
			dst[i] = bfloat16Bits(float32(v))
		}
	case F8E4M3, F8E5M2:
		for i, v := range src {
			raw[i] = t.fp8Bits(v)
		}
	case I8:
		convert(view[int8](raw, n), src)
	case I16:
		convert(view[int16](raw, n), src)
	case I32:
		convert(view[int32](raw, n), src)
	case I64:
		convert(view[int64](raw, n), src)
	case U8:
		convert(raw[:n], src)
	case U16:
		convert(view[uint16](raw, n), src)
	case U32:
		convert(view[uint32](raw, n), src)
	case U64:
		convert(view[uint64](raw, n), src)
	case Bool:
		for i, v := range src {
			raw[i] = 0
			if v != 0 {
				raw[i] = 1
			}
		}
	}
}

// encodeF16 rounds normal numbers itself: the library branches on the rounding bit, which in real data
// is a coin toss.
func encodeF16(dst []uint16, src []float64) {
	const leastNormal, overflow, rebias = 0x38800000, 0x477ff000, (127 - 15) << 23
	for i, v := range src {
		bits := math.Float32bits(float32(v))
		if size := bits &^ (1 << 31); size-leastNormal < overflow-leastNormal {
			dst[i] = uint16(bits>>16&0x8000 | (size-rebias+0xfff+size>>13&1)>>13)
		} else {
			dst[i] = float16.Fromfloat32(math.Float32frombits(bits)).Bits()
		}
	}
}

func bfloat16Bits(v float32) uint16 {
	if math.IsNaN(float64(v)) {
		return 0x7fff
	}
	bits := math.Float32bits(v)
	return uint16((bits + 0x7fff + bits>>16&1) >> 16)
}

// Bytes returns v as one element of t.
func (t Type) Bytes(v float64) []byte {
	raw := make([]byte, t.Size())
	t.Encode(raw, []float64{v})
	return raw
}

// Value returns the first element of raw.
func (t Type) Value(raw []byte) float64 {
	var v [1]float64
	t.Decode(v[:], raw)
	return v[0]
}

// Round returns the value of t that is nearest to v.
func (t Type) Round(v float64) float64 { return t.Value(t.Bytes(v)) }

// AppendText appends the first element of raw in the shortest decimal form that reads back the same.
func (t Type) AppendText(text, raw []byte) []byte {
	switch {
	case t == I64:
		return strconv.AppendInt(text, view[int64](raw, 1)[0], 10)
	case t == U64:
		return strconv.AppendUint(text, view[uint64](raw, 1)[0], 10)
	case !t.IsFloat():
		return strconv.AppendInt(text, int64(t.Value(raw)), 10)
	}
	return strconv.AppendFloat(text, t.Value(raw), 'g', -1, 8*t.Arithmetic().Size())
}
