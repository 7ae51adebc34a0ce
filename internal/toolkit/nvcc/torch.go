package nvcc

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
	"cudakit/internal/base/tool"
)

const pythonVariable = "CUDAKIT_PYTHON"

// findTorch prints the folders of PyTorch, of Python's headers and of the other headers in its prefix.
// Importing torch would take seconds.
const findTorch = `
import importlib.util, os, sysconfig
print(os.path.dirname(importlib.util.find_spec("torch").origin))
print(sysconfig.get_path("include"))
print(os.path.join(sysconfig.get_config_var("prefix"), "include"))
`

func isTorchHeader(header string) bool {
	folder, _, _ := strings.Cut(header, "/")
	return slices.Contains([]string{"torch", "ATen", "c10"}, folder)
}

// useTorch adds the folders and flags with which torch.utils.cpp_extension builds a .cu file.
func (b *builder) useTorch(ctx context.Context, header string) error {
	python := cmp.Or(os.Getenv(pythonVariable), "python3")
	printed, err := tool.Command{Path: python, Args: []string{"-c", findTorch}}.Run(ctx)
	folders := strings.Split(strings.TrimSpace(printed.Stdout), "\n")
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil || printed.Failed || len(folders) < 3 {
		return failure.Machine.Errorf("%s includes %s, but %s finds no PyTorch; run `%[3]s -m pip install torch`, "+
			"or set %s to a Python that has it", b.shownAs, header, python, pythonVariable)
	}
	folders = folders[len(folders)-3:] // a start-up script may print too
	b.torch = folders[0]
	o := &b.Options
	// conda-forge and Debian keep some or all of the headers outside the package.
	places := []string{b.torch + "/include", folders[2]}
	headers := cmp.Or(folderWith(places, "torch/extension.h"), places[0])
	o.SystemIncludes = append(o.SystemIncludes, headers+"/torch/csrc/api/include", folders[1])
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
		name, _, _ := strings.Cut(define, "=")
		if !strings.Contains(strings.Join(slices.Concat(o.Flags, o.Defines), " "), name) {
			o.Defines = append(slices.Clip(o.Defines), define)
		}
	}
	return nil
}
