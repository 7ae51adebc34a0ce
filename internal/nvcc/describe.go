package nvcc

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// describe gathers the result of a successful compile from the files and the log that it left.
func (b *builder) describe(log string) (*result, error) {
	built := &result{
		cubin: []byte(b.kept(releaseFolder, ".cubin")), ptx: b.kept(releaseFolder, ".ptx"),
		Instances: map[string]string{}, Warnings: warningsIn(b.tidy(log)),
	}
	entries, err := readCubin(built.cubin)
	if err != nil {
		return nil, err
	}
	code := parsePTX(built.ptx)
	built.CompilerVersion = compilerVersion(built.ptx)
	declared := debugParams(b.kept(debugFolder, ".ptx"))
	usage := parseResourceUsage(log)

	for symbol, entry := range entries {
		kernel := usage[symbol]
		kernel.Name, kernel.Symbol = displayName(symbol), symbol
		kernel.MaxThreads = entry.maxThreads
		kernel.UsesDynamicShared = code.usesDynamicShared(symbol)
		params, found := declared[demangled(symbol)]
		kernel.Params = reconcile(params, mangledTypes(symbol), entry.paramSizes)
		if b.embedded == nil && len(kernel.Params) > 0 && (!found || len(params) != len(kernel.Params)) {
			built.Warnings = append(built.Warnings, fmt.Sprintf("%s: warning: the parameters of %s have no names, "+
				"as a compile with -G did not describe them; call them arg0, arg1 and so on", b.Source, kernel.Name))
		}
		built.Kernels = append(built.Kernels, kernel)
	}
	slices.SortFunc(built.Kernels, func(x, y Kernel) int {
		return cmp.Or(cmp.Compare(x.Name, y.Name), cmp.Compare(x.Symbol, y.Symbol))
	})
	for i, name := range b.Instances {
		built.Instances[name.String()] = code.entryNamedBy(markerName(i))
	}

	unit := scanPreprocessed(b.kept(releaseFolder, ".cpp1.ii"))
	if !slices.Contains(unit.files, b.source) {
		return nil, errors.New("its preprocessed text does not say which headers were read")
	}
	built.Declarations = unit.declarations
	generated := func(path string) bool { return strings.HasPrefix(path, b.path()+"/") }
	built.Inputs = captureInputs(slices.DeleteFunc(unit.files, generated), unit.library, b.Options.searchFolders())
	content := b.Content
	if b.embedded == nil {
		content = "" // among the inputs, and current there even if it was saved since the job was made
	}
	built.Digest = hashTexts(content, built.Inputs.Hashes[:len(built.Inputs.Read)], built.CompilerVersion,
		b.Options.Arch, b.Options.Defines, b.Options.Flags, b.Instances, environmentFlags())
	return built, nil
}

// reconcile makes parameters that agree with the cubin's sizes, from the debug information where
// that does, else from the types in the symbol, else as plain bytes.
func reconcile(declared []Param, mangled []*Type, sizes []int64) []Param {
	params := make([]Param, len(sizes))
	if len(declared) == len(sizes) {
		copy(params, declared)
	}
	for i, size := range sizes {
		p := &params[i]
		vague := p.Type == nil || p.Type.Name == someReference || p.Type.Name == someFunctionPointer
		if (vague || p.Type.Size != size) && len(mangled) == len(sizes) {
			p.Type = mangled[i]
		}
		switch {
		case p.Type == nil:
			p.Type = &Type{Kind: Opaque, Name: fmt.Sprintf("char[%d]", size), Size: size}
		case p.Type.Size != size:
			p.Type = &Type{Kind: Opaque, Name: p.Type.Name, Size: size}
		}
	}
	nameUniquely(params)
	return params
}

// nameUniquely names unnamed parameters, and numbers the members of a pack, which share a name.
func nameUniquely(params []Param) {
	uses, numbered := map[string]int{}, map[string]int{}
	for _, p := range params {
		uses[p.Name]++
	}
	for i, p := range params {
		var name string
		switch {
		case p.Name == "":
			name = "arg" + strconv.Itoa(i)
		case uses[p.Name] > 1:
			name = p.Name + strconv.Itoa(numbered[p.Name])
			numbered[p.Name]++
		default:
			continue
		}
		for uses[name] > 0 {
			name += "_"
		}
		uses[name]++
		params[i].Name = name
	}
}
