package cuda

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"cudakit/internal/frontend"
	"cudakit/internal/frontend/bind"
	"cudakit/internal/toolkit/nvcc"
)

// version is a sweep that has been compiled.
type version struct {
	sweep *bind.Sweep
	units []Unit
}

// versions are the present one and, if the request has one, the old.
type versions struct {
	version
	old version
	// oldErr becomes the error of the old version's cases.
	oldErr error
}

// buildVersions builds both at the same time.
func (f *Frontend) buildVersions(ctx context.Context, r frontend.Request) (built *versions, err error) {
	built = &versions{}
	if built.sweep, err = newSweep(r); err != nil {
		return nil, err
	}
	b, err := f.builderForDevice(r)
	if err != nil {
		return nil, err
	}
	err = f.host.Pool.Each(2, func(i int) (err error) {
		if i == 0 {
			built.units, err = b.compile(built.sweep, r)
		} else if r.Old != nil {
			built.old, built.oldErr = b.compileOld(r)
		}
		return err
	})
	return built, cmp.Or(ctx.Err(), err)
}

// compileOld gives the old version the present one's expected outputs and counts, and no reference of its own.
func (b builder) compileOld(r frontend.Request) (v version, err error) {
	b.old = r.Old
	given := r.Old.Source
	given.Reference = ""
	given.Expect, given.Bytes, given.Flops = r.Source.Expect, r.Source.Bytes, r.Source.Flops
	given.Ignore, given.Unordered = r.Source.Ignore, r.Source.Unordered
	if v.sweep, err = bind.NewSweep(given); err != nil {
		return v, err
	}
	wanted, err := b.units(v.sweep, frontend.Request{})
	if err != nil {
		return v, err
	}
	built := make([][]Unit, len(wanted))
	err = b.host.Pool.Each(len(wanted), func(i int) error {
		built[i] = b.buildWhatExists(wanted[i])
		return nil
	})
	v.units = slices.Concat(built...)
	for i := range v.units {
		if u := &v.units[i]; u.Err == nil {
			u.notes, u.Err = r.Old.SharedFiles(u.Files)
		}
	}
	return v, err
}

// buildWhatExists keeps a name that the file does not have yet from costing the others their old versions.
func (b builder) buildWhatExists(u Unit) (units []Unit) {
	units, err := b.buildEach(u)
	if err == nil {
		return units
	}
	if len(u.kernels)+len(u.calls) < 2 {
		u.Err = err
		u.Request.Kernels, u.Request.Functions = u.kernels, u.calls
		return []Unit{u}
	}
	for _, one := range u.oneForEachName() {
		units = append(units, b.buildWhatExists(one)...)
	}
	return units
}

// oldProgram returns nil for a nil version.
func (f *Frontend) oldProgram(v *frontend.Version, built *versions) *bind.Old {
	if v == nil {
		return nil
	}
	old := &bind.Old{Version: v, Err: built.oldErr}
	if old.Err == nil {
		old.Program, old.Err = f.program(built.old.sweep, built.old.units)
	}
	return old
}

// inSnapshot gives a request the commit's files in place of the working tree's.
func inSnapshot(r nvcc.Request, v *frontend.Version) nvcc.Request {
	r.Env = v.Env
	return movePaths(r, v.Path)
}

func movePaths(r nvcc.Request, move func(string) string) nvcc.Request {
	each := func(paths []string) (moved []string) {
		for _, path := range paths {
			moved = append(moved, move(path))
		}
		return moved
	}
	r.Path = move(r.Path)
	r.Includes, r.With = each(r.Includes), each(r.With)
	r.Flags = nvcc.MoveFlagPaths(r.Flags, move)
	r.Link = slices.Clone(r.Link)
	for i, library := range r.Link {
		if info, err := os.Stat(move(library)); err == nil && !info.IsDir() && strings.ContainsAny(library, "./") { // and not a name, such as cublas
			r.Link[i] = move(library)
		}
	}
	return r
}
