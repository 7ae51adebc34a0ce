package nvcc

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"cudakit/internal/base/failure"
)

func TestOrdinaryProgram(t *testing.T) {
	compiler := realCompiler(t)
	request := Request{Path: "testdata/program.cu", Arch: testArch()}
	module := compile(t, compiler, request)
	equal(t, signatures(module.Kernels), []string{
		"fill(float* x)", "fill(int* x, int value)", "hidden(float* x)", "launched<double>(double* x)",
		"plain(int* x)", "saxpy(int n, float a, const float* x, float* y)", "tiled(float* x)",
	})
	equal(t, module.Templates, []string{"ns::add<class T, int N>"})
	hidden, tiled := module.Kernels[2], module.Kernels[6]
	equal(t, []any{tiled.SharedBytes, tiled.MaxThreads, tiled.UsesDynamicShared, tiled.Registers > 0}, []any{int64(256), 128, false, true})
	equal(t, []any{hidden.SharedBytes, hidden.MaxThreads, hidden.UsesDynamicShared}, []any{int64(0), 0, true})

	t.Run("chosen by name", func(t *testing.T) {
		chosen := compile(t, compiler, Request{Path: request.Path,
			Kernels: []string{"tiled", "fill(int*,int)", "launched", "::hidden", module.Kernels[0].Symbol}})
		equal(t, chosen.Kernels, []Kernel{tiled, module.Kernels[1], module.Kernels[3], hidden, module.Kernels[0]})
		equal(t, chosen.Cached, true)
	})
	t.Run("badly named", func(t *testing.T) {
		for name, want := range map[string][]string{
			"sapxy": {"no kernel sapxy", "'saxpy'", "'ns::add<class T, int N>'"},
			"fill":  {"several", "'fill(float*)', 'fill(int*, int)'"},
			"add":   {"is a template", "'ns::add<...>'", "for each of <class T, int N>"},
		} {
			_, err := compiler.Compile(t.Context(), Request{Path: request.Path, Arch: request.Arch, Kernels: []string{name}})
			fails(t, err, failure.Input, want...)
			equal(t, errors.As(err, new(*CompileError)), false)
		}
	})
	t.Run("PTX", func(t *testing.T) {
		ptx := module.PTX(hidden)
		contains(t, ptx, ".target "+testArch(), ".entry "+hidden.Symbol, "st.shared")
		equal(t, strings.Count(ptx, ".entry"), 1)
	})
	t.Run("SASS", func(t *testing.T) {
		needDisassembler(t)
		sass, err := SASS(t.Context(), module.CubinPath, hidden.Symbol, testArch())
		must(t, err)
		contains(t, sass, hidden.Symbol, "STS", "EXIT")
		equal(t, strings.Count(sass, "Function :"), 1)
		_, err = SASS(t.Context(), module.CubinPath, "absent", testArch())
		fails(t, err, failure.Input, "machine code for absent")
	})
}

func TestTemplates(t *testing.T) {
	compiler := realCompiler(t)
	t.Chdir(t.TempDir())
	write(t, "t.cu", `
namespace ns { template <class T, int N = 4> __global__ void add(T* x) {} }
namespace { template <class T> __global__ void local(T x) {} }
namespace a { template <int N> __global__ void twin() {} }
namespace b { template <int N> __global__ void twin() {} }
template <class T> __global__ void over(T* x) {}
template <class T> __global__ void over(T* x, int n) {}
`)
	module := compile(t, compiler, Request{Path: "t.cu",
		Kernels: []string{"ns::add<half,2>", "add<unsigned>", "local<double>", "over<float>(float*, int)", "b::twin<(3 > 2)>"}})
	var names []string
	for _, k := range module.Kernels {
		names = append(names, k.Name+": "+layouts(k.Params))
	}
	equal(t, names, []string{
		"ns::add<__half, 2>: *f16", "ns::add<unsigned int, 4>: *u32", "local<double>: f64", "over<float>: *f32, i32", "b::twin<1>: ",
	})
	for name, want := range map[string][]string{
		"ns::ad<float>": {"no kernel ns::ad<float>", "'ns::add<class T, int N = 4>'"},
		"twin<1>":       {"several", "'a::twin<int N>', 'b::twin<int N>'"},
		"ns::add<flot>": {`--kernel ns::add<flot>: error: identifier "flot" is undefined`},
		"over<int>":     {"parameter types"},
	} {
		_, err := compiler.Compile(t.Context(), Request{Path: "t.cu", Arch: testArch(), Kernels: []string{name}})
		fails(t, err, failure.Input, want...)
	}
}

