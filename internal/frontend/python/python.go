// Package python is the frontend of every request that has Python in it: as a function to check, as the
// reference, or as the maker of the inputs. Package cuda builds the request's other files, and extension.go
// takes over those of their functions that take tensors.
//
//  1. request.go says which function is wanted of which file, and interpreter.go has Python find each.
//  2. entries.go and inputs.go describe them to package bind, which makes the cases.
//  3. When a case's turn comes, its function is called once, to learn what it returns (candidate.go).
//  4. reference.go calls the reference, and makes a case of it to time.
package python

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"cudakit/internal/base/failure"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/bind"
	"cudakit/internal/frontend/cuda"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/toolkit/pyhost"
)

// Frontend implements frontend.Frontend.
type Frontend struct {
	host *frontend.Host
	cuda *cuda.Frontend
	// An old version has a Python of its own, where its modules and operators cannot meet the present ones.
	present, old *interpreter
}

// New returns the frontend.
func New(host *frontend.Host, cuda *cuda.Frontend) *Frontend {
	f := &Frontend{host: host, cuda: cuda}
	host.Helpers = func() (pids []int) {
		for _, in := range []*interpreter{f.present, f.old} {
			if in != nil && in.HasContext() {
				pids = append(pids, in.PID())
			}
		}
		return pids
	}
	return f
}

// Wants reports whether a request is for this frontend.
func Wants(r frontend.Request) bool {
	if r.Source == nil {
		return false
	}
	_, _, hasReference := frontend.PythonReference(r.Source.Reference)
	return hasReference || r.Source.Inputs != "" || mayRunInPython(*r.Source, filepath.Clean) || r.Old != nil && mayRunInPython(r.Old.Source, r.Old.Path)
}

func mayRunInPython(s frontend.Source, path func(string) string) bool {
	return slices.ContainsFunc(s.Files, frontend.IsPython) || cuda.MayTakeTensors(s, path)
}

// Close implements frontend.Frontend.
func (f *Frontend) Close() {
	f.present.close()
	f.old.close()
	f.present, f.old = nil, nil
}

// Validate implements frontend.Frontend.
func (f *Frontend) Validate(given frontend.Request) error {
	r, err := readRequest(given)
	switch {
	case err != nil:
		return err
	case r.One && r.sweep.Several():
		return frontend.ErrSeveral
	case r.hasCUDA():
		return f.cuda.Validate(r.forCUDA)
	}
	return nil
}

// Build implements frontend.Frontend. Python compiles as it runs, so its files are only hashed.
func (f *Frontend) Build(ctx context.Context, given frontend.Request) (string, error) {
	r, err := readRequest(given)
	if err != nil {
		return "", err
	}
	if r.hasCUDA() {
		return f.cuda.Build(ctx, r.forCUDA)
	}
	return hashOf(r.files[0])
}

func hashOf(file string) (string, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w; check the path", file, errors.Unwrap(err))
	}
	return fmt.Sprintf("%x", sha256.Sum256(text)), nil
}

// Prepare implements frontend.Frontend.
func (f *Frontend) Prepare(ctx context.Context, given frontend.Request) error {
	r, err := readRequest(given)
	if err == nil {
		_, err = f.prepare(ctx, r)
	}
	return err
}

// planner has what the cases of one request share.
type planner struct {
	*request
	host *frontend.Host
	// These are nil if the request has none.
	reference *reference
	supplier  *supplier
	// problem is the reference's function. It is set even if nothing is checked, as it names the arguments.
	problem *pyhost.Function
	timer   launch.Timer
	// outputs are the pointers to which the other cases write what a Python function would return.
	outputs []output
	// firstResults stand in for the reference's, where there is none. The key says for which arguments.
	firstResults map[string]expectation
}

// prepare starts Python, imports the reference and the inputs function, and chooses the timer.
func (f *Frontend) prepare(ctx context.Context, r *request) (p *planner, err error) {
	p = &planner{request: r, host: f.host, firstResults: map[string]expectation{}}
	if r.hasCUDA() {
		if r.compiled, err = f.cuda.ContentsOf(r.forCUDA); err != nil {
			return nil, err
		}
	}
	if r.compiled.Others {
		if err := f.cuda.Prepare(ctx, r.forCUDA); err != nil {
			return nil, err
		}
	}
	f.host.StartContext()
	if len(r.files) > 0 || r.compiled.Tensors || r.inputs.file != "" || r.needsReference() {
		if f.present, err = f.present.startFor(ctx, f.host, r.Source, nil); err != nil {
			return nil, err
		}
		if err := p.findHelpers(f.present); err != nil {
			return nil, err
		}
	}
	if r.compiled.Tensors {
		if err := f.present.importTorch(); err != nil {
			return nil, err
		}
	}
	if r.compiled.Others && cuda.NeedsTracer(r.forCUDA) {
		p.timer = launch.Activity
	}

	// A comparison is timed in one way throughout, so kernels are traced beside a Python function.
	hasFunctions := len(r.files) > 0 || r.compiled.Tensors || r.Old != nil && slices.ContainsFunc(r.Old.Files, frontend.IsPython)
	if !r.Timed || !hasFunctions && !p.timesReference() {
		return p, nil
	}
	if r.compiled.Others {
		err = f.host.Timer.Start(ctx, cuda.GPUOf(f.host.Target))
	}
	if err != nil && !hasFunctions {
		f.host.Warn(record.CodeTimerDiffers.Notef("the kernels and the reference are timed in different ways, as %v", err))
		return p, nil
	}
	p.timer = launch.Activity
	return p, err
}

