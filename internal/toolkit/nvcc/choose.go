package nvcc

import (
	"slices"
	"strings"

	"cudakit/internal/base/failure"
)

// choose returns the kernels with the given names or, with none, all that are not a library's.
func (r *result) choose(names []typedName, file string) ([]Kernel, error) {
	if len(names) == 0 {
		return r.ownKernels(), nil
	}
	kernels := make([]Kernel, len(names))
	for i, name := range names {
		matches := r.matching(name)
		if len(matches) == 1 {
			kernels[i] = matches[0]
			continue
		}
		if len(matches) > 1 {
			return nil, ambiguousName(name, "kernels", file, r.namesOf(matches))
		}
		for _, template := range r.unusedTemplates() {
			if name.Args == "" && abbreviates(name.Base, baseName(template)) {
				return nil, failure.Input.Errorf("%s in %s is a template that the file never instantiates; "+
					"give --kernel '%s<...>' with a type or a value for each of %s", name, file, baseName(template), template[len(baseName(template)):])
			}
		}
		return nil, unknownKernel(name, file, r.Declarations, append(r.namesOf(r.ownKernels()), r.unusedTemplates()...))
	}
	return kernels, nil
}

func (r *result) matching(name typedName) []Kernel {
	symbol := name.String()
	if name.Args != "" {
		symbol = r.Instances[symbol]
	}
	// The symbol of an extern "C" kernel is also a name, which C++ overloads may share.
	if i := slices.IndexFunc(r.Kernels, func(k Kernel) bool { return k.Symbol == symbol && k.Name != symbol }); i >= 0 {
		return r.Kernels[i : i+1]
	}
	if name.Args != "" {
		return nil
	}
	matches := bestMatches(name.Base, r.Kernels, func(k Kernel) (string, bool) { return baseName(k.Name), r.isLibrary(k) })
	if name.Params == "" {
		return matches
	}
	return slices.DeleteFunc(matches, func(k Kernel) bool {
		endsAsTyped := func(signature string) bool {
			return strings.HasSuffix(strings.ReplaceAll(signature, " ", ""), strings.ReplaceAll(name.Params, " ", ""))
		}
		return !endsAsTyped(k.overloadName()) && !endsAsTyped(k.Signature()) && !endsAsTyped(demangled(k.Symbol))
	})
}

func (r *result) ownKernels() []Kernel {
	return slices.DeleteFunc(slices.Clone(r.Kernels), r.isLibrary)
}

func (r *result) isLibrary(k Kernel) bool { return slices.Contains(r.LibraryKernels, k.Symbol) }

func (r *result) unusedTemplates() []string {
	return declarationNames(slices.DeleteFunc(declaredOn(asKernel, r.Declarations), func(d declaration) bool {
		instance := func(k Kernel) bool { return strings.HasPrefix(k.Name, d.Name+"<") }
		return d.TemplateParams == "" || !d.HasBody || slices.ContainsFunc(r.Kernels, instance)
	}))
}

func (r *result) namesOf(kernels []Kernel) []string {
	names := make([]string, len(kernels))
	for i, k := range kernels {
		names[i] = k.NameAmong(r.Kernels)
	}
	return names
}

// NameAmong returns what to give --kernel to choose k from all the kernels of its file.
func (k Kernel) NameAmong(all []Kernel) string {
	another := func(is func(Kernel) bool) bool {
		return slices.ContainsFunc(all, func(o Kernel) bool { return o.Symbol != k.Symbol && is(o) })
	}
	base := baseName(k.Name)
	sharesBase := another(func(o Kernel) bool { return baseName(o.Name) == base })
	// C++ has no name for a lambda, or for a type that is local to a function.
	isUnspellable := strings.Contains(k.Name, "{") || strings.Contains(k.Name, ")::")
	switch {
	case isUnspellable && sharesBase:
		return k.Symbol
	case isUnspellable:
		return base
	case k.Name == base && sharesBase:
		return k.overloadName()
	case another(func(o Kernel) bool { return o.Name == k.Name }):
		return strings.TrimPrefix(demangled(k.Symbol), "void ") // whose types are qualified, as the compiler needs them
	}
	return k.Name
}
