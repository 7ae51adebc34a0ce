package nvcc

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// This file gives a host function its Digest, by following the relocations in the objects. Each function and
// variable has a section of its own there.

type object struct {
	*elf.File
	symbols     []elf.Symbol
	relocations map[elf.SectionIndex]*elf.Section // by the section that they apply to
}

// objectSymbol is a symbol, with the object whose table it is from.
type objectSymbol struct {
	elf.Symbol
	in *object
}

type objectSection struct {
	in    *object
	index elf.SectionIndex
}

// digestFunctions leaves the digests empty if an object cannot be read, or if a library of the user's might
// use the file's symbols.
func (b *builder) digestFunctions(functions []Function) {
	if len(b.Options.Link) > 0 {
		return
	}
	defined := map[string]objectSymbol{}
	for _, u := range b.units {
		file, err := elf.Open(b.path(u.folder, wrapperStem+".o"))
		if err != nil {
			return
		}
		defer file.Close()
		addDefinitions(defined, file)
	}
	for i := range functions {
		// The thunk has the default arguments.
		functions[i].Digest = digestFrom(defined, fmt.Sprint(addressPrefix, i), fmt.Sprint(thunkPrefix, i))
	}
}

// addDefinitions chooses among symbols of one name as the linker does: a strong one, or else the first.
func addDefinitions(defined map[string]objectSymbol, file *elf.File) {
	o := &object{File: file, relocations: map[elf.SectionIndex]*elf.Section{}}
	o.symbols, _ = file.Symbols() // without them no function is found
	for _, section := range file.Sections {
		if section.Type == elf.SHT_RELA {
			o.relocations[elf.SectionIndex(section.Info)] = section
		}
	}
	for _, symbol := range o.symbols {
		_, known := defined[symbol.Name]
		binding := elf.ST_BIND(symbol.Info)
		if symbol.Section != elf.SHN_UNDEF && binding != elf.STB_LOCAL && (!known || binding == elf.STB_GLOBAL) {
			defined[symbol.Name] = objectSymbol{symbol, o}
		}
	}
}

// digestFrom hashes all that the roots lead to. It is empty if that includes a variable, which other code may set.
func digestFrom(defined map[string]objectSymbol, roots ...string) string {
	hash := sha256.New()
	var reached []objectSection
	for _, name := range roots {
		root, found := defined[name]
		if !found || int(root.Section) >= len(root.in.Sections) {
			return ""
		}
		reached = append(reached, objectSection{root.in, root.Section})
	}
	for i := 0; i < len(reached); i++ {
		o := reached[i].in
		contents, relocations, err := o.read(reached[i].index)
		if err != nil {
			return ""
		}
		fmt.Fprintf(hash, "%x\n", contents)
		for _, r := range relocations {
			fmt.Fprintln(hash, r.Off, elf.R_TYPE64(r.Info), r.Addend)
			if elf.R_SYM64(r.Info) == 0 {
				continue
			}
			target := objectSymbol{o.symbols[elf.R_SYM64(r.Info)-1], o}
			if chosen, found := defined[target.Name]; found && elf.ST_BIND(target.Info) != elf.STB_LOCAL {
				target = chosen
			}
			section := objectSection{target.in, target.Section}
			switch {
			case target.Name == "__cxa_begin_catch": // what it catches is in tables that no relocation leads to
				return ""
			case target.Section == elf.SHN_UNDEF:
				fmt.Fprintln(hash, target.Name)
			case target.isVariable() && !slices.Contains(roots, target.Name):
				return ""
			case target.isPooled():
				fmt.Fprintf(hash, "%x\n", target.pooledValue())
			default:
				if !slices.Contains(reached, section) {
					reached = append(reached, section)
				}
				fmt.Fprintln(hash, slices.Index(reached, section), target.Value)
			}
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func (o *object) read(index elf.SectionIndex) (contents []byte, relocations []elf.Rela64, err error) {
	contents, err = o.Sections[index].Data()
	if table := o.relocations[index]; table != nil && err == nil {
		relocations = make([]elf.Rela64, table.Size/uint64(binary.Size(elf.Rela64{})))
		err = binary.Read(table.Open(), o.ByteOrder, relocations)
	}
	return contents, relocations, err
}

func (s objectSymbol) isVariable() bool {
	if int(s.Section) >= len(s.in.Sections) { // a common symbol
		return true
	}
	section := s.in.Sections[s.Section]
	return section.Flags&elf.SHF_WRITE != 0 && !strings.HasPrefix(section.Name, ".data.rel.ro")
}

// isPooled reports whether it labels a literal, in a section that has other functions' literals too.
func (s objectSymbol) isPooled() bool {
	section := s.in.Sections[s.Section]
	return section.Flags&elf.SHF_MERGE != 0 && section.Entsize > 0 && elf.ST_TYPE(s.Info) != elf.STT_SECTION
}

func (s objectSymbol) pooledValue() []byte {
	section := s.in.Sections[s.Section]
	rest, _ := section.Data() // the linker has read it
	rest = rest[min(s.Value, uint64(len(rest))):]
	switch {
	case section.Flags&elf.SHF_STRINGS == 0:
		return rest[:min(section.Entsize-s.Value%section.Entsize, uint64(len(rest)))]
	case section.Entsize == 1:
		rest, _, _ = bytes.Cut(rest, []byte{0})
	}
	return rest
}
