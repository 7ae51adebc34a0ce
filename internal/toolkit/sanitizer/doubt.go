package sanitizer

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Code is what a launch may run, as far as that bears on false reports.
type Code struct {
	// Kernels has each kernel's PTX opcodes for barriers and asynchronous work, by its symbol.
	Kernels map[string][]string
	// LibraryKernels means that it may also run precompiled kernels that use tensor maps, as cuBLAS does
	// from Hopper on.
	LibraryKernels bool
	// InChild means that it runs in a child process, on buffers that the parent has filled.
	InChild bool
}

// weakness is a kind of instruction that makes a tool report errors in right code.
type weakness struct {
	tool    string
	opcodes *regexp.Regexp
	name    string
	fixed   version // in which it is mended
}

var notYet = version{9999}

// weaknesses are from NVIDIA's release notes, except for bar.arrive, which was seen with 2025.3.
var weaknesses = []weakness{
	{racecheck, regexp.MustCompile(`^bar(rier)?(\.cta)?\.arrive`), "bar.arrive", notYet},
	{racecheck, regexp.MustCompile(`^mbarrier\.`), "mbarrier", version{2025, 4}},
	{racecheck, regexp.MustCompile(`^barrier\.cluster\.`), "clusters", version{2026, 1}},
	{racecheck, regexp.MustCompile(`^wgmma\.`), "wgmma", version{2026, 1}},
	{synccheck, regexp.MustCompile(`^cp\.async\.mbarrier\.arrive`), "cp.async with a barrier", version{2025, 4}},
	{initcheck, regexp.MustCompile(`^cp\.(reduce\.)?async\.bulk\.tensor|^tensormap\.|^tcgen05\.`), "tensor maps", notYet},
	{initcheck, regexp.MustCompile(`^cp\.(reduce\.)?async\.bulk\.`), "bulk copies", version{2026, 1}},
}

// misleadingKernels returns the symbols of the kernels on which this version of a tool is known to go
// wrong, and the first thing in them that misleads it.
func (p *Program) misleadingKernels(tool string, code Code) (symbols []string, what string) {
	for _, symbol := range slices.Sorted(maps.Keys(code.Kernels)) {
		i := slices.IndexFunc(weaknesses, func(w weakness) bool {
			return w.tool == tool && slices.Compare(p.version[:], w.fixed[:]) < 0 && slices.ContainsFunc(code.Kernels[symbol], w.opcodes.MatchString)
		})
		if i < 0 {
			continue
		}
		if symbols == nil {
			what = weaknesses[i].name
		}
		symbols = append(symbols, symbol)
	}
	return symbols, what
}

// doubt says why a finding may be false, or returns "". misleading is what misleads the tool in the
// kernels that it checked, if anything.
func (p *Program) doubt(f Finding, code Code, misleading string) string {
	inGroups := func(at frame) bool { return strings.Contains(at.function, "cooperative_groups") }
	hasLine := func(at frame) bool { return at.line != "" }
	inPython := func(at frame) bool { return strings.Contains(at.line, ".py:") }
	switch {
	case misleading != "":
	case f.Tool != memcheck && slices.ContainsFunc(f.frames, inPython):
		misleading = "the barriers that Triton places"
	case f.Tool == initcheck && code.LibraryKernels:
		misleading = "what a library's kernels write"
	case f.Tool == racecheck && !slices.ContainsFunc(f.frames, hasLine), f.Tool == synccheck && !slices.ContainsFunc(f.frames, hasLine):
		misleading = "a library's kernels" // a user's code is built with its lines
	case f.Tool == racecheck && !slices.ContainsFunc(f.frames, func(at frame) bool { return !inGroups(at) }):
		misleading = "cooperative groups' own memory"
	case f.Tool == synccheck && p.version == version{2025, 3} && strings.HasSuffix(f.What, "in block") && slices.ContainsFunc(f.frames, inGroups):
		misleading = "cooperative groups' barriers"
	default:
		return ""
	}
	return fmt.Sprintf("compute-sanitizer %v misjudges %s", p.version, misleading)
}
