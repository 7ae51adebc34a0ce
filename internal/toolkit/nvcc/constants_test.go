package nvcc

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"cudakit/internal/base/failure"
)

func TestWithConstants(t *testing.T) {
	ourLines := regexp.MustCompile(`\n#define cudakit_constant_N\n#line \d+\n`)
	withSeven := func(source string) string {
		edited, _ := withConstants(source, []string{"N=7"})
		return ourLines.ReplaceAllString(edited, "")
	}
	for source, want := range map[string]string{
		"#define N 16 // a tile\nint a[N];":                         "#define N 7\nint a[N];",
		"  #  define N (4 * \\\n 4)\nx":                             "  #define N 7\nx",
		"static constexpr unsigned N{16};":                          "static constexpr unsigned N= 7;",
		"const int M = f(1, 2), N = Of<1, M>::value, K = 3;":        "const int M = f(1, 2), N = 7, K = 3;",
		"int const N =\n 1'000;":                                    "int const N = 7;",
		"void f(const float* x) { const uint N = 64; g<N>(x); }":    "void f(const float* x) { const uint N = 7; g<N>(x); }",
		"template <const int N = 2> struct S { constexpr T N = 1;}": "template <const int N = 2> struct S { constexpr T N = 7;}",
		"const char* s = \";\"; int N = 1; const int N = 2;":        "const char* s = \";\"; int N = 1; const int N = 7;",
	} {
		equal(t, withSeven(source), want)
	}
	// A definition that was missed would keep its value unnoticed, if the name has another.
	for _, around := range []string{
		"const auto f = [&] { @ };", "template <int M = 1 << 2> void f() { @ }", "template <int const N = 2> struct S { @ };",
		"auto f(float const* x) -> int { @ }", "const S& operator=(const S& s) { return s; } @", "alignas(8) @", "int f() const override { @ }",
	} {
		equal(t, withSeven(strings.Replace(around, "@", "constexpr int N = 1;", 1)), strings.Replace(around, "@", "constexpr int N = 7;", 1))
	}
	for _, source := range []string{
		"int N = 16;", "// const int N = 16;", "/* \n#define N 16 \n*/", `puts("const int N = 16;");`, "#define N(x) x", "#define NN 1",
		"const int NN = N;", "constexpr int N() { return 1; }", "void f(int a, int const N = 3) { N = 4; }", "if constexpr (a) N = 3;",
		"int f() const { int N = 1; }", "for (const auto& x : all) N = x;", "const bool same = N == 3;", "const int N =", "const int N = (",
	} {
		equal(t, withSeven(source), source)
	}
}

func TestConstantsAreSetInACopy(t *testing.T) {
	c, folder := realCompiler(t), filepath.Join(t.TempDir(), `a b\c`)
	header := write(t, filepath.Join(folder, "width.h"), "using Element = float;\n#define WIDTH 2\n")
	source := write(t, filepath.Join(folder, "k.cu"), `#include "width.h"
#ifndef WIDTH
#define WIDTH 1
const int kTile = 1;
#endif
constexpr int kTile =
    16;
__global__ void k(Element* x) { __shared__ Element tile[kTile]; tile[threadIdx.x] = *x; __syncthreads(); *x = tile[1]; }
static_assert(kTile > 1, "too small");
#if __CUDA_ARCH__ >= 500
constexpr int kOnDevice = 1;
static_assert(kOnDevice == 2);
#endif
`)
	with := func(constant string) Request {
		return Request{Path: source, Constants: []string{constant, "kOnDevice=2"}, Arch: testArch()}
	}
	module := compile(t, c, with("kTile=64"))
	equal(t, module.Kernels[0].SharedBytes, 256)
	equal(t, module.Kernels[0].Params[0].Name, "x")
	equal(t, module.Files, []string{source, header})
	equal(t, compile(t, c, with("kTile=64")).Cached, true)
	equal(t, compile(t, c, with("kTile=32")).Kernels[0].SharedBytes, 128)

	_, err := c.Compile(t.Context(), with("kTile=1"))
	fails(t, err, failure.Input, "k.cu(9)", "too small")
	if strings.Contains(err.Error(), "cudakit_source") {
		t.Error(err)
	}
	_, err = c.Compile(t.Context(), with("WIDTH=4"))
	fails(t, err, failure.Input, "--const WIDTH would do nothing")
}
