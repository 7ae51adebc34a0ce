package cuda

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"cudakit/internal/frontend"
	"cudakit/internal/toolkit/nvcc"
)

// Compiler is what an *nvcc.Compiler does for this package.
type Compiler interface {
	Compile(context.Context, nvcc.Request) (*nvcc.Module, error)
	CompileLibrary(context.Context, nvcc.Request) (*nvcc.Library, error)
}

// builder compiles the units of one version of the code, through the pool.
type builder struct {
	*Frontend
	compiler Compiler
	arch     string
	// old, if not nil, has the files to compile in place of the working tree's.
	old *frontend.Version
}

func (f *Frontend) newBuilder(r frontend.Request, arch string) (builder, error) {
	compiler, err := f.Find()
	if found, isReal := compiler.(*nvcc.Compiler); err == nil && isReal && r.Search != nil {
		sharing := *found
		sharing.Signatures = f.signatures
		compiler = &sharing
	}
	return builder{Frontend: f, compiler: compiler, arch: arch}, err
}

func (b builder) module(r nvcc.Request) (*nvcc.Module, error) {
	return compileOnce(b, "cubin", r, b.compiler.Compile, func(m *nvcc.Module) *nvcc.Module { return m })
}

func (b builder) library(r nvcc.Request) (*nvcc.Library, error) {
	return compileOnce(b, "library", r, b.compiler.CompileLibrary, func(l *nvcc.Library) *nvcc.Module { return l.Module })
}

func compileOnce[T any](b builder, product string, r nvcc.Request, compile func(context.Context, nvcc.Request) (*T, error), moduleOf func(*T) *nvcc.Module) (*T, error) {
	if b.old != nil {
		r = inSnapshot(r, b.old)
	}
	return frontend.Once(b.host.Pool, fmt.Sprintf("%s %#v", product, r), func(ctx context.Context) (*T, error) {
		built, err := compile(ctx, r)
		if errors.As(err, new(*nvcc.CompileError)) {
			return nil, &frontend.BuildError{Text: err.Error()}
		}
		if err != nil {
			return nil, err
		}
		if b.host.Read != nil {
			b.host.Read(moduleOf(built).Files...)
		}
		for _, warning := range moduleOf(built).Warnings {
			if _, said := b.said.LoadOrStore(warning, true); !said {
				b.host.Notice(strings.TrimSpace(warning))
			}
		}
		return built, nil
	})
}
