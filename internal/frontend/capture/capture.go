// Package capture is the frontend of --replay. It turns a captured launch's memory into buffers (buffers.go), gives its
// arguments to the captured code (original.go) and to the kernels of .cu files (signature.go), and leaves the rest to
// package bind. docs/capture.md is the reference.
package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"cudakit/internal/base/capturefile"
	"cudakit/internal/base/failure"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/bind"
	"cudakit/internal/frontend/cuda"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// Frontend implements frontend.Frontend.
type Frontend struct {
	host    *frontend.Host
	sources *cuda.Frontend
}

// New returns the frontend, which has sources compile any .cu files.
func New(host *frontend.Host, sources *cuda.Frontend) *Frontend { return &Frontend{host, sources} }

// Close implements frontend.Frontend. The captures stay open for as long as the pool has them.
func (*Frontend) Close() {}

// Validate implements frontend.Frontend.
func (f *Frontend) Validate(r frontend.Request) error {
	s := r.Source
	for _, flag := range []struct {
		name  string
		given bool
	}{
		{"--call", len(s.Calls) > 0}, {"--setup", len(s.Setups) > 0}, {"--n", len(s.Sizes) > 0}, {"--seed", len(s.Seeds) > 0},
		{"--expect", len(s.Expect) > 0}, {"--reference", s.Reference != ""}, {"--inputs", s.Inputs != ""},
	} {
		if flag.given {
			return failure.InFlag(flag.name, errors.New("--replay runs one kernel on its captured inputs, and checks it against its captured output; leave this out"))
		}
	}
	if len(s.Files) == 0 && (len(s.Kernels) > 0 || s.HasCompilerFlags()) {
		return errors.New("the captured code is compiled already, so --kernel, -D and the compiler's flags need its source; add the .cu file")
	}
	if i := slices.IndexFunc(s.Files, frontend.IsPython); i >= 0 {
		return failure.InFlag("", fmt.Errorf("%s is Python, and --replay gives its arguments to a kernel in CUDA C++; name a .cu file, or none", s.Files[i]))
	}
	if _, err := readTypes(s.DTypes); err != nil {
		return err
	}
	file, err := capturefile.Open(s.Replay)
	if err != nil {
		return failure.InFlag("--replay", err)
	}
	file.Close()
	if len(s.Files) == 0 {
		_, err = sweepOfOriginal(*s)
		return err
	}
	return f.sources.Validate(r)
}

// Build implements frontend.Frontend.
func (f *Frontend) Build(ctx context.Context, r frontend.Request) (sha256 string, err error) {
	c, err := f.open(r.Source.Replay)
	if err != nil || len(r.Source.Files) == 0 {
		return "", err
	}
	_, err = c.withSources(r, func(r frontend.Request) (err error) {
		sha256, err = f.sources.Build(ctx, r)
		return err
	})
	return sha256, err
}

// Prepare implements frontend.Frontend.
func (f *Frontend) Prepare(ctx context.Context, r frontend.Request) error {
	c, err := f.open(r.Source.Replay)
	if err == nil {
		_, err = f.prepare(ctx, r, c)
	}
	return err
}

// prepare returns the timer of the request's cases.
func (f *Frontend) prepare(ctx context.Context, r frontend.Request, c *capture) (launch.Timer, error) {
	if !f.host.Device.GPU {
		return launch.HeldGraph, cuda.NeedsGPU(r.Source.Replay, r.Backend)
	}
	f.host.StartContext()
	// Buffers are restored before every launch. With no copies to rotate through, a round is then a single launch,
	// to which events would add 3 µs.
	if !r.Timed || !r.Hot && !c.keepsAddresses || !f.host.Table.OnGPU() {
		return launch.HeldGraph, nil
	}
	if err := f.host.Timer.Start(ctx, cuda.GPUOf(f.host.Target)); err != nil {
		f.host.Warn(record.CodeTimerDiffers.Notef("a launch that is timed alone includes the 3 µs of two events, as %v", err))
		return launch.HeldGraph, nil
	}
	return launch.Activity, nil
}

// Plan implements frontend.Frontend.
func (f *Frontend) Plan(ctx context.Context, r frontend.Request) ([]frontend.Group, error) {
	c, err := f.open(r.Source.Replay)
	if err != nil {
		return nil, err
	}
	var program *bind.Program
	var old *bind.Old
	var building errgroup.Group
	building.Go(func() (err error) {
		defer failure.Recover(&err)
		program, old, err = f.describe(ctx, r, c)
		return err
	})
	timer, err := f.prepare(ctx, r, c)
	if err := cmp.Or(err, building.Wait()); err != nil {
		return nil, err
	}
	groups, err := bind.Plan(f.host, program, old)
	frontend.UseTimer(groups, timer)
	return groups, err
}

// describe returns the entries, each with its recording. The captured code comes first where it has a place.
func (f *Frontend) describe(ctx context.Context, r frontend.Request, c *capture) (program *bind.Program, old *bind.Old, err error) {
	// bind knows only the buffers that it makes, so the flags that name one are applied here.
	given := *r.Source
	source := given
	source.DTypes, source.Ignore, source.Unordered = nil, nil, nil
	r.Source = &source

	var notes record.Notes
	canRun, alone := c.Device.Arch == f.host.Device.Architecture(), len(source.Files) == 0
	switch {
	case alone && !canRun && f.host.Device.GPU:
		return nil, nil, fmt.Errorf("%s holds code for %s, which this %s GPU cannot run; add the kernel's .cu file, and it is built for this one",
			c.path, c.Device.Arch, f.host.Device.Architecture())
	case alone:
		program = &bind.Program{}
		program.Sweep, err = sweepOfOriginal(source)
	default:
		notes, err = c.withSources(r, func(r frontend.Request) (err error) {
			program, old, err = f.sources.Programs(ctx, r)
			return err
		})
	}
	if err != nil {
		return nil, nil, err
	}
	if !canRun {
		notes.Add(record.CodeNotCompared.Notef("the captured code is for %s (%s), so only its output is used here", c.Device.Arch, c.Device.Name))
	}

	replay, err := c.newReplay(given, r.Search, program.Entries)
	if err != nil {
		return nil, nil, err
	}
	for _, e := range program.Entries {
		e.Notes = slices.Concat(e.Notes, notes)
		if err := replay.giveTo(e); err != nil {
			return nil, nil, err
		}
	}
	if old != nil && old.Program != nil {
		for _, e := range old.Program.Entries {
			e.Err = cmp.Or(replay.giveTo(e), e.Err)
		}
	}
	// run takes one case, a search compares its settings with each other, and a suite a kernel with its old version.
	if alone || canRun && !r.One && r.Search == nil && r.Old == nil {
		program.Entries = slices.Insert(program.Entries, 0, replay.original(alone))
	}
	return program, old, nil
}

// sweepOfOriginal lets the capture stand for the file.
func sweepOfOriginal(s frontend.Source) (*bind.Sweep, error) {
	s.Files = []string{s.Replay}
	return bind.NewSweep(s)
}

// open reads a capture once in a process, so that all of a search's settings share their buffers.
func (f *Frontend) open(path string) (*capture, error) {
	return frontend.Once(f.host.Pool, "capture "+path, func(context.Context) (*capture, error) { return open(filepath.Clean(path)) })
}
