package bind

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cudakit/internal/base/expr"
	"cudakit/internal/base/failure"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/sweep"
	"cudakit/internal/kernels"
)

// Sweep is a source with its lists and ranges expanded. Nothing has been compiled yet.
type Sweep struct {
	frontend.Source
	// Macros has each choice of how to compile.
	Macros []Macros

	problems                                       []problem
	kernels, calls, setups, blocks, grids, shareds choices
	expected                                       []argument
	ignored, unordered                             []string
	conditions                                     []*expr.Condition
	cases                                          int
	// hasPoints means that some arguments come from a file, and from no flag.
	hasPoints bool
	// ofResults are the flags that name no parameter, and so must name something that is returned.
	ofResults []bufferFlag
}

// problem is the inputs that a group of cases shares.
type problem struct {
	size string
	seed uint64
	args []argument
	// dtypes have the name of their buffer, or none.
	dtypes []argument
}

// argument is NAME=TEXT, for the kernels that answer to who, or for all if that is empty.
type argument struct{ who, name, text string }

// NewSweep refuses what is wrong with the flags before any device or compiler is used.
func NewSweep(source frontend.Source) (*Sweep, error) {
	s := &Sweep{Source: source, ignored: splitNames(source.Ignore), unordered: splitNames(source.Unordered)}
	var errs [10]error
	s.kernels, errs[0] = readChoices("--kernel", source.Kernels, names)
	s.calls, errs[1] = readChoices("--call", source.Calls, names)
	s.setups, errs[2] = readChoices("--setup", source.Setups, names)
	s.blocks, errs[3] = readChoices("--block", source.Blocks, sweep.NewAxis)
	s.grids, errs[4] = readChoices("--grid", source.Grids, sweep.NewAxis)
	s.shareds, errs[5] = readChoices("--shared", source.Shareds, sweep.NewAxis)
	s.expected, errs[6] = readArguments("expect", "y=ref.npy", source.Expect)
	s.conditions, errs[7] = readConditions(source.Where)
	s.problems, errs[8] = expandProblems(source)
	s.Macros, errs[9] = expandMacros(source.Build, s.conditions)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	if len(s.calls) > 0 && len(s.kernels) == 0 && len(s.blocks)+len(s.grids)+len(s.shareds) > 0 {
		return nil, errors.New("--block, --grid and --shared are for a --kernel, and a function launches its own; leave them out")
	}
	for _, c := range slices.Concat(s.kernels, s.calls, s.setups) {
		if c.who != "" && !slices.ContainsFunc(s.Files, func(file string) bool { return identity{file: file}.isNamed(c.who) }) {
			return nil, failure.InFlag(c.Flag, fmt.Errorf("%s is none of the files; choose from %s", c.who, strings.Join(s.Files, ", ")))
		}
	}
	for _, file := range s.Files {
		kernels, calls := s.NamesIn(file)
		launches := len(calls)
		if launches+len(kernels) == 0 {
			kernels = []string{""}
		}
		for _, name := range kernels {
			launches += s.launchesOf(identity{file: file, typed: name}).Size()
		}
		s.cases += min(launches*len(s.Macros), sweep.MaxCases+1) * len(s.problems)
		if s.cases > sweep.MaxCases {
			return nil, sweep.ErrTooMany
		}
	}
	return s, nil
}

// Several reports whether the sweep has more than one case, as far as can be told before compiling.
func (s *Sweep) Several() bool { return s.cases > 1 }

// names reads a list of kernels or functions, which has no ranges.
func names(flag string, texts ...string) (sweep.Axis, error) {
	return sweep.Axis{Flag: flag, Values: expr.SplitList(texts[0])}, nil
}

// NamesIn returns the kernels and functions that were asked for in a file.
func (s *Sweep) NamesIn(file string) (kernels, calls []string) {
	return s.kernels.of(identity{file: file}), s.calls.of(identity{file: file})
}

// SetupIn returns the --setup function of a file, or "".
func (s *Sweep) SetupIn(file string) (string, error) {
	setups := s.setups.of(identity{file: file})
	if len(setups) > 1 {
		return "", fmt.Errorf("--setup names %d functions for %s; give one, which may call the others", len(setups), file)
	}
	return cmp.Or(setups...), nil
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
		if err := checkCommas(axis.Values); err != nil {
			return nil, failure.InFlag(axis.Flag, err)
		}
		if same.who != "" && len(axis.Values) > 1 {
			return nil, failure.InFlag("--arg", fmt.Errorf("%s:%s has several values, and a sweep is for all kernels; give one, or give them to every kernel", same.who, same.name))
		}
		space = append(space, axis)
	}
	types, err := readTypes(source.DTypes)
	if err != nil {
		return nil, err
	}
	for _, same := range types {
		space = append(space, sweep.Axis{Flag: "--dtype", Values: same.texts})
	}
	if space.Size() > sweep.MaxCases {
		return nil, sweep.ErrTooMany
	}
	for point := range space.Points() {
		p := problem{size: point[1]}
		if p.seed, err = expr.Seed(cmp.Or(point[0], fmt.Sprint(kernels.DefaultSeed))); err != nil {
			return nil, failure.InFlag("--seed", err)
		}
		for i, same := range named {
			p.args = append(p.args, argument{same.who, same.name, point[2+i]})
		}
		for i, same := range types {
			p.dtypes = append(p.dtypes, argument{name: same.name, text: point[2+len(named)+i]})
		}
		problems = append(problems, p)
	}
	return problems, nil
}

var assignmentPattern = regexp.MustCompile(`^[A-Za-z_][\w.]*=[^=]`)

// checkCommas refuses an --arg whose commas were not meant to make a sweep.
func checkCommas(values []string) error {
	for i := 1; i < len(values); i++ {
		previous, value := values[i-1], values[i]
		before, err := parseBufferSpec(previous)
		_, notBuffer := parseBufferSpec(value)
		switch {
		case assignmentPattern.MatchString(value):
			return fmt.Errorf("a comma starts another value, not another parameter; write --arg %s", value)
		case err == nil && before.length != "" && notBuffer != nil && !isBufferText(value):
			return fmt.Errorf("a comma starts another value, and %s is no buffer; write a shape as '%s x %[1]s', or a sweep as %[2]s,%[3]s%[1]s",
				value, previous, strings.TrimSuffix(previous, before.length))
		}
	}
	return nil
}
