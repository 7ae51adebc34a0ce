package nvcc

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
)

const tensorsFile = "testdata/tensors.cpp"

func TestTakeTensors(t *testing.T) {
	compiler := realCompiler(t)
	t.Setenv(pythonVariable, "false") // the answer needs no PyTorch
	request := Request{Path: tensorsFile, Arch: testArch()}
	for name, want := range map[string]bool{
		"affine": true, "forward": true, "by_macro": true, "ramp": true, "fill": true,
		"pointers": false, "both(float*)": false, "both(at::Tensor)": true,
	} {
		request.Functions = []string{name}
		take, err := compiler.TakeTensors(t.Context(), request)
		must(t, err)
		if take[0] != want {
			t.Errorf("%s takes tensors: %v, want %v", name, take[0], want)
		}
	}
	for name, want := range map[string]string{
		"afine": "no host function afine", "both": "several functions", "mixed": "the parameter float* out", "ramp": "is a template",
	} {
		request.Functions = []string{name}
		_, err := compiler.CompileExtension(t.Context(), request)
		fails(t, err, failure.Input, want)
	}

	compiler.Path = "false" // and for another file, no compiler
	take, err := compiler.TakeTensors(t.Context(), Request{Path: functionsFile, Arch: testArch(), Functions: []string{"hidden"}})
	must(t, err)
	equal(t, take, []bool{false})
}

// callExtension also loads a copy, as it would another version of the file.
const callExtension = `
import importlib.util, shutil, sys, torch
def load(path):
    spec = importlib.util.spec_from_file_location("cudakit_module", path)
    return importlib.util.module_from_spec(spec)
m = load(sys.argv[1])
affine, fill, ramp, both = (getattr(m, name) for name in ("ops::affine", "ops::fill", "ramp<int>", "both(at::Tensor)"))
assert getattr(load(shutil.copy(sys.argv[1], sys.argv[2])), "ops::affine") is not affine
x = torch.ones(2)
print(affine(x), affine(x, scale=3), affine(x, x, 1))
index = torch.zeros(2, dtype=torch.int64)
print(fill(index, 7), index, ramp(2), both(x))
try:
    affine(torch.ones(1, 1))
except RuntimeError as error:
    print(repr(error))
`

func TestExtension(t *testing.T) {
	compiler, python := realCompiler(t), cmp.Or(os.Getenv(pythonVariable), "python3")
	if exec.Command(python, "-c", "import torch").Run() != nil {
		t.Skip("this needs PyTorch, in python3 or CUDAKIT_PYTHON")
	}
	request := Request{Path: tensorsFile, Arch: testArch(), Functions: []string{"forward", "fill", "ramp<int>", "both(at::Tensor)"}}
	built, err := compiler.CompileExtension(t.Context(), request)
	must(t, err)
	equal(t, built.Warnings, nil)
	equal(t, built.Functions[0].Name, "ops::affine")
	equal(t, built.Functions[0].Params[:3], []TensorParam{
		{Name: "in", Type: "at::Tensor const&", Kind: TensorValue},
		{Name: "bias", Type: "std::optional<at::Tensor>", Kind: TensorValue, Default: "std::nullopt"},
		{Name: "scale", Type: "float", Kind: NumberValue, Element: dtype.F32, HasElement: true, Default: "kScale"},
	})
	equal(t, built.Functions[1].Params[0], TensorParam{Name: "index", Type: "at::Tensor&", Kind: TensorValue, Element: dtype.I64, HasElement: true})

	printed, err := exec.Command(python, "-c", callExtension, built.Path, filepath.Join(t.TempDir(), "copy.so")).CombinedOutput()
	equal(t, string(printed), "tensor([2., 2.]) tensor([3., 3.]) tensor([2., 2.])\n"+
		"None tensor([7, 0]) tensor([0, 1], dtype=torch.int32) (tensor([1., 1.]), tensor([-1., -1.]))\n"+
		"RuntimeError('one dimension; no more')\n")
	must(t, err)

	again, err := compiler.CompileExtension(t.Context(), request)
	must(t, err)
	equal(t, again.Cached, true)
	equal(t, again.Functions, built.Functions)
}

// fakeTorch makes a PyTorch of one header, and returns the folder of its package.
func fakeTorch(t *testing.T, header string) string {
	prefix := t.TempDir()
	write(t, prefix+"/torch/include/torch/extension.h", header)
	t.Setenv(pythonVariable, write(t, prefix+"/python", "#!/bin/sh\nprintf '"+prefix+"/%s\\n' torch include/python include\n"))
	return prefix + "/torch"
}

func TestHalfOperatorsAreTurnedOnIfNeeded(t *testing.T) {
	compiler := realCompiler(t)
	fakeTorch(t, "#include <cuda_bf16.h>\n#include <cuda_fp16.h>\n")
	for _, code := range []string{"__global__ void k(half2* x) { *x = *x + *x; }", "__global__ void k(__nv_bfloat16* x) { *x = 1.5f; }"} {
		path := write(t, filepath.Join(t.TempDir(), "k.cu"), "#include <torch/extension.h>\n"+code)
		equal(t, len(compile(t, compiler, Request{Path: path}).Kernels), 1)
	}
}

func TestPyTorchWithOldStrings(t *testing.T) {
	compiler := realCompiler(t)
	folder := fakeTorch(t, "#include <string>\nstatic_assert(sizeof(std::string) == sizeof(void*));\n")
	source := write(t, folder+"/lib/c10.cpp", "#include <string>\n"+
		"namespace c10::detail { void torchCheckFail(const char*, const char*, unsigned, const std::string&) {} }\n")
	must(t, exec.Command("g++", "-shared", "-fPIC", "-D_GLIBCXX_USE_CXX11_ABI=0", source, "-o", folder+"/lib/libc10.so").Run())
	compile(t, compiler, Request{Path: write(t, filepath.Join(t.TempDir(), "k.cu"), "#include <torch/extension.h>\n"+emptyKernel)})
}

func TestConstantsReachDefaults(t *testing.T) {
	compiler := realCompiler(t)
	path := write(t, filepath.Join(t.TempDir(), "k.cu"), "#include <torch/types.h>\n#define EPS 1\nvoid f(at::Tensor x, int eps = EPS) {}\n")
	j, err := compiler.fileJob(Request{Path: path, Arch: testArch(), Constants: []string{"EPS=25"}}, productExtension)
	must(t, err)
	o, err := compiler.readOutline(t.Context(), j)
	must(t, err)
	bound, err := o.bind(typedName{Base: "f"}, path)
	must(t, err)
	equal(t, bound.Defaults, []string{"", "25"})
}
