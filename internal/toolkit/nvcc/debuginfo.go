package nvcc

import (
	"cmp"
	"debug/dwarf"
	"encoding/binary"
	"strconv"
	"strings"

	"cudakit/internal/base/abi"
)

// attrMIPSLinkageName is where DWARF 2, which nvcc writes, keeps a function's symbol.
const attrMIPSLinkageName dwarf.Attr = 0x2007

// debugInfo is what PTX compiled with -G declares, by demangled symbol.
type debugInfo struct {
	params    map[string][]abi.Param // of kernels; one whose type cannot be read has a nil Type
	variables map[string]*abi.Type
}

// readDebugInfo returns as much as it can read.
func readDebugInfo(ptx string) debugInfo {
	info := debugInfo{map[string][]abi.Param{}, map[string]*abi.Type{}}
	data, err := dwarf.New(assembleSection(ptx, ".debug_abbrev"), nil, nil,
		assembleSection(ptx, ".debug_info"), nil, nil, nil, nil)
	if err != nil {
		return info
	}
	code := parsePTX(ptx)
	reader := data.Reader()
	for entry, _ := reader.Next(); entry != nil; entry, _ = reader.Next() {
		symbol, _ := cmp.Or(entry.Val(attrMIPSLinkageName), entry.Val(dwarf.AttrLinkageName)).(string)
		switch {
		case entry.Tag == dwarf.TagSubprogram && entry.Children && code.functions[symbol].isEntry:
			info.params[demangled(symbol)] = readParams(data, reader)
		case entry.Tag == dwarf.TagVariable && code.variables[symbol].size > 0:
			info.variables[demangled(symbol)] = typeOf(data, entry)
		}
	}
	return info
}

// typeOf returns nil if the type cannot be read.
func typeOf(data *dwarf.Data, entry *dwarf.Entry) *abi.Type {
	offset, _ := entry.Val(dwarf.AttrType).(dwarf.Offset)
	declared, err := data.Type(offset)
	if err != nil {
		return nil
	}
	return typeWalk{}.convert(declared)
}

// readParams reads the children of the function that reader has just passed.
func readParams(data *dwarf.Data, reader *dwarf.Reader) []abi.Param {
	var params []abi.Param
	for entry, _ := reader.Next(); entry != nil && entry.Tag != 0; entry, _ = reader.Next() {
		reader.SkipChildren()
		if entry.Tag != dwarf.TagFormalParameter {
			continue
		}
		name, _ := entry.Val(dwarf.AttrName).(string)
		params = append(params, abi.Param{Name: name, Type: typeOf(data, entry)})
	}
	return params
}

// assembleSection turns the lines of a PTX section, such as ".b8 1,17", into bytes. Labels become
// zero: they are addresses of code and variables, or the start of another section.
func assembleSection(ptx, name string) []byte {
	_, body, _ := strings.Cut(ptx, ".section\t"+name)
	body, _, _ = strings.Cut(body, "}")
	var section []byte
	for line := range strings.Lines(body) {
		line, _, _ = strings.Cut(line, "//")
		directive, values, _ := strings.Cut(strings.TrimSpace(line), " ")
		bits, err := strconv.Atoi(strings.TrimPrefix(directive, ".b"))
		if err != nil || bits < 8 || bits > 64 {
			continue
		}
		for value := range strings.SplitSeq(values, ",") {
			number, err := strconv.ParseUint(strings.TrimSpace(value), 0, 64)
			if err != nil {
				signed, _ := strconv.ParseInt(strings.TrimSpace(value), 0, 64)
				number = uint64(signed)
			}
			section = binary.LittleEndian.AppendUint64(section, number)[:len(section)+bits/8]
		}
	}
	return section
}
