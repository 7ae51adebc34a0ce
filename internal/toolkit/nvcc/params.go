package nvcc

import (
	"fmt"
	"strconv"

	"cudakit/internal/base/abi"
)

// paramsForSizes returns a kernel's parameters, given their sizes in the cubin. Each takes the first type
// of the right size: that of the debug information, that in the symbol, or plain bytes.
func paramsForSizes(declared []abi.Param, mangled []*abi.Type, sizes []int64) []abi.Param {
	params := align(declared, sizes)
	for i, size := range sizes {
		p := &params[i]
		vague := p.Type == nil || p.Type.Name == someReference || p.Type.Name == someFunctionPointer
		if (vague || p.Type.Size != size) && len(mangled) == len(sizes) {
			p.Type = mangled[i]
		}
		switch {
		case p.Type == nil:
			p.Type = &abi.Type{Kind: abi.Opaque, Name: fmt.Sprintf("char[%d]", size), Size: size}
		case p.Type.Size != size:
			p.Type = &abi.Type{Kind: abi.Opaque, Name: p.Type.Name, Size: size}
		}
	}
	nameUniquely(params)
	return params
}

// align puts declared parameters in their places. Debug information omits a large struct that the
// kernel never uses, so with some missing, one is placed only if its size leaves no doubt.
func align(declared []abi.Param, sizes []int64) []abi.Param {
	params := make([]abi.Param, len(sizes))
	if len(declared) == len(sizes) {
		copy(params, declared)
		return params
	}
	fits := func(p abi.Param, place int) bool { return p.Type != nil && p.Type.Size == sizes[place] }
	var earliest []int
	for place := range sizes {
		if len(earliest) < len(declared) && fits(declared[len(earliest)], place) {
			earliest = append(earliest, place)
		}
	}
	if len(earliest) < len(declared) {
		return params
	}
	for i, latest := len(declared)-1, len(sizes)-1; i >= 0; latest-- {
		if fits(declared[i], latest) {
			if latest == earliest[i] {
				params[latest] = declared[i]
			}
			i--
		}
	}
	return params
}

// nameUniquely names unnamed parameters, and numbers the members of a pack, which share a name.
func nameUniquely(params []abi.Param) {
	uses, numbered := map[string]int{}, map[string]int{}
	for _, p := range params {
		uses[p.Name]++
	}
	for i, p := range params {
		var name string
		switch {
		case p.Name == "":
			name = "arg" + strconv.Itoa(i)
		case uses[p.Name] > 1:
			name = p.Name + strconv.Itoa(numbered[p.Name])
			numbered[p.Name]++
		default:
			continue
		}
		for uses[name] > 0 {
			name += "_"
		}
		uses[name]++
		params[i].Name = name
	}
}
