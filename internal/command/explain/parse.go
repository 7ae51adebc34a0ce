package explain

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

// unknown stands for a counter that is missing or not a number. It spreads through arithmetic, min and
// max, and fails every comparison, so no rule can take it for 0.
var unknown = math.NaN()

func known(values ...float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
}

// profile is what ncu counted in one launch.
type profile struct {
	symbol   string
	counters map[string]float64 // in bytes, nanoseconds and percent
	code     []instruction
}

func (p *profile) counter(name string) float64 {
	for _, name := range []string{name, renamed[name]} {
		if value, found := p.counters[name]; found {
			return value
		}
	}
	return unknown
}

// share reads a percentage as a fraction.
func (p *profile) share(name string) float64 { return p.counter(name) / 100 }

// instruction is a machine instruction, and what was counted at it.
type instruction struct {
	offset uint64
	text   string // without its predicate
	place  place
	// warps and threads executed it. A thread whose predicate was false does not count.
	warps, threads float64
	diverged       float64 // times that a branch split a warp
	// A sector is 32 bytes of global or local memory, and a wavefront one cycle of shared memory.
	sectors, idealSectors, localSectors float64
	wavefronts, idealWavefronts         float64
	// stalls are the samples that found a warp waiting to issue it, by the reason.
	stalls map[string]float64
}

// place is a line of a file. The zero place is unknown.
type place struct {
	file string
	line int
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

// parseLaunches reads ncu's raw page: a row of names, a row of units, and a row for each launch.
func parseLaunches(text string) (profiles []*profile) {
	all := rows(text)
	at := slices.IndexFunc(all, func(row []string) bool { return row[0] == "ID" && slices.Contains(row, "Kernel Name") })
	if at < 0 {
		return nil
	}
	names := all[at]
	var columns []int
	for i, name := range names {
		if slices.ContainsFunc(launchMetrics, func(metric string) bool { return name == cmp.Or(renamed[metric], metric) || name == metric }) {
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
	units, mark := all[0], numbersOf(values)
	for _, row := range all[1:] {
		p := &profile{symbol: row[slices.Index(names, "Kernel Name")], counters: map[string]float64{}}
		for _, i := range columns {
			if slices.Contains(baseUnits, units[i]) {
				p.counters[names[i]] = mark.parse(row[i])
			}
		}
		profiles = append(profiles, p)
	}
	return profiles
}

var predicate = regexp.MustCompile(`^\s*(@!?U?P\w+\s+)?`)

func withoutPredicate(text string) string { return text[len(predicate.FindString(text)):] }

// addInstructions reads ncu's source page, which has a table for each launch, in order.
func addInstructions(profiles []*profile, text string) {
	listings, launches := readListings(text), map[string][]*profile{}
	for _, p := range profiles {
		launches[p.symbol] = append(launches[p.symbol], p)
	}
	for symbol, own := range launches {
		// ncu lists each launch twice for a kernel in a shared library.
		copies := len(listings[symbol]) / len(own)
		for i := 0; copies > 0 && i < len(own); i++ {
			own[i].code = listings[symbol][i*copies]
		}
	}
}

// readListings returns each kernel's listings, in order, by its symbol.
func readListings(text string) map[string][][]instruction {
	listings := map[string][][]instruction{}
	var code *[]instruction
	var headings []string
	var start uint64
	for _, row := range rows(text) {
		switch {
		case row[0] == "Kernel Name" && len(row) > 1:
			symbol := row[1]
			listings[symbol] = append(listings[symbol], nil)
			code, headings = &listings[symbol][len(listings[symbol])-1], nil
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
			*code = append(*code, readInstruction(address-start, headings, row))
		}
	}
	return listings
}

func readInstruction(offset uint64, headings, row []string) instruction {
	var whole numbers
	column := func(heading string) float64 {
		if i := slices.Index(headings, heading); i >= 0 {
			return whole.parse(row[i])
		}
		return unknown
	}
	in := instruction{
		offset: offset, text: withoutPredicate(row[1]),
		warps: column("Instructions Executed"), threads: column("Predicated-On Thread Instructions Executed"),
	}
	// ncu leaves out a column of zeros. That cannot be why it is missing if such an instruction ran.
	unlessZero := func(heading string, opcodes ...string) float64 {
		if !slices.Contains(headings, heading) && (in.threads == 0 || !in.is(opcodes...)) {
			return 0
		}
		return column(heading)
	}
	in.diverged, in.localSectors = unlessZero("Divergent Branches"), unlessZero("L2 Theoretical Sectors Local", "LDL", "STL")
	in.sectors = unlessZero("L2 Theoretical Sectors Global", "LDG", "STG")
	in.idealSectors = unlessZero("L2 Theoretical Sectors Global Ideal", "LDG", "STG")
	in.wavefronts = unlessZero("L1 Wavefronts Shared", "LDS", "STS")
	in.idealWavefronts = unlessZero("L1 Wavefronts Shared Ideal", "LDS", "STS")
	for i, heading := range headings {
		if reason, is := strings.CutPrefix(heading, "stall_"); is && !strings.Contains(reason, " ") {
			if in.stalls == nil {
				in.stalls = map[string]float64{}
			}
			in.stalls[reason] = whole.parse(row[i])
		}
	}
	return in
}
