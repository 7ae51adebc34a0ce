package nvcc

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"strings"
)

// hostCode is the symbols and the debug information of an object or a shared library.
type hostCode struct {
	file        *elf.File
	data        *dwarf.Data
	symbols     map[string]elf.Symbol
	definitions []*dwarf.Entry          // the functions that have code
	names       map[dwarf.Offset]string // qualified, of the functions outside classes
	variables   map[string]*dwarf.Entry
	plain       map[dwarf.Offset]bool // what isPlain has found
}

func readHostCode(path string) (*hostCode, error) {
	contents, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	code := &hostCode{
		symbols: map[string]elf.Symbol{}, names: map[dwarf.Offset]string{},
		variables: map[string]*dwarf.Entry{}, plain: map[dwarf.Offset]bool{},
	}
	if code.file, err = elf.NewFile(bytes.NewReader(contents)); err != nil {
		return nil, err
	}
	if code.file.Section(".debug_info") == nil { // nothing at all is defined
		return code, nil
	}
	if code.data, err = code.file.DWARF(); err != nil {
		return nil, err
	}
	symbols, err := code.file.Symbols()
	for _, symbol := range symbols {
		code.symbols[symbol.Name] = symbol
	}
	code.index(code.data.Reader(), "")
	return code, err
}

// index reads the entries of one scope, whose name, if it has one, ends in "::".
func (c *hostCode) index(reader *dwarf.Reader, scope string) {
	for entry, _ := reader.Next(); entry != nil && entry.Tag != 0; entry, _ = reader.Next() {
		name, _ := entry.Val(dwarf.AttrName).(string)
		switch {
		case entry.Children && (entry.Tag == dwarf.TagCompileUnit || entry.Tag == dwarf.TagNamespace):
			if entry.Tag == dwarf.TagCompileUnit || name == "" || strings.HasPrefix(name, "_GLOBAL__N") { // nvcc names the anonymous one
				c.index(reader, scope)
			} else {
				c.index(reader, scope+name+"::")
			}
			continue
		case entry.Tag == dwarf.TagVariable:
			c.variables[name] = entry
		case entry.Tag == dwarf.TagSubprogram:
			if name != "" && entry.Val(dwarf.AttrSpecification) == nil {
				c.names[entry.Offset] = scope + name
			}
			if entry.Val(dwarf.AttrLowpc) != nil || entry.Val(dwarf.AttrRanges) != nil {
				c.definitions = append(c.definitions, entry)
			}
		}
		reader.SkipChildren()
	}
}

// follow returns the entry that an attribute refers to, or nil.
func (c *hostCode) follow(entry *dwarf.Entry, attribute dwarf.Attr) *dwarf.Entry {
	offset, ok := entry.Val(attribute).(dwarf.Offset)
	if !ok {
		return nil
	}
	reader := c.data.Reader()
	reader.Seek(offset)
	target, _ := reader.Next()
	return target
}

func (c *hostCode) children(parent *dwarf.Entry) (all []*dwarf.Entry) {
	reader := c.data.Reader()
	reader.Seek(parent.Offset)
	_, _ = reader.Next() // the parent
	for entry, _ := reader.Next(); parent.Children && entry != nil && entry.Tag != 0; entry, _ = reader.Next() {
		all = append(all, entry)
		reader.SkipChildren()
	}
	return all
}

// nameOf returns "" for a member function.
func (c *hostCode) nameOf(function *dwarf.Entry) string {
	for _, attribute := range []dwarf.Attr{dwarf.AttrAbstractOrigin, dwarf.AttrSpecification} {
		if declared := c.follow(function, attribute); declared != nil {
			function = declared
		}
	}
	return c.names[function.Offset]
}

// pointedTo describes the function whose address a variable holds. If that is defined elsewhere, as in
// a library to link with, only the types of its parameters are known.
func (c *hostCode) pointedTo(variable string) (name string, params []hostParam, err error) {
	pointer := c.variables[variable]
	if pointer == nil {
		return "", nil, fmt.Errorf("no debug information for %s", variable)
	}
	function := c.underlying(c.follow(pointer, dwarf.AttrType))
	if function != nil {
		function = c.underlying(c.follow(function, dwarf.AttrType))
	}
	if function == nil || function.Tag != dwarf.TagSubroutineType {
		return "", nil, fmt.Errorf("%s does not point to a function", variable)
	}
	params = c.paramsOf(function)
	address := c.pointerAt(c.symbols[variable].Value)
	for _, definition := range c.definitions {
		ranges, _ := c.data.Ranges(definition)
		for _, span := range ranges {
			if span[0] != address || address == 0 {
				continue
			}
			if named := c.paramsOf(definition); len(named) == len(params) {
				return c.nameOf(definition), named, nil
			}
		}
	}
	return "", params, nil
}

// pointerAt returns the address within a library that is stored at another, or else 0.
func (c *hostCode) pointerAt(address uint64) uint64 {
	relocations, contents := c.file.Section(".rela.dyn"), c.file.Section(".data")
	if relocations == nil || contents == nil {
		return 0
	}
	all := make([]elf.Rela64, relocations.Size/uint64(binary.Size(elf.Rela64{})))
	_ = binary.Read(relocations.Open(), c.file.ByteOrder, all)
	for _, relocation := range all {
		if relocation.Off == address {
			return uint64(relocation.Addend)
		}
	}
	var value [pointerSize]byte // packed relocations leave it in place
	_, _ = contents.ReadAt(value[:], int64(address-contents.Addr))
	return c.file.ByteOrder.Uint64(value[:])
}
