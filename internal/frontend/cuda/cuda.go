// Package cuda is the frontend of .cu files. It compiles each file with each choice of macros (compile.go),
// describes what came of that to package bind (entries.go), and loads the code when its turn comes (load.go).
package cuda

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"cudakit/internal/base/failure"
	"cudakit/internal/base/npy"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/bind"
	"cudakit/internal/launch"
	"cudakit/internal/toolkit/nvcc"
)

// Frontend implements frontend.Frontend.
type Frontend struct {
	host *frontend.Host
	// Find returns the compiler. Tests replace it.
	Find func() (Compiler, error)

	signatures *nvcc.Signatures
	said       sync.Map // the compiler's warnings so far
	libraries  map[libraryCopy]*bind.Loaded
}

// New returns the frontend.
func New(host *frontend.Host) *Frontend {
	find := sync.OnceValues(func() (Compiler, error) { return nvcc.FindFor(GPUOf(host.Target)) })
	return &Frontend{host: host, Find: find, signatures: nvcc.NewSignatures(), libraries: map[libraryCopy]*bind.Loaded{}}
}

// GPUOf is what nvcc.FindFor takes.
func GPUOf(t frontend.Target) nvcc.GPU {
	return nvcc.GPU{Driver: int(t.Driver), Capability: 10*t.Device.Major + t.Device.Minor}
}

// Close implements frontend.Frontend.
func (*Frontend) Close() {}

// Validate implements frontend.Frontend.
func (*Frontend) Validate(r frontend.Request) error {
	s, err := newSweep(r)
	if err == nil && r.One && s.Several() {
		return frontend.ErrSeveral
	}
	return err
}

func newSweep(r frontend.Request) (*bind.Sweep, error) {
	for _, file := range r.Source.Files {
		if err := checkFile(file); err != nil {
			return nil, failure.InFlag("", err)
		}
	}
	s, err := bind.NewSweep(*r.Source)
	return s, cmp.Or(err, checkConstants(r.Source.Build))
}

func checkFile(file string) error {
	switch info, err := os.Stat(file); {
	case err != nil:
		return fmt.Errorf("cannot read %s: %w; check the path", file, errors.Unwrap(err))
	case info.IsDir():
		return fmt.Errorf("%s is a folder; name a source file in it", file)
	case strings.EqualFold(filepath.Ext(file), ".json"):
		return fmt.Errorf("%s is no CUDA source; repeat a record with `cudakit bench --from`, or show it with `cudakit report`", file)
	case frontend.IsPython(file):
		return fmt.Errorf("%s is no CUDA source, and only that can be inspected; run it with `cudakit check`", file)
	case npy.NamesArray(file):
		return fmt.Errorf("%s is no CUDA source; give an array to a kernel with --x, or with --arg NAME=@FILE", file)
	}
	return nil
}

// Build implements frontend.Frontend.
func (f *Frontend) Build(ctx context.Context, r frontend.Request) (sha256 string, err error) {
	built, err := f.buildVersions(ctx, r)
	if err != nil {
		return "", err
	}
	if built.units[0].Module == nil {
		return "", nil
	}
	return built.units[0].SourceSHA256, nil
}

// Plan implements frontend.Frontend. While the files compile it makes the context and loads the tracer, which
// take about as long as a small file's compile.
func (f *Frontend) Plan(ctx context.Context, r frontend.Request) ([]frontend.Group, error) {
	var present *bind.Program
	var old *bind.Old
	var building errgroup.Group
	building.Go(func() (err error) {
		defer failure.Recover(&err)
		present, old, err = f.Programs(ctx, r)
		return err
	})
	err := f.Prepare(ctx, r)
	if err := cmp.Or(building.Wait(), err); err != nil {
		return nil, err
	}

	groups, err := bind.Plan(f.host, present, old)
	if NeedsTracer(r) {
		frontend.UseTimer(groups, launch.Activity)
	}
	return groups, err
}

// Programs builds a request's files, and describes them to package bind. old may be nil.
func (f *Frontend) Programs(ctx context.Context, r frontend.Request) (present *bind.Program, old *bind.Old, err error) {
	built, err := f.buildVersions(ctx, r)
	if err != nil {
		return nil, nil, err
	}
	if present, err = f.program(built.sweep, built.units); err != nil {
		return nil, nil, err
	}
	if f.host.Device.GPU {
		err = checkArch(built.units, f.host.Device, r.Source.Arch)
	}
	return present, f.oldProgram(r.Old, built), err
}

func (f *Frontend) builderForDevice(r frontend.Request) (builder, error) {
	if f.host.Device.GPU {
		return f.newBuilder(r, f.host.Device.Architecture())
	}
	// An extension in plain C++ can take tensors on the CPU.
	if slices.ContainsFunc(slices.Concat(r.Source.Files, r.Source.With), nvcc.IsCUDA) || !MayTakeTensors(*r.Source, filepath.Clean) {
		return builder{}, NeedsGPU(r.Source.Files[0], r.Backend)
	}
	const anyArch = "sm_80"
	return f.newBuilder(r, anyArch)
}

// NeedsGPU is the error of a file that was given to a backend with no GPU.
func NeedsGPU(file, backend string) error {
	const remedy = "`cudakit inspect` needs none"
	if strings.EqualFold(backend, launch.CPUName) {
		return fmt.Errorf("the CPU backend runs only the built-in kernels, and %s needs a GPU; leave out --backend cpu (%s)", file, remedy)
	}
	lack := "this machine has no NVIDIA driver; install one, or use a machine that has one"
	if launch.CUDA() == nil {
		lack = "this binary was built without CUDA; use a CUDA build on a machine with an NVIDIA driver"
	}
	return failure.Machine.Errorf("%s needs a GPU, and %s (%s)", file, lack, remedy)
}

// Prepare implements frontend.Frontend.
func (f *Frontend) Prepare(ctx context.Context, r frontend.Request) error {
	if _, err := f.builderForDevice(r); err != nil {
		return err
	}
	f.host.StartContext()
	if !NeedsTracer(r) {
		return nil
	}
	return f.host.Timer.Start(ctx, GPUOf(f.host.Target))
}

// NeedsTracer reports whether a request times a host function, whose work on other streams events would miss.
// A comparison is timed in one way throughout, so the kernels beside it are then traced too.
func NeedsTracer(r frontend.Request) bool {
	return r.Timed && (len(r.Source.Calls) > 0 || r.Old != nil && len(r.Old.Calls) > 0)
}
