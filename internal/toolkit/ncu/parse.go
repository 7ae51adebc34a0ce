package ncu

import (
	"cmp"
	"encoding/csv"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// unknown stands for a counter that is missing or is not a number.
var unknown = math.NaN()

// Launch is what ncu counted in one launch of a kernel.
type Launch struct {
	Symbol       string
	Counters     map[string]float64 // in bytes, nanoseconds and percent
	Instructions []Instruction
	// InTurn is the same launch with L2 as the launches before it left it. It has only the TrafficMetrics,
	// and is nil if there is one launch, or the caches were not flushed anyway.
	InTurn *Launch
}

// Counter returns one of the Metrics, or NaN if ncu did not give it.
func (l *Launch) Counter(name string) float64 {
	for _, name := range []string{name, renamed[name]} {
		if value, found := l.Counters[name]; found {
			return value
		}
	}
	return unknown
}

// Instruction is a machine instruction, and what was counted at it. A count that ncu did not give is NaN.
type Instruction struct {
	Offset     uint64
	Text       string // without its predicate
	Predicated bool
	Target     uint64 // the offset to which a branch or a call goes
	// Warps and Threads executed it. A thread whose predicate was false does not count.
	Warps, Threads float64
	Diverged       float64 // times that a branch split a warp
	// A sector is 32 bytes of global or local memory, and a wavefront one cycle of shared memory.
	Sectors, IdealSectors, LocalSectors float64
	Wavefronts, IdealWavefronts         float64
	// Stalls are the samples that found a warp waiting to issue it, by the reason.
	Stalls map[string]float64
}

// Opcode is such as "LDG.E.64".
func (in Instruction) Opcode() string {
	code, _, _ := strings.Cut(in.Text, " ")
	return code
}

// Is reports whether the opcode, without its modifiers, is one of these.
func (in Instruction) Is(names ...string) bool {
	name, _, _ := strings.Cut(in.Opcode(), ".")
	return slices.Contains(names, name)
}

// rows reads CSV among ncu's other messages. Every field of its CSV is quoted.
func rows(text string) (all [][]string) {
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, `"`) {
			continue
		}
		reader := csv.NewReader(strings.NewReader(line))
		if row, err := reader.Read(); err == nil {
			all = append(all, row)
		}
	}
	return all
}

// numbers reads numbers as a locale writes them. Its value is the decimal mark.
type numbers rune

// A group of digits has three, so a mark before any other count is the decimal one.
var decimalMark = regexp.MustCompile(`^\d[\d.,\pZ'’]*([.,])(\d{1,2}|\d{4,})$`)

func numbersOf(values []string) numbers {
	for _, text := range values {
		if match := decimalMark.FindStringSubmatch(text); match != nil {
			return numbers(match[1][0])
		}
	}
	return 0 // all are whole
}

func (mark numbers) parse(text string) float64 {
	plain := strings.Map(func(c rune) rune {
		switch {
		case c == rune(mark):
			return '.'
		case c >= '0' && c <= '9':
			return c
		case strings.ContainsRune(".,'’", c) || unicode.IsSpace(c):
			return -1
		}
		return '?' // as in "n/a", "nan" or "-1"
	}, text)
	value, err := strconv.ParseFloat(plain, 64)
	if err != nil {
		return unknown
	}
	return value
}

// baseUnits are what ncu uses when it is asked not to scale. A value in another unit is unknown.
var baseUnits = []string{"", "%", "byte", "ns", "nsecond", "cycle", "sector", "block", "register/thread", "byte/block"}

// ParseLaunches reads ncu's raw page: a row of names, a row of units, and a row for each launch.
func ParseLaunches(text string) (launches []*Launch) {
	all := rows(text)
	at := slices.IndexFunc(all, func(row []string) bool { return row[0] == "ID" && slices.Contains(row, "Kernel Name") })
	if at < 0 {
		return nil
	}
	names := all[at]
	var columns []int
	for i, name := range names {
		if slices.ContainsFunc(Metrics, func(metric string) bool { return name == cmp.Or(renamed[metric], metric) || name == metric }) {
			columns = append(columns, i)
		}
	}
	all = slices.DeleteFunc(all[at+1:], func(row []string) bool { return len(row) != len(names) })
	if len(all) < 2 {
		return nil
	}
	var values []string
	for _, row := range all[1:] {
		for _, i := range columns {
			values = append(values, row[i])
		}
	}
	units := all[0]
	mark := numbersOf(values)
	for _, row := range all[1:] {
		p := &Launch{Symbol: row[slices.Index(names, "Kernel Name")], Counters: map[string]float64{}}
		for _, i := range columns {
			if slices.Contains(baseUnits, units[i]) {
				p.Counters[names[i]] = mark.parse(row[i])
			}
		}
		launches = append(launches, p)
	}
	return launches
}

