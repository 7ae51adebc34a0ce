package explain

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file follows values from register to register, along the paths that the warps took.

// use is a register that an instruction reads.
type use struct {
	register  int
	asAddress bool
}

const uniformRegisters = 256 // UR0 comes after R255

var (
	operandRegister = regexp.MustCompile(`(desc\[)?(\[)?\b(U?)R(\d+)(\.64)?`)
	leadingResult   = regexp.MustCompile(`^\S+ (?:U?P[T\d], )?(U?R(?:\d+|Z))\b`)
	// These write no register, though their first operand may be one.
	noResult = regexp.MustCompile(`^(BRA|BRX|CALL|RET|BAR|WARPSYNC|NANOSLEEP|R2P|\w*SETP2?|FCHK)\b`)
)

// width is how many registers in a row hold the value that an instruction writes or stores.
func (in instruction) width() int {
	switch code := in.Opcode(); {
	case strings.Contains(code, ".128"), in.Is("LDSM", "STSM") && strings.HasSuffix(code, ".4"):
		return 4
	case strings.Contains(code, ".64"), strings.Contains(code, ".WIDE"), in.Is("CS2R", "DADD", "DMUL", "DFMA"):
		return 2
	}
	return 1
}

// registers leaves out the predicates, and the upper halves of most 64-bit operands.
func (in instruction) registers() (written []int, read []use) {
	operands := in.Text
	if match := leadingResult.FindStringSubmatch(in.Text); match != nil && !noResult.MatchString(in.Text) {
		operands = in.Text[len(match[0]):]
		for _, u := range usesIn(match[1], in.width()) {
			written = append(written, u.register)
		}
	}
	if in.stores() {
		return written, usesIn(operands, in.width())
	}
	return written, usesIn(operands, 1)
}

func usesIn(operands string, width int) (all []use) {
	for _, match := range operandRegister.FindAllStringSubmatchIndex(operands, -1) {
		group := func(i int) bool { return match[2*i] < match[2*i+1] }
		if group(1) {
			continue // a descriptor, which is the same in every access
		}
		first, _ := strconv.Atoi(operands[match[8]:match[9]])
		if group(3) {
			first += uniformRegisters
		}
		before := operands[:match[8]]
		asAddress, count := strings.Count(before, "[") > strings.Count(before, "]"), width
		if asAddress {
			count = 1
		}
		for i := range count {
			all = append(all, use{first + i, asAddress})
		}
	}
	return all
}

// successors returns the instructions that ran just after one.
func (p *profile) successors(at int, byOffset map[uint64]int) (next []int) {
	in := p.code[at]
	if target, found := byOffset[in.Target]; found && in.Is("BRA", "CALL") {
		next = append(next, target)
	}
	always := !in.Predicated && (in.Is("EXIT", "RET") || in.Opcode() == "BRA" && !strings.Contains(in.Text, ","))
	if !always && at+1 < len(p.code) {
		next = append(next, at+1)
	}
	return slices.DeleteFunc(next, func(i int) bool { return p.code[i].Warps == 0 })
}

// flow has, for each instruction, the others that are linked to it by a register.
type flow struct {
	// users compute with its result, or store it. sources are the reverse.
	users, sources [][]int
	// addressFrom gave the address that it accesses.
	addressFrom [][]int
}

func (p *profile) flow() flow {
	count := len(p.code)
	f := flow{make([][]int, count), make([][]int, count), make([][]int, count)}
	byOffset := map[uint64]int{}
	for i, in := range p.code {
		byOffset[in.Offset] = i
	}
	written, read, next := make([][]int, count), make([][]use, count), make([][]int, count)
	for i, in := range p.code {
		if in.Warps > 0 {
			written[i], read[i] = in.registers()
			next[i] = p.successors(i, byOffset)
		}
	}
	visited, walk := make([]int, count), 0
	for from := range p.code {
		for _, register := range written[from] {
			walk++
			for waiting := slices.Clone(next[from]); len(waiting) > 0; waiting = waiting[1:] {
				at := waiting[0]
				if visited[at] == walk {
					continue
				}
				visited[at] = walk
				if slices.Contains(read[at], use{register, true}) {
					f.addressFrom[at] = append(f.addressFrom[at], from)
				}
				if slices.Contains(read[at], use{register, false}) {
					f.users[from] = append(f.users[from], at)
					f.sources[at] = append(f.sources[at], from)
				}
				if p.code[at].Predicated || !slices.Contains(written[at], register) {
					waiting = append(waiting, next[at]...)
				}
			}
		}
	}
	return f
}

// spread marks the instructions that pass a test, and all that the links lead to from those.
func (p *profile) spread(links [][]int, test func(instruction) bool) []bool {
	marked := make([]bool, len(p.code))
	var mark func(int)
	mark = func(at int) {
		if !marked[at] {
			marked[at] = true
			for _, next := range links[at] {
				mark(next)
			}
		}
	}
	for i, in := range p.code {
		if in.Warps > 0 && test(in) {
			mark(i)
		}
	}
	return marked
}
