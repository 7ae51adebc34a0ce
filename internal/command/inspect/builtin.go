package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
	"cudakit/internal/frontend/cuda"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/toolkit/nvcc"
)

// chooseEntries filters a kernel's entries. For code, what is not given is what `run` would take.
func (r Request) chooseEntries() (launch.Table, error) {
	kernel, filter, forCode := r.Filter.Kernel, r.Filter, r.PTX || r.SASS
	all := launch.CPU().Table().Of(kernel) // both executors have the same entries
	if forCode {
		filter.Variant, filter.DType = cmp.Or(filter.Variant, kernels.Tuned), cmp.Or(filter.DType, dtype.F32.String())
	}
	genericOnly := forCode && !r.HasRows && !r.HasCols
	entries := slices.DeleteFunc(slices.Clone(all), func(k *launch.Kernel) bool {
		return filter.Variant != "" && filter.Variant != "all" && !k.Serves(filter.Variant) ||
			filter.DType != "" && k.DType != "" && k.DType != filter.DType ||
			(r.HasRows || genericOnly) && k.Rows != filter.Rows || r.HasCols && k.Cols != filter.Cols
	})
	if len(entries) == 0 {
		return nil, fmt.Errorf("%s has no such instantiation; `cudakit list` shows its types and shapes, and --rows 0 is the generic one", kernel)
	}
	return entries, nil
}

var integerSuffix = regexp.MustCompile(`\b(\d+)[ul]+\b`)

// tableName spells a demangled name as the dispatch table does.
func tableName(name string) string {
	name = strings.NewReplacer(launch.GPUNamespace, "", " ", "").Replace(name)
	return strings.Replace(integerSuffix.ReplaceAllString(name, "$1"), ",0,0>", ">", 1)
}

// ownCode returns this executable's path, and the kernels that cuobjdump finds in it.
func ownCode(ctx context.Context) (path string, code []nvcc.Embedded, err error) {
	if launch.CUDA() == nil {
		return "", nil, failure.Machine.Errorf("this binary was built without CUDA; run `make build` with nvcc or micromamba on the PATH")
	}
	path, err = os.Executable()
	if err == nil {
		code, err = nvcc.EmbeddedKernels(ctx, path)
	}
	return path, code, err
}

func (in *inspector) inspectBuiltin(ctx context.Context) error {
	entries, err := in.Request.chooseEntries()
	if err != nil {
		return err
	}
	device, err := in.useGPU()
	if err != nil {
		return err
	}
	arch := cuda.ArchName(in.Request.Build.Arch)
	if gpu := launch.CUDA(); gpu != nil {
		_, in.Architectures = gpu.Build()
		if arch != "" && !slices.Contains(in.Architectures, arch) {
			return fmt.Errorf("this binary has no code for %s; choose from %s, or rebuild with CUDA_ARCH", arch, strings.Join(in.Architectures, ", "))
		}
	}
	if device != nil && arch != "" && arch != device.Properties().Architecture() {
		in.note("the occupancy is unknown: the GPU is %s and not %s", device.Properties().Architecture(), arch)
		device, in.Device = nil, nil
	}
	path, code, err := ownCode(ctx)
	switch {
	case err != nil && (in.Request.PTX || in.Request.SASS || errors.Is(err, context.Canceled)):
		return err
	case err != nil && device == nil:
		in.note("the registers and memory are unknown: %v", err)
	case err != nil:
		in.note("the parameters are unknown: %v", err)
	}
	if device != nil && slices.Contains(in.Architectures, device.Properties().Architecture()) {
		arch = device.Properties().Architecture()
	}
	for _, entry := range entries {
		for _, k := range describeEntry(entry, code, arch) {
			if device != nil {
				if err := in.setLoaded(&k, device, device.Table().Find(entry.Key)); err != nil {
					return err
				}
			}
			if err := k.setEmbeddedCode(ctx, path, in.Request); err != nil {
				return err
			}
			in.Kernels = append(in.Kernels, k)
		}
	}
	return nil
}

// describeEntry returns an entry once for each architecture, or with nothing known if it has no code.
func describeEntry(entry *launch.Kernel, code []nvcc.Embedded, arch string) (all []inspected) {
	bare := inspected{Name: entry.Instantiation, Variant: entry.Variant}
	for _, embedded := range code {
		if (arch == "" || embedded.Arch == arch) && strings.Contains(embedded.Name, entry.Function()) && tableName(embedded.Name) == tableName(entry.Instantiation) {
			k := bare
			k.setCompiled(embedded.Kernel, embedded.Arch)
			all = append(all, k)
		}
	}
	if len(all) == 0 {
		return []inspected{bare}
	}
	return all
}

func (k *inspected) setEmbeddedCode(ctx context.Context, path string, r Request) (err error) {
	if (r.PTX || r.SASS) && k.Symbol == nil {
		return fmt.Errorf("cuobjdump finds no machine code for %s in this binary; choose an --arch that starts with sm_", k.Name)
	}
	if r.PTX {
		k.PTX, err = nvcc.EmbeddedPTX(ctx, path, *k.Symbol)
	}
	if r.SASS && err == nil {
		k.SASS, err = nvcc.SASS(ctx, path, *k.Symbol, *k.Arch)
	}
	return err
}
