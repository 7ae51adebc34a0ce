package nvcc

import (
	"debug/elf"
	"encoding/binary"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cudakit/internal/base/abi"
	"cudakit/internal/base/failure"
)

// This file is for a cubin that comes with no source.

// Keep puts a cubin in the cache, where it stays for at least an hour, and returns its path.
func Keep(cubin []byte) (string, error) {
	store, err := openCache()
	if err != nil {
		return "", err
	}
	name := hash(cubin)
	path := store.path(name, ".cubin")
	if slices.Equal(store.use(name, ".cubin"), cubin) {
		return path, nil
	}
	if err := store.write(path, cubin); err != nil {
		return "", failure.Machine.Errorf("cannot keep the kernel: %w; free some space, or set %s", err, cacheVariable)
	}
	store.evict(cacheLimit)
	return path, nil
}

// ParamsOfSymbol describes the parameters of those sizes as far as a kernel's symbol does. Empty names become
// arg0, arg1 and so on.
func ParamsOfSymbol(symbol string, names []string, sizes []int64) []abi.Param {
	declared := make([]abi.Param, len(sizes))
	for i, name := range names {
		declared[i].Name = name
	}
	return paramsForSizes(declared, mangledTypes(symbol), sizes)
}

// InitialValue is what a __device__ or __constant__ variable holds once its cubin is loaded.
type InitialValue struct {
	Size int64
	// Bytes is nil for zeros.
	Bytes []byte
	// HasAddress means that the loader stores the address of a variable or a function in it.
	HasAddress bool
}

// compilersOwn matches the data that the compiler makes and no program changes: strings, tables and vtables.
var compilersOwn = regexp.MustCompile(`^(\$|__unnamed_|__cudart_|__T\d|_ZT)`)

// VariableSymbols lists the __device__ and __constant__ variables of a cubin.
func VariableSymbols(cubin []byte) ([]string, error) {
	values, err := InitialValues(cubin)
	return slices.Sorted(maps.Keys(values)), err
}

// InitialValues returns those of a cubin's variables, by symbol.
func InitialValues(cubin []byte) (map[string]InitialValue, error) {
	file, symbols, err := openCubin(cubin)
	if err != nil {
		return nil, err
	}
	values, contents := map[string]InitialValue{}, map[*elf.Section][]byte{}
	for _, symbol := range symbols {
		if symbol.Size == 0 || int(symbol.Section) >= len(file.Sections) || compilersOwn.MatchString(symbol.Name) {
			continue
		}
		section := file.Sections[symbol.Section]
		value := InitialValue{Size: int64(symbol.Size)}
		switch section.Name {
		case ".nv.global":
		case ".nv.global.init", ".nv.constant3":
			if contents[section] == nil {
				contents[section], _ = section.Data() // which is short if it is damaged
			}
			if data := contents[section]; symbol.Value <= uint64(len(data)) && symbol.Size <= uint64(len(data))-symbol.Value {
				value.Bytes = data[symbol.Value:][:symbol.Size]
			}
			value.HasAddress = isRelocated(file, symbol)
		default:
			continue
		}
		values[symbol.Name] = value
	}
	return values, nil
}

func isRelocated(file *elf.File, symbol elf.Symbol) bool {
	entryBytes := map[elf.SectionType]int{elf.SHT_REL: 16, elf.SHT_RELA: 24}
	for _, section := range file.Sections {
		size := entryBytes[section.Type]
		if size == 0 || section.Info != uint32(symbol.Section) {
			continue
		}
		entries, _ := section.Data()
		for ; len(entries) >= size; entries = entries[size:] {
			if offset := binary.LittleEndian.Uint64(entries); offset >= symbol.Value && offset-symbol.Value < symbol.Size {
				return true
			}
		}
	}
	return false
}

var (
	// unscanned matches comments and directives, and literals so that nothing in one is taken for those.
	unscanned       = regexp.MustCompile(literal.String() + `|//.*|/\*(?s:.*?)\*/|(?m:^[ \t]*#(?:.*\\\n)*.*)`)
	kernelAttribute = regexp.MustCompile(`\b__(launch_bounds|cluster_dims|maxnreg)__\b`)
)

// ParamNamesIn returns the names of the parameters in each definition that a source has of a symbol's kernel. It reads
// the text as it stands, so it misses a kernel that a macro makes.
func ParamNamesIn(source, symbol string) (definitions [][]string) {
	name := baseName(KernelName(symbol))
	name = name[strings.LastIndexByte(name, ':')+1:]
	if !strings.Contains(source, name) {
		return nil
	}
	code := kernelAttribute.ReplaceAllString(unscanned.ReplaceAllString(source, " "), "__attribute__") // which the scan skips
	types := mangledTypes(symbol)
	// Each is scanned alone, as the branches of an #if may give one body several heads.
	for _, text := range strings.Split(code, "__global__")[1:] {
		found := scanDeclarations(text)
		if len(found) == 0 || !found[0].HasBody || !abbreviates(name, found[0].Name) {
			continue
		}
		var names []string
		fits := true
		for i, param := range found[0].Params {
			plain, _, _ := strings.Cut(param, "[")
			names = append(names, paramName(strings.TrimSpace(plain)))
			isPointer := strings.ContainsAny(param, "*[")
			fits = fits && (i >= len(types) || !isPointer || types[i].Kind != abi.Scalar)
		}
		if fits {
			definitions = append(definitions, names)
		}
	}
	return definitions
}
