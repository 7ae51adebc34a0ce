package nvcc

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// The wrapper's #line directives use these, followed by the name that the user typed, as file names. So
// the compiler's message shows which name is wrong.
const (
	kernelLabel   = "--kernel "
	functionLabel = "function "
	thunkLabel    = "cudakit_thunk" // our own code, whose errors only follow from a wrong name
)

// wrapper is the file that nvcc is given. It includes the source, so that the user's path never
// reaches nvcc's shell, and it instantiates templates and exports functions.
type wrapper struct {
	source    string
	Headers   []string // for types that only the template arguments name
	Instances []typedName
	Functions []typedName
	Bindings  []binding
}

// includeDirective reports false for a path that C++, which has no escapes here, cannot write.
func includeDirective(path string) (string, bool) {
	ok := !strings.ContainsAny(path, "\n\r")
	if strings.Contains(path, `"`) {
		return "#include <" + path + ">\n", ok && !strings.Contains(path, ">")
	}
	return `#include "` + path + "\"\n", ok
}

// Each instance gets an empty device function with the kernel as a template argument. Its name in the
// PTX shows which symbol the compiler chose, whatever typedefs and defaults were involved, and unlike
// taking the address in device code it leaves no trace in the cubin.
const (
	markerTemplate = "template <int, class cudakit_type, cudakit_type> __device__ __attribute__((used)) void cudakit_instance_marker() {}\n"
	instanceLines  = `#line 1 "%[1]s"
constexpr auto cudakit_instance_%[2]d = %[3]s;
template __device__ void cudakit_instance_marker<%[2]d, decltype(cudakit_instance_%[2]d), cudakit_instance_%[2]d>(); ` +
		"void* cudakit_instance_use_%[2]d() { return (void*)cudakit_instance_%[2]d; }\n"
)

// Each function gets three exported symbols, which end in its number: its address, a thunk that calls
// it, and an array that is one byte longer than the fewest arguments that its name accepts.
const (
	addressPrefix  = "cudakit_instance_address_"
	thunkPrefix    = "cudakit_instance_thunk_"
	requiredPrefix = "cudakit_instance_required_"
	functionLines  = `#line 1 "LABEL"
struct cudakit_instance_name_@ { template <class... CkGiven> static auto ck_invoke(CkGiven&&... ck_given) -> decltype(CALL) { return CALL; } };
extern "C" { auto ` + addressPrefix + `@ = ADDRESS; }
typedef decltype(cudakit_thunk::ck_binder_for<cudakit_instance_name_@>(` + addressPrefix + `@)) cudakit_instance_binder_@;
extern "C" { char ` + requiredPrefix + `@[cudakit_instance_binder_@::ck_required + 1]; }
extern "C" void ` + thunkPrefix + `@(cudakit_call& ck_call) { cudakit_instance_binder_@::ck_run(ck_call, ` + addressPrefix + `@); }
`
)

func thunkText(i int, name typedName) string {
	function := "::" + name.Base + name.Args
	address := "&" + function
	if name.Params != "" {
		address = fmt.Sprintf("static_cast<cudakit_thunk::ck_overload<cudakit_instance_name_%d, void%s>::ck_pointer>(%s)", i, name.Params, address)
	}
	return strings.NewReplacer("@", strconv.Itoa(i), "LABEL", functionLabel+name.String(), "ADDRESS", address,
		"CALL", function+"(static_cast<CkGiven&&>(ck_given)...)").Replace(functionLines)
}

// cAsCPP surrounds a C file that must be compiled as C++, since it gets thunks.
const cAsCPP = `#define restrict __restrict__
#define _Bool bool
extern "C" {
%s}
`

// instanceSymbol returns the kernel that an instance turned out to be, or "".
func instanceSymbol(code ptxModule, instance int, kernels []Kernel) string {
	var addressed []string
	for symbol := range code.functions {
		if !strings.Contains(symbol, fmt.Sprintf("cudakit_instance_markerILi%dE", instance)) {
			continue
		}
		marker, err := demangle.ToAST(symbol)
		if err != nil {
			continue
		}
		marker.Traverse(func(node demangle.AST) bool {
			if address, ok := node.(*demangle.Unary); ok {
				addressed = append(addressed, hiddenNamespace.ReplaceAllString(demangle.ASTToString(address.Expr), ""))
			}
			return true
		})
	}
	for _, k := range kernels {
		if slices.Contains(addressed, demangled(k.Symbol)) {
			return k.Symbol
		}
	}
	return ""
}

func (w wrapper) text(in language) string {
	var text strings.Builder
	for _, header := range w.Headers {
		fmt.Fprintf(&text, "#include <%s>\n", header)
	}
	directive, _ := includeDirective(w.source) // checked with the job
	if in == languageCPP && languageOf(w.source) == languageC {
		directive = fmt.Sprintf(cAsCPP, directive)
	}
	text.WriteString(directive)
	if len(w.Functions) > 0 {
		text.WriteString("#line 1 \"" + thunkLabel + "\"\n" + supportText("call.h") + supportText("thunk.h"))
	}
	for i, name := range w.Functions {
		text.WriteString(thunkText(i, name))
	}
	if len(w.Bindings) > 0 {
		text.WriteString(bindingsText(w.Bindings))
	}
	if len(w.Instances) > 0 {
		text.WriteString(markerTemplate)
	}
	for i, name := range w.Instances {
		address := "&::" + name.Base + name.Args
		if name.Params != "" {
			address = "static_cast<void (*)" + name.Params + ">(" + address + ")"
		}
		fmt.Fprintf(&text, instanceLines, kernelLabel+name.String(), i, address)
	}
	return text.String()
}

// debugText does without __grid_constant__, whose parameters are missing from debug information.
func (w wrapper) debugText() string {
	return "#undef __grid_constant__\n#define __grid_constant__\n" + w.text(languageCUDA)
}