// AddTraffic reads the raw page of a second run, unless that made other launches.
func AddTraffic(launches []*Launch, text string) {
	again := ParseLaunches(text)
	if slices.EqualFunc(launches, again, func(a, b *Launch) bool { return a.Symbol == b.Symbol }) {
		for i, l := range launches {
			l.InTurn = again[i]
		}
	}
}

var predicate = regexp.MustCompile(`^\s*(@!?U?P\w+\s+)?`)

// WithoutPredicate returns an instruction without a leading "@P0" or the like.
func WithoutPredicate(text string) string { return text[len(predicate.FindString(text)):] }

// AddInstructions reads ncu's source page, which has a table for each launch, in order.
func AddInstructions(launches []*Launch, text string) {
	listings := readListings(text)
	bySymbol := map[string][]*Launch{}
	for _, p := range launches {
		bySymbol[p.Symbol] = append(bySymbol[p.Symbol], p)
	}
	for symbol, own := range bySymbol {
		// ncu lists each launch twice for a kernel in a shared library.
		copies := len(listings[symbol]) / len(own)
		for i := 0; copies > 0 && i < len(own); i++ {
			own[i].Instructions = listings[symbol][i*copies]
		}
	}
}

// readListings returns each kernel's listings, in order, by its symbol.
func readListings(text string) map[string][][]Instruction {
	listings := map[string][][]Instruction{}
	var code *[]Instruction
	var headings []string
	var start uint64
	for _, row := range rows(text) {
		switch {
		case row[0] == "Kernel Name" && len(row) > 1:
			symbol := row[1]
			listings[symbol] = append(listings[symbol], nil)
			code = &listings[symbol][len(listings[symbol])-1]
			headings = nil
		case row[0] == "Address" && len(row) > 1:
			headings = row
		case code != nil && len(row) == len(headings):
			address, err := strconv.ParseUint(row[0], 0, 64)
			if err != nil {
				continue
			}
			if len(*code) == 0 {
				start = address
			}
			*code = append(*code, readInstruction(address, start, headings, row))
		}
	}
	return listings
}

func readInstruction(address, start uint64, headings, row []string) Instruction {
	var whole numbers
	column := func(heading string) float64 {
		if i := slices.Index(headings, heading); i >= 0 {
			return whole.parse(row[i])
		}
		return unknown
	}
	in := Instruction{
		Offset: address - start, Text: WithoutPredicate(row[1]), Predicated: strings.HasPrefix(strings.TrimSpace(row[1]), "@"),
		Warps: column("Instructions Executed"), Threads: column("Predicated-On Thread Instructions Executed"),
	}
	if in.Is("BRA", "CALL") {
		words := strings.Fields(in.Text)
		target, _ := strconv.ParseUint(words[len(words)-1], 0, 64)
		in.Target = target - start
	}
	// ncu leaves out a column that is all zeros. So a missing column means 0, unless this instruction ran
	// and has one of the opcodes that the column counts.
	unlessZero := func(heading string, opcodes ...string) float64 {
		if !slices.Contains(headings, heading) && (in.Threads == 0 || !in.Is(opcodes...)) {
			return 0
		}
		return column(heading)
	}
	in.Diverged = unlessZero("Divergent Branches")
	in.LocalSectors = unlessZero("L2 Theoretical Sectors Local", "LDL", "STL")
	in.Sectors = unlessZero("L2 Theoretical Sectors Global", "LDG", "STG")
	in.IdealSectors = unlessZero("L2 Theoretical Sectors Global Ideal", "LDG", "STG")
	in.Wavefronts = unlessZero("L1 Wavefronts Shared", "LDS", "STS")
	in.IdealWavefronts = unlessZero("L1 Wavefronts Shared Ideal", "LDS", "STS")
	for i, heading := range headings {
		if reason, is := strings.CutPrefix(heading, "stall_"); is && !strings.Contains(reason, " ") {
			if in.Stalls == nil {
				in.Stalls = map[string]float64{}
			}
			in.Stalls[reason] = whole.parse(row[i])
		}
	}
	return in
}
