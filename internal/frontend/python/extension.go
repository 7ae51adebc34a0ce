package python

import (
	"slices"
	"strings"

	"cudakit/internal/base/abi"
	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
	"cudakit/internal/frontend/bind"
	"cudakit/internal/frontend/cuda"
	"cudakit/internal/toolkit/nvcc"
	"cudakit/internal/toolkit/pyhost"
)

func takesTensors(e *bind.Entry) bool {
	_, is := e.Origin.(cuda.TensorEntry)
	return is
}

// importTorch is called early, so that the import overlaps the extension's build.
func (in *interpreter) importTorch() error {
	defer in.host.Importing("importing PyTorch")()
	return blame(in.host, in.ImportTorch(), failure.Machine, "importing PyTorch failed")
}

// findExtensions imports the entries that package cuda has built as extensions, and makes them Python's.
func (p *planner) findExtensions(in *interpreter, program *bind.Program) (all []*callee, err error) {
	for _, e := range program.Entries {
		built, is := e.Origin.(cuda.TensorEntry)
		if !is {
			continue
		}
		found, err := in.find(e.File, pyhost.Name{File: built.Module, Name: built.Name}, pyhost.AsCandidate)
		if err != nil {
			return nil, err
		}
		// Python cannot read the signature of a function in C++.
		f := *found
		f.Params, f.Varargs = nil, false
		for _, param := range built.Params {
			f.Params = append(f.Params, pyhost.Param{Name: param.Name, Kind: kindOf(param), Optional: param.Default != ""})
		}
		all = append(all, &callee{Function: &f, planner: p, entry: e})
	}
	return all, nil
}

func kindOf(param nvcc.TensorParam) string {
	switch {
	case param.Kind == nvcc.TensorValue:
		return "array"
	case param.Kind == nvcc.NumberValue && param.Element == dtype.Bool:
		return "bool"
	case param.Kind == nvcc.NumberValue && param.Element.IsFloat():
		return "float"
	case param.Kind == nvcc.NumberValue:
		return "int"
	case strings.Contains(param.Type, "string"):
		return "str"
	}
	return ""
}

// tensorType is the type of a parameter that is a tensor. C++ may show what it holds.
func (c *callee) tensorType(name string) *abi.Type {
	built, _ := c.entry.Origin.(cuda.TensorEntry)
	i := slices.IndexFunc(built.Params, func(param nvcc.TensorParam) bool { return param.Name == name && param.HasElement })
	if i < 0 {
		return bind.Tensor
	}
	return bind.TensorOf(built.Params[i].Element)
}
