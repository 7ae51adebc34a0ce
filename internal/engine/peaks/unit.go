package peaks

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cudakit/internal/result/record"
)

// rule gives a unit to the texts that match it. In a list, the first that matches decides.
type rule struct {
	pattern *regexp.Regexp
	unit    Unit
}

func firstMatch(rules []rule, text string) Unit {
	for _, r := range rules {
		if r.pattern.MatchString(text) {
			return r.unit
		}
	}
	return ""
}

// A matrix instruction lists the type of its sums before those of its factors. The wmma instruction
// for f16 lists only those of its sums.
var opcodeRules = []rule{
	{regexp.MustCompile(`mma.*\.(sp|[su][48]|b1|e2m[13]|e3m2|kind::(i8|mx|f8f6f4))`), TensorOther},
	{regexp.MustCompile(`mma.*\.(e4m3|e5m2)`), TensorFP8},
	{regexp.MustCompile(`mma.*tf32`), TensorTF32},
	{regexp.MustCompile(`mma.*\.f64`), TensorF64},
	{regexp.MustCompile(`mma.*(\.f32|kind::f16)`), Tensor},
	{regexp.MustCompile(`mma.*\.f16`), TensorF16Sums},
	{regexp.MustCompile(`mma`), TensorOther},
	{regexp.MustCompile(`\.f64`), F64},
	{regexp.MustCompile(`\.f32`), F32},
	{regexp.MustCompile(`\.bf16`), BF16},
	{regexp.MustCompile(`\.f16`), F16},
}

// UnitOfCode returns the unit that does most of a kernel's operations, given the weight of each of its
// PTX opcodes. That is the tensor cores if it uses them at all, and "" if it has no arithmetic on floats.
func UnitOfCode(opcodes map[string]float64) Unit {
	ordinary, tensor := map[Unit]float64{}, map[Unit]float64{}
	for opcode, weight := range opcodes {
		if strings.Contains(opcode, "mma") {
			tensor[firstMatch(opcodeRules, opcode)] += weight
			continue
		}
		for _, twice := range []string{"fma.", "mad.", "x2"} {
			if strings.Contains(opcode, twice) {
				weight *= 2
			}
		}
		ordinary[firstMatch(opcodeRules, opcode)] += weight
	}
	return cmp.Or(heaviest(tensor), heaviest(ordinary))
}

func heaviest(weights map[Unit]float64) (unit Unit) {
	for _, other := range slices.Sorted(maps.Keys(weights)) {
		if weights[other] > weights[unit] {
			unit = other
		}
	}
	return unit
}

// The kernels of cuBLAS and cuDNN come without their code, but their names tell their types.
var nameRules = []rule{
	{regexp.MustCompile(`^nvjet_(sm\d+_)?[qr]|gemm_(e4m3|e5m2)`), TensorFP8},
	{regexp.MustCompile(`gemm_i8|_i\d{4,5}gemm|sparse`), TensorOther},
	{regexp.MustCompile(`gemm.*tf32|tensorop_(tf32_)?s1688(tf32)?gemm_\d`), TensorTF32},
	{regexp.MustCompile(`gemm_f64.*tensor\d|_[dz]\d{3,4}gemm`), TensorF64},
	{regexp.MustCompile(`^nvjet_(sm\d+_)?hh|gemm_f16f16_f16f16_f16|_h\d{3,6}gemm`), TensorF16Sums},
	{regexp.MustCompile(`^nvjet_(sm\d+_)?[ht]s|gemm_b?f16|_s\d{3,6}gemm_(\w+_)?(b?f|fp)16|(f|fp)16_s\d{3,6}gemm`), Tensor},
	{regexp.MustCompile(`_[dz]gemm_|gemm_f64`), F64},
	{regexp.MustCompile(`_[sc]gemm_|gemm_f32.*_ffma`), F32},
}

// UnitOfCall returns the unit of the kernel in which a host function spends most time, or "" if that
// cannot be told. Compiled has the units of the kernels whose code is known, by name.
func UnitOfCall(launches []record.Launch, compiled map[string]Unit) Unit {
	longestFirst := slices.SortedStableFunc(slices.Values(launches), func(x, y record.Launch) int { return cmp.Compare(y.TimeUS, x.TimeUS) })
	for _, l := range longestFirst {
		switch unit, known := compiled[l.Name]; {
		case unit != "":
			return unit
		case !known && !l.Transfer:
			return firstMatch(nameRules, l.Name)
		}
	}
	return ""
}
