package nvcc

import (
	"debug/elf"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cudakit/internal/base/abi"
	"cudakit/internal/base/failure"
)

const functionsFile = "testdata/functions.cu"

func library(t *testing.T, c *Compiler, r Request) *Library {
	t.Helper()
	r.Arch = testArch()
	built, err := c.CompileLibrary(t.Context(), r)
	must(t, err)
	return built
}

// functionSignatures puts the number of required parameters after each.
func functionSignatures(functions []Function) (all []string) {
	for _, f := range functions {
		all = append(all, fmt.Sprint(f.Signature(), " ", f.Required))
	}
	return all
}

func TestFunctionsOfEveryKind(t *testing.T) {
	compiler := realCompiler(t)
	request := Request{Path: functionsFile, Kernels: []string{"tiled<int,2>", "fill"}, Functions: []string{
		"hidden", "fill", "plain", "launch<half>", "gamma", "over(float*, int)", "over(float* x)", "labelled", "Launcher::run",
	}}
	built := library(t, compiler, request)
	equal(t, functionSignatures(built.Functions), []string{
		"hidden(float* x, int n, cudaStream_t stream) 1", "fill(const float* x, size_t n) 2", "plain(unsigned long long seed, bool arg1) 2",
		"ns::launch<__half>(__half* x, const Shape shape) 2", "ns::gamma(long* x) 1", "over(float* x, int n) 2", "over(float* x) 1",
		"labelled(int* x) 1", "Launcher::run(short* x) 1",
	})
	equal(t, built.Functions[0].Params[2].Type.Kind, abi.Stream)
	equal(t, layouts(built.Functions[3].Params), "*f16, const 16{rows@0:i32 scale@8:f64}")
	equal(t, signatures(built.Kernels), []string{"tiled<int, 2>(int* x)", "fill(float* x)"})
	equal(t, []any{built.Variables[0].Name, built.Kernels[1].Reads, built.Warnings}, []any{"taps", []string{"taps"}, []string(nil)})

	again := library(t, compiler, request)
	equal(t, []any{again.Cached, again.Path, again.Functions}, []any{true, built.Path, built.Functions})
	equal(t, built.SourceSHA256, compile(t, compiler, Request{Path: functionsFile}).SourceSHA256)

	file, err := elf.Open(built.Path)
	must(t, err)
	defer func() { must(t, file.Close()) }()
	symbols, err := file.DynamicSymbols()
	must(t, err)
	for _, symbol := range symbols {
		if symbol.Section != elf.SHN_UNDEF && !strings.HasPrefix(symbol.Name, "cudakit_") {
			t.Errorf("%s is exported", symbol.Name)
		}
	}
}

func TestListing(t *testing.T) {
	functions, err := realCompiler(t).Functions(t.Context(), Request{Path: functionsFile, Arch: testArch()})
	must(t, err)
	equal(t, functionSignatures(functions), []string{
		"fill(const float* x, size_t n) 2", "hidden(float* x, int n, cudaStream_t stream) 1", "labelled(int* x) 1",
		"needsElsewhere(float* x) 1", "ns::gamma(long* x) 1", "ns::launch<class T, int N = 16>(T* x, const Shape& shape) 0",
		"over(float* x) 1", "over(float* x, int n) 2", "plain(unsigned long long seed, bool arg1) 2",
	})
}

