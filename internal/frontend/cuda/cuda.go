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
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"cudakit/internal/base/failure"
	"cudakit/internal/base/npy"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/bind"
	"cudakit/internal/frontend/python"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/toolkit/nvcc"
)

// Frontend implements frontend.Frontend.
type Frontend struct {
	host *frontend.Host
	// Find returns the compiler. Tests replace it.
	Find func() (Compiler, error)

	signatures *nvcc.Signatures
	said       sync.Map                // the compiler's warnings so far
	libraries  map[string]*bind.Loaded // by path
	python     *python.Reference       // nil unless the latest request had one
}

// New returns the frontend.
func New(host *frontend.Host) *Frontend {
	find := sync.OnceValues(func() (Compiler, error) { return nvcc.FindFor(GPUOf(host.Target)) })
	return &Frontend{host: host, Find: find, signatures: nvcc.NewSignatures(), libraries: map[string]*bind.Loaded{}}
}

// GPUOf is what nvcc.FindFor takes.
func GPUOf(t frontend.Target) nvcc.GPU {
	return nvcc.GPU{Driver: int(t.Driver), Capability: 10*t.Device.Major + t.Device.Minor}
}

// Close implements frontend.Frontend.
func (f *Frontend) Close() {
	if f.python != nil {
		f.python.Close()
		f.python = nil
	}
}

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
	return bind.NewSweep(*r.Source)
}

func checkFile(file string) error {
	switch info, err := os.Stat(file); {
	case err != nil:
		return fmt.Errorf("cannot read %s: %w; name a .cu file", file, errors.Unwrap(err))
	case info.IsDir():
		return fmt.Errorf("%s is a folder; name a .cu file in it", file)
	case strings.EqualFold(filepath.Ext(file), ".json"):
		return fmt.Errorf("%s is no CUDA source; repeat a record with `cudakit bench --from`, or show it with `cudakit report`", file)
	case strings.EqualFold(filepath.Ext(file), ".py"):
		return fmt.Errorf("%s is no CUDA source; give a Python function with --reference %[1]s:NAME", file)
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

// Plan implements frontend.Frontend. While the files compile it makes the context, starts Python and builds
// the tracer, as each takes about as long as a small file's compile.
func (f *Frontend) Plan(ctx context.Context, r frontend.Request) ([]frontend.Group, error) {
	var built *versions
	var building errgroup.Group
	building.Go(func() (err error) {
		defer failure.Recover(&err)
		built, err = f.buildVersions(ctx, r)
		return err
	})
	timer, err := f.prepare(ctx, r)
	if err := cmp.Or(building.Wait(), err); err != nil {
		return nil, err
	}

	groups, err := f.bind(r, built)
	for i, g := range groups {
		for _, c := range g.Cases {
			c.Timer = timer
		}
		if f.python != nil {
			groups[i].Reference = f.python.For(g.Cases)
		}
	}
	return groups, err
}

func (f *Frontend) bind(r frontend.Request, built *versions) ([]frontend.Group, error) {
	present, err := f.program(built.sweep, built.units)
	if err == nil {
		err = checkArch(built.units, f.host.Device, r.Source.Arch)
	}
	if err != nil {
		return nil, err
	}
	if _, _, isPython := frontend.PythonReference(r.Source.Reference); isPython {
		// A reference that was not started has unknown parameters, so it may use any name.
		present.UsesName = func(name string) bool { return f.python == nil || f.python.Takes(name) }
	}
	return bind.Plan(f.host, present, f.oldProgram(r.Old, built))
}

func (f *Frontend) builderForDevice(r frontend.Request) (builder, error) {
	if !f.host.Device.GPU {
		return builder{}, needsGPU(r.Source.Files[0], r.Backend)
	}
	return f.newBuilder(r, f.host.Device.Architecture())
}

func needsGPU(file, backend string) error {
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
	_, err := f.prepare(ctx, r)
	return err
}

// prepare starts a Python reference, and returns the timer for all of the request's cases.
func (f *Frontend) prepare(ctx context.Context, r frontend.Request) (_ launch.Timer, err error) {
	if _, err := f.builderForDevice(r); err != nil {
		return launch.HeldGraph, err
	}
	f.host.StartContext()
	file, function, isPython := frontend.PythonReference(r.Source.Reference)
	needsPython := isPython && r.Checked
	if f.python != nil && (!needsPython || f.python.File != file || f.python.Function != function) {
		f.Close()
	}
	if needsPython && f.python == nil {
		if f.python, err = python.Start(ctx, f.host, file, function); err != nil {
			return launch.HeldGraph, err
		}
	}

	// Events miss a function's work on other streams. A comparison is timed in one way throughout, so the
	// kernels beside a PyTorch reference are traced too. A search does not time its reference.
	hasCalls := len(r.Source.Calls) > 0 || r.Old != nil && len(r.Old.Calls) > 0
	hasBaseline := f.python != nil && f.python.RunsOnGPU() && r.Search == nil
	if !r.Timed || !hasCalls && !hasBaseline {
		return launch.HeldGraph, nil
	}
	err = f.host.Timer.Start(ctx, GPUOf(f.host.Target))
	if err != nil && !hasCalls {
		f.host.Warn(record.CodeTimerDiffers.Notef("the kernels and the reference are timed in different ways, as %v", err))
		return launch.HeldGraph, nil
	}
	return launch.Activity, err
}
