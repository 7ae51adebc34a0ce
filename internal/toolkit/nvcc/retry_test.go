package nvcc

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cudakit/internal/base/failure"
)

func TestArchSpecificCodeNeedsNoFlag(t *testing.T) {
	compiler, builds := spied(t, "true")
	t.Chdir(t.TempDir())
	write(t, "guard.h", "#ifdef __CUDA_ARCH_FEAT_SM90_ALL\n__global__ void guarded() {}\n#endif\n")
	for _, tc := range []struct{ source, arch, kernel string }{
		{`__global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); }`, "sm_90a", "k"},
		{`__global__ void k() { asm volatile("setmaxnreg.inc.sync.aligned.u32 232;"); }`, "sm_90a", "k"},
		{`#include "guard.h"`, "sm_90a", "guarded"},
		{`#include <guard.h>`, "sm_90a", "guarded"},
		{`__global__ void __cluster_dims__(2, 3) clustered() {}`, "sm_90", "clustered"},
	} {
		request := Request{Path: write(t, "k.cu", tc.source+"\n"), Arch: "sm_90", Kernels: []string{tc.kernel}, Includes: []string{"."}}
		_, err := compiler.Compile(t.Context(), request)
		must(t, err)
		before := builds()
		module, err := compiler.Compile(t.Context(), request)
		must(t, err)
		equal(t, []any{module.Arch, builds()}, []any{tc.arch, before})
		equal(t, module.Kernels[0].Cluster, map[string][3]int64{"clustered": {2, 3, 1}}[tc.kernel])
	}
	_, err := compiler.Compile(t.Context(), Request{Arch: "sm_80",
		Path: write(t, "k.cu", `__global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); }`)})
	fails(t, err, failure.Input, "not supported on .target 'sm_80'")
}

func TestKernelThatLaunchesAKernel(t *testing.T) {
	compiler := realCompiler(t)
	path := write(t, filepath.Join(t.TempDir(), "k.cu"), `
static __constant__ float taps[4];
template <class T> static __global__ void child(T* x) { *x = taps[1]; }
__global__ void parent(float* x, int n) { child<<<1, n>>>(x); }
void host(float* x) { parent<<<1, 1>>>(x, 1); }
`)
	for _, flags := range [][]string{nil, {"-rdc=true"}} {
		module := compile(t, compiler, Request{Path: path, Flags: flags, Kernels: []string{"parent", "child<double>"}})
		equal(t, signatures(module.Kernels), []string{"parent(float* x, int n)", "child<double>(double* x)"})
		equal(t, []string{module.Variables[0].Name, layout(module.Variables[0].Type)}, []string{"taps", "[4]f32"})
		equal(t, module.Kernels[0].Reads, []string{module.Variables[0].Symbol})
		cubin, err := os.ReadFile(module.CubinPath)
		must(t, err)
		entries, err := readCubin(cubin)
		must(t, err)
		equal(t, len(entries) > 3, true) // the device runtime has kernels of its own
		equal(t, entries[module.Kernels[1].Symbol].paramSizes, []int64{8})
	}
	equal(t, functionSignatures(library(t, compiler, Request{Path: path, Functions: []string{"host"}}).Functions), []string{"host(float* x) 1"})
}

func TestNewerCPP(t *testing.T) {
	compiler := realCompiler(t)
	t.Chdir(t.TempDir())
	const source = "#include <concepts>\nnamespace ns { template <std::floating_point T> __global__ void k(T* x) {} }\n"
	request := Request{Path: write(t, "k.cu", source), Kernels: []string{"k<float>"}, Arch: testArch()}
	equal(t, signatures(compile(t, compiler, request).Kernels), []string{"ns::k<float>(float* x)"})

	request.Std = "17"
	_, err := compiler.Compile(t.Context(), request)
	fails(t, err, failure.Input, "give --std c++20")

	request.Std = ""
	write(t, "k.cu", source+"int typo = oops;\n")
	_, err = compiler.Compile(t.Context(), request)
	fails(t, err, failure.Input, `"oops" is undefined`)
	lacks(t, err.Error(), "floating_point")
}

func TestFailedInstanceIsACompileError(t *testing.T) {
	compiler := realCompiler(t)
	path := write(t, filepath.Join(t.TempDir(), "k.cu"), `
template <int N> __global__ void k(float* x) {
  static_assert(N > 0, "too small");
  __shared__ float tile[N + 1];
  tile[threadIdx.x] = *x;
  __syncthreads();
  *x = tile[1];
}`)
	for name, want := range map[string]string{"k<0>": "too small", "k<99999>": "too much shared data"} {
		_, err := compiler.Compile(t.Context(), Request{Path: path, Arch: testArch(), Kernels: []string{"k<1>", name}, Defines: []string{"K=1"}})
		fails(t, err, failure.Input, "does not compile:\n", want)
		equal(t, errors.As(err, new(*CompileError)), true)
	}
}

