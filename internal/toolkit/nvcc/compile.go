package nvcc

import (
	"context"
	"io/fs"
	"path/filepath"
	"strings"

	"cudakit/internal/base/failure"
)

// Compile builds a user's file, or finds it in the cache.
// Code that does not compile gives a *CompileError. A name that matches no kernel, or several, gives
// a plain failure.Input.
func (c *Compiler) Compile(ctx context.Context, r Request) (*Module, error) {
	j, err := c.fileJob(r, productCubin)
	if err != nil {
		return nil, err
	}
	return c.module(ctx, j)
}

// CompileSource is Compile for one kernel of the file main in files, whose root is searched for
// headers. Parameters are unnamed, and Opaque unless they are scalars or pointers.
func (c *Compiler) CompileSource(ctx context.Context, files fs.FS, main, kernel, arch string, flags []string) (*Module, error) {
	j, err := c.embeddedJob(files, Request{Path: main, Kernels: []string{kernel}, Arch: arch, Flags: flags})
	if err != nil {
		return nil, err
	}
	return c.module(ctx, j)
}

func (c *Compiler) module(ctx context.Context, j *job) (*Module, error) {
	built, cached, err := c.loadOrBuild(ctx, j)
	if err != nil {
		return nil, err
	}
	return j.module(built, cached)
}

func (j *job) module(built *result, cached bool) (*Module, error) {
	kernels, err := built.choose(j.names, j.shownAs)
	if err != nil {
		return nil, err
	}
	module := &Module{
		CubinPath: built.cubinPath, Arch: built.Arch, Cached: cached, Kernels: kernels, Templates: built.unusedTemplates(),
		NVCC: built.NVCC, SourceSHA256: built.SourceSHA256, Variables: built.Variables, AllKernels: built.Kernels,
		job: j, built: built,
	}
	for _, path := range built.Files {
		// Abs would fold a ".." that follows a link.
		if resolved, err := filepath.EvalSymlinks(path); err == nil && strings.Contains(path, "../") {
			path = resolved
		}
		full, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		module.Files = append(module.Files, full)
	}
	if !cached {
		for _, warning := range built.Warnings {
			module.Warnings = append(module.Warnings, j.asTyped(warning))
		}
	}
	return module, nil
}

// loadOrBuild returns the job's result from the cache, building it first if need be.
func (c *Compiler) loadOrBuild(ctx context.Context, j *job) (built *result, cached bool, err error) {
	store, err := openCache()
	if err != nil {
		return nil, false, err
	}
	key := j.key()
	unlock, err := store.lock(ctx, key)
	if err != nil {
		return nil, false, err
	}
	defer unlock()
	if found := store.load(key); found != nil {
		if store.confirmedIn(c.Session, key) {
			return found, true, nil
		}
		current, err := c.confirm(ctx, j, found)
		if err != nil {
			return nil, false, err
		}
		if current {
			store.markConfirmed(c.Session, key)
			return found, true, nil
		}
	}
	if built, err = c.buildFromStableInputs(ctx, j); err != nil {
		return nil, false, err
	}
	if err := store.save(key, built); err != nil {
		return nil, false, err
	}
	store.markConfirmed(c.Session, key)
	return built, false, nil
}

// buildFromStableInputs builds again if a file was saved during the build. The headers are known, and
// so hashed, only afterwards, and the cache would otherwise pair their new text with the old code.
func (c *Compiler) buildFromStableInputs(ctx context.Context, j *job) (*result, error) {
	var before string
	for range 3 {
		built, err := c.build(ctx, j)
		if err != nil {
			return nil, err
		}
		// The second test also accepts files whose times cannot be trusted, as on a network drive.
		after := hashTexts(built.Inputs)
		if !built.Inputs.touchedSince(built.started) || after == before {
			return built, nil
		}
		before = after
	}
	return nil, failure.Input.Errorf(
		"%s or one of its headers keeps changing while it is compiled; try again when it is saved", j.shownAs)
}
