package bind

import (
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/base/expr"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/sweep"
	"cudakit/internal/result/record"
)

// Macros is one choice among the sweeps that need a compile each: those of -D, --const and --try-flag.
type Macros struct {
	Defines []string // from -D and --const
	Flags   []string // the compiler's, with those from --try-flag
	Swept   []string // as in frontend.Search
}

// buildSpace returns an axis for each --try-flag, each -D that has a value and each --const, and the other definitions.
func buildSpace(b frontend.Build) (space sweep.Space, fixed []string, err error) {
	for _, flag := range record.AppendNew(nil, b.TryFlags...) {
		if !strings.HasPrefix(flag, "-") {
			return nil, nil, fmt.Errorf("--try-flag %q is no flag of nvcc's; give one such as --use_fast_math, or '-Xptxas -O1'", flag)
		}
		space = append(space, sweep.Axis{Flag: frontend.TryFlagPrefix + flag, Values: []string{frontend.FlagOff, frontend.FlagOn}})
	}
	var macros, constants []argument
	for _, define := range b.Defines {
		name, text, _ := strings.Cut(define, "=")
		if strings.Contains(name, "(") || strings.TrimSpace(text) == "" {
			fixed = append(fixed, define)
		} else {
			macros = append(macros, argument{name: name, text: text})
		}
	}
	for _, constant := range b.Constants {
		name, text, _ := strings.Cut(constant, "=")
		if strings.TrimSpace(text) == "" {
			return nil, nil, fmt.Errorf("--const %q has no value; write NAME=VALUE, as in TILE=8,16,32", constant)
		}
		if slices.ContainsFunc(b.Defines, func(define string) bool { return nameOf(define) == name }) {
			return nil, nil, fmt.Errorf("both -D and --const set %s; leave out one of them", name)
		}
		constants = append(constants, argument{name: name, text: text})
	}
	for _, same := range slices.Concat(byName(macros), byName(constants)) {
		axis, err := sweep.NewAxis(flagOf(b, same.name), same.texts...)
		if err != nil {
			return nil, nil, err
		}
		space = append(space, axis)
	}
	return space, fixed, nil
}

func nameOf(define string) string {
	name, _, _ := strings.Cut(define, "=")
	return name
}

// ConstantNames returns the names that --const sets.
func ConstantNames(b frontend.Build) (names []string) {
	for _, constant := range b.Constants {
		names = append(names, nameOf(constant))
	}
	return names
}

// flagOf returns the flag that sets one of a Macros' Defines, as a message names it.
func flagOf(b frontend.Build, name string) string {
	if slices.Contains(ConstantNames(b), name) {
		return "--const " + name
	}
	return "-D " + name
}

// expandMacros leaves out the choices that a condition rules out by itself, which then cost no compile.
func expandMacros(b frontend.Build, conditions []*expr.Condition) (all []Macros, err error) {
	const mostTried = 100 * sweep.MaxCases
	space, fixed, err := buildSpace(b)
	if err != nil {
		return nil, err
	}
	tried := 0
	for point := range space.Points() {
		m := macrosAt(b, space, point)
		m.Defines = slices.Concat(fixed, m.Defines)
		if conditions == nil || allow(conditions, MacroValues(m.Defines)) {
			all = append(all, m)
		}
		tried++
		if len(all) > sweep.MaxCases || tried > mostTried {
			return nil, sweep.ErrTooMany
		}
	}
	if len(all) == 0 {
		return nil, frontend.ErrNoSetting
	}
	return all, nil
}

func macrosAt(b frontend.Build, space sweep.Space, point []string) (m Macros) {
	for i, axis := range space {
		if flag, isTried := frontend.TriedFlag(axis.Flag); isTried {
			b = b.Settle(flag, point[i])
			if point[i] == frontend.FlagOn {
				m.Swept = append(m.Swept, flag)
			}
			continue
		}
		define := axis.Name() + "=" + point[i]
		m.Defines = append(m.Defines, define)
		if len(axis.Values) > 1 {
			m.Swept = append(m.Swept, define)
		}
	}
	m.Flags = b.NVCCFlags
	return m
}

// MacroValues returns the macros that are integers.
func MacroValues(defines []string) map[string]int64 {
	vars := map[string]int64{}
	for _, define := range defines {
		name, text, _ := strings.Cut(define, "=")
		if value, err := expr.Eval(text, vars); err == nil {
			vars[name] = value
		}
	}
	return vars
}