// timesReference is false in a search, and for a reference that runs on the CPU beside a GPU.
func (p *planner) timesReference() bool {
	return p.reference != nil && p.Timed && p.Search == nil && (p.reference.OnGPU || !p.host.Device.GPU)
}

// Plan implements frontend.Frontend. Python imports its files while the others compile.
func (f *Frontend) Plan(ctx context.Context, given frontend.Request) ([]frontend.Group, error) {
	r, err := readRequest(given)
	if err != nil {
		return nil, err
	}
	if r.hasCUDA() { // before a long compile, as it may refuse the flags
		if _, err := f.cuda.ContentsOf(r.forCUDA); err != nil {
			return nil, err
		}
	}
	present, old := &bind.Program{}, (*bind.Old)(nil)
	var building errgroup.Group
	if r.hasCUDA() {
		building.Go(func() (err error) {
			defer failure.Recover(&err)
			present, old, err = f.cuda.Programs(ctx, r.forCUDA)
			return err
		})
	}
	var functions []*callee
	p, err := f.prepare(ctx, r)
	if err == nil {
		functions, err = p.findCandidates(f.present, r.sweep, nil)
	}
	if err := cmp.Or(building.Wait(), err); err != nil {
		return nil, err
	}
	extensions, err := p.findExtensions(f.present, present)
	if err != nil {
		return nil, err
	}
	functions = append(functions, extensions...)

	if err := p.startSupplier(functions, present.Entries); err != nil {
		return nil, err
	}
	if err := p.checkItemsAreUsed(functions, present); err != nil {
		return nil, err
	}
	p.addEntries(present, r.sweep, functions)
	if !slices.ContainsFunc(present.Entries, func(e *bind.Entry) bool { return e.Err == nil }) {
		return nil, present.Entries[0].Err
	}
	if r.Old != nil {
		old = f.oldProgram(ctx, p, old)
	}
	groups, err := bind.Plan(f.host, present, old)
	if err != nil {
		return nil, err
	}
	frontend.UseTimer(groups, p.timer)
	p.outputs = p.outputsOf(groups[0].Cases)
	for i := range groups {
		p.addReference(&groups[i])
	}
	return groups, nil
}

// oldProgram adds the old version's Python functions to what package cuda made of it, which may be nil.
func (f *Frontend) oldProgram(ctx context.Context, p *planner, compiled *bind.Old) *bind.Old {
	old := cmp.Or(compiled, &bind.Old{Program: &bind.Program{}})
	old.Version = p.Old
	if old.Err != nil {
		return old
	}
	source := p.Old.Source
	source.Reference, source.Inputs = "", ""
	source.Expect, source.Bytes, source.Flops = p.Source.Expect, p.Source.Bytes, p.Source.Flops
	source.Ignore, source.Unordered = p.Source.Ignore, p.Source.Unordered
	source.Calls = scopeCalls(source, p.Old.Path)
	var sweep *bind.Sweep
	var functions, extensions []*callee
	sweep, old.Err = bind.NewSweep(source)
	if old.Err == nil && (slices.ContainsFunc(source.Files, frontend.IsPython) || slices.ContainsFunc(old.Program.Entries, takesTensors)) {
		f.old, old.Err = f.old.startFor(ctx, f.host, &source, p.Old)
	}
	if old.Err == nil {
		functions, old.Err = p.findCandidates(f.old, sweep, p.Old)
	}
	if old.Err == nil {
		extensions, old.Err = p.findExtensions(f.old, old.Program)
	}
	if old.Err == nil {
		p.addEntries(old.Program, sweep, append(functions, extensions...))
	}
	if old.Err == nil && len(old.Program.Entries) == 0 {
		old.Err = errors.New("it is all CUDA, and the present version all Python; compare the two with `cudakit bench`")
	}
	return old
}
