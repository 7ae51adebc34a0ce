package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/verify"
	"cudakit/internal/launch"
	"cudakit/internal/toolkit/nvcc"
)

// Compiler is what an *nvcc.Compiler does for this package.
type Compiler interface {
	Compile(context.Context, nvcc.Request) (*nvcc.Module, error)
	CompileLibrary(context.Context, nvcc.Request) (*nvcc.Library, error)
}

// Unit is one file, compiled with one choice of macros.
type Unit struct {
	*nvcc.Module
	// Library is nil unless host code is to run.
	Library *nvcc.Library
	// Err is the compile error of a unit that has no Module.
	Err     error
	Request nvcc.Request
	// Label is the file, and the macros that set this unit apart from others of it.
	Label string

	// The names are as the user typed them. Request.Functions has the calls, then setup, then reference.
	kernels, calls   []string
	setup, reference string
	defines          []string // with those that only stand in a template's arguments
	// beside are the kernels and calls of a file that is compiled for its reference alone.
	beside []string
}

// Compile builds every file with every choice of macros, several at a time. A unit that does not
// compile gets an Err, unless none does. The last unit may be there for the reference alone.
func (s *Sweep) Compile(ctx context.Context, compiler Compiler, arch string) ([]Unit, error) {
	for _, c := range slices.Concat(s.kernels, s.calls, s.setups) {
		if c.who != "" && !slices.ContainsFunc(s.Files, func(file string) bool { return identity{file: file}.isNamed(c.who) }) {
			return nil, fmt.Errorf("%s: %s is none of the files; choose from %s", c.Flag, c.who, strings.Join(s.Files, ", "))
		}
	}
	wanted, err := s.units(cmp.Or(ArchName(s.Arch), arch))
	if err != nil {
		return nil, err
	}
	built := make([][]Unit, len(wanted))
	builds, ctx := errgroup.WithContext(ctx)
	builds.SetLimit(max(1, runtime.GOMAXPROCS(0)/2)) // a build runs two compilers at once
	for i, u := range wanted {
		builds.Go(func() (err error) {
			defer failure.Recover(&err)
			built[i], err = u.buildEach(ctx, compiler)
			return err
		})
	}
	if err := builds.Wait(); err != nil {
		return nil, err
	}
	units := slices.Concat(built...)
	good := slices.IndexFunc(units, func(u Unit) bool { return u.Err == nil && !u.isOnlyReference() })
	if good < 0 {
		return nil, units[0].Err
	}
	if last := &units[len(units)-1]; last.isOnlyReference() && last.Err != nil {
		last.defines = units[good].defines // the first macros may be what does not compile
		if err := last.build(ctx, compiler); err != nil {
			return nil, err
		}
		if last.Err != nil {
			return nil, verify.ReferenceError{Err: fmt.Errorf("--reference: %w", last.Err)}
		}
	}
	return units, nil
}

// ArchName reads 90 and 9.0 as sm_90.
func ArchName(text string) string {
	if text == "" || text[0] < '0' || text[0] > '9' {
		return text
	}
	return "sm_" + strings.ReplaceAll(text, ".", "")
}

func (s *Sweep) units(arch string) (units []Unit, err error) {
	referenceFile, reference := s.cppReference()
	request := nvcc.Request{Arch: arch, Std: s.Std, Includes: s.Includes, Flags: s.NVCCFlags, With: s.With, Link: s.Links, LineInfo: s.LineInfo}
	times, hasReference := map[string]int{}, reference == ""
	for _, file := range s.Files {
		u := Unit{Request: request, Label: filepath.Clean(file)}
		// A file against itself shows the noise, and its cases still need keys of their own.
		if times[u.Label]++; times[u.Label] > 1 {
			u.Label += fmt.Sprint(" #", times[u.Label])
		}
		u.Request.Path = file
		u.kernels, u.calls = s.namesIn(file)
		if setups := s.setups.of(identity{file: file}); len(setups) > 1 {
			return nil, fmt.Errorf("--setup names %d functions for %s; give one, which may call the others", len(setups), file)
		} else if len(setups) == 1 {
			u.setup = setups[0]
		}
		// In the same library, the reference sees what --setup has left in the file's variables.
		if u.needsLibrary() && !hasReference && filepath.Clean(referenceFile) == u.Label {
			u.reference, hasReference = reference, true
		}
		for _, m := range s.macros {
			one := u
			one.defines, one.Label = m.defines, strings.Join(append([]string{u.Label}, m.swept...), " ")
			units = append(units, one)
		}
	}
	if !hasReference {
		request.Path = referenceFile
		units = append(units, Unit{Request: request, reference: reference, defines: s.referenceDefines, beside: slices.Concat(units[0].kernels, units[0].calls)})
	}
	return units, nil
}

