package capture

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
	"cudakit/internal/frontend"
	"cudakit/internal/result/record"
	"cudakit/internal/toolkit/nvcc"
)

// withSources calls build with a request that also has the captured kernel's name and the project's flags. The
// notes say which flags those were.
func (c *capture) withSources(r frontend.Request, build func(frontend.Request) error) (notes record.Notes, err error) {
	flags, database, err := projectFlags(r.Source.Files, r.Source.Build)
	var oldFlags []string
	if err == nil && r.Old != nil { // which may override other macros
		oldFlags, _, err = projectFlags(r.Source.Files, r.Old.Build)
	}
	if err := cmp.Or(err, checkTriedFlags(r, flags, database)); err != nil {
		return nil, err
	}
	if len(flags) > 0 {
		notes.Add(record.CodeProjectFlags.Notef("compiled with the flags in %s: %s", database, strings.Join(flags, " ")))
	}
	withKernel := func(name string) frontend.Request {
		whole := r
		whole.Source = new(complete(*r.Source, name, flags))
		if r.Old != nil {
			whole.Old = new(*r.Old)
			whole.Old.Source = complete(r.Old.Source, name, oldFlags)
		}
		return whole
	}

	err = build(withKernel(c.name))
	// The symbol tells overloads apart, and serves for a template whose arguments C++ cannot spell, such as a lambda.
	mayBeName := failure.KindOf(err) == failure.Input && (!frontend.IsBuildError(err) || strings.Contains(c.name, "<"))
	if mayBeName && c.Symbol != c.name && build(withKernel(c.Symbol)) == nil {
		return notes, nil
	}
	return notes, err
}

// projectFlags returns those of the first file that has any, less the macros that the user sets.
func projectFlags(files []string, given frontend.Build) (flags []string, database string, err error) {
	for _, file := range files {
		flags, database, err = nvcc.ProjectFlags(file, slices.Concat(given.Defines, given.Constants))
		if err != nil || len(flags) > 0 {
			break
		}
	}
	return flags, database, err
}

func complete(s frontend.Source, kernel string, flags []string) frontend.Source {
	if s.Std != "" { // the last one wins
		flags = append(slices.Clone(flags), "-std="+s.Std)
	}
	s.NVCCFlags = slices.Concat(flags, s.NVCCFlags)
	isForAllFiles := func(given string) bool { return !strings.Contains(given, "=") } // and not FILE=NAME
	if !slices.ContainsFunc(s.Kernels, isForAllFiles) {
		s.Kernels = append(slices.Clone(s.Kernels), kernel)
	}
	return s
}

// checkTriedFlags refuses a --try-flag that the project's flags would turn on in both builds.
func checkTriedFlags(r frontend.Request, flags []string, database string) error {
	all := r.Source.TryFlags
	if r.Search != nil {
		all = r.Search.Swept
	}
	for _, tried := range all {
		if slices.ContainsFunc(flags, func(flag string) bool { return strings.TrimLeft(flag, "-") == strings.TrimLeft(tried, "-") }) {
			return fmt.Errorf("--try-flag %s: %s has it already, so both builds would be the same; take it out there", tried, database)
		}
	}
	return nil
}
