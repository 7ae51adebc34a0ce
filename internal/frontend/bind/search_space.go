package bind

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/base/expr"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/sweep"
	"cudakit/internal/kernels"
)

// SearchSpace divides a source's swept flags into parameters, which a search chooses, and sizes, on
// all of which it tries each choice. Unlike a Sweep it expands nothing, and so may be of any size.
type SearchSpace struct {
	Parameters, Sizes sweep.Space

	// axes are the flags that can be swept, even those with one value, and base is the source without them.
	base       frontend.Source
	axes       sweep.Space
	conditions []*expr.Condition
}

// NewSearchSpace takes the names of arguments that are to be sizes, or parameters, whatever they look like.
func NewSearchSpace(source frontend.Source, sizeArgs, tunedArgs []string) (*SearchSpace, error) {
	if len(source.Subjects()) != 1 {
		return nil, errors.New("tune searches one file; add others with --with, or compare files with `cudakit bench`")
	}
	if len(source.Kernels) > 0 && len(source.Calls) > 0 {
		return nil, errors.New("tune searches a kernel or a host function; give --kernel or --call, and compare the two with `cudakit bench`")
	}
	if types, _ := readTypes(source.DTypes); slices.ContainsFunc(types, func(r repeated) bool { return len(r.texts) > 1 }) {
		return nil, errors.New("tune searches one --dtype at a time; give one type for each buffer")
	}
	s := &SearchSpace{base: source}
	macros, fixed, macroErr := buildSpace(source.Build)
	args, argErr := readArguments("arg", "a=2", source.Args)
	conditions, whereErr := readConditions(source.Where)
	s.conditions, s.axes = conditions, macros
	err := cmp.Or(macroErr, argErr, whereErr,
		s.add("--kernel", source.Kernels, names), s.add("--call", source.Calls, names))
	for _, same := range byName(args) {
		if same.who != "" {
			return nil, fmt.Errorf("--arg %s:%s is for one kernel of several, and tune takes one; write --arg %[2]s=…", same.who, same.name)
		}
		axis, axisErr := sweep.NewAxis("--arg "+same.name, same.texts...)
		s.axes, err = append(s.axes, axis), cmp.Or(err, axisErr)
	}
	if err = cmp.Or(err, s.add("--block", source.Blocks, sweep.NewAxis), s.add("--grid", source.Grids, sweep.NewAxis),
		s.add("--shared", source.Shareds, sweep.NewAxis), s.add("--n", source.Sizes, sweep.NewAxis), s.add("--seed", source.Seeds, sweep.NewAxis)); err != nil {
		return nil, err
	}
	for _, list := range sweptLists(&s.base) {
		*list = nil
	}
	s.base.Defines = fixed
	return s, s.divide(sizeArgs, tunedArgs)
}

// sweptLists returns the fields of a source that hold the values of each kind of axis.
func sweptLists(s *frontend.Source) map[string]*[]string {
	return map[string]*[]string{
		"-D": &s.Defines, "--const": &s.Constants, "--arg": &s.Args, "--kernel": &s.Kernels, "--call": &s.Calls,
		"--block": &s.Blocks, "--grid": &s.Grids, "--shared": &s.Shareds, "--n": &s.Sizes, "--seed": &s.Seeds,
	}
}

func (s *SearchSpace) add(flag string, texts []string, read func(string, ...string) (sweep.Axis, error)) error {
	all, err := readChoices(flag, texts, read)
	axis := sweep.Axis{Flag: flag}
	for _, c := range all {
		if c.who != "" {
			return fmt.Errorf("%s %s= is for one kernel of several, and tune takes one; leave out %[2]s=", flag, c.who)
		}
		for _, value := range c.Values {
			if !slices.Contains(axis.Values, value) {
				axis.Values = append(axis.Values, value)
			}
		}
	}
	if len(axis.Values) > 0 {
		s.axes = append(s.axes, axis)
	}
	return err
}

func isArgument(axis sweep.Axis) bool { return strings.HasPrefix(axis.Flag, "--arg ") }

func (s *SearchSpace) divide(sizeArgs, tunedArgs []string) error {
	for _, name := range slices.Concat(sizeArgs, tunedArgs) {
		if !slices.ContainsFunc(s.axes, func(a sweep.Axis) bool { return a.Flag == "--arg "+name }) {
			return fmt.Errorf("--size-arg and --tune-arg take the name of an --arg, and %s is none; add --arg %[1]s=VALUES", name)
		}
	}
	lengths := s.namesInLengths()
	for _, axis := range s.axes {
		isSize := axis.Flag == "--n" || axis.Flag == "--seed"
		if name := axis.Name(); isArgument(axis) && !slices.Contains(tunedArgs, name) {
			isSize = slices.Contains(sizeArgs, name) || lengths[name] || looksLikeSize(name) ||
				slices.ContainsFunc(axis.Values, func(value string) bool { return !s.isInteger(value) })
		}
		if len(axis.Values) > 1 && isSize {
			s.Sizes = append(s.Sizes, axis)
		} else if len(axis.Values) > 1 {
			s.Parameters = append(s.Parameters, axis)
		}
	}
	if len(s.Parameters) == 0 {
		return errors.New("there is nothing to choose; give a --try-flag, or several values to a -D, a --const, a --block, a --grid or an integer --arg, as in -D TILE=8,16,32 " +
			"(an --arg that looks like a size also needs --tune-arg NAME)")
	}
	return nil
}

