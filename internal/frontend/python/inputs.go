package python

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"cudakit/internal/base/abi"
	"cudakit/internal/base/failure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend/bind"
	"cudakit/internal/toolkit/pyhost"
)

// supplier is an inputs function, as a bind.Inputs.
type supplier struct {
	*pyhost.Function
	in *interpreter
	// namesOf names the items of a tuple.
	namesOf func(*pyhost.Inputs) []string
	// first is what it made for the sweep's first group.
	first *made
}

// made is what one call of an inputs function returned.
type made struct {
	bind.Supplied
	*supplier
	inputs *pyhost.Inputs
	names  []string // of the items
	values map[string]any
	seed   uint64
	// isWhole means that it is passed as one argument, as in GPU MODE.
	isWhole bool
}

// layout follows KernelBench, whose random inputs are as arbitrary as ours, and GPU MODE, whose functions take one tuple.
func (s *supplier) layout() pyhost.Layout {
	return pyhost.Layout{Guesses: s.ID.Name == "get_inputs" && defines(s.ID.File, "Model"), Whole: s.ID.Name == "generate_input" && defines(s.ID.File, "ref_kernel")}
}

// startSupplier makes the first inputs, whose structure decides what the functions are given.
func (p *planner) startSupplier(functions []*callee, compiled []*bind.Entry) error {
	s := p.supplier
	if s == nil {
		return nil
	}
	for i := 0; p.Search != nil && i < len(p.Search.TunedArgs); i++ {
		if name := p.Search.TunedArgs[i]; s.Takes(name) {
			return fmt.Errorf("--arg %s changes the inputs, so its values cannot be compared as settings; add --size-arg %[1]s", name)
		}
	}
	if err := p.addTaskSizes(); err != nil {
		return err
	}
	s.namesOf = func(in *pyhost.Inputs) []string { return p.itemNames(in, functions, compiled) }
	supplied, err := p.sweep.FirstInputs(s, p.host.Device.SMs)
	if err == nil {
		s.first = supplied.Origin.(*made)
	}
	return err
}

// checkItemsAreUsed refuses an input that nothing takes while some parameter is left to a default or a guess,
// which is most likely a typo. With no such parameter it does no harm, and may be meant for another command.
func (p *planner) checkItemsAreUsed(functions []*callee, program *bind.Program) error {
	// What was not found or did not compile may have taken any.
	if p.supplier == nil || p.hasUnknownReference() || slices.ContainsFunc(functions, func(c *callee) bool { return c.Function == nil }) ||
		slices.ContainsFunc(program.Entries, func(e *bind.Entry) bool { return e.Err != nil }) {
		return nil
	}
	m, s := p.supplier.first, p.Source
	used := []string{"n"}
	for _, text := range slices.Concat(s.Args, s.Sizes, s.Where, s.Blocks, s.Grids, s.Shareds, []string{s.Bytes, s.Flops}) {
		used = append(used, identifier.FindAllString(text, -1)...)
	}
	var params []string
	addFunction := func(f *pyhost.Function) {
		items, left := m.itemsFor(f)
		for _, item := range items {
			used = append(used, m.names[item.Index])
		}
		for _, param := range left {
			params = append(params, param.Name)
		}
	}
	for _, c := range functions {
		addFunction(c.Function)
	}
	if p.problem != nil {
		addFunction(p.problem)
	}
	for _, e := range slices.Concat(program.Entries, program.References) {
		for ; e != nil; e = e.Setup {
			for _, param := range e.Params {
				params = append(params, param.Name)
			}
			for _, variable := range e.Variables {
				used = append(used, variable.Name)
			}
		}
	}

	var unset []string
	for _, name := range params {
		if !slices.Contains(slices.Concat(m.names, used, unset), name) {
			unset = append(unset, name)
		}
	}
	for _, name := range m.names {
		// A key such as "p.rows" is for a member of a struct.
		if len(unset) > 0 && !slices.Contains(slices.Concat(params, used), identifier.FindString(name)) {
			return failure.InFlag("--inputs", fmt.Errorf("%s returns %s, which no function takes, and nothing for %s; use a parameter's name, or leave it out",
				m.ID.Name, name, strings.Join(unset, ", ")))
		}
	}
	return nil
}

