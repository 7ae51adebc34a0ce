package explain

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cudakit/internal/toolkit/ncu"
	"cudakit/internal/toolkit/nvcc"
)

// The marks of the routines are the compiler's own constants, so a new toolkit must be held to them.
func TestEachRoutineIsKnownByItsMark(t *testing.T) {
	compiler, err := nvcc.Find()
	if _, missing := nvcc.FindTool("nvdisasm"); err != nil || missing != nil {
		t.Skip("needs nvcc and nvdisasm")
	}
	t.Setenv("CUDAKIT_CACHE_DIR", t.TempDir())
	cases := []struct{ of, expression, want string }{
		{"float", "a / b", "division"}, {"float", "1 / a", "division"}, {"float", "sqrtf(a)", "sqrtf"}, {"float", "powf(a, b)", "powf"},
		{"float", "sinf(a)", "sinf or cosf"}, {"float", "cosf(a)", "sinf or cosf"}, {"float", "logf(a)", "logf"}, {"float", "expf(a)", "expf"},
		{"float", "tanhf(a)", "tanhf"}, {"double", "a / b", "division of doubles"}, {"double", "1 / a", "division of doubles"},
		{"double", "3 / a", "division of doubles"}, {"double", "sqrt(a)", "sqrt"}, {"double", "pow(a, b)", "pow"}, {"int", "a / b", "integer division"}, {"unsigned", "a % b", "integer division"},
		{"long", "a / b", "integer division,64-bit integer division"},
		{"float", "rsqrtf(a) + __fdividef(a, b) + __powf(a, b) + __sinf(a) + __logf(a) + __expf(a)", ""}, {"double", "log(a)", ""}, {"int", "a / 7 + b % 8", ""},
	}
	var source string
	for i, c := range cases {
		source += fmt.Sprintf("extern \"C\" __global__ void k%d(%s* x) { auto a = x[threadIdx.x], b = x[32 + threadIdx.x]; x[0] = %s; }\n", i, c.of, c.expression)
	}
	path := filepath.Join(t.TempDir(), "routines.cu")
	if err := os.WriteFile(path, []byte(source), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, arch := range []string{"sm_80", "sm_90"} {
		module, err := compiler.Compile(t.Context(), nvcc.Request{Path: path, Arch: arch})
		if err != nil {
			t.Fatal(err)
		}
		cubin, _ := os.ReadFile(module.CubinPath)
		listing, err := nvcc.DisassembleLines(t.Context(), cubin)
		if err != nil {
			t.Fatal(err)
		}
		for i, c := range cases {
			var found []string
			for _, in := range listing[fmt.Sprint("k", i)] {
				// A slow path has no line, and seldom runs. Division of longs and pow are always subroutines.
				if r := routineAt(ncu.WithoutPredicate(in.Text)); r != nil && (in.Line > 0 || c.of == "long" || c.want == "pow") {
					found = append(found, r.name)
				}
			}
			if got := strings.Join(found, ","); got != c.want {
				t.Errorf("%s, %s of %s: found %q, want %q", arch, c.expression, c.of, got, c.want)
			}
		}
	}
}

func TestValuesAreFollowedThroughRegisters(t *testing.T) {
	const loop = 4
	code := []struct {
		text string
		want class
	}{
		{"S2R R0, SR_TID.X", classMove},
		{"IMAD.WIDE R2, R0, 0x4, R2", classIndexing},
		{"LDG.E.64 R4, desc[UR4][R2.64]", classMemory},
		{"IADD3 R6, R5, 0x1, RZ", classInteger}, // of the load's upper half
		{"LOP3.LUT R8, R8, R9, RZ, 0x3c, !PT", classInteger},
		{"IADD3 R9, R9, 0x3, RZ", classInteger}, // stored only by way of the next turn
		{"IADD3 R5, R0, 0x1, RZ", classIndexing},
		{"ISETP.NE.AND P0, PT, R5, 0x8, PT", classIndexing}, // R5 is no longer what was loaded
		{"BRA 0x4", classControl},
		{"STS [R6+0x4], R8", classMemory},
		{"STG.E desc[UR4][R2.64], R8", classMemory},
	}
	var l ncu.Launch
	for i, in := range code {
		l.Instructions = append(l.Instructions, ncu.Instruction{Offset: uint64(i), Text: in.text, Warps: 1, Sectors: 8, Target: loop, Predicated: in.want == classControl})
	}
	p := profileOf(&l)
	for i, in := range p.code {
		if in.class != code[i].want || in.gathers != in.Is("STS") {
			t.Errorf("%s is %q, and gathers is %v; want %q", in.Text, in.class, in.gathers, code[i].want)
		}
	}
	// The start of a row, which is the same for a whole warp, scatters nothing.
	l.Instructions[2].Sectors = 1
	if slices.ContainsFunc(profileOf(&l).code, func(in instruction) bool { return in.gathers }) {
		t.Error("an address from one shared load gathers")
	}
}
