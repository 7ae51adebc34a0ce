package nvcc

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
	"cudakit/internal/base/tool"
)

const pythonVariable = "CUDAKIT_PYTHON"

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

func (b *builder) python() string { return cmp.Or(b.getenv(pythonVariable), "python3") }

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
	o.Flags = append(slices.Clip(o.Flags), "--expt-relaxed-constexpr")
	for _, define := range []string{
		"TORCH_EXTENSION_NAME=cudakit_extension", "TORCH_API_INCLUDE_EXTENSION_H", "__CUDA_NO_HALF_OPERATORS__",
		"__CUDA_NO_HALF_CONVERSIONS__", "__CUDA_NO_BFLOAT16_CONVERSIONS__", "__CUDA_NO_HALF2_OPERATORS__",
	} {
		// The user's own -D or -U wins: many extensions are built with -U__CUDA_NO_HALF_OPERATORS__.
		if !strings.Contains(strings.Join(slices.Concat(o.Flags, o.Macros), " "), macroName(define)) {
			o.Macros = append(slices.Clip(o.Macros), "-D"+define)
		}
	}
	return nil
}
