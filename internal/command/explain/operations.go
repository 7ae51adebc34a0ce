package explain

import (
	"regexp"
	"strconv"
	"strings"

	"cudakit/internal/engine/peaks"
)

const warpSize = 32

func (in instruction) isAtomic() bool { return in.Is("ATOM", "ATOMG", "ATOMS", "RED", "REDG") }
func (in instruction) isLocal() bool  { return in.Is("LDL", "STL") }
func (in instruction) isDouble() bool { return in.Is("DADD", "DMUL", "DFMA", "DSETP", "DMNMX") }

func (in instruction) convertsDouble() bool {
	return in.Is("F2F") && strings.Contains(in.Text, "F64") && strings.Contains(in.Text, "F32")
}

// operations counts the floating-point additions and multiplications that it did. Its unit is empty
// if it is no such instruction.
func (in instruction) operations() (peaks.Unit, float64) {
	halves := peaks.F16
	if strings.Contains(in.Text, ".BF16") {
		halves = peaks.BF16
	}
	switch {
	case in.Is("FADD", "FMUL", "FADD32I", "FMUL32I"):
		return peaks.F32, in.Threads
	case in.Is("FFMA", "FFMA32I", "FADD2", "FMUL2"):
		return peaks.F32, 2 * in.Threads
	case in.Is("FFMA2"):
		return peaks.F32, 4 * in.Threads
	case in.Is("DADD", "DMUL"):
		return peaks.F64, in.Threads
	case in.Is("DFMA"):
		return peaks.F64, 2 * in.Threads
	case strings.Contains(in.Text, ", -RZ, RZ,") || strings.HasPrefix(in.Text, "HADD2.F32"):
		return "", 0 // how the compiler loads a constant, and turns a half into a float
	case in.Is("HADD2", "HMUL2"):
		return halves, 2 * in.Threads
	case in.Is("HFMA2"):
		return halves, 4 * in.Threads
	case in.Is("HMMA", "DMMA", "QMMA", "HGMMA", "QGMMA", "UTCHMMA", "UTCQMMA", "UTCOMMA"):
		return in.matrixOperations()
	}
	return "", 0
}

// A matrix instruction has its M, N and K as "64x256x16", or run together as "16816".
var matrixShape = regexp.MustCompile(`\.(?:(\d+)x(\d+)x(\d+)|(16|8)(8)(\d+))\b`)

func (in instruction) matrixOperations() (unit peaks.Unit, operations float64) {
	switch code := in.Opcode(); {
	case strings.Contains(code, ".SP"):
		unit = peaks.TensorOther
	case code[0] == 'Q':
		unit = peaks.TensorFP8
	case code[0] == 'D':
		unit = peaks.TensorF64
	case strings.Contains(code, ".TF32"):
		unit = peaks.TensorTF32
	case strings.Contains(code, ".F16") && !strings.Contains(code, ".F32"):
		unit = peaks.TensorF16Sums
	default:
		unit = peaks.Tensor
	}
	shape := matrixShape.FindStringSubmatch(in.Opcode())
	if shape == nil && in.Warps != 0 {
		return unit, unknown // the shape is in a register
	}
	operations = 2 * in.Warps
	for i := 1; i < len(shape); i++ {
		if extent, err := strconv.Atoi(shape[i]); err == nil {
			operations *= float64(extent)
		}
	}
	if in.Is("HGMMA", "QGMMA") {
		operations /= 4 // four warps share one product
	}
	return unit, operations
}

func (in instruction) swaps() bool { return in.isAtomic() && strings.Contains(in.Opcode(), ".CAS") }
