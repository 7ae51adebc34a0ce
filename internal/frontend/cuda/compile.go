package cuda

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cudakit/internal/engine/verify"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/bind"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/toolkit/nvcc"
)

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
	// takesTensors is for each of the calls. Those that do are in extension, and not in Library.
	takesTensors []bool
	extension    *nvcc.Extension
	constants    []string // the names of those that are from --const
	// beside are the kernels and calls of a file that is compiled for its reference alone.
	beside []string
	// notes are for each of its cases.
	notes record.Notes
}

// Compile builds a request's files and nothing else, for a command that only looks at the code.
func (f *Frontend) Compile(r frontend.Request, arch string) ([]Unit, error) {
	s, err := newSweep(r)
	if err != nil {
		return nil, err
	}
	b, err := f.newBuilder(r, arch)
	if err != nil {
		return nil, err
	}
	return b.compile(s, r)
}

// compile builds every file with every choice of macros, several at a time. A unit that does not
// compile gets an Err, unless none does. The last units may be there for the reference alone.
func (b builder) compile(s *bind.Sweep, r frontend.Request) ([]Unit, error) {
	wanted, err := b.units(s, r)
	if err != nil {
		return nil, err
	}
	built := make([][]Unit, len(wanted))
	err = b.host.Pool.Each(len(wanted), func(i int) (err error) {
		built[i], err = b.buildEach(wanted[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	units := slices.Concat(built...)
	if !slices.ContainsFunc(units, Unit.canRun) {
		return nil, units[0].Err
	}
	var referenceErr error
	for i := range units {
		if units[i].isOnlyReference() && units[i].Err != nil {
			if err := b.retryReference(&units[i], units, r.Search != nil); err != nil {
				return nil, err
			}
			referenceErr = cmp.Or(referenceErr, units[i].Err)
		}
	}
	switch {
	case slices.ContainsFunc(units, Unit.canRun):
		return units, nil
	case r.Search != nil && r.Search.OwnReference: // it costs only this setting
		return nil, units[0].Err
	}
	return nil, verify.ReferenceError{Err: fmt.Errorf("--reference: %w", referenceErr)}
}

// retryReference builds a reference like a unit that needs it, as the lack of a --try-flag or a search's first
// macros may be what does not compile. If that fails too, so do the units that need it.
func (b builder) retryReference(reference *Unit, units []Unit, inSearch bool) error {
	needsIt := func(u Unit) bool { return u.canRun() && (inSearch || slices.Equal(u.defines, reference.defines)) }
	first := slices.IndexFunc(units, needsIt)
	if first < 0 {
		return nil
	}
	reference.defines, reference.Request.Flags = units[first].defines, units[first].Request.Flags
	if err := b.build(reference); err != nil || reference.Err == nil {
		return err
	}
	for i, u := range units {
		if needsIt(u) {
			units[i].Err = &frontend.BuildError{Text: "--reference: " + reference.Err.Error()}
		}
	}
	return nil
}

// ArchName reads 90 and 9.0 as sm_90.
func ArchName(text string) string {
	if text == "" || text[0] < '0' || text[0] > '9' {
		return text
	}
	return "sm_" + strings.ReplaceAll(text, ".", "")
}

// cppReference returns the file and the function of a --reference in C++. The name is empty if there is none.
func cppReference(s frontend.Source) (file, name string) {
	if _, _, isPython := frontend.PythonReference(s.Reference); isPython {
		return "", ""
	}
	file, name = frontend.SplitReference(s.Reference)
	return cmp.Or(file, s.Files[0]), name
}

// units returns what is to be built.
func (b builder) units(s *bind.Sweep, r frontend.Request) (units []Unit, err error) {
	macros, ofReference := s.Macros, withoutTriedFlags(s)
	if r.Search != nil {
		macros = []bind.Macros{{Defines: s.Macros[0].Defines, Flags: s.NVCCFlags, Swept: r.Search.Swept}}
		ofReference = []bind.Macros{{Defines: r.Search.ReferenceDefines, Flags: r.Search.ReferenceFlags}}
		if r.Search.OwnReference {
			ofReference[0].Defines = macros[0].Defines
		}
	}
	request := nvcc.Request{
		Arch: cmp.Or(ArchName(s.Arch), b.arch), Std: s.Std, Includes: s.Includes, Flags: s.NVCCFlags, With: s.With, Link: s.Links,
	}
	referenceFile, reference := cppReference(s.Source)
	constants := bind.ConstantNames(s.Build)
	times := map[string]int{}
	var referenceSetup string
	for _, file := range s.Files {
		u := Unit{Request: request, Label: filepath.Clean(file), constants: constants}
		u.Request.Path = file
		// A file against itself shows the noise, and its cases still need keys of their own.
		times[u.Label]++
		if times[u.Label] > 1 {
			u.Label += fmt.Sprint(" #", times[u.Label])
		}
		u.kernels, u.calls = s.NamesIn(file)
		if u.setup, err = s.SetupIn(file); err != nil {
			return nil, err
		}
		// The reference may read what --setup leaves in the file's variables. A search builds the two apart from
		// the settings, one of which could spoil them too.
		if filepath.Clean(referenceFile) == u.Label {
			referenceSetup = u.setup
			if u.needsLibrary() && r.Search == nil {
				u.reference, reference = reference, ""
			}
		}
		for _, m := range macros {
			one := u
			one.defines = m.Defines
			one.Request.Flags = m.Flags
			one.Label = strings.Join(append([]string{u.Label}, m.Swept...), " ")
			units = append(units, one)
		}
	}
	if reference == "" {
		return units, nil
	}
	for _, m := range ofReference {
		request.Path, request.Flags = referenceFile, m.Flags
		units = append(units, Unit{
			Request: request, setup: referenceSetup, reference: reference, defines: m.Defines, constants: constants,
			beside: slices.Concat(units[0].kernels, units[0].calls),
		})
	}
	return units, nil
}

// withoutTriedFlags returns each of a sweep's choices of -D and --const once.
func withoutTriedFlags(s *bind.Sweep) (all []bind.Macros) {
	for _, m := range s.Macros {
		if !slices.ContainsFunc(all, func(known bind.Macros) bool { return slices.Equal(known.Defines, m.Defines) }) {
			all = append(all, bind.Macros{Defines: m.Defines, Flags: s.NVCCFlags})
		}
	}
	return all
}

func (u Unit) canRun() bool { return u.Err == nil && !u.isOnlyReference() }

func (u Unit) isOnlyReference() bool { return u.Label == "" }

func (u Unit) needsLibrary() bool {
	return len(u.calls)+len(u.Request.With) > 0 || u.setup != "" || u.reference != ""
}

// buildEach builds a unit or, if one template's arguments may be what fails, a unit for each name.
func (b builder) buildEach(u Unit) ([]Unit, error) {
	names := slices.Concat(u.kernels, u.calls)
	err := b.build(&u)
	if err != nil || u.Err == nil || len(names) < 2 || !strings.Contains(strings.Join(names, ""), "<") {
		return []Unit{u}, err
	}
	units := u.oneForEachName()
	for i := range units {
		if err := b.build(&units[i]); err != nil {
			return nil, err
		}
	}
	return units, nil
}

func (u Unit) oneForEachName() (units []Unit) {
	one := u
	for _, name := range u.kernels {
		one.kernels, one.calls = []string{name}, nil
		units = append(units, one)
	}
	for _, name := range u.calls {
		one.kernels, one.calls = nil, []string{name}
		units = append(units, one)
	}
	return units
}

// build returns any error but a compile error, which goes in u.Err.
func (b builder) build(u *Unit) error {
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
	macros := without(u.defines, u.constants)
	u.Request.Defines = without(macros, templateParameters(u.Request.Path, inArguments))
	u.Request.Constants = valuesOf(u.constants, u.defines)
	u.Err = b.compileUnit(u)
	if fewer := without(macros, inArguments); frontend.IsBuildError(u.Err) && len(fewer) < len(u.Request.Defines) {
		u.Request.Defines = fewer // the template may be in a header
		if err := b.compileUnit(u); err == nil {
			u.Err = nil
		}
	}
	if frontend.IsBuildError(u.Err) {
		return nil
	}
	return u.Err
}

func (b builder) compileUnit(u *Unit) (err error) {
	request, err := b.compileExtension(u)
	if err != nil || !u.hasOthers() {
		return err
	}
	if unnamed := len(u.kernels)+len(u.calls) == 0 && !u.isOnlyReference(); unnamed || !u.needsLibrary() {
		u.Module, err = b.module(request)
		if err != nil || !u.needsLibrary() || len(u.Kernels) != 1 {
			return err
		}
		request.Kernels = []string{u.Kernels[0].Name} // a library has only the kernels that it is asked for
	}
	u.Library, err = b.library(request)
	if err == nil {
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
		names = append(names, k.NameAmong(u.AllKernels))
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
func checkArch(units []Unit, gpu launch.Properties, archFlag string) error {
	u := units[slices.IndexFunc(units, Unit.canRun)]
	plain := strings.TrimRight(u.Arch, "af")
	number, _ := strconv.Atoi(strings.TrimPrefix(plain, "sm_"))
	if plain == gpu.Architecture() || number/10 == gpu.Major && number%10 < gpu.Minor && !strings.HasSuffix(u.Arch, "a") {
		return nil
	}
	flag := "--arch"
	if archFlag == "" {
		flag = "--nvcc-flag -arch"
	}
	return fmt.Errorf("%s compiles for %s, which this %s GPU cannot run; leave it out", flag, u.Arch, gpu.Architecture())
}
