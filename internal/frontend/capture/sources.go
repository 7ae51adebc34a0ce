package capture

import (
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
	var flags []string
	for _, file := range r.Source.Files {
		var database string
		flags, database, err = nvcc.ProjectFlags(file, r.Source.Defines)
		if err != nil {
			return nil, err
		}
		if len(flags) > 0 {
			notes.Add(record.CodeProjectFlags.Notef("compiled with the flags in %s: %s", database, strings.Join(flags, " ")))
			break
		}
	}
	withKernel := func(name string) frontend.Request {
		complete := func(s frontend.Source) frontend.Source {
			s.NVCCFlags = slices.Concat(flags, s.NVCCFlags)
			if !slices.ContainsFunc(s.Kernels, isForAllFiles) {
				s.Kernels = append(slices.Clone(s.Kernels), name)
			}
			return s
		}
		whole := r
		whole.Source = new(complete(*r.Source))
		if r.Old != nil {
			whole.Old = new(*r.Old)
			whole.Old.Source = complete(r.Old.Source)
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

// isForAllFiles tells --kernel NAME from --kernel FILE=NAME.
func isForAllFiles(kernel string) bool { return !strings.Contains(kernel, "=") }
