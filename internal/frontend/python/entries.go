package python

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"cudakit/internal/base/abi"
	"cudakit/internal/base/failure"
	"cudakit/internal/engine/peaks"
	"cudakit/internal/engine/verify"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/bind"
	"cudakit/internal/toolkit/pyhost"
)

// callee is a Python function that is to be checked or timed. One that was not found has only an Entry, with its Err.
type callee struct {
	*pyhost.Function
	*planner
	entry *bind.Entry
}

// findHelpers imports the reference and the inputs function. A problem's file has both.
func (p *planner) findHelpers(in *interpreter) (err error) {
	inputs := p.inputs
	if p.needsReference() {
		who := "the reference " + p.Source.Reference
		f, err := in.find(who, pyhost.Name{File: p.referenceName.file, Name: p.referenceName.name}, pyhost.AsReference, inputs.name)
		if err != nil {
			return verify.ReferenceError{Err: err}
		}
		p.problem = f
		if p.Checked {
			p.reference = in.referenceFor(f, p.referenceName.file)
		}
		if inputs.file == "" && slices.Contains([]string{"Model", "ref_kernel"}, f.ID.Name) {
			inputs.file = p.referenceName.file
		}
	} else if inputs.file == "" && len(p.files) > 0 && defines(p.files[0], "get_inputs") && defines(p.files[0], "Model") {
		inputs.file = p.files[0]
	}
	if inputs.file == "" {
		return nil
	}
	f, err := in.find("the inputs of "+inputs.file, pyhost.Name{File: inputs.file, Name: inputs.name}, pyhost.AsInputs)
	if f != nil {
		p.supplier = &supplier{Function: f, in: in}
	} else if err == nil && p.inputs.file != "" {
		return fmt.Errorf("--inputs names no function; write it as %s:NAME", inputs.file)
	}
	return err
}

// findCandidates imports a sweep's Python files. v is the old version, or nil for the present one.
func (p *planner) findCandidates(in *interpreter, s *bind.Sweep, v *frontend.Version) (all []*callee, err error) {
	times := map[string]int{}
	for _, file := range slices.DeleteFunc(slices.Clone(s.Files), func(file string) bool { return !frontend.IsPython(file) }) {
		label, path := filepath.Clean(file), file
		times[label]++
		if times[label] > 1 { // a file against itself shows the noise
			label += fmt.Sprint(" #", times[label])
		}
		if v != nil {
			path = v.Path(file)
		}
		_, names := s.NamesIn(file)
		if len(names) == 0 {
			names = []string{""}
		}
		for _, name := range names {
			c := &callee{planner: p, entry: &bind.Entry{File: file, Typed: name, Name: cmp.Or(name, filepath.Base(file)), Variant: label}}
			c.entry.Err = c.find(in, path, v)
			// A mistyped name is no reason to run the rest, and nor is a Python that has ended.
			if err := c.entry.Err; err != nil && v == nil && (len(s.Files) == 1 || !in.Alive() || failure.KindOf(err) != failure.Input) {
				return nil, err
			}
			all = append(all, c)
		}
	}
	return all, nil
}

func (c *callee) find(in *interpreter, path string, v *frontend.Version) (err error) {
	e, name := c.entry, pyhost.Name{File: path, Name: c.entry.Typed}
	var taken []string
	if c.problem != nil {
		taken = append(taken, c.problem.ID.Name)
		if c.problem.ID.Name == "Model" {
			name.Problem = c.problem.ID.File
		}
	}
	if c.supplier != nil {
		taken = append(taken, c.supplier.ID.Name)
	}
	if e.Built.Source.SHA256, err = hashOf(path); err != nil {
		return err
	}
	if c.Function, err = in.find(e.File, name, pyhost.AsCandidate, taken...); err != nil {
		return err
	}
	if c.reference != nil && c.ID.File == c.problem.ID.File && c.ID.Name == c.problem.ID.Name {
		c.Function = nil
		return failure.Input.Errorf("%s is the reference, so it could only agree with itself; name the other functions, and bench will time this one too", c.problem.ID.Name)
	}
	e.Name = c.ID.Name
	if v != nil {
		isProblem := func(file string) bool { return file == name.Problem }
		e.Notes, err = v.SharedFiles(slices.DeleteFunc(slices.Clone(c.Imports), isProblem))
	}
	return err
}

