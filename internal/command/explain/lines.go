package explain

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cudakit/internal/result/record"
	"cudakit/internal/toolkit/ncu"
	"cudakit/internal/toolkit/nvcc"
)

// locate gives each instruction its line. The opcodes must agree, as ncu lists with a kernel the
// functions that it calls, wherever those lie.
func (p *profile) locate(listed []nvcc.Instruction) {
	byOffset := map[uint64]nvcc.Instruction{}
	for _, in := range listed {
		byOffset[in.Offset] = in
	}
	for i, in := range p.code {
		if other := uncountedInstruction(byOffset[in.Offset]); other.Opcode() == in.Opcode() {
			p.code[i].place = other.place
		}
	}
}

// symbolIn finds a kernel by its symbol or, failing that, by a name that no other has.
func symbolIn(listing nvcc.Listing, symbol, name string) string {
	if listing[symbol] != nil {
		return symbol
	}
	named := slices.DeleteFunc(slices.Collect(maps.Keys(listing)), func(other string) bool { return nvcc.KernelName(other) != name })
	if len(named) != 1 {
		return ""
	}
	return named[0]
}

// sources reads each file once.
type sources map[string][]string

func (s sources) lines(file string) []string {
	if _, read := s[file]; !read {
		text, _ := os.ReadFile(file) // a finding is still good without its text
		s[file] = strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
	}
	return s[file]
}

func (s sources) text(at place) string {
	if lines := s.lines(at.file); at.line >= 1 && at.line <= len(lines) {
		return fmt.Sprintf("%.240s", strings.ToValidUTF8(strings.TrimRight(lines[at.line-1], " \t\r"), "?"))
	}
	return ""
}

// shown names a file as the user typed it, or from the working folder if it lies there.
func shown(file string, typed []string) string {
	for _, name := range typed {
		if absolute, err := filepath.Abs(name); err == nil && absolute == file {
			return filepath.Clean(name)
		}
	}
	if folder, err := os.Getwd(); err == nil {
		return strings.TrimPrefix(file, folder+"/")
	}
	return file
}

// stallWords say what ncu's reasons mean. A warp that is ready or issuing has none.
var stallWords = map[string]string{
	"long_sb": "a global or local load", "lg": "the queue for global memory", "drain": "stores to finish",
	"short_sb": "shared memory or a special function", "mio": "the queue for shared memory or special functions",
	"barrier": "a barrier", "membar": "a memory fence", "math": "a busy pipe", "wait": "the result before",
	"tex": "the queue for textures or doubles", "gmma": "the tensor cores", "branch_resolving": "a branch",
	"no_inst": "the next instruction", "imc": "a constant", "sleep": "sleep", "not_selected": "its turn to issue",
}

// hotLines returns the kernel's source with each line's share of the samples. Of a long kernel it keeps
// the surroundings of the hottest lines and of the findings.
func (p *profile) hotLines(text sources, findings []finding, typed []string) (lines []record.SourceLine) {
	const around, mostCentres, leastShare = 3, 40, 0.001
	byLine := map[place]*instruction{}
	for _, in := range p.code {
		if in.place.line == 0 {
			continue
		}
		byLine[in.place] = cmp.Or(byLine[in.place], &instruction{Instruction: ncu.Instruction{Stalls: map[string]float64{}}})
		for reason, count := range in.Stalls {
			byLine[in.place].Stalls[reason] += count
		}
	}
	inOrder := func(a, b place) int { return cmp.Or(strings.Compare(a.file, b.file), a.line-b.line) }
	centres := slices.SortedFunc(maps.Keys(byLine), func(a, b place) int {
		return cmp.Or(cmp.Compare(byLine[b].samples(), byLine[a].samples()), inOrder(a, b))
	})
	centres = centres[:min(len(centres), mostCentres)]
	for _, f := range findings {
		centres = append(centres, f.place)
	}
	kept := map[place]bool{}
	for _, at := range centres {
		for line := max(1, at.line-around); at.line > 0 && line <= min(at.line+around, len(text.lines(at.file))); line++ {
			kept[place{at.file, line}] = true
		}
	}
	all := p.sum(samples)
	for _, at := range slices.SortedFunc(maps.Keys(kept), inOrder) {
		line := record.SourceLine{File: shown(at.file, typed), Line: at.line, Source: text.text(at)}
		if in := byLine[at]; in != nil && in.samples()/all >= leastShare {
			reasons := slices.Sorted(maps.Keys(in.Stalls))
			line.Percent = 100 * in.samples() / all
			line.Stall = stallWords[slices.MaxFunc(reasons, func(a, b string) int { return cmp.Compare(in.Stalls[a], in.Stalls[b]) })]
		}
		lines = append(lines, line)
	}
	return lines
}
