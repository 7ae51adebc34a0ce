package nvcc

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// unpassableError says that a function has a parameter for which cudakit cannot make a value.
type unpassableError struct{ function, param, typeName string }

func (e *unpassableError) Error() string {
	return fmt.Sprintf("cannot call %s, whose parameter %s has the type %s; call a function that takes only pointers, numbers, "+
		"plain structs, a cudaStream_t or a cublasHandle_t, which may be a small one around this", e.function, e.param, e.typeName)
}

func isUnpassable(err error) bool { return errors.As(err, new(*unpassableError)) }

// describeFunctions reads the functions that were asked for from a library, or their types alone from
// an object.
func (b *builder) describeFunctions(path string) ([]Function, error) {
	code, err := readHostCode(path)
	if err != nil {
		return nil, b.unreadable(err)
	}
	declarations := scanDeclarations(b.units[0].code)
	functions := make([]Function, len(b.wrapper.Functions))
	for i, typed := range b.wrapper.Functions {
		name, params, err := code.pointedTo(fmt.Sprint(addressPrefix, i))
		if err != nil {
			return nil, b.unreadable(err)
		}
		// Each count can be too low if the name is overloaded: the compiler's may be that of a shorter
		// overload, and the scan's may use the defaults of another.
		byCompiler := int(code.symbols[fmt.Sprint(requiredPrefix, i)].Size) - 1
		byScan := len(params) - defaultCount(declarations, typed.Base, len(params))
		required := max(byCompiler, byScan)
		if functions[i], err = newFunction(cmp.Or(name, typed.Base+typed.Args), params, required); err != nil {
			return nil, err
		}
		functions[i].Symbol = fmt.Sprint(thunkPrefix, i)
	}
	return functions, nil
}

func newFunction(name string, params []hostParam, required int) (Function, error) {
	f := Function{Name: name, Required: required}
	for _, p := range params {
		f.Params = append(f.Params, p.Param)
	}
	nameUniquely(f.Params)
	if i := slices.IndexFunc(params, func(p hostParam) bool { return !p.passable }); i >= required {
		f.Params = f.Params[:i]
	} else if i >= 0 {
		return f, &unpassableError{name, f.Params[i].Name, f.Params[i].Type.Name}
	}
	return f, nil
}

// listFunctions joins what the source declares to what the objects define.
func (b *builder) listFunctions() ([]Function, error) {
	own := newOwnNames(b.units[0].code)
	declarations := slices.DeleteFunc(declaredOn(onHost, scanDeclarations(b.units[0].code)), func(d declaration) bool {
		return d.Name == "main" || !own.has(d.Name)
	})
	var functions []Function
	instantiated := map[string]bool{}
	for _, u := range b.units {
		code, err := readHostCode(b.path(u.folder, wrapperStem+".o"))
		if err != nil {
			return nil, b.unreadable(err)
		}
		for _, entry := range code.definitions {
			name := code.nameOf(entry)
			if !slices.ContainsFunc(declarations, func(d declaration) bool { return d.Name == baseName(name) }) {
				continue
			}
			instantiated[baseName(name)] = instantiated[baseName(name)] || strings.Contains(name, "<")
			params := code.paramsOf(entry)
			if len(params) > 0 && strings.HasPrefix(params[0].Name, "__cuda_") { // the stub of a kernel of the same name
				continue
			}
			if f, err := newFunction(name, params, len(params)-defaultCount(declarations, baseName(name), len(params))); err == nil {
				functions = append(functions, f)
			}
		}
	}
	for _, d := range declarations {
		if d.TemplateParams != "" && d.HasBody && !instantiated[d.Name] {
			functions = append(functions, Function{Name: d.Name + d.TemplateParams, TemplateParams: d.paramList()})
		}
	}
	slices.SortFunc(functions, func(x, y Function) int { return cmp.Compare(x.Signature(), y.Signature()) })
	return slices.CompactFunc(functions, func(x, y Function) bool { return x.Signature() == y.Signature() }), nil
}
