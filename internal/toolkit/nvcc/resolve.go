package nvcc

import (
	"slices"
	"strings"

	"cudakit/internal/base/failure"
)

// argumentHeaders declare types that a template argument may name although the file does not.
var argumentHeaders = []struct{ header, types string }{
	{"cuda_fp16.h", "half __half half2 __half2"},
	{"cuda_bf16.h", "nv_bfloat16 __nv_bfloat16 nv_bfloat162 __nv_bfloat162"},
	{"cuda_fp8.h", "__nv_fp8_e4m3 __nv_fp8_e5m2"},
	{"stdint.h", "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t"},
}

// resolveNames completes the names that were asked for, now that the file's preprocessed code shows
// what they could mean: it adds their namespaces, and headers for their arguments. It reports whether
// anything changed, and fails if a name means nothing, or several things.
func (w *wrapper) resolveNames(code, log, file string) (changed bool, err error) {
	if len(w.Functions) == 0 && !strings.Contains(log, kernelLabel) {
		return false, nil
	}
	declarations := scanDeclarations(code)
	before := slices.Concat(w.Instances, w.Functions)
	for i, name := range w.Instances {
		if strings.Contains(log, kernelLabel+name.String()+"(") {
			if w.Instances[i], err = resolveTemplateKernel(name, declarations, file); err != nil {
				return false, err
			}
		}
	}
	own := newOwnNames(code)
	for i, name := range w.Functions {
		refused := strings.Contains(log, functionLabel+name.String()+"(") || strings.Contains(log, functionLabel+name.String()+":")
		if w.Functions[i], err = resolveFunction(name, declarations, refused || !own.has(name.Base), file); err != nil {
			return false, err
		}
	}
	changed = !slices.Equal(before, slices.Concat(w.Instances, w.Functions))
	for _, known := range argumentHeaders {
		undefined := func(name string) bool {
			return strings.Contains(log, `identifier "`+name+`" is undefined`) || strings.Contains(log, "'"+name+"' was not declared")
		}
		if slices.ContainsFunc(strings.Fields(known.types), undefined) && !slices.Contains(w.Headers, known.header) {
			w.Headers = append(w.Headers, known.header)
			changed = true
		}
	}
	return changed, nil
}

func resolveTemplateKernel(name typedName, declarations []declaration, file string) (typedName, error) {
	kernels := declaredOn(asKernel, declarations)
	matches := declaredAs(name.Base, slices.DeleteFunc(slices.Clone(kernels), func(d declaration) bool { return d.TemplateParams == "" }))
	switch names := declarationNames(matches); {
	case len(names) == 0:
		return name, unknownKernel(name, file, declarations, declarationNames(kernels))
	case len(names) > 1:
		return name, ambiguousName(name, "kernels", file, names)
	}
	name.Base = matches[0].Name
	return name, nil
}

// resolveFunction completes a host function's name. refused says that the name did not compile, or is only
// in a system header. Otherwise an unknown name is kept, as the scan misses static member functions.
func resolveFunction(name typedName, declarations []declaration, refused bool, file string) (typedName, error) {
	functions := slices.DeleteFunc(declaredOn(onHost, declarations), func(d declaration) bool { return d.Name == "main" })
	matches := declaredAs(name.Base, functions)
	isKernel := len(declaredAs(name.Base, declaredOn(asKernel, declarations))) > 0
	switch names := declarationNames(matches); {
	case len(names) > 1:
		return name, ambiguousName(name, "functions", file, names)
	case len(names) == 1:
	case isKernel:
		return name, failure.Input.Errorf("%s in %s is a kernel, not a host function; give it to --kernel", name, file)
	case len(declaredAs(name.Base, declaredOn(onDevice, declarations))) > 0:
		return name, failure.Input.Errorf("%s in %s is a __device__ function, which only a kernel can call; "+
			"give --kernel a kernel, or --call a host function", name, file)
	case !refused:
		return name, nil
	case len(functions) == 0:
		return name, failure.Input.Errorf("%s has no host function %s, nor any other; give a kernel to --kernel", file, name)
	default:
		return name, failure.Input.Errorf("%s has no host function %s; choose from %s", file, name, quotedList(declarationNames(functions)))
	}
	if name.Base != matches[0].Name || !refused {
		name.Base = matches[0].Name
		return name, nil
	}
	return chooseOverload(name, withBodies(matches), isKernel, file)
}

// chooseOverload handles a name that the file declares but that did not compile: a template without its
// arguments, or one of several overloads.
func chooseOverload(name typedName, overloads []declaration, alsoKernel bool, file string) (typedName, error) {
	isTemplate := func(d declaration) bool { return d.TemplateParams != "" }
	fitting := slices.DeleteFunc(slices.Clone(overloads), func(d declaration) bool { return isTemplate(d) != (name.Args != "") })
	switch {
	case name.Params != "":
	case len(fitting) == 0 && name.Args == "":
		return name, failure.Input.Errorf("%s in %s is a template; write '%s<...>' with a type or a value for each of %s",
			name, file, name.Base, overloads[0].TemplateParams)
	case len(fitting) > 1:
		var names []string
		for _, d := range fitting {
			names = append(names, name.String()+d.paramList())
		}
		return name, ambiguousName(name, "functions", file, names)
	case len(fitting) == 1 && name.Args == "" && (alsoKernel || len(overloads) > 1):
		name.Params = fitting[0].paramList()
	}
	return name, nil
}

func unknownKernel(name typedName, file string, declarations []declaration, candidates []string) error {
	switch {
	case len(declaredAs(name.Base, declaredOn(onHost, declarations))) > 0:
		return failure.Input.Errorf("%s in %s is a host function, not a kernel; give it to --call", name, file)
	case len(candidates) == 0:
		return failure.Input.Errorf("%s has no kernel %s, nor any other; mark a function __global__", file, name)
	}
	return failure.Input.Errorf("%s has no kernel %s; choose from %s", file, name, quotedList(candidates))
}

func ambiguousName(name typedName, what, file string, candidates []string) error {
	return failure.Input.Errorf("%s names several %s in %s; choose from %s", name, what, file, quotedList(candidates))
}

// quotedList quotes names as a shell needs them, which also sets them apart from their own commas.
func quotedList(names []string) string { return "'" + strings.Join(names, "', '") + "'" }
