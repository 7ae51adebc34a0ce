// Package source turns a user's files and flags into cases. docs/your-kernels.md is the reference.
//
//  1. NewSweep expands the flags' lists and ranges (sweep.go).
//  2. Sweep.Compile builds each file with each choice of macros (compile.go).
//  3. Planner.Plan matches the parameters of the kernels and functions with each other (slot.go), and
//     gives each parameter a value (binding.go).
//  4. When a case's turn comes, its Load puts the code on the device (load.go).
package source

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cudakit/internal/base/expr"
	"cudakit/internal/base/npy"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/sweep"
	"cudakit/internal/kernels"
)

// Sweep is a job's source with its lists and ranges expanded. Nothing has been compiled yet.
type Sweep struct {
	frontend.Source
	// LineInfo compiles the lines of the source into the code, for a sanitizer or a profiler.
	LineInfo bool
	// ReferenceParams are a Python reference's, which --arg may name too.
	ReferenceParams []string
	// Old, if not nil, gives each case its earlier version as a neighbour.
	Old *Old

	// referenceDefines are the macros for a --reference that is compiled by itself.
	referenceDefines                               []string
	problems                                       []problem
	macros                                         []macros
	kernels, calls, setups, blocks, grids, shareds choices
	expected                                       []argument
	conditions                                     []*expr.Condition
	cases                                          int
}

// problem is the inputs that a group of cases shares.
type problem struct {
	size string
	seed uint64
	args []argument
}

// argument is NAME=TEXT, for the kernels that answer to who, or for all if that is empty.
type argument struct{ who, name, text string }

// macros is one choice among the -D sweeps.
type macros struct {
	defines []string
	swept   []string // those that other choices define differently
}

// NewSweep refuses what is wrong with the files and flags before any device or compiler is used.
func NewSweep(source frontend.Source) (*Sweep, error) {
	s := &Sweep{Source: source}
	var errs [11]error
	errs[0] = checkFiles(source.Files)
	s.kernels, errs[1] = readChoices("--kernel", source.Kernels, names)
	s.calls, errs[2] = readChoices("--call", source.Calls, names)
	s.setups, errs[3] = readChoices("--setup", source.Setups, names)
	s.blocks, errs[4] = readChoices("--block", source.Blocks, sweep.NewAxis)
	s.grids, errs[5] = readChoices("--grid", source.Grids, sweep.NewAxis)
	s.shareds, errs[6] = readChoices("--shared", source.Shareds, sweep.NewAxis)
	s.expected, errs[7] = readArguments("expect", "y=ref.npy", source.Expect)
	s.conditions, errs[8] = Conditions(source.Where)
	s.problems, errs[9] = expandProblems(source)
	s.macros, errs[10] = expandMacros(source.Defines, s.conditions)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	s.referenceDefines = s.macros[0].defines
	if len(s.calls) > 0 && len(s.kernels) == 0 && len(s.blocks)+len(s.grids)+len(s.shareds) > 0 {
		return nil, errors.New("--block, --grid and --shared are for a --kernel, and a function launches its own; leave them out")
	}
	for _, file := range s.Files {
		kernels, calls := s.namesIn(file)
		launches := len(calls)
		if launches+len(kernels) == 0 {
			kernels = []string{""}
		}
		for _, name := range kernels {
			launches += s.launchesOf(identity{file: file, typed: name}).Size()
		}
		if s.cases += min(launches*len(s.macros), sweep.MaxCases+1) * len(s.problems); s.cases > sweep.MaxCases {
			return nil, sweep.ErrTooMany
		}
	}
	return s, nil
}

// Several reports whether the sweep has more than one case, as far as can be told before compiling.
func (s *Sweep) Several() bool { return s.cases > 1 }

func checkFiles(files []string) error {
	for _, file := range files {
		switch info, err := os.Stat(file); {
		case err != nil:
			return fmt.Errorf("cannot read %s: %w; name a .cu file", file, errors.Unwrap(err))
		case info.IsDir():
			return fmt.Errorf("%s is a folder; name a .cu file in it", file)
		case strings.EqualFold(filepath.Ext(file), ".json"):
			return fmt.Errorf("%s is no CUDA source; repeat a record with `cudakit bench --from`, or show it with `cudakit report`", file)
		case strings.EqualFold(filepath.Ext(file), ".py"):
			return fmt.Errorf("%s is no CUDA source; give a Python function with --reference %[1]s:NAME", file)
		case npy.NamesArray(file):
			return fmt.Errorf("%s is no CUDA source; give an array to a kernel with --x, or with --arg NAME=@FILE", file)
		}
	}
	return nil
}

