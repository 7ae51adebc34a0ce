package nvcc

import (
	"debug/elf"
	"regexp"
	"strings"
)

var (
	// generatedVariable matches what nvcc, the thunks and <iostream> add to every object.
	generatedVariable = regexp.MustCompile(`__device_stub_|__nv|__cuda|__fatDevice|fatbinData|cudakit_|__ioinit|^DW\.ref\.|^_ZT[IV]`)
	// outsideInfluence matches the functions by which two calls with the same arguments can come to differ.
	outsideInfluence = regexp.MustCompile(`(?i)rand|time|clock|entropy|thread_create|St6thread|read$|scanf|fget|St\d+basic_i|cuda\w+Query|cudaMemGetInfo`)
)

// hostIsSealed reports whether the host code that was linked into the library surely does the same in
// every call: it has no variables, and asks nothing of the world. What only main uses has been dropped.
func (b *builder) hostIsSealed() bool {
	linked := map[string]bool{}
	read := visitSymbols(b.path(libraryName), func(symbol elf.Symbol, _ bool) {
		name, _, _ := strings.Cut(symbol.Name, "@")
		linked[name] = true
	})
	sealed := true
	for _, u := range b.units {
		read = read && visitSymbols(b.path(u.folder, wrapperStem+".o"), func(symbol elf.Symbol, isVariable bool) {
			keepsState := isVariable && !generatedVariable.MatchString(symbol.Name)
			asksOutside := symbol.Section == elf.SHN_UNDEF && outsideInfluence.MatchString(symbol.Name)
			if linked[symbol.Name] && (keepsState || asksOutside) {
				sealed = false
			}
		})
	}
	return read && sealed
}

// visitSymbols reports whether it could read the file.
func visitSymbols(path string, visit func(symbol elf.Symbol, isVariable bool)) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	symbols, err := file.Symbols()
	for _, symbol := range symbols {
		kind := elf.ST_TYPE(symbol.Info)
		isWritable := int(symbol.Section) >= len(file.Sections) || file.Sections[symbol.Section].Flags&elf.SHF_WRITE != 0
		visit(symbol, isWritable && (kind == elf.STT_OBJECT || kind == elf.STT_TLS))
	}
	return err == nil
}