func (u Unit) isOnlyReference() bool { return u.Label == "" }

func (u Unit) needsLibrary() bool {
	return len(u.calls)+len(u.Request.With) > 0 || u.setup != "" || u.reference != ""
}

// buildEach builds a unit or, if one template's arguments may be what fails, a unit for each name.
func (u Unit) buildEach(ctx context.Context, compiler Compiler) (units []Unit, err error) {
	all := slices.Concat(u.kernels, u.calls)
	if err := u.build(ctx, compiler); err != nil || u.Err == nil || len(all) < 2 || !strings.Contains(strings.Join(all, ""), "<") {
		return []Unit{u}, err
	}
	for i := range all {
		one := u
		if one.kernels, one.calls = nil, all[i:i+1]; i < len(u.kernels) {
			one.kernels, one.calls = one.calls, nil
		}
		if err := one.build(ctx, compiler); err != nil {
			return nil, err
		}
		units = append(units, one)
	}
	return units, nil
}

// build returns any error but a compile error, which goes in u.Err.
func (u *Unit) build(ctx context.Context, compiler Compiler) error {
	var inArguments []string
	u.Request.Kernels, u.Request.Functions = nil, nil
	for _, name := range u.kernels {
		u.Request.Kernels = append(u.Request.Kernels, withValues(name, u.defines, &inArguments))
	}
	for _, name := range append(slices.Clone(u.calls), u.setup, u.reference) {
		if name != "" {
			u.Request.Functions = append(u.Request.Functions, withValues(name, u.defines, &inArguments))
		}
	}
	for _, name := range u.beside {
		withValues(name, u.defines, &inArguments)
	}
	// As a macro, the name of a template's parameter would break the template.
	u.Request.Defines = without(u.defines, templateParameters(u.Request.Path, inArguments))
	u.Err = u.compile(ctx, compiler)
	if fewer := without(u.defines, inArguments); isCompileError(u.Err) && len(fewer) < len(u.Request.Defines) {
		u.Request.Defines = fewer // the template may be in a header
		if err := u.compile(ctx, compiler); err == nil {
			u.Err = nil
		}
	}
	if isCompileError(u.Err) {
		return nil
	}
	return u.Err
}

func isCompileError(err error) bool { return errors.As(err, new(*nvcc.CompileError)) }

func (u *Unit) compile(ctx context.Context, compiler Compiler) (err error) {
	request := u.Request
	if unnamed := len(u.kernels)+len(u.calls) == 0 && !u.isOnlyReference(); unnamed || !u.needsLibrary() {
		if u.Module, err = compiler.Compile(ctx, request); err != nil || !u.needsLibrary() || len(u.Kernels) != 1 {
			return err
		}
		request.Kernels = []string{u.Kernels[0].Name} // a library has only the kernels that it is asked for
	}
	if u.Library, err = compiler.CompileLibrary(ctx, request); err == nil {
		u.Module = u.Library.Module
	}
	return err
}

// requireChoice refuses a unit in which it is not plain which kernels to run.
func (u Unit) requireChoice() error {
	if len(u.kernels)+len(u.calls) > 0 || len(u.Kernels) == 1 {
		return nil
	}
	var names []string
	for _, k := range u.Kernels {
		names = append(names, u.nameOf(k))
	}
	switch file := u.Request.Path; {
	case len(names) > 0:
		return fmt.Errorf("%s has several kernels; choose with --kernel from '%s', or name a host function with --call", file, strings.Join(append(names, u.Templates...), "', '"))
	case len(u.Templates) > 0:
		return fmt.Errorf("%s has only templates; give --kernel one, with a type or a value for each parameter of %s", file, strings.Join(u.Templates, " or "))
	default:
		return fmt.Errorf("%s has no kernel; mark a function __global__, or name a host function with --call", file)
	}
}

// nameOf is a kernel's name, with its parameters if it is one of several overloads.
func (u Unit) nameOf(k nvcc.Kernel) string {
	if slices.ContainsFunc(u.Kernels, func(other nvcc.Kernel) bool { return other.Name == k.Name && other.Symbol != k.Symbol }) {
		return k.Signature()
	}
	return k.Name
}

// checkArch refuses code that the user had compiled for another GPU.
func (u Unit) checkArch(gpu launch.Properties, flag string) error {
	plain := strings.TrimRight(u.Arch, "af")
	number, _ := strconv.Atoi(strings.TrimPrefix(plain, "sm_"))
	if plain == gpu.Architecture() || number/10 == gpu.Major && number%10 < gpu.Minor && !strings.HasSuffix(u.Arch, "a") {
		return nil
	}
	return fmt.Errorf("%s compiles for %s, which this %s GPU cannot run; leave it out", flag, u.Arch, gpu.Architecture())
}
