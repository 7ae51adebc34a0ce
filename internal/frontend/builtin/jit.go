package builtin

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

	"cudakit/csrc"
	"cudakit/internal/base/dtype"
	"cudakit/internal/frontend/cuda"
	"cudakit/internal/launch"
	"cudakit/internal/toolkit/nvcc"
)

// shapeCompiler returns a Planner.Compile, for --dispatch jit. A sweep loads each shape once.
func (b *builtins) shapeCompiler(ctx context.Context) func(*launch.Kernel, dtype.Type, int64, int64) (*launch.Kernel, error) {
	return func(generic *launch.Kernel, t dtype.Type, rows, cols int64) (*launch.Kernel, error) {
		key := generic.Key
		key.Rows, key.Cols = rows, cols
		if b.compiled[key] != nil {
			return b.compiled[key], nil
		}
		module, err := compileShape(ctx, cuda.GPUOf(b.host.Target), generic.Function(), key, t, b.host.Device.Architecture())
		if err != nil {
			return nil, fmt.Errorf("--dispatch jit: %w", err)
		}
		device, err := b.host.Open()
		if err != nil {
			return nil, err
		}
		code, err := device.Load(module.CubinPath)
		if err != nil {
			return nil, err
		}
		kernel := &launch.Kernel{Key: key, Instantiation: fmt.Sprintf("%s<%s,%d,%d>", generic.Function(), t.CPP(), rows, cols), ParameterSizes: generic.ParameterSizes}
		kernel.Handle, err = code.Kernel(module.Kernels[0].Symbol)
		if err == nil {
			b.compiled[key] = kernel
		}
		return kernel, err
	}
}

// compileShape builds one instantiation of a built-in from the sources in the binary.
func compileShape(ctx context.Context, gpu nvcc.GPU, function string, key launch.Key, t dtype.Type, arch string) (*nvcc.Module, error) {
	compiler, err := nvcc.FindFor(gpu)
	if err != nil {
		return nil, err
	}
	element := t.CPP()
	if t == dtype.F16 || t == dtype.BF16 {
		element = launch.GPUNamespace + element
	}
	return compiler.CompileSource(ctx, csrc.Files, headerOf(function, key.Kernel),
		fmt.Sprintf("%s%s<%s,%d,%d>", launch.GPUNamespace, function, element, key.Rows, key.Cols), arch, []string{"-std=c++17"})
}

// headerOf is the file named after the function, or else after its kernel.
func headerOf(function, kernel string) string {
	own := "kernels/" + function + ".cuh"
	if _, err := fs.Stat(csrc.Files, own); err == nil {
		return own
	}
	return "kernels/" + strings.ReplaceAll(kernel, "-", "_") + ".cuh"
}
