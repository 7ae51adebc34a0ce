package pyhost

import (
	"slices"

	"cudakit/internal/base/dtype"
)

// Name says where a function is.
type Name struct {
	// File is an absolute path, of a .py file or of an extension module.
	File string `json:"file"`
	Name string `json:"name"`
	// Problem is the file whose get_init_inputs serves a function that is a class, as in KernelBench.
	Problem string `json:"problem,omitempty"`
}

// Role is what a function is wanted for. It decides which one is meant when none is named.
type Role string

// The roles.
const (
	AsCandidate Role = "candidate"
	AsReference Role = "reference"
	AsInputs    Role = "inputs"
)

// Function is one that Python has found.
type Function struct {
	Process *Process
	ID      Name
	Params  []Param
	// Varargs and Kwargs mean that it has *args and **kwargs.
	Varargs, Kwargs bool
	// Library is that of the arrays that it gets: torch, cupy or numpy.
	Library string
	OnGPU   bool `json:"on_gpu"`
	// HasWeights means that it is a module with tensors of its own.
	HasWeights bool `json:"has_weights"`
	// Imports are the files of the user's modules that have been imported so far.
	Imports []string
}

// Param is a named parameter.
type Param struct {
	Name string
	// Kind is array, int, float, bool or str, or empty if nothing shows it.
	Kind        string
	Optional    bool
	KeywordOnly bool `json:"keyword_only"`
	// Default is 0 unless it is an integer.
	Default int64
}

// Find imports a function's file. With no name it takes the usual one for the role, but none that is taken.
// For AsInputs there may be none, and it then returns nil.
func (p *Process) Find(name Name, role Role, taken ...string) (*Function, error) {
	var reply struct {
		Function
		Name       string
		HasContext bool `json:"has_context"`
	}
	r := request{Op: "describe", Shown: true, Fields: fields{"function": name, "role": role, "taken": append([]string{}, taken...)}}
	if err := p.exchange(r, &reply); err != nil || reply.Name == "" {
		return nil, err
	}
	p.hasContext = reply.HasContext
	reply.Process, reply.ID = p, name
	reply.ID.Name = reply.Name
	return &reply.Function, nil
}

// ImportTorch does ahead of time what importing an extension would.
func (p *Process) ImportTorch() error {
	return p.exchange(request{Op: "torch", Shown: true, Fields: fields{}}, &struct{}{})
}

// HasContext reports whether the process is one of the GPU's.
func (p *Process) HasContext() bool { return p.hasContext && p.Alive() }

// ParamFor returns the parameter that gets the value of this name, if one does. A parameter may add an
// underscore, as it must for a name such as `in` that Python reserves.
func (f *Function) ParamFor(value string) (Param, bool) {
	for _, name := range []string{value, value + "_"} {
		if i := slices.IndexFunc(f.Params, func(p Param) bool { return p.Name == name }); i >= 0 {
			return f.Params[i], true
		}
	}
	return Param{Name: value}, f.Kwargs
}

// Shaped is an array's type and shape. Complex numbers are pairs along one more axis.
type Shaped struct {
	Type  dtype.Type `json:"type"`
	Shape []int64    `json:"shape"`
}

// IsEmpty reports whether the array has no elements.
func (s Shaped) IsEmpty() bool { return slices.Contains(s.Shape, 0) }

// Inputs are what an inputs function gave.
type Inputs struct {
	// Named means that the items are those of a dict, and not of a tuple.
	Named bool
	// Structure is a hash of all but the arrays' elements. It compares only within one process.
	Structure int64
	Items     []Item
	Arrays    []InputArray

	recipe  fields
	process *Process
	pickled string
}

// Item is one argument, which may have arrays anywhere inside it.
type Item struct {
	Name string
	// Number is its text, if it is one.
	Number string
}

// InputArray is an array inside an Item.
type InputArray struct {
	Shaped
	Item int
	// Path leads to it from there, as in "[0].bias".
	Path string
	// Origin is empty, rand or randn for one that came straight from that function. It then has no contents.
	Origin string
	// Scattered means that it is not contiguous. Its Shape is then the stretch of memory that it spans.
	Scattered bool
}

// Layout says how an inputs function's result is to be taken.
type Layout struct {
	// Whole makes it one argument, and Guesses leaves its random values to cudakit.
	Whole, Guesses bool
}

// MakeInputs calls an inputs function with its random generators seeded. Python calls it again if it needs to.
func (f *Function) MakeInputs(arguments []Argument, seed uint64, layout Layout) (*Inputs, error) {
	in := &Inputs{process: f.Process, recipe: fields{
		"function": f.ID, "arguments": append([]Argument{}, arguments...), "seed": seed, "whole": layout.Whole, "guesses": layout.Guesses,
	}}
	return in, f.Process.exchange(request{Op: "inputs", Shown: true, Fields: fields{"inputs": in.recipe, "pickled": false}}, in)
}

// Contents returns the elements of one of the Arrays.
func (in *Inputs) Contents(index int) Held { return Held{in.process, in, index} }

// pickle returns the structure around the arrays, for another process.
func (in *Inputs) pickle() (string, error) {
	var err error
	if in.pickled == "" {
		var reply struct{ Pickled string }
		err = in.process.exchange(request{Op: "inputs", Fields: fields{"inputs": in.recipe, "pickled": true}}, &reply)
		in.pickled = reply.Pickled
	}
	return in.pickled, err
}