func TestAwkwardTextStaysText(t *testing.T) {
	compiler := realCompiler(t)
	t.Chdir(t.TempDir())
	const odd = "a b,'c' \"d\" $HOME `e` é\\"
	temporary := filepath.Join(t.TempDir(), odd)
	must(t, os.Mkdir(temporary, 0o700))
	t.Setenv("TMPDIR", temporary)
	header := write(t, "include "+odd+"/far.h", "using Far = float;\n")
	write(t, "-"+odd+"/near.h", "using Near = int;\n")
	path := write(t, "-"+odd+"/-"+odd+".cu", "\uFEFF#include \"near.h\"\r\n#include <far.h>\r\n"+
		"static_assert(sizeof(TEXT) == 16 && SUM(1, 2) == 3, \"\");\r\n"+
		"namespace { __global__ void k(Near a, Far b) { int unused; } }\r\n")
	request := Request{Path: path, Includes: []string{filepath.Dir(header)},
		Defines: []string{"TEXT=\"$HOME, `e` 'f'\\n\""}, Flags: []string{"-D", "SUM(a,b)=(a + b)", "--use_fast_math"}}
	module := compile(t, compiler, request)
	equal(t, signatures(module.Kernels), []string{"k(Near a, Far b)"})
	contains(t, strings.Join(module.Warnings, "\n"), path+"(4): warning")
	equal(t, compile(t, compiler, request).Cached, true)

	write(t, header, "using Far = double;\n")
	equal(t, layouts(compile(t, compiler, request).Kernels[0].Params), "i32, f64")
}

func TestCompileErrorsNameTheUsersFile(t *testing.T) {
	compiler := realCompiler(t)
	t.Chdir(t.TempDir())
	write(t, "src/bad.h", "#error not today\n")
	for source, want := range map[string]string{
		"\n__global__ void k() { oops; }":        "\nsrc/k.cu(2): error: identifier \"oops\" is undefined",
		"#include \"absent.h\"":                  "\nsrc/k.cu:1:10: fatal error: absent.h",
		"#include \"bad.h\"":                     "\nIn file included from src/k.cu:1:\nsrc/bad.h:1:2: error: #error not today",
		`__global__ void k() { asm("bogus;"); }`: "(generated PTX), line",
	} {
		_, err := compiler.Compile(t.Context(), Request{Path: write(t, "src/k.cu", source), Arch: testArch()})
		fails(t, err, failure.Input, "src/k.cu does not compile:\n", want)
		equal(t, errors.As(err, new(*CompileError)), true)
	}
	_, err := compiler.Compile(t.Context(), Request{Path: "src/k.cu", Arch: "sm_11"})
	fails(t, err, failure.Input, "knows sm_11")
}

func TestDebugCompileCannotSinkAFile(t *testing.T) {
	compiler := realCompiler(t)
	// Only the optimiser sees that one array is dead, and that the other fits alone.
	roomy := write(t, filepath.Join(t.TempDir(), "roomy.cu"), `
__global__ void k(float* out) {
  __shared__ float a[10000], b[10000];
  int pick = 0;
  float* tile = pick ? a : b;
  tile[threadIdx.x] = *out;
  __syncthreads();
  *out = tile[1];
}`)
	equal(t, signatures(compile(t, compiler, Request{Path: roomy}).Kernels), []string{"k(float* out)"})

	refusing := write(t, filepath.Join(t.TempDir(), "refusing.cu"), "#ifdef __CUDACC_DEBUG__\n#error no\n#endif\n"+emptyKernel)
	module := compile(t, compiler, Request{Path: refusing})
	equal(t, signatures(module.Kernels), []string{"k(int* arg0)"})
	contains(t, strings.Join(module.Warnings, "\n"), "parameters of k have no names")
}

func TestLibraryKernelsAreLeftOut(t *testing.T) {
	compiler := realCompiler(t)
	path := write(t, filepath.Join(t.TempDir(), "k.cu"), "#include <cub/util_device.cuh>\n"+emptyKernel)
	module := compile(t, compiler, Request{Path: path})
	equal(t, signatures(module.Kernels), []string{"k(int* x)"})
	equal(t, module.Templates, nil)
	asked := compile(t, compiler, Request{Path: path, Kernels: []string{"cub::EmptyKernel"}})
	contains(t, asked.Kernels[0].Name, "cub::", "EmptyKernel<void>")
}

func TestCompileSource(t *testing.T) {
	compiler := realCompiler(t)
	files := fstest.MapFS{
		"common.cuh": {Data: []byte("#define LIMIT 32\n")},
		"kernels/scale.cuh": {Data: []byte(`#pragma once
#include "common.cuh"
namespace cudakit { inline namespace gpu {
template <class T, int R, int C> __global__ void __launch_bounds__(LIMIT) scale(T* x, T alpha) {}
}}`)},
	}
	jit := func() (*Module, error) {
		return compiler.CompileSource(t.Context(), files, "kernels/scale.cuh", "cudakit::scale<float,3,5>", testArch(), nil)
	}
	for _, cached := range []bool{false, true} {
		module, err := jit()
		must(t, err)
		equal(t, signatures(module.Kernels), []string{"cudakit::gpu::scale<float, 3, 5>(float* arg0, float arg1)"})
		equal(t, []any{module.Cached, module.Kernels[0].MaxThreads, len(module.Warnings)}, []any{cached, 32, 0})
	}
	files["common.cuh"].Data = []byte("#error changed\n")
	_, err := jit()
	fails(t, err, failure.Input, "from kernels/scale.cuh:2:\ncommon.cuh:1:2: error")
}
