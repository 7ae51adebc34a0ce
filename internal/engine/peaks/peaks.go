// Package peaks holds a result against a GPU's rated arithmetic throughput.
//
//  1. A peak is what one SM does in a clock, which follows from the compute capability, times the SMs
//     and the clock. What is not known is 0, never a guess (peaks.go).
//  2. A kernel's instructions say which peak applies to it (unit.go).
//  3. Its shares of that peak and of the memory's say which limit binds (bound.go).
package peaks

import (
	"regexp"

	"cudakit/internal/launch"
)

// Unit is a kind of arithmetic that has a peak of its own. The names appear in records.
type Unit string

// The units. The tensor rates are for dense matrices.
const (
	F64  Unit = "f64"
	F32  Unit = "f32"
	F16  Unit = "f16" // two halves at once, outside the tensor cores
	BF16 Unit = "bf16"
	// Tensor multiplies f16 or bf16 and sums in f32, and TensorF16Sums sums in f16.
	Tensor        Unit = "tensor"
	TensorF16Sums Unit = "tensor-f16-sums"
	TensorTF32    Unit = "tensor-tf32"
	TensorF64     Unit = "tensor-f64"
	TensorFP8     Unit = "tensor-fp8"
	// TensorOther is integers, sparse matrices and floats under 8 bits. Its peak is never known.
	TensorOther Unit = "tensor-other"
)

// Units lists the units that may have a peak.
func Units() []Unit {
	return []Unit{F64, F32, F16, BF16, Tensor, TensorF16Sums, TensorTF32, TensorF64, TensorFP8}
}

// rates are the operations of one SM in one clock. A multiply-add counts as two.
type rates struct{ f64, f32, f16, bf16, tensor, tf32, tensorF64, fp8 float64 }

func ratesOf(p launch.Properties) rates {
	switch p.Architecture() {
	case "sm_70":
		return rates{f64: 64, f32: 128, f16: 256, tensor: 1024}
	case "sm_75":
		return rates{f64: 4, f32: 128, f16: 256, tensor: 1024}
	case "sm_80":
		return rates{f64: 64, f32: 128, f16: 512, bf16: 256, tensor: 2048, tf32: 1024, tensorF64: 128}
	case "sm_86":
		return rates{f64: 4, f32: 256, f16: 256, bf16: 256, tensor: 1024, tf32: 512}
	case "sm_89", "sm_120":
		return rates{f64: 4, f32: 256, f16: 256, bf16: 256, tensor: 1024, tf32: 512, fp8: 2048}
	case "sm_90":
		return rates{f64: 128, f32: 256, f16: 512, bf16: 512, tensor: 4096, tf32: 2048, tensorF64: 256, fp8: 8192}
	case "sm_100":
		return rates{f64: 128, f32: 256, tensor: 8192, tf32: 4096, tensorF64: 128, fp8: 16384}
	}
	return rates{}
}

// Some products have less than their chip's design, and only the name tells.
var (
	halvesF32Sums = regexp.MustCompile(`GeForce`)
	// These have no tensor cores, or slower ones than the rest of their family.
	otherTensorRate = regexp.MustCompile(`\b(GTX|MX\d+|T\d{3,4}|A10G|L2|L20|L40|H20|CMP|\d{4} ?D)\b`)
	otherF64Rate    = regexp.MustCompile(`\b(H20|H800|CMP)\b`)
)

// PerClock returns the operations that one SM does in one clock, or 0 if that is not known.
func PerClock(p launch.Properties, unit Unit) float64 {
	if !p.GPU {
		return 0
	}
	r, f32Sums := ratesOf(p), 1.0
	if halvesF32Sums.MatchString(p.Name) {
		f32Sums, r.fp8 = 0.5, 0 // the rate of fp8 would depend on the type of its sums
	}
	if otherTensorRate.MatchString(p.Name) {
		r.tensor, r.tf32, r.fp8 = 0, 0, 0
	}
	if otherF64Rate.MatchString(p.Name) {
		r.f64, r.tensorF64 = 0, 0
	}
	return map[Unit]float64{
		F64: r.f64, F32: r.f32, F16: r.f16, BF16: r.bf16, TensorFP8: r.fp8,
		Tensor: r.tensor * f32Sums, TensorF16Sums: r.tensor, TensorTF32: r.tf32 * f32Sums, TensorF64: r.tensorF64,
	}[unit]
}

// GFLOPPerS returns the whole GPU's peak at its rated clock, or 0 if that is not known.
func GFLOPPerS(p launch.Properties, unit Unit) float64 { return GFLOPPerSAt(p, unit, p.SMClockMHz) }

// GFLOPPerSAt is GFLOPPerS at another clock, such as the one that a kernel ran at.
func GFLOPPerSAt(p launch.Properties, unit Unit, clockMHz float64) float64 {
	return PerClock(p, unit) * float64(p.SMs) * clockMHz / 1e3
}

// Known returns each peak that is known, in GFLOP/s by its unit.
func Known(p launch.Properties) map[string]float64 {
	known := map[string]float64{}
	for _, unit := range Units() {
		if peak := GFLOPPerS(p, unit); peak > 0 {
			known[string(unit)] = peak
		}
	}
	return known
}

// SharedBytesPerClock returns what one SM reads from its shared memory in one clock, or 0 if that is
// not known.
func SharedBytesPerClock(p launch.Properties) float64 {
	switch {
	case PerClock(p, F32) == 0:
		return 0
	case p.Architecture() == "sm_75":
		return 64
	}
	return 128
}
