package nvcc

import (
	"context"
	"os"

	"cudakit/internal/base/abi"
)

// Library is a file built as a shared library, for package hostcall to load.
type Library struct {
	// Module describes the file's device code. Its Kernels are only those of Request.Kernels. They and
	// the Variables must be reached through the library, so its cubin serves only to be read.
	*Module
	Path      string     // in the cache, where it stays for at least an hour
	Functions []Function // those of Request.Functions, in that order
	// Sealed means that its host code keeps no state, asks nothing of the world and calls no other library.
	Sealed bool
}

// Function is a host function.
type Function struct {
	Name   string // qualified, without parameters: "ns::run<float, 16>"
	Symbol string // what hostcall calls it by; empty in a listing
	// Params are named as a kernel's are. A const reference has the type of its value. They end before
	// a parameter that cannot be passed but has a default.
	Params   []abi.Param
	Required int // how many of Params have no default
	// Digest is the same in two builds if the function has the same machine code and constants, with all that it
	// calls. It is empty if that does not settle what it does, as when it uses a variable or launches a kernel.
	Digest string
	// TemplateParams is set only in a listing, for a template that the file never instantiates. Name is
	// then "ns::run<class T, int N>", this is "(T* x, int n)", and there are no Params.
	TemplateParams string
}

// Signature is the function as C++ declares it, without its result and its defaults.
func (f Function) Signature() string {
	if f.TemplateParams != "" {
		return f.Name + f.TemplateParams
	}
	return abi.Signature(f.Name, f.Params)
}

// CompileLibrary builds a user's file and those of r.With as a shared library, or finds it in the
// cache. Its errors are like those of Compile.
func (c *Compiler) CompileLibrary(ctx context.Context, r Request) (*Library, error) {
	j, err := c.fileJob(r, productLibrary)
	if err != nil {
		return nil, err
	}
	built, cached, err := c.loadOrBuild(ctx, j)
	if err != nil {
		return nil, err
	}
	module, err := j.module(built, cached)
	if err != nil {
		return nil, err
	}
	if len(r.Kernels) == 0 {
		module.Kernels = nil
	}
	return &Library{Module: module, Path: built.libraryPath, Functions: built.Functions, Sealed: built.Sealed}, nil
}

// Functions lists by name the host functions that CompileLibrary accepts: those that the file or its
// own headers declare, and that it or a source in r.With defines. It ignores r.Kernels and r.Functions.
func (c *Compiler) Functions(ctx context.Context, r Request) ([]Function, error) {
	r.Kernels, r.Functions, r.Link = nil, nil, nil
	j, err := c.fileJob(r, productListing)
	if err != nil {
		return nil, err
	}
	built, _, err := c.loadOrBuild(ctx, j)
	if err != nil {
		return nil, err
	}
	return built.Functions, nil
}

func (b *builder) finishLibrary(ctx context.Context, built *result) error {
	err := b.link(ctx, built)
	if err != nil {
		// A parameter such as a library's class may also make the link fail. Naming the parameter helps more.
		if _, unfit := b.describeFunctions(b.path(releaseFolder, wrapperStem+".o")); isUnpassable(unfit) {
			return unfit
		}
		return err
	}
	if built.Functions, err = b.describeFunctions(b.path(libraryName)); err != nil {
		return err
	}
	b.digestFunctions(built.Functions)
	built.Sealed = len(b.libraries.names) == 0 && b.hostIsSealed()
	built.library, err = os.ReadFile(b.path(libraryName))
	return err
}
