package source

import (
	"path/filepath"
	"slices"
	"strings"

	"cudakit/internal/toolkit/nvcc"
)

// candidate is one kernel or host function of one unit.
type candidate struct {
	identity
	unit Unit
	// A host function has only a Name and Params here.
	kernel   nvcc.Kernel
	function *nvcc.Function // nil for a kernel
	slots    []slot
	renamed  []string // the slots that were matched by position
}

func newKernelCandidate(u Unit, k nvcc.Kernel) *candidate {
	return &candidate{identity: identity{file: u.Request.Path, compiled: u.nameOf(k)}, unit: u, kernel: k, slots: slotsOf(k)}
}

// newFunctionCandidate takes one of the unit's Request.Functions.
func newFunctionCandidate(u Unit, index int) *candidate {
	f := &u.Library.Functions[index]
	c := newKernelCandidate(u, nvcc.Kernel{Name: f.Name, Params: f.Params})
	c.function, c.compiled = f, f.Name
	if slices.ContainsFunc(u.Library.Functions, func(other nvcc.Function) bool { return other.Name == f.Name && other.Signature() != f.Signature() }) {
		c.compiled = f.Signature()
	}
	return c
}

// candidatesOf returns what is to be compared, in the order given.
func (s *Sweep) candidatesOf(units []Unit) (all []*candidate, err error) {
	for _, u := range units {
		var kernels, calls []*candidate
		switch {
		case u.isOnlyReference():
		case u.Err != nil:
			kernels, calls = failedCandidates(u, units)
		default:
			if err := u.requireChoice(); err != nil {
				return nil, err
			}
			for _, k := range u.Kernels {
				kernels = append(kernels, newKernelCandidate(u, k))
			}
			for i := range u.calls {
				calls = append(calls, newFunctionCandidate(u, i))
			}
		}
		for i, name := range u.kernels {
			kernels[i].typed = name
		}
		for i, name := range u.calls {
			calls[i].typed = name
		}
		if s.CallsFirst {
			kernels, calls = calls, kernels
		}
		all = slices.Concat(all, kernels, calls)
	}
	return all, nil
}

// failedCandidates names the cases of a unit that did not compile as they would have been named.
func failedCandidates(u Unit, units []Unit) (kernels, calls []*candidate) {
	named := func(name string) *candidate {
		name = strings.ReplaceAll(strings.ReplaceAll(name, ", ", ","), ",", ", ")
		return &candidate{identity: identity{file: u.Request.Path, compiled: name}, unit: u}
	}
	for _, name := range u.Request.Kernels {
		kernels = append(kernels, named(name))
	}
	for i := range u.calls {
		calls = append(calls, named(u.Request.Functions[i]))
		calls[i].function = &nvcc.Function{}
	}
	if len(kernels)+len(calls) > 0 {
		return kernels, calls
	}
	name := strings.TrimSuffix(filepath.Base(u.Request.Path), filepath.Ext(u.Request.Path))
	for _, other := range units {
		if other.Err == nil && other.Request.Path == u.Request.Path && len(other.Kernels) == 1 {
			name = other.Kernels[0].Name
		}
	}
	return []*candidate{named(name)}, nil
}

// helpersOf returns each library's --setup function, by its path, and the C++ --reference or nil.
func helpersOf(units []Unit) (setups map[string]*candidate, reference *candidate) {
	setups = map[string]*candidate{}
	for _, u := range units {
		if u.Library != nil && u.setup != "" {
			setups[u.Library.Path] = newFunctionCandidate(u, len(u.calls))
		}
		if u.Library != nil && u.reference != "" && reference == nil {
			reference = newFunctionCandidate(u, len(u.Library.Functions)-1)
		}
	}
	return setups, reference
}

func (c *candidate) slotNames() string {
	const most = 24
	var names []string
	for _, s := range slices.Concat(c.slots, c.variableSlots()) {
		names = append(names, s.name)
	}
	return strings.Join(names[:min(len(names), most)], ", ")
}
