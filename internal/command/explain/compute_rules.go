package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/result/record"
)

// routine is a sequence that the compiler inlines for one operation of the source.
type routine struct {
	name, kind string
	// mark is in exactly one of its instructions, and in no other routine. Most are one of its constants.
	mark string
	// extra is how many more instructions it takes than the remedy.
	extra  float64
	remedy string
}

const (
	powerRemedy   = "Write a whole power as a product, and others with __powf."
	doubleDivisor = "Multiply by a reciprocal that is computed once."
	divisorRemedy = "Make the divisor a compile-time constant, take the indexes from a grid of 2 or 3 dimensions, or step them in the loop."
)

var (
	reciprocalOfDivisor = &routine{"integer division", IntegerDivision, ".RP R", 7, divisorRemedy}
	quotient            = &routine{"integer division", IntegerDivision, "", 10, divisorRemedy}
)

var routines = []*routine{
	{"division", ExactMath, "FCHK", 8, "Multiply by a reciprocal that is computed once, or use __fdividef."},
	{"division", ExactMath, " 0x1ffffff,", 9, "Use __fdividef(1, x)."},
	{"sqrtf", ExactMath, " 0x727fffff,", 9, "Use rsqrtf, above all where the root divides."},
	{"powf", ExactMath, " 0.00321816536", 65, powerRemedy},
	{"sinf or cosf", ExactMath, " 105615,", 20, "For angles within a few turns, use __sinf and __cosf."},
	{"logf", ExactMath, " 0.1408461034", 20, "Use __logf."},
	{"expf", ExactMath, " 12582913", 6, "Use __expf."},
	{"tanhf", ExactMath, " 9.0109138488", 12, "Use __tanhf."},
	{"division of doubles", ExactMath, " 1.469367938", 14, doubleDivisor},
	{"division of doubles", ExactMath, " 5.8789094863", 10, doubleDivisor},
	{"sqrt", ExactMath, " 0x7ca00000,", 10, "Use rsqrt where the root divides, or compare squares."},
	{"pow", ExactMath, " 0x3eb0f5ff", 170, "Write a whole power as a product."},
	{"64-bit integer division", IntegerDivision, "I2F.U64.RP", 70, "Use 32-bit integers where they suffice. " + divisorRemedy},
	reciprocalOfDivisor,
}

func routineAt(text string) *routine {
	for _, r := range routines {
		if strings.Contains(text, r.mark) && (r != reciprocalOfDivisor || strings.HasPrefix(text, "I2F")) {
			return r
		}
	}
	return nil
}

// avoidable weighs an instruction by what the remedy for its routine would save, if that is of this kind.
func avoidable(kind string) func(instruction) float64 {
	return func(in instruction) float64 {
		if in.routine == nil || in.routine.kind != kind {
			return 0
		}
		return in.routine.extra * in.Warps
	}
}

// savedBy is the share of the time that would go with a share of the instructions.
func (k *kernel) savedBy(share float64) float64 {
	busy := max(k.used[limitIssue], k.used[limitALU], k.used[limitF64], k.used[limitSpecial])
	return min(share*busy, room(k.used[record.LimitDRAM], k.used[limitL2], k.used[limitL1], k.used[limitTensor]))
}

// costlyRoutines finds exact math, or integer division.
func (k *kernel) costlyRoutines(kind string) finding {
	const worthNaming = 0.15 // of the finding
	all := k.sum(avoidable(kind))
	if !known(all) || all == 0 {
		return finding{}
	}
	var found []*routine
	weights := map[string]float64{}
	for _, in := range k.code {
		if weight := avoidable(kind)(in); weight > 0 {
			found = append(found, in.routine)
			weights[in.routine.name] += weight
		}
	}
	slices.SortStableFunc(found, func(a, b *routine) int { return cmp.Compare(weights[b.name], weights[a.name]) })
	var names, remedies []string
	for _, r := range found {
		if !slices.Contains(names, r.name) && (names == nil || weights[r.name] >= worthNaming*all) {
			names, remedies = append(names, r.name), append(remedies, r.remedy)
		}
	}
	const mostShare = 0.9 // as the counts of extra instructions are rough
	share := min(mostShare, all/k.sum(warps))
	what := "exact " + names[0]
	if last := len(names) - 1; last > 0 {
		what = "exact " + strings.Join(names[:last], ", ") + " and " + names[last]
	}
	if kind == IntegerDivision {
		what, remedies = "dividing integers, for which the GPU has no instruction", remedies[:1]
	}
	return finding{
		kind: kind, place: k.heaviest(avoidable(kind)), cost: k.savedBy(share), remedy: strings.Join(remedies, " "),
		detail: fmt.Sprintf("About %s of the instructions go to %s.", percent(share), what),
	}
}

func (k *kernel) indexing() finding {
	indexing, work := k.shareOfClasses(classIndexing), k.shareOfClasses(classFloat, classDouble, classTensor, classSpecial, classInteger)
	if !known(indexing, work) || indexing <= work || !k.isBoundByInstructions() {
		return finding{}
	}
	const removable = 0.75 // some indexing always stays
	return finding{
		kind: Indexing, cost: k.savedBy(removable * indexing),
		place: k.heaviest(only(func(in instruction) bool { return in.class == classIndexing }, warps)),
		detail: fmt.Sprintf("Addresses, bounds and loop counters take %s of the instructions, and arithmetic on the data %s.",
			percent(indexing), percent(work)),
		remedy: "Unroll the loops so that offsets become constants, check bounds only at the edges, and give each thread several elements.",
	}
}

func (k *kernel) isBoundByInstructions() bool {
	return k.nearest() >= boundShare && slices.Contains([]string{limitIssue, limitALU}, k.limits()[0])
}

// hasOverhead reports whether the limit that binds is much taken up by instructions that do no work on the data.
func (k *kernel) hasOverhead() bool {
	const much = 0.25
	return k.isBoundByInstructions() && k.shareOfClasses(classIndexing, classMove, classControl) >= much
}
