package nvcc

import (
	"cmp"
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

// namedType describes a scalar type from its name. Any other is Opaque, of unknown size.
func namedType(name string) *abi.Type {
	name = cmp.Or(gccTypeNames[name], name)
	var scalar dtype.Type
	switch name {
	case "float":
		scalar = dtype.F32
	case "double":
		scalar = dtype.F64
	case "__half", "_Float16":
		scalar = dtype.F16
	case "__nv_bfloat16":
		scalar = dtype.BF16
	case "__nv_fp8_e4m3":
		scalar = dtype.F8E4M3
	case "__nv_fp8_e5m2":
		scalar = dtype.F8E5M2
	case "bool":
		scalar = dtype.Bool
	case "char", "signed char":
		scalar = dtype.I8
	case "unsigned char", "char8_t":
		scalar = dtype.U8
	case "short":
		scalar = dtype.I16
	case "unsigned short", "char16_t":
		scalar = dtype.U16
	case "int", "wchar_t":
		scalar = dtype.I32
	case "unsigned int", "unsigned", "char32_t":
		scalar = dtype.U32
	case "long", "long long":
		scalar = dtype.I64
	case "unsigned long", "unsigned long long":
		scalar = dtype.U64
	default:
		return &abi.Type{Kind: abi.Opaque, Name: name}
	}
	return &abi.Type{Kind: abi.Scalar, Name: name, Size: int64(scalar.Size()), Scalar: scalar}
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
	return namedType(text)
}