func TestFunctionsThatCannotBeCalled(t *testing.T) {
	compiler := realCompiler(t)
	for name, want := range map[string][]string{
		"hiden":          {"no host function hiden", "'hidden'"},
		"tgamma":         {"no host function tgamma"},
		"main":           {"never runs main"},
		"tiled<int,2>":   {"is a kernel", "--kernel"},
		"twice":          {"__device__ function"},
		"over":           {"several", "'over(float* x)', 'over(float* x, int n)'"},
		"over(char*)":    {"does not fit a function"},
		"ns::launch":     {"is a template", "<class T, int N = 16>"},
		"takesVector":    {"parameter values has the type vector<float"},
		"takesReference": {"parameter count has the type int&"},
		"takesCallback":  {"parameter callback has the type function pointer"},
		"needsElsewhere": {"uses elsewhere(float*, int)", "--with", "--link"},
	} {
		_, err := compiler.CompileLibrary(t.Context(), Request{Path: functionsFile, Arch: testArch(), Functions: []string{name}})
		fails(t, err, failure.Input, want...)
		lacks(t, err.Error(), "cudakit_", "ck_")
		equal(t, errors.As(err, new(*CompileError)), name == "over(char*)")
	}
	for _, name := range []string{"hidden", "launch<float>"} {
		_, err := compiler.Compile(t.Context(), Request{Path: functionsFile, Arch: testArch(), Kernels: []string{name}})
		fails(t, err, failure.Input, "is a host function", "--call")
	}
}

func TestMoreSources(t *testing.T) {
	compiler := realCompiler(t)
	t.Chdir(t.TempDir())
	write(t, "api.h", "void launch(float*, int = 2);\n")
	write(t, "value.h", "using Count = int;\n")
	request := Request{Path: "api.h", Functions: []string{"launch"}, With: []string{"api.h", write(t, "impl.cpp",
		"#include \"value.h\"\n"+emptyKernel+"void launch(float* data, Count count) { k<<<1, 1>>>(nullptr); }\nint main() {}\n")}}
	built := library(t, compiler, request)
	equal(t, functionSignatures(built.Functions), []string{"launch(float* data, Count count) 1"})
	request.Arch = testArch()
	listed, err := compiler.Functions(t.Context(), request)
	must(t, err)
	equal(t, functionSignatures(listed), functionSignatures(built.Functions))

	write(t, "value.h", "using Count = oops;\n")
	_, err = compiler.CompileLibrary(t.Context(), request)
	fails(t, err, failure.Input, "\nvalue.h(1): error")
}

func TestNVIDIAsLibrariesAreLinkedWhenUsed(t *testing.T) {
	compiler := realCompiler(t)
	path := write(t, filepath.Join(t.TempDir(), "k.cpp"), `
struct cublasContext;
extern "C" int curandGetVersion(int*), cuInit(unsigned), nvjpegCreateSimple(void*);
void curand(int* x) { curandGetVersion(x); }
void driver() { cuInit(0); }
void jpeg() { nvjpegCreateSimple(0); }
void blas(cublasContext* handle) {}
void none() {}
`)
	folders := toolkitFolders(compiler.Path, "lib64", "lib", "lib64/stubs", "lib/stubs")
	for function, name := range map[string]string{"curand": "curand", "driver": "cuda", "jpeg": "nvjpeg", "blas": "cublas", "none": ""} {
		built, err := compiler.CompileLibrary(t.Context(), Request{Path: path, Arch: testArch(), Functions: []string{function}})
		if err != nil && name != "" && folderWith(folders, "lib"+name+".so") == "" {
			fails(t, err, failure.Machine, "lib"+name+", which is not installed", " install ")
			continue
		}
		must(t, err)
		file, err := elf.Open(built.Path)
		must(t, err)
		needed, _ := file.ImportedLibraries()
		rpath, _ := file.DynString(elf.DT_RUNPATH)
		must(t, file.Close())
		needed = slices.DeleteFunc(needed, func(n string) bool { return !strings.HasPrefix(n, "libcu") && !strings.HasPrefix(n, "libnv") })
		got, _, _ := strings.Cut(strings.TrimPrefix(strings.Join(needed, " "), "lib"), ".so")
		equal(t, []any{got, len(needed) <= 1}, []any{name, true})
		lacks(t, strings.Join(rpath, ":"), "stubs")
		if function == "blas" {
			equal(t, built.Functions[0].Params[0].Type.Kind, abi.BlasHandle)
		}
	}
}
