package nvcc

import (
	"debug/dwarf"
	"encoding/binary"
	"strconv"
	"strings"
)

// attrMIPSLinkageName is where DWARF 2, which nvcc writes, keeps a function's symbol.
const attrMIPSLinkageName dwarf.Attr = 0x2007

// debugParams returns the parameters of the functions in PTX compiled with -G, by demangled
// symbol. It returns what it can read; a parameter whose type it cannot has a nil Type.
func debugParams(ptx string) map[string][]Param {
	functions := map[string][]Param{}
	data, err := dwarf.New(assembleSection(ptx, ".debug_abbrev"), nil, nil,
		assembleSection(ptx, ".debug_info"), nil, nil, nil, nil)
	if err != nil {
		return functions
	}
	code := parsePTX(ptx)
	reader := data.Reader()
	for entry, _ := reader.Next(); entry != nil; entry, _ = reader.Next() {
		if entry.Tag != dwarf.TagSubprogram {
			continue
		}
		symbol, _ := entry.Val(attrMIPSLinkageName).(string)
		if symbol == "" {
			symbol, _ = entry.Val(dwarf.AttrLinkageName).(string)
		}
		if entry.Children && code.functions[symbol].isEntry {
			functions[demangled(symbol)] = readParams(data, reader)
		}
	}
	return functions
}

// readParams reads the children of the function that reader has just passed.
func readParams(data *dwarf.Data, reader *dwarf.Reader) []Param {
	var params []Param
	for entry, _ := reader.Next(); entry != nil && entry.Tag != 0; entry, _ = reader.Next() {
		reader.SkipChildren()
		if entry.Tag != dwarf.TagFormalParameter {
			continue
		}
		var param Param
		param.Name, _ = entry.Val(dwarf.AttrName).(string)
		offset, _ := entry.Val(dwarf.AttrType).(dwarf.Offset)
		if declared, err := data.Type(offset); err == nil {
			param.Type = typeWalk{}.convert(declared)
		}
		params = append(params, param)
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
