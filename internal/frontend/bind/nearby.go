package bind

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
)

// This file makes a binding a workload.Arguments. nearby_sizes.go has the sizes.

// With binds again, with other values for --n and for some --arg.
func (b *binding) With(flags workload.Flags) *workload.Case {
	other := b.with(flags)
	if other == nil {
		return nil
	}
	return other.newCase()
}

func (b *binding) with(flags workload.Flags) *binding {
	other := &binding{plan: b.plan, candidate: b.candidate, problem: b.problem.with(flags), choice: b.choice, helper: b.helper, setup: b.setup}
	if b.first != nil {
		other.first = b.first.with(flags)
		if other.first == nil {
			return nil
		}
	}
	if other.bind() != nil || !b.helper && !allow(b.sweep.conditions, other.vars) {
		return nil
	}
	return other
}

// with replaces values as job.With does, so that the command with these flags gives the same case.
func (p problem) with(flags workload.Flags) problem {
	p.args = slices.Clone(p.args)
	for _, flag := range slices.Sorted(maps.Keys(flags)) {
		name, isArg := strings.CutPrefix(flag, "--arg ")
		if !isArg {
			p.size = flags[flag]
			continue
		}
		p.args = slices.DeleteFunc(p.args, func(arg argument) bool { return arg.who == "" && arg.name == name })
		p.args = append(p.args, argument{name: name, text: flags[flag]})
	}
	return p
}

// With implements verify.Adaptable.
func (r *hostReference) With(flags workload.Flags, _ *workload.Case) verify.Function {
	other := r.with(flags)
	if other == nil {
		return nil
	}
	return &hostReference{binding: other, setUpWith: r.setUpWith}
}

// canChange is false if the --setup function has seen the arguments, as what it made of them stays.
func (b *binding) canChange() bool { return b.setup == nil || len(b.setup.slots) == 0 }

// OtherScalars puts those first that are 0 or 1, which a kernel can ignore and still be right.
func (b *binding) OtherScalars() []workload.Scalar {
	const most = 4 // each costs a call of the reference
	if !b.canChange() {
		return nil
	}
	var neutral, rest []workload.Scalar
	for _, s := range b.slots {
		arg, given := s.find(b.args)
		if !given || arg.who != "" || s.param >= b.passed || s.class() != integer && s.class() != floating || b.usedInExpression(arg.name) {
			continue
		}
		value := s.t.Scalar.Value(b.values[s.param][s.offset:][:s.t.Size])
		other := workload.Scalar{Name: arg.name, Value: otherValue(s, value), WasZero: value == 0}
		other.MayIndex = s.class() == integer && s.t.Scalar != dtype.Bool
		isKnown := slices.ContainsFunc(slices.Concat(neutral, rest), func(known workload.Scalar) bool { return known.Name == arg.name })
		switch {
		case other.Value == "" || isKnown || other.MayIndex && looksLikeSize(arg.name):
		case value == 0 || value == 1:
			neutral = append(neutral, other)
		default:
			rest = append(rest, other)
		}
	}
	all := slices.Concat(neutral, rest)
	return all[:min(len(all), most)]
}

// otherValue keeps a float within (0, 1) if it was, as it may be a probability. It is empty for an integer
// past 1, which may choose a tile or a kernel that does not exist.
func otherValue(s slot, value float64) string {
	switch {
	case s.t.Scalar == dtype.Bool:
		return fmt.Sprint(value == 0)
	case s.class() == integer && (value == 0 || value == 1):
		return fmt.Sprint(value + 1)
	case s.class() == integer, math.IsInf(value, 0), math.IsNaN(value):
		return ""
	case value == 0:
		return "0.5"
	}
	return strconv.FormatFloat(0.75*value, 'g', 3, 64)
}

// usedInExpression reports whether a length, the launch or another argument depends on a name.
func (b *binding) usedInExpression(name string) bool {
	texts := []string{b.problem.size, b.choice.block, b.choice.grid, b.choice.shared}
	for _, arg := range b.args {
		if arg.name != name && !strings.HasPrefix(arg.text, "@") {
			texts = append(texts, arg.text)
		}
	}
	return mentions(name, texts...)
}

// Chosen leaves out the kernel and its macros where another case of the group may be its reference.
func (b *binding) Chosen() workload.Flags {
	chosen, problems := workload.Flags{}, b.sweep.problems
	varies := func(value func(problem) string) bool {
		return value(problems[0]) != value(problems[len(problems)-1]) || value(problems[0]) != value(b.problem)
	}
	if varies(func(p problem) string { return p.size }) {
		chosen["--n"] = b.problem.size
	}
	if varies(func(p problem) string { return fmt.Sprint(p.seed) }) {
		chosen["--seed"] = fmt.Sprint(b.problem.seed)
	}
	for i, arg := range problems[0].args {
		if b.sweep.hasPoints || varies(func(p problem) string { return p.args[i].text }) {
			chosen["--arg "+arg.name] = b.problem.args[i].text
		}
	}
	for i, t := range problems[0].dtypes {
		if varies(func(p problem) string { return p.dtypes[i].text }) {
			chosen[strings.TrimSpace("--dtype "+t.name)] = b.problem.dtypes[i].text
		}
	}

	s := b.sweep
	isScoped := func(arg argument) bool { return arg.who != "" }
	standsAlone := (s.Reference != "" || len(s.expected) > 0) && len(s.Files) == 1 && !slices.ContainsFunc(slices.Concat(b.problem.args, s.expected), isScoped) &&
		!slices.ContainsFunc(slices.Concat(s.blocks, s.grids, s.shareds), func(c choice) bool { return c.who != "" })
	if !standsAlone {
		return chosen
	}
	if len(s.kernels) == 0 && b.Typed != "" {
		chosen["--call"] = b.Typed
	} else if len(s.calls) == 0 && b.Typed != "" {
		chosen["--kernel"] = b.Typed
	}
	for _, macros := range s.Macros {
		if slices.Equal(macros.Defines, b.Macros) {
			for _, define := range b.Macros {
				if name, value, _ := strings.Cut(define, "="); slices.Contains(macros.Swept, define) {
					chosen[flagOf(s.Build, name)] = value
				}
			}
		}
	}
	return chosen
}