var identifier = regexp.MustCompile(`[A-Za-z_]\w*`)

// itemNames names a tuple's items after the parameters of the first function that gets them.
func (p *planner) itemNames(in *pyhost.Inputs, functions []*callee, compiled []*bind.Entry) []string {
	var lists [][]string
	for _, c := range functions {
		if c.Function != nil {
			lists = append(lists, positionalNames(c.Function))
		}
	}
	if p.problem != nil {
		lists = append(lists, positionalNames(p.problem))
	}
	if i := slices.IndexFunc(compiled, func(e *bind.Entry) bool { return e.Err == nil && !takesTensors(e) }); i >= 0 {
		has := func(name string) bool {
			return slices.ContainsFunc(compiled[i].Params, func(param abi.Param) bool { return param.Name == name })
		}
		if len(lists) == 0 || slices.ContainsFunc(lists[0][:min(len(lists[0]), len(in.Items))], func(name string) bool { return !has(name) }) {
			lists = slices.Insert(lists, 0, p.namesInOrder(in, compiled[i]))
		}
	}
	names := make([]string, len(in.Items))
	for i := range names {
		for _, list := range lists {
			if i < len(list) && !slices.Contains(names, list[i]) {
				names[i] = cmp.Or(names[i], list[i])
			}
		}
		names[i] = cmp.Or(names[i], fmt.Sprint("arg", i))
	}
	return names
}

func positionalNames(f *pyhost.Function) (names []string) {
	for _, param := range f.Params {
		if !param.KeywordOnly {
			names = append(names, param.Name)
		}
	}
	return names
}

// namesInOrder gives a C++ function's pointers the arrays, and its numbers the numbers, leaving out those
// that have an --arg. If it has as many const pointers as there are arrays, they go to those.
func (p *planner) namesInOrder(in *pyhost.Inputs, e *bind.Entry) (names []string) {
	var pointers, constant, numbers []string
	for _, param := range e.Params {
		switch _, given := p.sweep.TypeFor(e, param.Name); {
		case given:
		case param.Type.Kind == abi.Scalar:
			numbers = append(numbers, param.Name)
		case param.Type.Kind == abi.Pointer:
			pointers = append(pointers, param.Name)
			if param.Type.Elem.Const {
				constant = append(constant, param.Name)
			}
		}
	}
	if len(constant) == len(in.Arrays) {
		pointers = constant
	}
	for _, item := range in.Items {
		from := &pointers
		if item.Number != "" {
			from = &numbers
		}
		names = append(names, cmp.Or(*from...))
		*from = (*from)[min(1, len(*from)):]
	}
	return names
}

// Takes implements bind.Inputs.
func (s *supplier) Takes(name string) bool {
	return slices.ContainsFunc(s.Params, func(p pyhost.Param) bool { return p.Name == name })
}

// Make implements bind.Inputs.
func (s *supplier) Make(values map[string]any, seed uint64) (bind.Supplied, error) {
	m, err := s.make(values, seed)
	if err != nil {
		return bind.Supplied{}, err
	}
	nameOf := func(a, b bind.SuppliedArray) bool { return a.Name == b.Name }
	if s.first != nil && !slices.EqualFunc(m.Arrays, s.first.Arrays, nameOf) {
		return m.Supplied, fmt.Errorf("%s returns other arrays for other arguments; check each of them in a command of its own", s.ID.Name)
	}
	return m.Supplied, nil
}