// names reads a list of kernels or functions, which has no ranges.
func names(flag string, texts ...string) (sweep.Axis, error) {
	return sweep.Axis{Flag: flag, Values: expr.SplitList(texts[0])}, nil
}

// namesIn returns the kernels and functions that were asked for in a file.
func (s *Sweep) namesIn(file string) (kernels, calls []string) {
	return s.kernels.of(identity{file: file}), s.calls.of(identity{file: file})
}

func expandProblems(source frontend.Source) (problems []problem, err error) {
	seeds, seedErr := sweep.NewAxis("--seed", source.Seeds...)
	sizes, sizeErr := sweep.NewAxis("--n", source.Sizes...)
	args, argErr := readArguments("arg", "a=2", source.Args)
	if err := cmp.Or(sizeErr, seedErr, argErr); err != nil {
		return nil, err
	}
	space, named := sweep.Space{seeds, sizes}, byName(args)
	for _, same := range named {
		axis, err := sweep.NewAxis("--arg "+same.name, same.texts...)
		if err != nil {
			return nil, err
		}
		if same.who != "" && len(axis.Values) > 1 {
			return nil, fmt.Errorf("--arg %s:%s has several values, and a sweep is for all kernels; give one, or give them to every kernel", same.who, same.name)
		}
		space = append(space, axis)
	}
	if space.Size() > sweep.MaxCases {
		return nil, sweep.ErrTooMany
	}
	for point := range space.Points() {
		p := problem{size: point[1]}
		if p.seed, err = expr.Seed(cmp.Or(point[0], fmt.Sprint(kernels.DefaultSeed))); err != nil {
			return nil, fmt.Errorf("--seed: %w", err)
		}
		for i, same := range named {
			p.args = append(p.args, argument{same.who, same.name, point[2+i]})
		}
		problems = append(problems, p)
	}
	return problems, nil
}

// macroSpace returns an axis for each -D that has a value, and the other definitions.
func macroSpace(defines []string) (space sweep.Space, fixed []string, err error) {
	var valued []argument
	for _, define := range defines {
		name, text, _ := strings.Cut(define, "=")
		if strings.Contains(name, "(") || strings.TrimSpace(text) == "" {
			fixed = append(fixed, define)
		} else {
			valued = append(valued, argument{name: name, text: text})
		}
	}
	for _, same := range byName(valued) {
		axis, err := sweep.NewAxis("-D "+same.name, same.texts...)
		if err != nil {
			return nil, nil, err
		}
		space = append(space, axis)
	}
	return space, fixed, nil
}

// expandMacros leaves out the choices that a condition rules out by itself, which then cost no compile.
func expandMacros(defines []string, conditions []*expr.Condition) (all []macros, err error) {
	const mostTried = 100 * sweep.MaxCases
	space, fixed, err := macroSpace(defines)
	if err != nil {
		return nil, err
	}
	tried := 0
	for point := range space.Points() {
		m := macros{defines: slices.Clone(fixed)}
		for i, axis := range space {
			define := axis.Name() + "=" + point[i]
			if m.defines = append(m.defines, define); len(axis.Values) > 1 {
				m.swept = append(m.swept, define)
			}
		}
		if conditions == nil || Allow(conditions, macroValues(m.defines)) {
			all = append(all, m)
		}
		if tried++; len(all) > sweep.MaxCases || tried > mostTried {
			return nil, sweep.ErrTooMany
		}
	}
	if len(all) == 0 {
		return nil, ErrNoSetting
	}
	return all, nil
}

// macroValues returns the macros that are integers.
func macroValues(defines []string) map[string]int64 {
	vars := map[string]int64{}
	for _, define := range defines {
		name, text, _ := strings.Cut(define, "=")
		if value, err := expr.Eval(text, vars); err == nil {
			vars[name] = value
		}
	}
	return vars
}
