package source

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"cudakit/internal/nvcc"
)

// Compiler is what an *nvcc.Compiler does for this package.
type Compiler interface {
	Compile(context.Context, nvcc.Request) (*nvcc.Module, error)
}

// Unit is one file, compiled with one choice of macros.
type Unit struct {
	*nvcc.Module
	Request nvcc.Request
	// Label is the file, and the macros that set this unit apart from others of it.
	Label string
}

// Compile builds every file with every choice of macros, several at a time.
func (s *Sweep) Compile(ctx context.Context, compiler Compiler, arch string) ([]Unit, error) {
	for _, c := range s.names {
		if c.who != "" && !slices.ContainsFunc(s.Files, func(file string) bool { return identity{file: file}.answersTo(c.who) }) {
			return nil, fmt.Errorf("--kernel: %s is none of the files; choose from %s", c.who, strings.Join(s.Files, ", "))
		}
	}
	units := s.units(arch)
	// A build runs two compilers at once.
	turns := make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))
	errs := make([]error, len(units))
	var builds sync.WaitGroup
	var failed sync.Once
	stop := make(chan struct{})
starting:
	for i := range units {
		select {
		case <-stop:
			break starting
		case turns <- struct{}{}:
		}
		builds.Go(func() {
			defer func() { <-turns }()
			if units[i].Module, errs[i] = compiler.Compile(ctx, units[i].Request); errs[i] == nil {
				return
			}
			if len(s.macros) > 1 {
				errs[i] = fmt.Errorf("%s: %w", units[i].Label, errs[i])
			}
			failed.Do(func() { close(stop) })
		})
	}
	builds.Wait()
	return units, cmp.Or(errs...)
}

func (s *Sweep) units(arch string) (units []Unit) {
	times := map[string]int{}
	for _, file := range s.Files {
		label := filepath.Clean(file)
		// A file against itself shows the noise, and its cases still need keys of their own.
		if times[label]++; times[label] > 1 {
			label += fmt.Sprint(" #", times[label])
		}
		names := slices.DeleteFunc(s.names.of(identity{file: file}), func(name string) bool { return name == "" })
		for _, m := range s.macros {
			units = append(units, Unit{
				Request: nvcc.Request{Path: file, Kernels: names, Arch: arch, Includes: s.Includes, Defines: m.defines, Flags: s.NVCCFlags},
				Label:   strings.Join(append([]string{label}, m.swept...), " "),
			})
		}
	}
	return units
}

// requireChoice refuses a unit in which it is not plain which kernels to run.
func (u Unit) requireChoice() error {
	if len(u.Request.Kernels) > 0 || len(u.Kernels) == 1 {
		return nil
	}
	var names []string
	for _, k := range u.Kernels {
		names = append(names, u.nameOf(k))
	}
	switch file := u.Request.Path; {
	case len(names) > 0:
		return fmt.Errorf("%s has several kernels; choose with --kernel from '%s'", file, strings.Join(append(names, u.Templates...), "', '"))
	case len(u.Templates) > 0:
		return fmt.Errorf("%s has only templates; give --kernel one, with a type or a value for each parameter of %s", file, strings.Join(u.Templates, " or "))
	default:
		return fmt.Errorf("%s has no kernel; mark a function __global__", file)
	}
}

// nameOf is a kernel's name, with its parameters if it is one of several overloads.
func (u Unit) nameOf(k nvcc.Kernel) string {
	if slices.ContainsFunc(u.Kernels, func(other nvcc.Kernel) bool { return other.Name == k.Name && other.Symbol != k.Symbol }) {
		return k.Signature()
	}
	return k.Name
}
