package nvcc

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cudakit/internal/base/failure"
)

func needDisassembler(t *testing.T) {
	t.Helper()
	for _, tool := range []string{"cuobjdump", "nvdisasm"} {
		if _, err := FindTool(tool); err != nil {
			t.Skip(err)
		}
	}
}

func TestCodeOfAHostBinary(t *testing.T) {
	compiler := realCompiler(t)
	needDisassembler(t)
	dir := t.TempDir()
	source := write(t, filepath.Join(dir, "two.cu"), emptyKernel+"__global__ void other(int* x) { *x = 7; }\n")
	object := filepath.Join(dir, "two.o")
	if out, err := exec.CommandContext(t.Context(), compiler.Path, "-c", source, "-o", object,
		"-gencode=arch=compute_80,code=[sm_80,sm_86,compute_80]").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}

	ptx, err := EmbeddedPTX(t.Context(), object, "_Z5otherPi")
	must(t, err)
	contains(t, ptx, ".target sm_80", ".entry _Z5otherPi", "st.global")
	equal(t, strings.Count(ptx, ".entry"), 1)
	sass, err := SASS(t.Context(), object, "_Z5otherPi", "sm_86")
	must(t, err)
	contains(t, sass, "code for sm_86", "STG")
	lacks(t, sass, "sm_80", "_Z1kPi")

	_, err = EmbeddedPTX(t.Context(), object, "_Z6absentv")
	fails(t, err, failure.Input, "no PTX for absent")
	_, err = SASS(t.Context(), object, "_Z5otherPi", "sm_90")
	fails(t, err, failure.Input, "no sm_90 machine code for other")
	_, err = EmbeddedPTX(t.Context(), source, "_Z5otherPi")
	fails(t, err, failure.Input, "cannot read "+source)
}
