package nvcc

import (
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cudakit/internal/base/abi"
	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
)

// Extension is a file built as PyTorch would build it, with a Python module of the functions that were asked
// for. That is always named cudakit_module.
type Extension struct {
	// Module describes the file's device code. It has no Kernels, since only its own functions launch them.
	*Module
	Path      string           // in the cache, where it stays for at least an hour
	Functions []TensorFunction // those of Request.Functions, in that order
}

// TensorFunction is a function of an Extension.
type TensorFunction struct {
	Name string // in C++ and in the module: "ns::run<float>"
	// Params may be passed by position or by name.
	Params []TensorParam
}

// TensorParam is a parameter of a TensorFunction.
type TensorParam struct {
	Name string
	Type string // as the compiler spells it: "std::optional<at::Tensor> const&"
	Kind ParamKind
	// Element is the type of a number. For a tensor it is the one type as which the function's body reads
	// it, and is set only if HasElement is.
	Element    dtype.Type
	HasElement bool
	// Default is its default value in C++, or "". The module supplies that for an argument that is left out.
	Default string
}

// ParamKind says what Python must pass.
type ParamKind int

// The kinds of TensorParam.
const (
	OtherParam  ParamKind = iota // a list, a string or a dtype, for example
	TensorValue                  // a tensor
	NumberValue                  // an integer, a float or a bool
)

// binding is how the wrapper exports one function. Its fields are in the job's key.
type binding struct {
	Function typedName
	// These have an item for each parameter, which is empty if it has no default or no element type.
	Names, Defaults, Elements []string
}

// CompileExtension builds a user's file and those of r.With as a PyTorch extension, or finds it in the
// cache. All of r.Functions must take or return tensors. Its errors are like those of Compile.
func (c *Compiler) CompileExtension(ctx context.Context, r Request) (*Extension, error) {
	j, err := c.fileJob(r, productExtension)
	if err != nil {
		return nil, err
	}
	o, err := c.readOutline(ctx, j)
	if err != nil {
		return nil, err
	}
	if o == nil {
		return nil, failure.Input.Errorf("%s does not use PyTorch; have it include <torch/extension.h>", j.shownAs)
	}
	for _, name := range j.Functions {
		bound, err := o.bind(name, j.shownAs)
		if err != nil {
			return nil, err
		}
		j.Bindings = append(j.Bindings, bound)
	}
	j.Functions = nil
	built, cached, err := c.loadOrBuild(ctx, j)
	if err != nil {
		return nil, err
	}
	module, err := j.module(built, cached)
	if err != nil {
		return nil, err
	}
	module.Kernels = nil
	return &Extension{Module: module, Path: built.libraryPath, Functions: built.TensorFunctions}, nil
}

// bind completes a name, and gathers its parameters from its prototypes and its definition.
func (o *outline) bind(name typedName, file string) (binding, error) {
	found, name := o.functionsFor(name)
	name, err := resolveFunction(name, o.declarations, len(found) == 0, file)
	if err != nil {
		return binding{}, err
	}
	isKernel := len(declaredAs(name.Base, declaredOn(asKernel, o.declarations))) > 0
	if name, err = chooseOverload(name, withBodies(found), isKernel, file); err != nil {
		return binding{}, err
	}
	found = fittingOverloads(name, found)
	count := len(withBodies(found)[0].Params)
	bound := binding{Function: name, Names: make([]string, count), Defaults: make([]string, count), Elements: make([]string, count)}
	for _, d := range found {
		if len(d.Params) != count {
			continue
		}
		for i, param := range d.Params {
			if strings.Contains(param, "*") || slices.Contains(wordsIn(param), "cudaStream_t") {
				return bound, failure.Input.Errorf("cannot call %s, which has both tensors and the parameter %s; "+
					"pass that as a tensor, and get the stream from at::cuda::getCurrentCUDAStream()", name, param)
			}
			bound.Names[i] = cmp.Or(paramName(param), bound.Names[i])
			bound.Elements[i] = cmp.Or(elementIn(d.body, paramName(param)), bound.Elements[i])
			if !slices.ContainsFunc(wordsIn(d.values[i]), func(word string) bool { return isTemplateParam(d, word) }) {
				bound.Defaults[i] = cmp.Or(o.withLiterals(d.values[i]), bound.Defaults[i])
			}
		}
	}
	for i, known := range bound.Names {
		bound.Names[i] = cmp.Or(known, fmt.Sprint("arg", i))
	}
	return bound, nil
}

// isTemplateParam finds the words of a default that mean nothing outside its function.
func isTemplateParam(d declaration, word string) bool {
	return isIdentifier(word) && slices.Contains(wordsIn(d.TemplateParams), word)
}

