package bind

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/expr"
	"cudakit/internal/base/quantity"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend/sweep"
)

// Inputs is a function of the user's that makes arguments.
type Inputs interface {
	// Takes reports whether it has a parameter of that name.
	Takes(name string) bool
	// Make takes values as in workload.UserCode.Scalars. It returns the same for the same.
	Make(values map[string]any, seed uint64) (Supplied, error)
}

// Supplied are the arguments that Inputs made.
type Supplied struct {
	Arrays []SuppliedArray
	// Numbers are by name, as --arg would give them. Defaults are likewise those of its own parameters.
	Numbers, Defaults map[string]string
	// Origin becomes that of the cases.
	Origin any
}

// SuppliedArray gives a buffer whatever --arg does not.
type SuppliedArray struct {
	Name  string
	Type  dtype.Type
	Shape []int64
	// With no Content its values are for cudakit to guess, and are Signed or not.
	Content workload.Content
	Signed  bool
}

// scalarOf reads an --arg that is no buffer, where nothing says what type it has.
func scalarOf(text string) any {
	switch lower := strings.ToLower(text); lower {
	case "true", "false":
		return lower == "true"
	case "null", "none":
		return nil
	}
	if value, err := quantity.Float(text); err == nil {
		return value
	}
	if value, err := floatOf(text, dtype.F64, nil); err == nil {
		return value
	}
	return text
}

// makeInputs calls the function with those of the arguments that it takes.
func (p problem) makeInputs(inputs Inputs, sms int64) (Supplied, error) {
	b := &binding{args: argumentsOf(identity{}, p.args), vars: map[string]int64{"sms": sms}}
	b.resolve()
	if size, err := expr.Eval(p.size, b.vars); err == nil {
		b.size = size
		b.resolve()
	}
	values := b.scalars()
	for _, t := range p.dtypes {
		if t.name == "" {
			values["dtype"] = t.text
		}
	}
	maps.DeleteFunc(values, func(name string, _ any) bool { return !inputs.Takes(name) || name == "sms" })
	return inputs.Make(values, p.seed)
}

// FirstInputs returns what the function makes for the sweep's first group.
func (s *Sweep) FirstInputs(inputs Inputs, sms int64) (Supplied, error) {
	return s.problems[0].makeInputs(inputs, sms)
}

// supply adds the numbers of --inputs to the arguments.
func (b *binding) supply() (err error) {
	if b.inputs == nil {
		return nil
	}
	if b.supplied, err = b.problem.makeInputs(b.inputs, b.host.Device.SMs); err != nil {
		return err
	}
	place := func(name string) int {
		return slices.IndexFunc(b.args, func(arg argument) bool { return arg.name == name })
	}
	for _, name := range slices.Sorted(maps.Keys(b.supplied.Numbers)) {
		arg := argument{name: name, text: b.supplied.Numbers[name]}
		switch i := place(name); {
		case i < 0:
			b.args = append(b.args, arg)
		case b.inputs.Takes(name):
			b.args[i] = arg
		default:
			return fmt.Errorf("--arg %s: --inputs returns that too; leave out the flag, or make it a parameter of that function", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b.supplied.Defaults)) {
		if place(name) < 0 && (name != "n" || b.problem.size == "") {
			b.args = append(b.args, argument{name: name, text: b.supplied.Defaults[name]})
		}
	}
	return nil
}

// Over runs each of the sweep's groups at several points, which give more arguments as text by name. A
// flag's own value stands.
func (s *Sweep) Over(points []map[string]string) error {
	var all []problem
	for _, point := range points {
		for _, p := range s.problems {
			p.args = slices.Clone(p.args)
			for _, name := range slices.Sorted(maps.Keys(point)) {
				if !slices.ContainsFunc(p.args, func(arg argument) bool { return arg.name == name }) {
					p.args = append(p.args, argument{name: name, text: point[name]})
				}
			}
			all = append(all, p)
		}
	}
	if len(all) > sweep.MaxCases {
		return sweep.ErrTooMany
	}
	s.problems, s.hasPoints = all, true
	return nil
}
