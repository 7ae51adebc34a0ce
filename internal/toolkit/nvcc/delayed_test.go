package nvcc

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"cudakit/internal/toolkit/delay"
)

func TestALibrarysDelayedBuildHasAllOfItsSources(t *testing.T) {
	dir := t.TempDir()
	main := write(t, filepath.Join(dir, "main.cu"), "void other(float*);\nvoid run(float* x) { other(x); }\n")
	with := write(t, filepath.Join(dir, "with.cu"), "__global__ void k(float* x) {\n  *x = 1;\n  __syncthreads();\n}\nvoid other(float* x) { k<<<1, 1>>>(x); }\n")
	for flag, modules := range map[string]int{"-rdc=false": 2, "-rdc=true": 1} {
		built := library(t, realCompiler(t), Request{Path: main, With: []string{with}, Functions: []string{"run"}, Flags: []string{flag}})
		delayed, err := built.Delayed(t.Context())
		must(t, err)
		equal(t, delayed.Places, []delay.Place{{Kind: delay.KernelStart, File: with, Line: 1}, {Kind: delay.AfterBarrier, File: with, Line: 3}})
		contents, err := os.ReadFile(delayed.Path)
		must(t, err)
		if forwards := bytes.Count(contents, []byte(delay.ControlSymbol+" ")); forwards != modules || len(delayed.Controls) != modules {
			t.Errorf("with %s there are %d forwards and the controls %q, want %d", flag, forwards, delayed.Controls, modules)
		}

		built.job.NVCC = "no such program"
		again, err := built.Delayed(t.Context())
		must(t, err)
		equal(t, again, delayed)
	}
}

func TestWithoutLinesAPlaceNamesItsKernel(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), `"quoted".cu`), "__global__ void k(float* x) { *x = 1; }\n")
	delayed, err := compile(t, realCompiler(t), Request{Path: path}).Delayed(t.Context())
	must(t, err)
	equal(t, delayed.Places, []delay.Place{{Kind: delay.KernelStart, Symbol: "_Z1kPf"}})
}

func TestALibraryIsSealedUnlessACallCanDifferFromTheLast(t *testing.T) {
	const shared = "#include <cstdlib>\n#include <iostream>\n__global__ void k(int) {}\nint calls;\nint main() { std::cout << rand() + calls; }\n"
	for body, want := range map[string]bool{
		"int* p; cudaMalloc(&p, 4); k<<<1, 1>>>(1); cudaFree(p);": true,
		"static int seed; k<<<1, 1>>>(seed++);":                   false,
		"k<<<1, 1>>>(rand());":                                    false,
	} {
		path := write(t, filepath.Join(t.TempDir(), "k.cu"), shared+"void run() { "+body+" }\n")
		if built := library(t, realCompiler(t), Request{Path: path, Functions: []string{"run"}}); built.Sealed != want {
			t.Errorf("%s: sealed is %v", body, built.Sealed)
		}
	}
}
