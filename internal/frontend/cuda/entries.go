package cuda

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"cudakit/internal/base/abi"
	"cudakit/internal/engine/peaks"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend/bind"
	"cudakit/internal/result/record"
	"cudakit/internal/toolkit/nvcc"
)

// program describes the units' kernels and functions, in the order given.
func (f *Frontend) program(s *bind.Sweep, units []Unit) (*bind.Program, error) {
	p := &bind.Program{Sweep: s}
	for _, u := range units {
		if u.Library != nil && u.reference != "" {
			reference := f.functionEntry(u, len(u.Library.Functions)-1)
			if u.setup != "" && (u.isOnlyReference() || u.Request.Path != s.Files[0]) { // an earlier file's case needs it first
				reference.Setup = f.functionEntry(u, len(u.calls))
			}
			p.References = append(p.References, reference)
		}
		if u.isOnlyReference() {
			continue
		}
		kernels, calls, err := f.entriesOf(u, units)
		if err != nil {
			return nil, err
		}
		for i, name := range u.kernels {
			kernels[i].Typed = name
		}
		for i, name := range u.calls {
			calls[i].Typed = name
		}
		if s.CallsFirst {
			kernels, calls = calls, kernels
		}
		p.Entries = slices.Concat(p.Entries, kernels, calls)
	}
	return p, nil
}

func (f *Frontend) entriesOf(u Unit, units []Unit) (kernels, calls []*bind.Entry, err error) {
	if !u.canRun() {
		kernels, calls = failedEntries(u, units)
		return kernels, calls, nil
	}
	if err := u.requireChoice(); err != nil {
		return nil, nil, err
	}
	for _, k := range u.Kernels {
		kernels = append(kernels, f.kernelEntry(u, k))
	}
	calls = f.callEntries(u)
	if u.setup != "" && u.Library != nil {
		setup := f.functionEntry(u, len(u.calls))
		for _, e := range slices.Concat(kernels, calls) {
			e.Setup = setup
		}
	}
	return kernels, calls, nil
}

func (u Unit) entry(name string) *bind.Entry {
	return &bind.Entry{File: u.Request.Path, Name: name, Variant: u.Label, Macros: u.defines, Notes: u.notes, Err: u.Err}
}

// builtEntry has what kernels and functions have in common.
func (f *Frontend) builtEntry(u Unit, name string, params []abi.Param) *bind.Entry {
	e := u.entry(name)
	e.Signature, e.Params, e.Variables = abi.Signature(name, params), params, u.Variables
	path := u.CubinPath
	if u.Library != nil {
		path = u.Library.Path
	}
	e.Load = func(w *workload.Workspace) (*bind.Loaded, error) {
		return f.load(w, path, u.Library != nil, workload.Activity{Kind: workload.SettingUp, Shown: true})
	}

	e.Built.Source = record.Source{SHA256: u.SourceSHA256, NVCC: u.NVCC}
	e.Built.Code = workload.Code{Path: u.CubinPath, Spills: map[string]int64{}, Synchronization: map[string][]string{}}
	if u.Library != nil {
		e.Built.Code.Library = u.Library.Path
	}
	if u.Library != nil && len(u.Request.With) > 0 {
		e.Built.Code.Path = u.Library.Path
	}
	for _, k := range u.AllKernels {
		e.Built.Code.Spills[k.Symbol] = k.SpillStoreBytes
		e.Built.Code.Synchronization[k.Symbol] = k.Synchronization
	}
	return e
}

func (f *Frontend) kernelEntry(u Unit, k nvcc.Kernel) *bind.Entry {
	e := f.builtEntry(u, k.Name, k.Params)
	e.Name = u.nameOf(k)
	e.Symbol, e.Built.Code.Symbol = k.Symbol, k.Symbol
	e.Required = len(k.Params)
	f.offerDelayed(e, u, u.kernelIsSealed(k))
	e.Kernel = &bind.Kernel{MaxThreads: k.MaxThreads, Cluster: k.Cluster, UsesDynamicShared: k.UsesDynamicShared, Cooperative: k.Cooperative}
	e.OnlyReads = onlyRead(k)
	e.Unit = peaks.UnitOfCode(k.Arithmetic)
	e.Built.WritesVariables = len(k.Writes) > 0
	e.Built.UsesHeap, e.Built.PinsL2 = k.Effects.UsesHeap, k.Effects.PinsL2
	return e
}

// onlyRead returns the variables that one of the kernels reads and does not write.
func onlyRead(kernels ...nvcc.Kernel) (symbols []string) {
	for _, k := range kernels {
		symbols = append(symbols, slices.DeleteFunc(slices.Clone(k.Reads), func(symbol string) bool { return slices.Contains(k.Writes, symbol) })...)
	}
	return symbols
}

// functionEntry takes one of the unit's Request.Functions.
func (f *Frontend) functionEntry(u Unit, index int) *bind.Entry {
	function := u.Library.Functions[index]
	e := f.builtEntry(u, function.Name, function.Params)
	e.Symbol, e.Required = function.Symbol, function.Required
	e.Digest = e.Signature + function.Digest
	if function.Digest == "" || u.setup != "" { // which may leave a state in another library
		e.Digest = e.Signature + u.Library.Path
	}
	f.offerDelayed(e, u, u.functionsAreSealed())
	isOverload := func(other nvcc.Function) bool { return other.Name == function.Name && other.Signature() != e.Signature }
	if slices.ContainsFunc(u.Library.Functions, isOverload) {
		e.Name = e.Signature
	}
	u.describeKernelsOf(e)
	return e
}

// describeKernelsOf tells a function's entry of the kernels that it might launch.
func (u Unit) describeKernelsOf(e *bind.Entry) {
	e.Unit = peaks.UnitOfCode(nil)
	e.Built.Units = map[string]peaks.Unit{}
	for _, k := range u.AllKernels {
		e.Built.Units[k.Name] = cmp.Or(e.Built.Units[k.Name], peaks.UnitOfCode(k.Arithmetic))
		e.Built.UsesHeap = e.Built.UsesHeap || k.Effects.UsesHeap
		e.StartsWork = e.StartsWork || k.Effects.StartsWork
	}
	e.OnlyReads = onlyRead(u.AllKernels...)
}

// failedEntries names the cases of a unit that did not compile as they would have been named.
func failedEntries(u Unit, units []Unit) (kernels, calls []*bind.Entry) {
	named := func(name string, kernel *bind.Kernel) *bind.Entry {
		e := u.entry(strings.ReplaceAll(strings.ReplaceAll(name, ", ", ","), ",", ", "))
		e.Kernel = kernel
		return e
	}
	for _, name := range u.Request.Kernels {
		kernels = append(kernels, named(name, &bind.Kernel{}))
	}
	for i := range u.calls {
		calls = append(calls, named(u.Request.Functions[i], nil))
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
	return []*bind.Entry{named(name, &bind.Kernel{})}, nil
}