func TestPyTorchExtension(t *testing.T) {
	compiler := realCompiler(t)
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip(err)
	}
	packages := t.TempDir()
	t.Setenv("PYTHONPATH", packages)
	t.Setenv(pythonVariable, "")
	write(t, packages+"/torch/__init__.py", "raise SystemExit('too slow to import')\n")
	write(t, packages+"/torch/include/torch/extension.h", `#include <torch/all.h>
#if !defined(TORCH_EXTENSION_NAME) || !defined(__CUDA_NO_HALF_OPERATORS__)
#error PyTorch's flags are missing
#endif
`)
	write(t, packages+"/torch/include/torch/csrc/api/include/torch/all.h",
		"namespace torch { struct Tensor { ~Tensor(); float* data() const; void* impl; }; void bind(void*); }\n")
	path := write(t, filepath.Join(t.TempDir(), "k.cu"), "#include <torch/extension.h>\n"+emptyKernel+`
void launch(int* x) { k<<<1, 1>>>(x); }
void forward(torch::Tensor x) { launch((int*)x.data()); }
extern "C" __attribute__((visibility("default"))) void PyInit_extension() { torch::bind((void*)forward); }
`)
	equal(t, signatures(compile(t, compiler, Request{Path: path}).Kernels), []string{"k(int* x)"})
	equal(t, len(library(t, compiler, Request{Path: path, Functions: []string{"launch"}}).Functions), 1)
	_, err := compiler.CompileLibrary(t.Context(), Request{Path: path, Arch: testArch(), Functions: []string{"forward"}})
	fails(t, err, failure.Input, "cannot call forward", "Tensor")

	t.Setenv(pythonVariable, "false")
	_, err = compiler.Compile(t.Context(), Request{Path: path, Arch: testArch()})
	fails(t, err, failure.Machine, "torch/extension.h", "pip install torch", pythonVariable)
}

// conda-forge links PyTorch's own headers into the package, but not those of pybind11.
func TestPyTorchWithHeadersInThePrefix(t *testing.T) {
	compiler, prefix := realCompiler(t), filepath.Dir(fakeTorch(t, "#include <pybind11/pybind11.h>\n"))
	write(t, prefix+"/include/pybind11/pybind11.h", "\n")
	path := write(t, filepath.Join(t.TempDir(), "k.cu"), "#include <torch/extension.h>\n"+emptyKernel)
	equal(t, signatures(compile(t, compiler, Request{Path: path}).Kernels), []string{"k(int* x)"})
}

// incompleteToolkit is an nvcc 13.0 whose every compile prints message and fails.
func incompleteToolkit(t *testing.T, message string) (*Compiler, string) {
	t.Helper()
	root := t.TempDir()
	t.Setenv(cacheVariable, t.TempDir())
	return &Compiler{Path: write(t, root+"/bin/nvcc",
		"#!/bin/sh\n[ \"$1\" = --version ] && echo 'release 13.0, V13.0.88' && exit\necho '"+message+"' >&2\nexit 1\n")}, root
}

func TestMissingPartsGetAnInstallCommand(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "k.cu"), emptyKernel)
	for header, packages := range map[string][2]string{
		"cublas_v2.h":         {"libcublas-dev-13-0`", "cuda-version=13.0 libcublas-dev`"},
		"cuda_profiler_api.h": {"cuda-profiler-api-13-0`", "cuda-profiler-api`"},
	} {
		compiler, root := incompleteToolkit(t, "k.cu:1:10: fatal error: "+header+": No such file or directory")
		_, err := compiler.Compile(t.Context(), Request{Path: path, Arch: "sm_90"})
		fails(t, err, failure.Machine, header, "sudo apt install "+packages[0])
		write(t, root+"/conda-meta/history", "")
		_, err = compiler.Compile(t.Context(), Request{Path: path, Arch: "sm_90"})
		fails(t, err, failure.Machine, "micromamba install -p "+root, packages[1])
		equal(t, strings.Count(err.Error(), "\n"), 0)
	}
	compiler, _ := incompleteToolkit(t, "k.cu:1:10: fatal error: cublas_utils.h: No such file or directory")
	_, err := compiler.Compile(t.Context(), Request{Path: path, Arch: "sm_90"})
	fails(t, err, failure.Input, "cublas_utils.h")

	if _, err := os.Stat("/usr/include/" + cuptiHeader); err != nil {
		_, err = compiler.FindCUPTI(t.Context())
		fails(t, err, failure.Machine, "CUPTI", "cuda-cupti-dev-13-0")
	}
}