// namesInLengths returns the names on which --n and the lengths of buffers depend, scratch space aside.
func (s *SearchSpace) namesInLengths() map[string]bool {
	found := map[string]bool{}
	var visit func(text string)
	visit = func(text string) {
		for _, name := range expr.Names(text) {
			for _, name := range append(strings.Split(name, "x"), name) { // as in wxh
				if i := slices.IndexFunc(s.axes, func(a sweep.Axis) bool { return a.Flag == "--arg "+name }); i >= 0 && !found[name] {
					found[name] = true
					visit(strings.Join(s.axes[i].Values, " + "))
				}
			}
		}
	}
	for _, axis := range s.axes {
		for _, value := range axis.Values {
			if spec, err := parseBufferSpec(value); axis.Flag == "--n" {
				visit(value)
			} else if err == nil && isArgument(axis) && spec.fill != scratch {
				visit(spec.length)
			}
		}
	}
	return found
}

// isInteger tells an integer, or an expression over other flags, from a float or a buffer.
func (s *SearchSpace) isInteger(text string) bool {
	vars := map[string]int64{"n": 1 << 20, "sms": 100}
	for _, axis := range s.axes {
		vars[axis.Name()] = 1
	}
	_, err := expr.Eval(text, vars)
	return err == nil || text == "true" || text == "false"
}

// Setting takes a value for each parameter, and one for each axis of Sizes.
func (s *SearchSpace) Setting(parameters, size []string) frontend.Setting {
	chosen := map[string]string{}
	setting := frontend.Setting{Source: s.base}
	setting.ReferenceDefines = slices.Clone(s.base.Defines)
	setting.ReferenceFlags = s.base.NVCCFlags
	setting.Defines = slices.Clone(s.base.Defines)
	for i, axis := range slices.Concat(s.Parameters, s.Sizes) {
		chosen[axis.Flag] = slices.Concat(parameters, size)[i]
	}
	lists := sweptLists(&setting.Source)
	for _, axis := range s.axes {
		value := cmp.Or(chosen[axis.Flag], axis.Values[0])
		if tried, isTried := frontend.TriedFlag(axis.Flag); isTried {
			setting.Build = setting.Settle(tried, value)
			if value == frontend.FlagOn {
				setting.Swept = append(setting.Swept, tried)
			}
			continue
		}
		flag, name, isNamed := strings.Cut(axis.Flag, " ")
		if isNamed {
			value = name + "=" + value
		}
		*lists[flag] = append(*lists[flag], value)
		if flag == "--arg" && slices.ContainsFunc(s.Parameters, func(p sweep.Axis) bool { return p.Flag == axis.Flag }) {
			setting.TunedArgs = append(setting.TunedArgs, name)
		}
		if flag == "-D" || flag == "--const" {
			setting.ReferenceDefines = append(setting.ReferenceDefines, name+"="+axis.Values[0])
			if len(axis.Values) > 1 {
				setting.Swept = append(setting.Swept, value)
			}
		}
	}
	return setting
}

// Allows returns a test of the conditions, as far as the parameters settle them, or nil if there are
// none. A point has an index into each parameter's values. The test is quick, and not for concurrent use.
func (s *SearchSpace) Allows() func(point []int) bool {
	if len(s.conditions) == 0 {
		return nil
	}
	type variable struct {
		name      string
		parameter int      // or -1 for a flag with one value
		texts     []string // of those that are expressions over other flags
		numbers   []*int64
	}
	var variables []variable
	for _, axis := range s.axes {
		v := variable{name: axis.Name(), parameter: slices.IndexFunc(s.Parameters, func(p sweep.Axis) bool { return p.Flag == axis.Flag })}
		if v.parameter < 0 && len(axis.Values) > 1 || !strings.Contains(axis.Flag, " ") && axis.Flag != "--block" && axis.Flag != "--n" {
			continue
		}
		for _, text := range axis.Values {
			var number *int64
			if value, err := expr.Eval(text, nil); err == nil {
				number = &value
			} else if !s.isInteger(text) {
				text = ""
			}
			v.texts, v.numbers = append(v.texts, text), append(v.numbers, number)
		}
		variables = append(variables, v)
	}
	vars := map[string]int64{}
	return func(point []int) bool {
		clear(vars)
		for _, v := range variables {
			i := 0
			if v.parameter >= 0 {
				i = point[v.parameter]
			}
			if v.numbers[i] != nil {
				vars[v.name] = *v.numbers[i]
			} else if v.texts[i] != "" {
				if value, err := expr.Eval(v.texts[i], vars); err == nil {
					vars[v.name] = value
				}
			}
		}
		return allow(s.conditions, vars)
	}
}

// Seed returns the first seed of the inputs, which also seeds the search.
func (s *SearchSpace) Seed() (uint64, error) {
	for _, axis := range s.axes {
		if axis.Flag == "--seed" {
			return expr.Seed(axis.Values[0])
		}
	}
	return kernels.DefaultSeed, nil
}
