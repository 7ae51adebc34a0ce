package nvcc

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAListingGivesTheUsersInnermostLine(t *testing.T) {
	const text = `
.text._Z1kPf:
	//## File "/src/k.cu", line 7
        /*0000*/                   LDC R1, c[0x0][0x28] ;
	//## File "/cuda/atomic.hpp", line 84 inlined at "/src/add.cuh", line 3
	//## File "/src/add.cuh", line 3 inlined at "/src/k.cu", line 8
	//## File "/src/k.cu", line 8
        /*0010*/               @P0 REDG.E.ADD.F32 desc[UR4][R4.64], R3 ;
.L_x_1:
        /*0020*/                   BRA ` + "`" + `(.L_x_1);
$__internal_0_$__cuda_sm20_div_u64:
        /*0030*/                   RET.REL.NODEC R2 ;
.text._Z5otherv:
        /*0000*/                   EXIT ;
.text.triton:
	//## File "/triton/standard.py", line 191
        /*0000*/                   BAR.SYNC 0x0 ;
	//## File "/triton/standard.py", line 191 inlined at "/src/ops.py", line 9
	//## File "/src/ops.py", line 9
        /*0010*/                   EXIT ;
`
	listing := ParseListing(text, func(file string) bool { return strings.HasPrefix(file, "/src/") })
	want := []Instruction{
		{0, "LDC R1, c[0x0][0x28]", "/src/k.cu", 7}, {0x10, "@P0 REDG.E.ADD.F32 desc[UR4][R4.64], R3", "/src/add.cuh", 3},
		{0x20, "BRA `(.L_x_1)", "/src/add.cuh", 3}, {0x30, "RET.REL.NODEC R2", "", 0},
	}
	if got := listing["_Z1kPf"]; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	want = []Instruction{{0, "BAR.SYNC 0x0", "/triton/standard.py", 191}, {0x10, "EXIT", "/src/ops.py", 9}}
	if got := listing["triton"]; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := listing["_Z5otherv"]; !slices.Equal(got, []Instruction{{0, "EXIT", "", 0}}) {
		t.Errorf("a kernel without lines has %v", got)
	}
}

func TestALibraryIsListedWithTheKernelsOfItsOtherFiles(t *testing.T) {
	needDisassembler(t)
	dir := t.TempDir()
	main := write(t, filepath.Join(dir, "main.cu"), "void other(float*);\nvoid run(float* x) { other(x); }\n")
	with := write(t, filepath.Join(dir, "with.cu"), "__global__ void k(float* x) {\n  atomicAdd(x, 1.f);\n}\nvoid other(float* x) { k<<<1, 1>>>(x); }\n")
	built := library(t, realCompiler(t), Request{Path: main, With: []string{with}, Functions: []string{"run"}})
	listing, err := Disassemble(t.Context(), built.Path)
	must(t, err)
	code := listing["_Z1kPf"]
	i := slices.IndexFunc(code, func(in Instruction) bool { return strings.Contains(in.Text, "RED") })
	if i < 0 || code[i].File != with || code[i].Line != 2 {
		t.Errorf("the atomic is not on line 2 of %s: %v", with, code)
	}
}
