package source

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"cudakit/internal/base/failure"
	"cudakit/internal/frontend"
	"cudakit/internal/toolkit/nvcc"
)

// OldVersion says how a job's code was built and launched at an earlier commit. The inputs and the
// reference are always the present job's.
type OldVersion struct {
	frontend.Source
	// Snapshot has the commit's files, as Root has those of the working tree. Neither path has a link in it.
	Root, Snapshot string
	// Apart means that the old output is not the reference of the new.
	Apart bool
}

// Old is an OldVersion that has been compiled, or has failed to be.
type Old struct {
	version OldVersion
	sweep   *Sweep
	units   []Unit
	err     error
}

// Compile builds the old version of the present sweep. Any error becomes that of its cases.
func (v OldVersion) Compile(ctx context.Context, present *Sweep, compiler Compiler, arch string) *Old {
	given := v.Source
	given.Files, given.Reference, given.Expect, given.Bytes, given.Flops = nil, "", present.Expect, present.Bytes, present.Flops
	o := &Old{version: v}
	if o.sweep, o.err = NewSweep(given); o.err != nil {
		return o
	}
	o.sweep.Files = v.Files // which NewSweep would have looked for in the working tree
	wanted, err := o.sweep.units(cmp.Or(ArchName(v.Arch), arch))
	built := make([][]Unit, len(wanted))
	var builds errgroup.Group
	builds.SetLimit(max(1, runtime.GOMAXPROCS(0)/2))
	for i, u := range wanted {
		builds.Go(func() (err error) {
			defer failure.Recover(&err)
			built[i] = u.buildWhatExists(ctx, inSnapshot{compiler, v})
			return nil
		})
	}
	o.err = errors.Join(err, builds.Wait())
	o.units = slices.Concat(built...)
	return o
}

// buildWhatExists keeps a name that the file does not have yet from costing the others their old versions.
func (u Unit) buildWhatExists(ctx context.Context, compiler Compiler) (units []Unit) {
	units, err := u.buildEach(ctx, compiler)
	if u.Module, u.Err = nil, err; err == nil {
		return units
	}
	all := slices.Concat(u.kernels, u.calls)
	if len(all) < 2 {
		u.Request.Kernels, u.Request.Functions = u.kernels, u.calls
		return []Unit{u}
	}
	units = nil
	for i := range all {
		one := u
		if one.kernels, one.calls = nil, all[i:i+1]; i < len(u.kernels) {
			one.kernels, one.calls = one.calls, nil
		}
		units = append(units, one.buildWhatExists(ctx, compiler)...)
	}
	return units
}

// inSnapshot compiles the commit's files in place of the working tree's.
type inSnapshot struct {
	Compiler
	version OldVersion
}

func (c inSnapshot) Compile(ctx context.Context, r nvcc.Request) (*nvcc.Module, error) {
	return c.Compiler.Compile(ctx, c.moved(r))
}

func (c inSnapshot) CompileLibrary(ctx context.Context, r nvcc.Request) (*nvcc.Library, error) {
	return c.Compiler.CompileLibrary(ctx, c.moved(r))
}

func (c inSnapshot) moved(r nvcc.Request) nvcc.Request {
	each := func(paths []string) (moved []string) {
		for _, path := range paths {
			moved = append(moved, c.version.Path(path))
		}
		return moved
	}
	r.Path, r.Includes, r.With, r.Flags = c.version.Path(r.Path), each(r.Includes), each(r.With), MoveFlagPaths(r.Flags, c.version.Path)
	return r
}

// Path returns where the snapshot has a path of the working tree. One outside that stays as it is.
func (v OldVersion) Path(path string) string {
	here, _ := os.Getwd()
	here, _ = filepath.EvalSymlinks(here)
	spellings := []string{filepath.Join(here, path)}
	if filepath.IsAbs(path) {
		resolved, _ := filepath.EvalSymlinks(path)
		spellings = []string{path, resolved}
	}
	for _, absolute := range spellings {
		if relative, err := filepath.Rel(v.Root, absolute); err == nil && filepath.IsLocal(relative) {
			return filepath.Join(v.Snapshot, relative)
		}
	}
	return path
}

// MoveFlagPaths changes the headers and the folders of headers that nvcc's flags name.
func MoveFlagPaths(flags []string, move func(string) string) []string {
	takesPath := []string{"-I", "--include-path", "-isystem", "--system-include", "-include", "--pre-include"}
	moved := slices.Clone(flags)
	for i, flag := range flags {
		switch name, value, joined := strings.Cut(flag, "="); {
		case i > 0 && slices.Contains(takesPath, flags[i-1]):
			moved[i] = move(flag)
		case joined && slices.Contains(takesPath, name):
			moved[i] = name + "=" + move(value)
		case len(flag) > 2 && strings.HasPrefix(flag, "-I"):
			moved[i] = "-I" + move(flag[2:])
		}
	}
	return moved
}