// addEntries adds the functions to a program, in the order of their files.
func (p *planner) addEntries(program *bind.Program, s *bind.Sweep, functions []*callee) {
	for _, c := range functions {
		if e := c.entry; e.Err == nil {
			e.Params = c.params(s)
			e.Signature, e.Required = abi.Signature(e.Name, e.Params), len(e.Params)
			e.Unit, e.Attach = peaks.UnitOfCode(nil), c.attach
			e.Built.Compiles, e.Built.KeepsData = true, c.HasWeights
			e.Built.Code.InChild = true
		}
		if !takesTensors(c.entry) { // an extension's entry is in the program already
			program.Entries = append(program.Entries, c.entry)
		}
	}
	slices.SortStableFunc(program.Entries, func(a, b *bind.Entry) int { return slices.Index(s.Files, a.File) - slices.Index(s.Files, b.File) })
	program.Sweep = s
	offer := func(f *pyhost.Function) {
		for i := 0; f != nil && i < len(f.Params); i++ {
			program.OtherNames = append(program.OtherNames, f.Params[i].Name)
		}
	}
	for _, c := range functions {
		offer(c.Function)
	}
	offer(p.problem)
	if p.supplier != nil {
		program.Inputs = p.supplier
		offer(p.supplier.Function)
	}
	program.UsesName = func(name string) bool {
		takes := func(f *pyhost.Function) bool {
			_, taken := f.ParamFor(name)
			return taken
		}
		return p.hasUnknownReference() || p.problem != nil && takes(p.problem) ||
			slices.ContainsFunc(functions, func(c *callee) bool { return c.Function != nil && takes(c.Function) })
	}
}

// hasUnknownReference is true of a reference that was not imported, and so may take any name.
func (p *planner) hasUnknownReference() bool { return p.problem == nil && p.referenceName.file != "" }

// params returns those that package bind is to give values: the arrays of --inputs that the function gets,
// and of its other parameters those that have an --arg or no default. Words and None go by name alone.
func (c *callee) params(s *bind.Sweep) (params []abi.Param) {
	left := c.Params
	if c.supplier != nil {
		var items []pyhost.Argument
		items, left = c.supplier.first.itemsFor(c.Function)
		for _, i := range c.supplier.first.arraysIn(items) {
			params = append(params, abi.Param{Name: c.supplier.first.Arrays[i].Name, Type: bind.Tensor})
		}
	} else if c.Varargs && len(left) == 0 {
		left = c.unnamedParams(s)
	}
	for _, param := range left {
		t, given := s.TypeFor(c.entry, param.Name)
		declared := map[string]*abi.Type{"array": c.tensorType(param.Name), "int": bind.Integer, "float": bind.Float, "bool": bind.Bool}[param.Kind]
		if t != nil && param.Kind != "str" && (given || !param.Optional) {
			params = append(params, abi.Param{Name: param.Name, Type: cmp.Or(declared, t)})
		}
	}
	return params
}

// unnamedParams names the parameters of a function that has only *args, as an extension's does: after the
// flags of --arg in order, or else after the reference's.
func (c *callee) unnamedParams(s *bind.Sweep) (params []pyhost.Param) {
	names := s.ArgNames(c.entry)
	if c.problem != nil && slices.ContainsFunc(c.problem.Params, func(p pyhost.Param) bool { return !p.Optional && !slices.Contains(names, p.Name) }) {
		return c.problem.Params
	}
	for _, name := range names {
		params = append(params, pyhost.Param{Name: name})
	}
	return params
}
