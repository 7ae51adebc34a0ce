package nvcc

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
	"cudakit/internal/base/tool"
)

const pythonVariable = tool.PythonVariable

// torchScript prints the folders of PyTorch, of Python's headers and of the other headers in its prefix.
// Importing torch would take seconds.
const torchScript = `
import importlib.util, os, sysconfig
print(os.path.dirname(importlib.util.find_spec("torch").origin))
print(sysconfig.get_path("include"))
print(os.path.join(sysconfig.get_config_var("prefix"), "include"))
`

func isTorchHeader(header string) bool {
	folder, _, _ := strings.Cut(header, "/")
	return slices.Contains([]string{"torch", "ATen", "c10"}, folder)
}

// torchFolders are what torchScript prints.
type torchFolders struct{ Package, PythonHeaders, PrefixHeaders string }

func (b *builder) python() string { return cmp.Or(b.getenv(pythonVariable), tool.Python()) }

func (b *builder) findTorch(ctx context.Context) (_ torchFolders, found bool) {
	printed, err := tool.Command{Path: b.python(), Args: []string{"-c", torchScript}, Env: b.Env}.Run(ctx)
	lines := strings.Split(strings.TrimSpace(printed.Stdout), "\n")
	if err != nil || printed.Failed || len(lines) < 3 {
		return torchFolders{}, false
	}
	lines = lines[len(lines)-3:] // a start-up script may print too
	return torchFolders{lines[0], lines[1], lines[2]}, true
}

// useTorch adds the folders and flags with which torch.utils.cpp_extension builds a .cu file.
func (b *builder) useTorch(ctx context.Context, header string) error {
	torch, found := b.findTorch(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if !found {
		return failure.Machine.Errorf("%s includes %s, but %s finds no PyTorch; run `%[3]s -m pip install torch`, "+
			"or set %s to a Python that has it", b.shownAs, header, b.python(), pythonVariable)
	}
	b.torch = torch
	o := &b.Options
	// conda-forge and Debian keep some or all of the headers outside the package.
	places := []string{torch.Package + "/include", torch.PrefixHeaders}
	headers := cmp.Or(folderWith(places, "torch/extension.h"), places[0])
	o.SystemIncludes = append(o.SystemIncludes, headers+"/torch/csrc/api/include", torch.PythonHeaders)
	for _, folder := range slices.Compact([]string{headers, cmp.Or(folderWith(places, "pybind11/pybind11.h"), headers)}) {
		if folder != "/usr/include" { // naming that one breaks the C++ library's #include_next
			o.SystemIncludes = append(o.SystemIncludes, folder)
		}
	}
	// PyTorch's CUDA headers include those of cuSPARSE and cuSOLVER, which pip has put beside it.
	besideTorch, _ := filepath.Glob(filepath.Dir(torch.Package) + "/nvidia/*/include")
	o.SystemIncludes = append(o.SystemIncludes, besideTorch...)
	o.Flags = append(slices.Clip(o.Flags), "--expt-relaxed-constexpr")
	if b.Product == productExtension {
		o.Std = cmp.Or(o.Std, torch.standard())
	}
	defines := append([]string{"TORCH_EXTENSION_NAME=cudakit_extension", "TORCH_API_INCLUDE_EXTENSION_H"}, noHalfOperators...)
	if torch.hasOldStrings() {
		defines = append(defines, "_GLIBCXX_USE_CXX11_ABI=0")
	}
	for _, define := range defines {
		// The user's own -D or -U wins: many extensions are built with -U__CUDA_NO_HALF_OPERATORS__.
		if !strings.Contains(strings.Join(slices.Concat(o.Flags, o.Macros), " "), macroName(define)) {
			o.Macros = append(slices.Clip(o.Macros), "-D"+define)
		}
	}
	return nil
}

// noHalfOperators are the macros with which PyTorch turns off the arithmetic of CUDA's own 16-bit types.
var noHalfOperators = []string{
	"__CUDA_NO_HALF_OPERATORS__", "__CUDA_NO_HALF_CONVERSIONS__", "__CUDA_NO_BFLOAT16_CONVERSIONS__", "__CUDA_NO_HALF2_OPERATORS__",
}

// allowHalfOperators drops those macros, as many projects' own builds do, and reports whether there were any.
func (b *builder) allowHalfOperators() bool {
	before := len(b.Options.Macros)
	b.Options.Macros = slices.DeleteFunc(slices.Clone(b.Options.Macros), func(macro string) bool {
		return slices.Contains(prefixed("-D", noHalfOperators), macro)
	})
	return len(b.Options.Macros) < before
}

// standard is the C++ with which this PyTorch builds extensions.
func (t torchFolders) standard() string {
	script, _ := os.ReadFile(t.Package + "/utils/cpp_extension.py")
	if bytes.Contains(script, []byte("-std=c++20")) && !bytes.Contains(script, []byte("'-std=c++17'")) {
		return "c++20"
	}
	return "c++17"
}

// hasOldStrings reports whether PyTorch was built with the std::string of before C++11, as most wheels were until 2.6.
func (t torchFolders) hasOldStrings() bool {
	library, _ := os.ReadFile(t.Package + "/lib/libc10.so")
	return bytes.Contains(library, []byte("torchCheckFailEPKcS2_jRKSs"))
}

// torchLibraries are those of PyTorch's libraries that an extension may need, and that this one has.
func (b *builder) torchLibraries() []string {
	return slices.DeleteFunc([]string{"c10", "torch_cpu", "c10_cuda", "torch_cuda"}, func(name string) bool {
		return !isRegular(b.torch.Package + "/lib/lib" + name + ".so")
	})
}