// elementIn returns T if a body reads a tensor through data_ptr<T> or an accessor, and as no other type.
func elementIn(body, tensor string) string {
	reads := regexp.MustCompile(`[^\w.]` + regexp.QuoteMeta(tensor) + `(?:\.|->)(?:value\(\)\.|contiguous\(\)\.)?\w*(?:data_ptr|data|accessor\d*)<([\w: ]+)`)
	var types []string
	for _, match := range reads.FindAllStringSubmatch(body, -1) {
		types = append(types, strings.TrimSpace(match[1]))
	}
	if types = slices.Compact(types); tensor == "" || len(types) != 1 {
		return ""
	}
	return types[0]
}

// bindingsText follows the user's file in the wrapper.
func bindingsText(bindings []binding) string {
	var text, definitions strings.Builder
	text.WriteString("#line 1 \"" + thunkLabel + "\"\n" + supportText("extension.h"))
	for i, bound := range bindings {
		name, pointer := bound.Function, fmt.Sprint(addressPrefix, i)
		address := "&::" + name.Base + name.Args
		if name.Params != "" {
			address = fmt.Sprintf("::cudakit_thunk::ck_overload<void%s>::ck_from(%s)", name.Params, address)
		}
		// In the function's own namespace, its types and defaults mean what they do there.
		scope := name.Base[:max(0, strings.LastIndex(name.Base, "::"))]
		inner := strings.TrimPrefix(fmt.Sprint(scope, "::cudakit_instance_", i), "::")
		fmt.Fprintf(&text, "#line 1 \"%s%s\"\nnamespace %s { extern const auto %s = %s;\n", functionLabel, name, inner, pointer, address)
		fmt.Fprintf(&definitions, "ck_define<%d>(ck_module, %q, ::%s::%s", i, name, inner, pointer)
		for p, value := range bound.Defaults {
			fmt.Fprintf(&definitions, ", pybind11::arg(%q)", bound.Names[p])
			if value != "" {
				fmt.Fprintf(&text, "inline decltype(::cudakit_thunk::ck_param<%d>(%s)) ck_default_%[1]d() { return %[3]s; } ", p, pointer, value)
				fmt.Fprintf(&definitions, " = ::%s::ck_default_%d()", inner, p)
			}
		}
		text.WriteString("}\n")
		definitions.WriteString("); ")
	}
	fmt.Fprintf(&text, "#ifndef __CUDA_ARCH__\n#line 1 \"%s\"\nvoid cudakit_thunk::ck_define_all(pybind11::module_& ck_module) { %s}\n#endif\n",
		thunkLabel, &definitions)
	return text.String()
}

func (b *builder) finishExtension(ctx context.Context, built *result) error {
	if err := b.link(ctx, built); err != nil {
		return err
	}
	types, err := readSignatures(b.path(releaseFolder, wrapperStem+".o"))
	if err != nil {
		return b.unreadable(err)
	}
	for i, bound := range b.Bindings {
		if len(types[i]) != len(bound.Names) {
			return b.unreadable(errors.New("a function's symbol does not list its parameters"))
		}
		f := TensorFunction{Name: bound.Function.String()}
		for p, spelled := range types[i] {
			param := newTensorParam(spelled, bound.Elements[p])
			param.Name, param.Default = bound.Names[p], bound.Defaults[p]
			f.Params = append(f.Params, param)
		}
		built.TensorFunctions = append(built.TensorFunctions, f)
	}
	built.library, err = os.ReadFile(b.path(libraryName))
	return err
}

// readSignatures returns the types of each function's parameters, by its number.
func readSignatures(object string) (map[int][]string, error) {
	file, err := elf.Open(object)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	symbols, err := file.Symbols()
	types := map[int][]string{}
	for _, symbol := range symbols {
		if !strings.HasPrefix(symbol.Name, "_ZN13cudakit_thunk12ck_signature") {
			continue
		}
		_, list, _ := strings.Cut(KernelName(symbol.Name), "<")
		arguments := splitList(strings.TrimSuffix(list, ">"))
		if len(arguments) > 0 {
			number, _ := strconv.Atoi(arguments[0])
			types[number] = arguments[1:]
		}
	}
	return types, err
}

// fixedWidth has the types of <cstdint>, which only the compiler's own spelling does without.
var fixedWidth = strings.NewReplacer("uint8_t", "unsigned char", "int8_t", "signed char", "int16_t", "short", "int32_t", "int", "int64_t", "long")

func newTensorParam(spelled, element string) TensorParam {
	p := TensorParam{Type: spelled}
	value := strings.TrimSuffix(strings.TrimRight(spelled, "&"), " const")
	if inner, found := strings.CutPrefix(value, "std::optional<"); found {
		value = strings.TrimSuffix(strings.TrimSpace(strings.TrimSuffix(inner, ">")), " const")
	}
	known := namedType(value)
	switch {
	case value == "at::Tensor":
		p.Kind = TensorValue
		known = namedType(fixedWidth.Replace(element))
	case value == "c10::Scalar":
		p.Kind = NumberValue
		known = namedType("double")
	case known.Kind == abi.Scalar:
		p.Kind = NumberValue
	}
	p.Element, p.HasElement = known.Scalar, known.Kind == abi.Scalar
	return p
}
