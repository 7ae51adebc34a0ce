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

// locate gives each instruction its line, from the listing that fits best: Triton gives each specialisation of
// a kernel the same symbol.
func (p *profile) locate(listings []nvcc.Listing) {
	most := 0
	for _, listing := range listings {
		if places, agreed := p.placesIn(listing[p.Symbol]); agreed > most {
			most = agreed
			for i := range p.code {
				p.code[i].place = places[i]
			}
		}
	}
	// The compiler's own subroutines, such as pow, have no lines, and take that of their first call.
	for _, call := range p.code {
		if !call.Is("CALL") || call.Warps == 0 {
			continue
		}
		at := slices.IndexFunc(p.code, func(in instruction) bool { return in.Offset == call.Target })
		for ; at > 0 && at < len(p.code) && p.code[at].place.line == 0 && !p.code[at].Is("RET"); at++ {
			p.code[at].place = call.place
		}
	}
}

// placesIn needs the opcodes to agree, as ncu lists with a kernel the functions that it calls, wherever those lie.
func (p *profile) placesIn(listed []nvcc.Instruction) (places []place, agreed int) {
	byOffset := map[uint64]nvcc.Instruction{}
	for _, in := range listed {
		byOffset[in.Offset] = in
	}
	places = make([]place, len(p.code))
	for i, in := range p.code {
		if other := uncountedInstruction(byOffset[in.Offset]); other.Opcode() == in.Opcode() {
			places[i] = other.place
			agreed++
		}
	}
	return places, agreed
}

// readCode gives a kernel that was not counted its machine code. It finds that by the symbol or, failing
// that, by a name that no other kernel has.
func (k *kernel) readCode(listings []nvcc.Listing, symbol string) {
	for _, listing := range listings {
		named := []string{symbol}
		if listing[symbol] == nil {
			named = slices.DeleteFunc(slices.Collect(maps.Keys(listing)), func(other string) bool { return nvcc.KernelName(other) != k.name })
		}
		if len(named) == 1 {
			k.Symbol = named[0]
			for _, in := range listing[k.Symbol] {
				k.code = append(k.code, uncountedInstruction(in))
			}
			return
		}
	}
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
		byLine[in.place].Warps += in.Warps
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
	all, instructions := p.sum(samples), p.sum(warps)
	for _, at := range slices.SortedFunc(maps.Keys(kept), inOrder) {
		line := record.SourceLine{File: shown(at.file, typed), Line: at.line, Source: text.text(at)}
		if in := byLine[at]; in != nil && in.samples()/all >= leastShare {
			reasons := slices.Sorted(maps.Keys(in.Stalls))
			line.Percent = 100 * in.samples() / all
			line.Stall = stallWords[slices.MaxFunc(reasons, func(a, b string) int { return cmp.Compare(in.Stalls[a], in.Stalls[b]) })]
		}
		if in := byLine[at]; in != nil && in.Warps/instructions >= leastShare {
			line.InstructionsPercent = 100 * in.Warps / instructions
		}
		lines = append(lines, line)
	}
	return lines
}
