package nvcc

import (
	"debug/dwarf"
	"slices"
	"strings"

	"cudakit/internal/base/abi"
)

// tagParameterPack is GCC's parent of the parameters that a pack expands to.
const tagParameterPack dwarf.Tag = 0x4108

// hostParam is a parameter of a host function.
type hostParam struct {
	abi.Param
	passable bool // cudakit can make a value for it: plain bytes, or the address of a buffer
}

func (c *hostCode) paramsOf(function *dwarf.Entry) (params []hostParam) {
	if origin := c.follow(function, dwarf.AttrAbstractOrigin); origin != nil { // it was also inlined
		function = origin
	}
	for _, child := range c.children(function) {
		switch child.Tag { //nolint:exhaustive // the rest are local variables and the like
		case dwarf.TagFormalParameter:
			params = append(params, c.param(child))
		case tagParameterPack:
			params = append(params, c.paramsOf(child)...)
		}
	}
	return params
}

func (c *hostCode) param(entry *dwarf.Entry) hostParam {
	name, _ := entry.Val(dwarf.AttrName).(string)
	declared := c.underlying(c.follow(entry, dwarf.AttrType))
	isReference := declared != nil && (declared.Tag == dwarf.TagReferenceType || declared.Tag == dwarf.TagRvalueReferenceType)
	if isReference {
		entry = declared
	}
	value := c.underlying(c.follow(entry, dwarf.AttrType))
	passable := value != nil && c.isPlain(value)
	var pointee *dwarf.Entry
	if value != nil && value.Tag == dwarf.TagPointerType {
		pointee = c.underlying(c.follow(value, dwarf.AttrType))
		passable = pointee == nil || c.isPlain(pointee)
	}
	t := typeOf(c.data, entry) // after isPlain, which completes structs
	switch {
	case t == nil:
		t, passable = namedType("(unreadable)"), false
	case isReference && !t.Const && declared.Tag == dwarf.TagReferenceType && t.Kind != abi.Struct:
		// A number is passed so in order to be written, and no output would show that. A struct holds the arguments.
		t, passable = namedType(t.Name+"&"), false
	case pointee != nil && pointee.Val(dwarf.AttrName) == "CUstream_st":
		t, passable = &abi.Type{Kind: abi.Stream, Name: "cudaStream_t", Size: pointerSize}, true
	case pointee != nil && pointee.Val(dwarf.AttrName) == "cublasContext":
		t, passable = &abi.Type{Kind: abi.BlasHandle, Name: "cublasHandle_t", Size: pointerSize}, true
	}
	return hostParam{abi.Param{Name: name, Type: t}, passable}
}

// underlying looks through typedefs and qualifiers. It returns nil for void.
func (c *hostCode) underlying(t *dwarf.Entry) *dwarf.Entry {
	aliases := []dwarf.Tag{dwarf.TagTypedef, dwarf.TagConstType, dwarf.TagVolatileType, dwarf.TagRestrictType}
	for t != nil && slices.Contains(aliases, t.Tag) {
		t = c.follow(t, dwarf.AttrType)
	}
	return t
}

// isPlain reports whether any bytes make a value of a type: it is complete, and neither it nor a part
// of it has a destructor or virtual functions.
func (c *hostCode) isPlain(t *dwarf.Entry) bool {
	t = c.underlying(t)
	if t == nil {
		return false
	}
	switch t.Tag { //nolint:exhaustive // functions, references and pointers to members are not plain
	case dwarf.TagBaseType, dwarf.TagEnumerationType, dwarf.TagPointerType:
		return true
	case dwarf.TagArrayType:
		return c.isPlain(c.follow(t, dwarf.AttrType))
	case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType:
		if _, known := c.plain[t.Offset]; !known {
			c.plain[t.Offset] = t.Val(dwarf.AttrDeclaration) == nil && c.hasPlainMembers(t)
		}
		return c.plain[t.Offset]
	}
	return false
}

// hasPlainMembers reports whether every member and base class of a struct is plain. As a side effect it
// adds the base classes, which debug/dwarf leaves out, to that package's cached description of the
// struct. They are named __b_, as nvcc names them.
func (c *hostCode) hasPlainMembers(t *dwarf.Entry) bool {
	const defaulted dwarf.Attr = 0x8b
	var bases []*dwarf.StructField
	for _, member := range c.children(t) {
		name, _ := member.Val(dwarf.AttrName).(string)
		isData := member.Tag == dwarf.TagInheritance || member.Tag == dwarf.TagMember && member.Val(dwarf.AttrDeclaration) == nil
		if member.Val(dwarf.AttrVirtuality) != nil || strings.HasPrefix(name, "~") && member.Val(defaulted) == nil ||
			isData && !c.isPlain(c.follow(member, dwarf.AttrType)) {
			return false
		}
		if member.Tag == dwarf.TagInheritance {
			base, _ := c.data.Type(c.follow(member, dwarf.AttrType).Offset)
			offset, _ := member.Val(dwarf.AttrDataMemberLoc).(int64)
			bases = append(bases, &dwarf.StructField{Name: "__b_", Type: base, ByteOffset: offset})
		}
	}
	described, _ := c.data.Type(t.Offset)
	if s, ok := described.(*dwarf.StructType); ok {
		s.Field = append(bases, s.Field...)
	}
	return true
}