func (s *supplier) make(values map[string]any, seed uint64) (*made, error) {
	m := &made{supplier: s, values: values, seed: seed}
	m.Defaults = map[string]string{}
	var arguments []pyhost.Argument
	for _, param := range s.Params {
		value, given := values[param.Name]
		switch {
		case given:
			arguments = append(arguments, pyhost.Scalar(param.Name, value))
		case param.Name == "seed":
			arguments = append(arguments, pyhost.Scalar(param.Name, seed))
		case !param.Optional:
			return nil, fmt.Errorf("%s needs a value for %s; add --arg %[2]s=VALUE", s.ID.Name, param.Name)
		case param.Default != 0:
			m.Defaults[param.Name] = fmt.Sprint(param.Default)
		}
	}
	key := fmt.Sprint(s.ID, arguments, seed)
	if known := s.in.made[key]; known != nil && (known.inputs.Named || slices.Equal(known.names, s.namesOf(known.inputs))) {
		return known, nil
	}

	var err error
	if _, overdue := s.in.host.TimeLimit(); overdue == "" { // while planning
		defer s.in.host.Importing("making the inputs")()
	}
	layout := s.layout()
	m.isWhole = layout.Whole
	if m.inputs, err = s.MakeInputs(arguments, seed, layout); err != nil {
		return nil, blame(s.in.host, err, failure.Input, "the inputs function "+s.ID.Name+" failed")
	}
	m.describe()
	s.in.made[key] = m
	return m, nil
}

// describe fills in what package bind gets.
func (m *made) describe() {
	m.Origin, m.Numbers = m, map[string]string{}
	m.names = m.namesOf(m.inputs)
	for i, item := range m.inputs.Items {
		if m.inputs.Named {
			m.names[i] = item.Name
		}
		if item.Number != "" {
			m.Numbers[m.names[i]] = item.Number
		}
	}
	for i, a := range m.inputs.Arrays {
		supplied := bind.SuppliedArray{Name: m.names[a.Item] + a.Path, Type: a.Type, Shape: a.Shape, Signed: a.Origin == "randn"}
		switch a.Origin {
		case "":
			supplied.Content = contents{m.inputs.Contents(i), m}
		case "empty": // and not Poison, since the function need not write to it
			supplied.Content = workload.Repeated(strings.Repeat("\xff", a.Type.Size()))
		}
		m.Arrays = append(m.Arrays, supplied)
	}
}

// contents are the elements of a supplied array, as a workload.Content.
type contents struct {
	pyhost.Held
	of *made
}

// Reseeded implements workload.Reseeder.
func (c contents) Reseeded() workload.Content {
	m, values := c.of, maps.Clone(c.of.values)
	if seed, given := values["seed"].(int64); given {
		values["seed"] = seed + 1
	}
	other, err := m.make(values, m.seed+1)
	// Only the arrays get new values, so nothing else in the inputs may depend on the seed.
	if err != nil || other.inputs.Structure != m.inputs.Structure || !slices.Equal(other.names, m.names) || !reflect.DeepEqual(other.inputs.Arrays, m.inputs.Arrays) {
		return c
	}
	return other.Arrays[c.Index].Content
}

// itemsFor returns the arguments that pass the items to a function, and the parameters that get none. A dict's
// go by name, and a tuple's by position for as long as the function has one.
func (m *made) itemsFor(f *pyhost.Function) (arguments []pyhost.Argument, left []pyhost.Param) {
	positional := positionalNames(f)
	for i, name := range m.names {
		param, taken := f.ParamFor(name)
		if !m.inputs.Named {
			param, taken = pyhost.Param{}, f.Varargs || i < len(positional)
			if i < len(positional) {
				param.Name = positional[i]
			}
		} else if !taken && f.Varargs && len(f.Params) == 0 {
			param, taken = pyhost.Param{}, true
		}
		if taken {
			arguments = append(arguments, pyhost.Argument{Param: param.Name, Type: "item", Index: i})
		}
	}
	return arguments, slices.DeleteFunc(slices.Clone(f.Params), func(p pyhost.Param) bool {
		return slices.ContainsFunc(arguments, func(a pyhost.Argument) bool { return a.Param == p.Name })
	})
}

// arraysIn returns the indexes of the arrays inside some items.
func (m *made) arraysIn(items []pyhost.Argument) (indexes []int) {
	for i, a := range m.inputs.Arrays {
		if slices.ContainsFunc(items, func(item pyhost.Argument) bool { return item.Index == a.Item }) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// arrayOf returns what Python said of a buffer's array. It is zero if m is nil, or did not supply it.
func (m *made) arrayOf(b workload.Buffer) pyhost.InputArray {
	for i := 0; m != nil && i < len(m.Arrays); i++ {
		if m.Arrays[i].Name == b.Supplied {
			return m.inputs.Arrays[i]
		}
	}
	return pyhost.InputArray{}
}
