package bind

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"cudakit/internal/base/expr"
	"cudakit/internal/base/quantity"
)

// checkNames refuses a flag that would apply to nothing, which is most likely a typo.
func (p *plan) checkNames(program *Program) error {
	s := p.sweep
	args := s.problems[0].args
	var scopes []string
	for _, c := range slices.Concat(s.blocks, s.grids, s.shareds) {
		scopes = append(scopes, c.who)
	}
	for _, arg := range slices.Concat(args, s.expected) {
		scopes = append(scopes, arg.who)
	}
	all := slices.Concat(p.candidates, slices.Collect(maps.Values(p.setups)), p.references)
	for _, who := range scopes {
		if who != "" && !slices.ContainsFunc(all, func(c *candidate) bool { return c.isNamed(who) }) {
			return fmt.Errorf("a flag is for %s alone, which is none of the files or kernels; name one, such as %s", who, all[0].file)
		}
	}
	taken := func(arg argument, pointersOnly bool) bool {
		return slices.ContainsFunc(all, func(c *candidate) bool {
			// What did not compile may have had such a parameter.
			return c.Err != nil && c.file != p.runnable[0].file || slices.ContainsFunc(slices.Concat(c.slots, c.variableSlots()), func(s slot) bool {
				_, found := s.find([]argument{arg})
				return found && (!pointersOnly || s.class() == pointer && s.variable == nil)
			})
		})
	}
	signature := p.runnable[0].Signature
	for _, arg := range args {
		isForInputs := p.inputs != nil && p.inputs.Takes(arg.name)
		if !taken(arg, false) && !isForInputs && !s.mentions(arg.name) && (program.UsesName == nil || !program.UsesName(arg.name)) {
			return fmt.Errorf("--arg %s: there is no such parameter in %s; %s", arg.name, signature, nameHint(arg.name, all, program.OtherNames))
		}
	}
	if err := p.checkTypeFlags(); err != nil {
		return err
	}
	s.ofResults = nil
	for _, buffer := range s.bufferFlags() {
		switch {
		case taken(argument{name: buffer.name}, true):
		case slices.ContainsFunc(p.runnable, (*candidate).takesTensors):
			s.ofResults = append(s.ofResults, buffer)
		default:
			return buffer.namesNone("pointer", signature)
		}
	}
	return nil
}

// nameHint is the remedy for an --arg that nothing takes.
func nameHint(typed string, all []*candidate, others []string) string {
	const most = 24
	var names []string
	add := func(name string) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, c := range all {
		for _, s := range slices.Concat(c.slots, c.variableSlots()) {
			add(s.name)
		}
	}
	for _, name := range others {
		add(name)
	}
	switch similar := quantity.Nearest(typed, names); {
	case len(names) == 0:
		return "leave it out"
	case len(names) > most && len(similar) > 0:
		names = similar
	}
	return "choose from " + strings.Join(names[:min(len(names), most)], ", ")
}

// mentions reports whether an expression may use a name, which then need not be a parameter's.
func (s *Sweep) mentions(name string) bool {
	texts := slices.Concat(s.Sizes, s.Blocks, s.Grids, s.Shareds, []string{s.Bytes, s.Flops})
	for _, arg := range s.problems[0].args {
		if !strings.HasPrefix(arg.text, "@") {
			texts = append(texts, arg.text)
		}
	}
	return slices.ContainsFunc(s.conditions, func(c *expr.Condition) bool { return slices.Contains(c.Names(), name) }) || mentions(name, texts...)
}

func mentions(name string, expressions ...string) bool {
	return slices.ContainsFunc(expressions, func(text string) bool {
		return slices.ContainsFunc(expr.Names(text), func(found string) bool {
			return found == name || slices.Contains(strings.Split(found, "x"), name) // as in wxh
		})
	})
}

// splitNames reads a flag that may be repeated, and whose values may be lists.
func splitNames(values []string) (names []string) {
	for _, value := range values {
		names = append(names, expr.SplitList(value)...)
	}
	return names
}

// bufferFlag is a flag that names an output.
type bufferFlag struct{ flag, name, remedy string }

func (s *Sweep) bufferFlags() (all []bufferFlag) {
	for _, arg := range s.expected {
		all = append(all, bufferFlag{"--expect", arg.name, "name the one that holds the output"})
	}
	for i, name := range slices.Concat(s.ignored, s.unordered) {
		all = append(all, bufferFlag{"--ignore", name, "name one that the kernel writes"})
		if i >= len(s.ignored) {
			all[len(all)-1].flag = "--unordered"
		}
	}
	return all
}

func (f bufferFlag) namesNone(kind, signature string) error {
	return fmt.Errorf("%s %s: there is no such %s in %s; %s", f.flag, f.name, kind, signature, f.remedy)
}
