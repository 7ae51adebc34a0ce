package inspect

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"cudakit/internal/frontend"
	"cudakit/internal/frontend/cuda"
	"cudakit/internal/launch"
	"cudakit/internal/toolkit/nvcc"
)

// FallbackArch is what a file is compiled for with no GPU to go by.
const FallbackArch = "sm_90"

func (in *inspector) inspectFiles(ctx context.Context) error {
	build := in.Request.Build
	build.With = nil // which would have the kernels built as a library
	request := frontend.Request{Source: &frontend.Source{Build: build}}
	host := &frontend.Host{Pool: frontend.NewPool(ctx, runtime.GOMAXPROCS(0)/2-1, nil), Notice: func(text string) { in.parent.Send(message{Notice: text}) }}
	defer host.Pool.Close()
	files := cuda.New(host)
	if err := files.Validate(request); err != nil {
		return err
	}
	device, err := in.useGPU()
	if err != nil {
		return err
	}
	native := FallbackArch
	if device != nil {
		host.Target = frontend.Target{Device: device.Properties(), Driver: in.driver}
		native = host.Device.Architecture()
	}
	compiler, err := nvcc.FindFor(cuda.GPUOf(host.Target))
	if err != nil {
		return err
	}
	units, err := files.Compile(request, native)
	if err != nil {
		return err
	}
	if err := in.listFunctions(ctx, compiler, units); err != nil {
		return err
	}
	in.Architectures = []string{units[0].Arch}
	if device != nil && strings.TrimRight(units[0].Arch, "af") != native {
		in.note("the occupancy is unknown: the code is for %s and the GPU is %s", units[0].Arch, native)
		device, in.Device = nil, nil
	}
	for _, unit := range units {
		if len(unit.Kernels)+len(unit.Templates)+len(in.Functions) == 0 {
			return fmt.Errorf("%s has no kernel; mark a function __global__", unit.Request.Path)
		}
		for _, kernel := range unit.Kernels {
			if err := in.addKernel(ctx, device, unit, kernel); err != nil {
				return err
			}
		}
		for _, template := range unit.Templates {
			if len(unit.Request.Kernels) == 0 && !slices.Contains(in.Templates, template) {
				in.Templates = append(in.Templates, template)
			}
		}
	}
	return nil
}

func (in *inspector) listFunctions(ctx context.Context, compiler *nvcc.Compiler, units []cuda.Unit) error {
	var listed []string
	for _, unit := range units {
		if unit.Err != nil {
			return fmt.Errorf("%s: %w", unit.Label, unit.Err)
		}
		if in.Request.PTX || in.Request.SASS || len(unit.Request.Kernels) > 0 || slices.Contains(listed, unit.Request.Path) {
			continue
		}
		request := unit.Request
		listed, request.With = append(listed, request.Path), in.Request.Build.With
		functions, err := compiler.Functions(ctx, request)
		if err != nil {
			in.note("the host functions of %s are unknown: %v", request.Path, err)
		}
		for _, f := range functions {
			in.Functions = append(in.Functions, f.Signature())
		}
	}
	return ctx.Err()
}

func (in *inspector) addKernel(ctx context.Context, device launch.Device, unit cuda.Unit, kernel nvcc.Kernel) (err error) {
	k := inspected{
		Name: kernel.NameAmong(unit.AllKernels), Variant: unit.Label, Signature: kernel.Signature(), DynamicShared: kernel.UsesDynamicShared,
		SpillStoreBytes: &kernel.SpillStoreBytes, SpillLoadBytes: &kernel.SpillLoadBytes,
	}
	k.setCompiled(kernel, unit.Arch)
	if device != nil {
		module, err := device.Load(unit.CubinPath)
		if err != nil {
			return err
		}
		loaded := &launch.Kernel{Instantiation: kernel.Name}
		loaded.Handle, err = module.Kernel(kernel.Symbol)
		if err == nil {
			err = in.setLoaded(&k, device, loaded)
		}
		if err = cmp.Or(err, module.Unload()); err != nil {
			return err
		}
	}
	if in.Request.PTX {
		k.PTX = unit.PTX(kernel)
	}
	if in.Request.SASS {
		k.SASS, err = nvcc.SASS(ctx, unit.CubinPath, kernel.Symbol, unit.Arch)
	}
	in.Kernels = append(in.Kernels, k)
	return err
}
