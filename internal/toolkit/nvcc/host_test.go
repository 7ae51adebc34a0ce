package nvcc

import (
	"os"
	"path/filepath"
	"testing"

	"cudakit/internal/base/failure"
)

// The header stands for that of glibc 2.42, on top of whatever this machine has.
func TestAGlibcThatDeclaresCUDAsMathFunctions(t *testing.T) {
	compiler, dir := realCompiler(t), t.TempDir()
	write(t, dir+"/glibc/bits/mathcalls.h", "#include_next <bits/mathcalls.h>\n__MATHCALL (rsqrt,, (_Mdouble_ __x));\n")
	t.Setenv("CPLUS_INCLUDE_PATH", dir+"/glibc")
	request := Request{Path: write(t, dir+"/k.cu", "__global__ void k(float* x) { *x = rsqrtf(*x) + sinpif(*x); }\n"), Arch: testArch()}
	module := compile(t, compiler, request)
	contains(t, module.PTX(module.Kernels[0]), "rsqrt.approx")
}

func TestAnOlderGCCIsUsedWhenNVCCRefusesTheMachines(t *testing.T) {
	compiler, root := incompleteToolkit(t, "#error -- unsupported GNU version! gcc versions later than 99 are not supported!")
	request := Request{Path: write(t, root+"/k.cu", emptyKernel), Arch: "sm_90"}
	t.Setenv("PATH", root+"/bin")
	t.Setenv("NVCC_CCBIN", "")
	_, err := compiler.Compile(t.Context(), request)
	fails(t, err, failure.Machine, "no g++ newer than 99", "apt install g++-99")

	script, err := os.ReadFile(compiler.Path)
	must(t, err)
	write(t, compiler.Path, "#!/bin/sh\ncase \"$*\" in *-ccbin=g++-98*) echo 'k.cu(1): error: seen by 98' >&2; exit 1;; esac\n"+string(script))
	write(t, root+"/bin/g++-98", "")
	write(t, root+"/bin/g++-100", "")
	_, err = compiler.Compile(t.Context(), request)
	fails(t, err, failure.Input, "seen by 98")

	request.Flags = []string{"-ccbin", "g++-100"}
	_, err = compiler.Compile(t.Context(), request)
	fails(t, err, failure.Machine, "no g++ newer than 99")
}

func TestAFullTemporaryFolderIsNotBlamedOnGCC(t *testing.T) {
	const message = "nvcc fatal   : Failed to preprocess host compiler properties."
	compiler, root := incompleteToolkit(t, message)
	request := Request{Path: write(t, root+"/k.cu", emptyKernel), Arch: "sm_90"}
	_, err := compiler.Compile(t.Context(), request)
	fails(t, err, failure.Machine, "install a g++")

	// Every write to /dev/full fails as on a full disk.
	space := workspace(t.TempDir())
	must(t, os.Symlink("/dev/full", space.path(roomProbe)))
	_, err = space.run(t.Context(), compiler.Path, nil)
	fails(t, err, failure.Machine, filepath.Dir(string(space))+" has no room", "TMPDIR")

	compiler, _ = incompleteToolkit(t, "cc1plus: fatal error: when writing output to k.ii: No space left on device\n"+message)
	_, err = compiler.Compile(t.Context(), request)
	fails(t, err, failure.Machine, "has no room", "TMPDIR")
}
