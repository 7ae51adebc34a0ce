// Package kernels declares the built-in kernels. A Spec gives a kernel's parameters and variants, and
// plans a case with its buffers and a reference that shares no code with the C++. Flags, help,
// validation and the conformance tests all derive from it.
package kernels

import (
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/base/dtype"
)

// Builtins returns every built-in kernel.
func Builtins() []*Spec { return []*Spec{MatGen(), Add(), Scale(), Transpose(), Scan(), Spin()} }

// Spec declares a kernel.
type Spec struct {
	Name, Summary string
	Example       string // flags for a typical run
	Params        []Param
	// Variants stand simplest first. Each has its lines in csrc/table.
	Variants []Variant
	plan     func(*caseBuilder) error
}

// Variant is one way to compute a kernel's result.
type Variant struct{ Name, Idea string }

// The variants that several kernels have. Tuned is every kernel's default.
const (
	PerElement = "per-element"
	GridStride = "grid-stride"
	Tuned      = "tuned"
)

// ParamKind is how a parameter's value is written.
type ParamKind string

// The kinds of parameter. The name is what help shows.
const (
	Count  ParamKind = "count"
	Number ParamKind = "number"
	Name   ParamKind = "name"
	Dims   ParamKind = "dims"
	File   ParamKind = "file"
	Switch ParamKind = "bool"
)

// Param is a flag of a kernel.
type Param struct {
	Name    string
	Kind    ParamKind
	Default string
	Help    string
	Choices []string
}

// Sweeps reports whether `bench` takes a list of values for the parameter.
func (p Param) Sweeps() bool { return p.Kind != File && p.Kind != Switch }

// Values are parameters as the user typed them, by name. One left out takes its default.
type Values map[string]string

// Flags returns the kernel's own parameters, followed by those that choose how it is launched.
func (s *Spec) Flags() []Param {
	return append(slices.Clone(s.Params),
		Param{Name: "variant", Kind: Name, Default: Tuned, Choices: s.VariantNames(), Help: "how it is computed"},
		Param{Name: "block", Kind: Dims, Help: "threads per block, as 256 or 16x16 (default: the variant's own)"},
		Param{Name: "grid", Kind: Dims, Help: "blocks, as 1024 or 64x64 (default: the variant's own)"},
		Param{Name: "dispatch", Kind: Name, Default: "auto", Choices: []string{"auto", "exact", "generic", "jit"},
			Help: "how the shape finds its instantiation"},
	)
}

// IsLaunchChoice reports whether a parameter changes how a result is computed but not the result.
// Cases that differ only in these are timed interleaved.
func IsLaunchChoice(name string) bool {
	return slices.Contains([]string{"variant", "block", "grid", "dispatch"}, name)
}

// VariantNames lists the variants.
func (s *Spec) VariantNames() []string {
	names := make([]string, len(s.Variants))
	for i, v := range s.Variants {
		names[i] = v.Name
	}
	return names
}

// Param returns the flag of that name.
func (s *Spec) Param(name string) (Param, bool) {
	flags := s.Flags()
	if i := slices.IndexFunc(flags, func(p Param) bool { return p.Name == name }); i >= 0 {
		return flags[i], true
	}
	return Param{}, false
}

// Lookup returns the built-in kernel of that name.
func Lookup(name string) (*Spec, error) {
	var names []string
	for _, spec := range Builtins() {
		if spec.Name == name {
			return spec, nil
		}
		names = append(names, spec.Name)
	}
	return nil, fmt.Errorf("there is no kernel %q; choose from %s, or name a .cu file", name, strings.Join(names, ", "))
}

func dtypeParam() Param {
	param := Param{Name: "dtype", Kind: Name, Default: "f32", Help: "element type"}
	for _, t := range dtype.Floats() {
		param.Choices = append(param.Choices, t.String())
	}
	return param
}

// DefaultSeed is the seed of every command that is given none.
const DefaultSeed = 42

func seedParam(of string) Param {
	return Param{Name: "seed", Kind: Count, Default: fmt.Sprint(DefaultSeed), Help: "seed of " + of}
}
