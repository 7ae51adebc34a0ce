package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/verify"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/source"
	"cudakit/internal/launch"
	"cudakit/internal/run/worker"
	"cudakit/internal/toolkit/nvcc"
)

// planSource compiles the user's files. Meanwhile it makes the context, starts Python and builds the
// tracer, as each takes about as long as a small file's compile.
func (s *session) planSource(ctx context.Context, d *deviceSession, given frontend.Source) (groups []*group, err error) {
	if !d.Properties.GPU {
		return nil, needsGPU(given.Files[0], s.Job.Backend)
	}
	sw, err := source.NewSweep(given)
	if err != nil {
		return nil, err
	}
	compiler, err := s.compiler(d)
	if err != nil {
		return nil, err
	}
	go d.open() //nolint:errcheck // its error shows when the device is needed
	var units []source.Unit
	var timer launch.Timer
	var compiles errgroup.Group
	sw.LineInfo, sw.ReferenceParams = s.Sanitize || s.Explain, s.ReferenceParams
	compiles.Go(func() (err error) {
		defer failure.Recover(&err)
		units, err = compileVersions(ctx, sw, s.Old, s.builds.or(compiler), d.Properties.Architecture())
		return err
	})
	err = s.startPython(ctx, d, given.Reference)
	if d.python != nil {
		sw.ReferenceParams = d.python.ParamNames()
	}
	if err == nil {
		timer, err = s.chooseTimer(ctx, d, compiler.Compiler, len(given.Calls) > 0 || s.Old != nil && len(s.Old.Calls) > 0)
	}
	if err = cmp.Or(compiles.Wait(), err); err != nil {
		return nil, err
	}
	planned, err := d.sources.Plan(sw, units)
	for _, g := range planned {
		for _, c := range g.Cases {
			c.Timer = timer
		}
		groups = append(groups, &group{cases: g.Cases, reference: g.Reference})
	}
	return groups, err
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

func (s *session) startPython(ctx context.Context, d *deviceSession, reference string) (err error) {
	file, function, isPython := source.PythonReference(reference)
	if !isPython || d.python != nil || s.Sanitized+s.Profiled != "" || s.Verify.Depth == verify.Off {
		return nil
	}
	s.parent.Begin(s.watcher.referenceStep())
	defer s.parent.Begin(worker.Step{})
	python, err := d.sources.StartPython(ctx, file, function, s.watcher.stderr)
	if err == nil {
		d.python = python
	}
	return err
}

// compiler passes on nvcc's warnings, and remembers its errors for the workers that may follow.
type compiler struct {
	*nvcc.Compiler
	session *session
	said    sync.Map
}

func (s *session) compiler(d *deviceSession) (*compiler, error) {
	found, err := nvcc.FindFor(s.compilesFor(d))
	return &compiler{Compiler: found, session: s}, err
}

func (s *session) compilesFor(d *deviceSession) nvcc.GPU {
	return nvcc.GPU{Driver: int(s.machine.Backend.Versions().Driver), Capability: 10*d.Properties.Major + d.Properties.Minor}
}

func (c *compiler) Compile(ctx context.Context, r nvcc.Request) (module *nvcc.Module, err error) {
	err = c.once(r, "cubin", func() (*nvcc.Module, error) {
		module, err = c.Compiler.Compile(ctx, r)
		return module, err
	})
	return module, err
}

func (c *compiler) CompileLibrary(ctx context.Context, r nvcc.Request) (library *nvcc.Library, err error) {
	err = c.once(r, "library", func() (*nvcc.Module, error) {
		if library, err = c.Compiler.CompileLibrary(ctx, r); err != nil {
			return nil, err
		}
		return library.Module, nil
	})
	return library, err
}

func (c *compiler) once(r nvcc.Request, product string, compile func() (*nvcc.Module, error)) error {
	key := fmt.Sprintf("%s %v", product, r)
	if known := c.session.Broken[key]; known != nil {
		return known
	}
	module, err := compile()
	if broken, is := errors.AsType[*nvcc.CompileError](err); is {
		c.session.parent.Send(message{Broken: map[string]*nvcc.CompileError{key: broken}})
	}
	if err != nil {
		return err
	}
	for _, warning := range module.Warnings {
		if _, said := c.said.LoadOrStore(warning, true); !said {
			c.session.parent.Send(message{Notice: strings.TrimSpace(warning)})
		}
	}
	return nil
}
