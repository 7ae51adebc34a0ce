// Package abi describes parameters and their types, whatever language declared them.
package abi

import (
	"strings"

	"cudakit/internal/base/dtype"
)

// Signature declares a function as C++ would: "saxpy(int n, float a, const float* x, float* y)".
func Signature(name string, params []Param) string {
	declared := make([]string, len(params))
	for i, p := range params {
		declared[i] = p.Type.Name + " " + p.Name
	}
	return name + "(" + strings.Join(declared, ", ") + ")"
}

// Param is a parameter of a kernel or a function. Names are unique within it: an unnamed one is "arg" and
// its position, and the members of a pack are numbered. Type.Size is always what the code expects.
type Param struct {
	Name string
	Type *Type
}

// Kind says which fields of a Type apply.
type Kind int

// The kinds of Type.
const (
	Scalar     Kind = iota // Scalar is set: arithmetic types, enums, and CUDA's 16-bit and 8-bit floats
	Pointer                // Elem is set
	Struct                 // Fields is set: classes and CUDA's vector types
	Array                  // Elem and Len are set
	Opaque                 // bytes that cannot be described: void, unions, bit-fields, references
	Stream                 // a host function's cudaStream_t, which its library supplies
	BlasHandle             // likewise a cublasHandle_t
	Untyped                // what a tensor holds where its function takes any type
)

// Type says how a value is laid out in memory. It is always a tree: where a struct leads back to itself, or lies behind more
// than two pointers, it is Opaque.
type Type struct {
	Kind   Kind
	Name   string // as its language writes it: "const float*", "size_t"
	Size   int64  // 0 for void and incomplete types
	Const  bool   // of this type itself: in "const float*" it is Elem that is const
	Scalar dtype.Type
	Elem   *Type
	Len    int64
	Fields []Field // those of base classes first
}

// Field is a data member of a struct. An anonymous union has no Name.
type Field struct {
	Name   string
	Offset int64
	Type   *Type
}

// Variable is a global variable on the device.
type Variable struct {
	Name     string // qualified: "ns::taps"
	Symbol   string // its name in the cubin
	Type     *Type
	Size     int64
	Constant bool // it is __constant__
	Zero     bool // its initial contents are all zero
}
