package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

// The kinds of finding.
const (
	Uncoalesced     = "uncoalesced"
	BankConflicts   = "bank-conflicts"
	SmallGrid       = "small-grid"
	Occupancy       = "occupancy"
	Divergence      = "divergence"
	LocalMemory     = "local-memory"
	FP64            = "fp64"
	Atomics         = "atomics"
	Barriers        = "barriers"
	ExactMath       = "exact-math"
	IntegerDivision = "integer-division"
	Indexing        = "indexing"
	Reuse           = "reuse"
	Latency         = "latency"
)

const slowExamples = "cudakit explain examples/slow.cu "

// Experiments has, for each kind of finding, a command that shows its effect.
var Experiments = map[string]string{
	Uncoalesced:     "cudakit bench coalescing",
	BankConflicts:   "cudakit bench shared-memory",
	SmallGrid:       "cudakit bench grid-stride",
	Occupancy:       "cudakit bench occupancy",
	Divergence:      "cudakit bench divergence",
	LocalMemory:     slowExamples + "--kernel 'binned<false>,binned<true>' --n 2^24",
	FP64:            slowExamples + "--kernel double_literals,float_literals --n 2^24",
	Atomics:         slowExamples + "--kernel atomic_each,atomic_last --n 2^20 --arg sum=zeros:1 --grid atomic_last=128",
	Barriers:        slowExamples + "--kernel warps_take_turns,warps_at_once --n 2^24 --block 1024",
	ExactMath:       slowExamples + "--kernel attract_exactly,attract_quickly --n 2^24",
	IntegerDivision: slowExamples + "--kernel 'digit_sum<false>,digit_sum<true>' --n 2^24 --arg base=8",
	Indexing:        slowExamples + "--kernel clamp_all,clamp_edges --n 2^24",
	Reuse:           "cudakit bench ceilings",
	Latency:         "cudakit bench add --n 2^26 --variant all",
}

// finding is what a rule gives. The zero finding is none.
type finding struct {
	kind, detail, remedy string
	place                place
	// cost estimates the share of the launch's time that the remedy would save. A rule takes it from the
	// waste that it sees, and caps it where a limit that the remedy does not relieve would take over.
	cost float64
}

// leastCost is what a finding must cost to be worth the reader's time.
const leastCost = 0.1

// findings applies the rules, and returns what they find, worst first.
func (k *kernel) findings() []finding {
	found := costly(k.uncoalesced(), k.bankConflicts(), k.localMemory(), k.atomics(), k.doubles(), k.divergence(), k.smallGrid(), k.occupancyFinding(),
		k.costlyRoutines(ExactMath), k.costlyRoutines(IntegerDivision))
	// Warps wait at a barrier for whatever slows the others, so that wait may be only a symptom.
	if barriers := k.barriers(); len(found) == 0 || found[0].cost < barriers.cost/2 {
		found = costly(append(found, barriers)...)
	}
	if len(found) == 0 { // any mistake above also looks like one of these
		found = costly(k.indexing(), k.reuse(), k.refetch(), k.latency())
	}
	return found
}

func costly(all ...finding) []finding {
	all = slices.DeleteFunc(all, func(f finding) bool { return !known(f.cost) || f.cost < leastCost })
	slices.SortStableFunc(all, func(a, b finding) int { return cmp.Compare(b.cost, a.cost) })
	return all
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

// number keeps a decimal only where it matters.
func number(v float64) string {
	if v >= 100 {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return strconv.FormatFloat(v, 'g', 3, 64)
}

func counted(count float64, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return number(count) + " " + noun
}
