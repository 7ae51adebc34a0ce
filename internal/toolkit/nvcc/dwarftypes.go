package nvcc

import (
	"debug/dwarf"
	"fmt"
	"math"
	"slices"
	"strings"

	"cudakit/internal/base/abi"
	"cudakit/internal/base/dtype"
)

// maxPointerDepth keeps a web of structs that point at each other from unfolding into a huge tree.
const maxPointerDepth = 2

// Placeholder names of types. paramsForSizes replaces them with the real ones from the kernel's symbol.
const (
	someReference       = "reference"
	someFunctionPointer = "function pointer"
)

// typeWalk holds the structs and pointers passed between a parameter and the type being converted, to
// end the recursion. nvcc mangles the name of a type that is nested or a template.
type typeWalk struct {
	structs  []*dwarf.StructType
	pointers int
}

func (w typeWalk) convert(declared dwarf.Type) *abi.Type {
	switch t := declared.(type) {
	case *dwarf.QualType:
		return qualified(w.convert(t.Type), t.Qual)
	case *dwarf.TypedefType:
		alias := w.convert(t.Type)
		alias.Name = demangled(t.Name)
		return alias
	case *dwarf.PtrType:
		if _, ok := t.Type.(*dwarf.FuncType); ok {
			return &abi.Type{Kind: abi.Opaque, Name: someFunctionPointer, Size: pointerSize}
		}
		w.pointers++
		return pointerTo(w.convert(t.Type))
	case *dwarf.ArrayType:
		elem, length := w.convert(t.Type), max(0, t.Count)
		bounds := strings.IndexByte(elem.Name+"[", '[')
		name := fmt.Sprintf("%s[%d]%s", elem.Name[:bounds], length, elem.Name[bounds:])
		return &abi.Type{Kind: abi.Array, Name: name, Size: length * elem.Size, Const: elem.Const, Elem: elem, Len: length}
	case *dwarf.StructType:
		return w.convertStruct(t)
	case *dwarf.EnumType:
		return convertEnum(t)
	case *dwarf.UcharType: // plain char too, on Arm
		return &abi.Type{Kind: abi.Scalar, Name: t.Name, Size: 1, Scalar: dtype.U8}
	case *dwarf.VoidType, nil:
		return namedType("void")
	case *dwarf.UnsupportedType:
		if t.Tag == dwarf.TagReferenceType || t.Tag == dwarf.TagRvalueReferenceType {
			return &abi.Type{Kind: abi.Opaque, Name: someReference, Size: pointerSize}
		}
	}
	named := namedType(declared.Common().Name)
	if size := max(0, declared.Size()); size != named.Size {
		return &abi.Type{Kind: abi.Opaque, Name: named.Name, Size: size}
	}
	return named
}

func (w typeWalk) convertStruct(t *dwarf.StructType) *abi.Type {
	converted := namedType(demangled(t.StructName))
	// A struct such as __half has one member, and none is described if the code never dereferences a pointer to it.
	if converted.Kind != abi.Opaque && (len(t.Field) == 1 && t.ByteSize == converted.Size || len(t.Field) == 0) {
		return converted
	}
	converted = &abi.Type{Kind: abi.Opaque, Name: converted.Name}
	if converted.Name == "" || strings.HasPrefix(converted.Name, "__C") && t.Kind == "union" { // nvcc's own numbering
		converted.Name = t.Kind
	}
	converted.Size = max(0, t.ByteSize)
	hasVirtuals := slices.ContainsFunc(t.Field, func(f *dwarf.StructField) bool { return f.Name == "__vptr" })
	if t.Kind == "union" || t.Incomplete || hasVirtuals || w.pointers > maxPointerDepth || slices.Contains(w.structs, t) {
		return converted
	}
	converted.Kind = abi.Struct
	w.structs = append(slices.Clip(w.structs), t)
	for _, member := range t.Field {
		field := abi.Field{Name: member.Name, Offset: member.ByteOffset, Type: w.convert(member.Type)}
		if member.BitSize > 0 {
			name := fmt.Sprintf("%s:%d", field.Type.Name, member.BitSize)
			field.Type = &abi.Type{Kind: abi.Opaque, Name: name, Size: field.Type.Size}
		}
		// nvcc writes a base class as a member named __b_Base.
		if field.Type.Kind != abi.Struct || field.Name != "" && !strings.HasPrefix(field.Name, "__b_") {
			converted.Fields = append(converted.Fields, field)
			continue
		}
		for _, inherited := range field.Type.Fields {
			inherited.Offset += field.Offset
			converted.Fields = append(converted.Fields, inherited)
		}
	}
	return converted
}

// convertEnum picks an integer that holds every enumerator: nvcc omits the underlying type.
func convertEnum(t *dwarf.EnumType) *abi.Type {
	negative := slices.ContainsFunc(t.Val, func(v *dwarf.EnumValue) bool { return v.Val < 0 })
	large := slices.ContainsFunc(t.Val, func(v *dwarf.EnumValue) bool { return v.Val > math.MaxInt32 })
	choices := []dtype.Type{dtype.U8, dtype.U16, dtype.I32, dtype.I64}
	if negative {
		choices = []dtype.Type{dtype.I8, dtype.I16, dtype.I32, dtype.I64}
	} else if large {
		choices = []dtype.Type{dtype.U32, dtype.U64}
	}
	enum := &abi.Type{Kind: abi.Opaque, Name: demangled(t.EnumName), Size: max(0, t.ByteSize)}
	for _, scalar := range choices {
		if int64(scalar.Size()) == enum.Size {
			enum.Kind, enum.Scalar = abi.Scalar, scalar
		}
	}
	return enum
}
