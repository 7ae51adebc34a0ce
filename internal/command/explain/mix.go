package explain

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cudakit/internal/result/record"
)

// class is what an instruction is for.
type class string

const (
	classFloat    class = "float"
	classDouble   class = "double"
	classTensor   class = "tensor"
	classSpecial  class = "special functions and conversions"
	classInteger  class = "integer"
	classIndexing class = "indexing" // integers that come from no load and go to no store, loops' counters too
	classMemory   class = "memory"
	classMove     class = "moves"
	classControl  class = "branches and barriers"
	classOther    class = "other"
)

// classes are tried in order on the start of an instruction.
var classes = []struct {
	class
	pattern *regexp.Regexp
}{
	{classTensor, regexp.MustCompile(`^\w*MMA\b`)},
	{classMove, regexp.MustCompile(`^(U?MOV|IMAD\.MOV|U?LDC|C?S2U?R|R2UR|HFMA2\S* \w+, -RZ, RZ,)`)},
	{classMemory, regexp.MustCompile(`^(LD|ST|ATOM|REDG?\b|SHFL|TEX|TLD|SULD|SUST|UTMA|UBLK)`)},
	{classControl, regexp.MustCompile(`^(BRA|BRX|BREAK|BSSY|BSYNC|BAR|CALL|RET|EXIT|WARPSYNC|WARPGROUP|SYNCS|DEPBAR|MEMBAR|FENCE|YIELD|NOP)`)},
	{classSpecial, regexp.MustCompile(`^(MUFU|[FI]2[FI]|FRND)`)},
	{classInteger, regexp.MustCompile(`^(U?(I|VI|P?LOP|LEA|SHF|SEL|PRMT|POPC|FLO|BREV|BMSK|SGXT)|REDUX)`)},
	{classDouble, regexp.MustCompile(`^D`)},
	{classFloat, regexp.MustCompile(`^[FH]`)},
}

func classOf(text string) class {
	for _, c := range classes {
		if c.pattern.MatchString(text) {
			return c.class
		}
	}
	return classOther
}

func (in instruction) loads() bool {
	return in.Is("LD", "LDG", "LDS", "LDSM", "LDL", "TEX", "TLD") || in.isAtomic()
}

func (in instruction) stores() bool {
	return in.Is("ST", "STG", "STS", "STSM", "STL", "SUST") || in.isAtomic()
}

// loadsEach is false of a load that gives a whole warp the same value, such as the start of its row.
func (in instruction) loadsEach() bool { return in.loads() && (!in.Is("LDG") || in.Sectors > in.Warps) }

// classify says of each instruction what it is for, and which are parts of a costly routine.
func (p *profile) classify() {
	f := p.flow()
	loaded, stored := p.spread(f.users, instruction.loads), p.spread(f.sources, instruction.stores)
	isIndex := p.spread(f.users, instruction.loadsEach)
	for i := range p.code {
		in := &p.code[i]
		in.class = classOf(in.Text)
		if in.class == classInteger && !loaded[i] && !stored[i] {
			in.class = classIndexing
		}
		in.gathers = slices.ContainsFunc(f.addressFrom[i], func(from int) bool { return isIndex[from] })
		in.routine = routineAt(in.Text)
	}
	for i, in := range p.code {
		if strings.HasPrefix(in.Text, "I2F") && in.routine == reciprocalOfDivisor {
			p.markQuotients(f, i)
		}
	}
}

// markQuotients follows a divisor's reciprocal. One IMAD.HI refines it, and one more gives each quotient.
// A loop may have only the last.
func (p *profile) markQuotients(f flow, reciprocal int) {
	highProductsOf := func(start int) (products []int) {
		seen := []int{start}
		for i := 0; i < len(seen); i++ {
			for _, user := range f.users[seen[i]] {
				switch in := p.code[user]; {
				case strings.HasPrefix(in.Text, "IMAD.HI"):
					products = append(products, user)
				case slices.Contains(seen, user):
				case in.class == classMove, start == reciprocal && in.Is("MUFU", "IADD", "IADD3", "VIADD", "F2I"):
					seen = append(seen, user)
				}
			}
		}
		return products
	}
	for _, refined := range highProductsOf(reciprocal) {
		for _, at := range highProductsOf(refined) {
			p.code[at].routine = quotient
		}
	}
}

// shareOfClasses is their share of the instructions that ran.
func (p *profile) shareOfClasses(among ...class) float64 {
	return p.sum(only(func(in instruction) bool { return slices.Contains(among, in.class) }, warps)) / p.sum(warps)
}

// mix lists the classes that ran, the commonest first.
func (p *profile) mix() (mix []record.InstructionClass) {
	all, byClass := p.sum(warps), map[class]float64{}
	if !known(all) {
		return nil
	}
	for _, in := range p.code {
		if in.Warps > 0 {
			byClass[in.class] += in.Warps
		}
	}
	for _, c := range slices.Sorted(maps.Keys(byClass)) {
		mix = append(mix, record.InstructionClass{Name: string(c), Percent: 100 * byClass[c] / all})
	}
	slices.SortStableFunc(mix, func(a, b record.InstructionClass) int { return cmp.Compare(b.Percent, a.Percent) })
	return mix
}
