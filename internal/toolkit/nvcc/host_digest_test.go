package nvcc

import (
	"fmt"
	"path/filepath"
	"testing"
)

func TestADigestChangesWithWhatTheFunctionReaches(t *testing.T) {
	const same, differs, unknown = "same", "differs", "unknown"
	functions := []struct{ body, want string }{
		{`(float* y, int n) { for (int i = 0; i < n; ++i) y[i] = expf(y[i] * 0.3f); puts("done"); }`, same},
		{"(float* y, int n) { std::vector<double> sums(n); for (int i = 0; i < n; ++i) sums.at(i % 7) += y[i]; *y = sums[0]; }", same},
		{"(float* y) { *y *= M + 0.25f; }", differs},
		{"(float* y, int n) { *y = table[n]; }", differs},
		{"(float* y) { *y = helper(*y); }", differs},
		{"(float* y) { *y = elsewhere(*y); }", differs},
		{`(float* y) { *y = strtof(M == 1 ? "1.5" : "2.5", nullptr); }`, differs},
		{"(float* y, int n = M) { *y = n; }", differs},
		{"(float* y) { try { *y = std::vector<float>(2).at(*y); } catch (const std::exception&) { *y = 0; } }", unknown},
		{"(float* y) { *y = state; }", unknown},
		{"(float* y) { k<<<1, 1>>>(y); }", unknown},
	}
	source := `#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>
__global__ void k(float* y) { *y = M; }
const float table[] = {1, M, 3};
float state = rand() * M;
__attribute__((noinline)) static float helper(float x) { return x + M; }
float elsewhere(float x);
`
	folder := t.TempDir()
	request := Request{With: []string{write(t, filepath.Join(folder, "with.cpp"), "float elsewhere(float x) { return x * M; }\n")}}
	for i, f := range functions {
		request.Functions = append(request.Functions, fmt.Sprint("f", i))
		source += fmt.Sprintf("void f%d%s\n", i, f.body)
	}
	request.Path = write(t, filepath.Join(folder, "k.cu"), source)
	build := func(define string) []Function {
		request.Defines = []string{define}
		return library(t, realCompiler(t), request).Functions
	}
	one, two := build("M=1"), build("M=2")
	for i, f := range functions {
		got := differs
		switch one[i].Digest {
		case "":
			got = unknown
		case two[i].Digest:
			got = same
		}
		if got != f.want {
			t.Errorf("%s: %s, want %s", f.body, got, f.want)
		}
	}
}
