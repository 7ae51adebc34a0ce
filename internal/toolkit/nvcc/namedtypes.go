package nvcc

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cudakit/internal/base/abi"
	"cudakit/internal/base/dtype"
)

const pointerSize = 8

// gccTypeNames are the usual spellings of those in GCC's debug information.
var gccTypeNames = map[string]string{
	"short int": "short", "short unsigned int": "unsigned short", "long int": "long", "long unsigned int": "unsigned long",
	"long long int": "long long", "long long unsigned int": "unsigned long long", "_Bool": "bool",
}

// scalarNames spell each scalar type as the demangler and debug information do. CUDA, PyTorch, CUTLASS and
// Eigen wrap a narrow float in a struct of one integer, so only the name shows that it is a float. The
// names have no namespaces, since CUDA 13's debug information drops them.
var scalarNames = map[dtype.Type][]string{
	dtype.F32:    {"float"},
	dtype.F64:    {"double"},
	dtype.F16:    {"__half", "__half_raw", "_Float16", "Half", "half_t", "half"},
	dtype.BF16:   {"__nv_bfloat16", "__nv_bfloat16_raw", "__bf16", "BFloat16", "bfloat16_t", "bfloat16"},
	dtype.F8E4M3: {"__nv_fp8_e4m3", "Float8_e4m3fn", "float_e4m3_t"},
	dtype.F8E5M2: {"__nv_fp8_e5m2", "Float8_e5m2", "float_e5m2_t"},
	dtype.Bool:   {"bool"},
	dtype.I8:     {"char", "signed char"},
	dtype.U8:     {"unsigned char", "char8_t"},
	dtype.I16:    {"short"},
	dtype.U16:    {"unsigned short", "char16_t"},
	dtype.I32:    {"int", "wchar_t"},
	dtype.U32:    {"unsigned int", "unsigned", "char32_t"},
	dtype.I64:    {"long", "long long"},
	dtype.U64:    {"unsigned long", "unsigned long long"},
}

// packedFP8 matches CUDA's vectors of 8-bit floats, such as __nv_fp8x4_e4m3, which hold one integer.
var packedFP8 = regexp.MustCompile(`^__nv_fp8x([24])_(e4m3|e5m2)$`)

// namedType describes a scalar type, or a vector of 8-bit floats, from its name. Any other is Opaque, of
// unknown size.
func namedType(name string) *abi.Type {
	name = cmp.Or(gccTypeNames[name], name)
	unqualified := name[strings.LastIndexByte(name, ':')+1:]
	for scalar, names := range scalarNames {
		if slices.Contains(names, unqualified) {
			return &abi.Type{Kind: abi.Scalar, Name: name, Size: int64(scalar.Size()), Scalar: scalar}
		}
	}
	if match := packedFP8.FindStringSubmatch(name); match != nil {
		lanes, _ := strconv.ParseInt(match[1], 10, 64)
		return vectorOf(name, "__nv_fp8_"+match[2], lanes)
	}
	return &abi.Type{Kind: abi.Opaque, Name: name}
}

func vectorOf(name, scalar string, lanes int64) *abi.Type {
	vector := &abi.Type{Kind: abi.Struct, Name: name}
	for i := range lanes {
		lane := namedType(scalar)
		vector.Fields = append(vector.Fields, abi.Field{Name: "xyzw"[i : i+1], Offset: vector.Size, Type: lane})
		vector.Size += lane.Size
	}
	return vector
}

func pointerTo(elem *abi.Type) *abi.Type {
	name := elem.Name + "*"
	if bounds := strings.IndexByte(elem.Name, '['); bounds >= 0 && elem.Kind == abi.Array {
		name = elem.Name[:bounds] + "(*)" + elem.Name[bounds:]
	}
	return &abi.Type{Kind: abi.Pointer, Name: name, Size: pointerSize, Elem: elem}
}

// qualified applies const or volatile to t. Restrict changes nothing for a caller, and is dropped.
func qualified(t *abi.Type, qualifier string) *abi.Type {
	switch {
	case qualifier == "restrict", qualifier == "const" && t.Const:
		return t
	case t.Kind == abi.Pointer && strings.HasSuffix(t.Name, "*"):
		t.Name += " " + qualifier
	default:
		t.Name = qualifier + " " + t.Name
	}
	t.Const = t.Const || qualifier == "const"
	return t
}

// mangledTypes reads the types of a kernel's parameters from its symbol. An extern "C" one has none.
func mangledTypes(symbol string) []*abi.Type {
	_, list, _ := strings.Cut(demangled(symbol), KernelName(symbol)+"(")
	var types []*abi.Type
	for _, spelled := range splitList(strings.TrimSuffix(list, ")")) {
		types = append(types, spelledType(spelled))
	}
	return types
}

// floatVector matches CUDA's other vectors of floats, whose members a symbol does not give.
var floatVector = regexp.MustCompile(`^(float|double|__half|__nv_bfloat16)([1-4])(_16a|_32a)?$`)

// spelledType reads a type as the demangler writes it: "float const*".
func spelledType(text string) *abi.Type {
	if elem, ok := strings.CutSuffix(text, "*"); ok {
		return pointerTo(spelledType(elem))
	}
	for _, qualifier := range []string{"const", "volatile", "restrict"} {
		if rest, ok := strings.CutSuffix(text, " "+qualifier); ok {
			return qualified(spelledType(rest), qualifier)
		}
	}
	if match := floatVector.FindStringSubmatch(text); match != nil {
		lanes, _ := strconv.ParseInt(match[2], 10, 64)
		return vectorOf(text, match[1], lanes)
	}
	return namedType(text)
}
