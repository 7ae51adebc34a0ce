package explain

import (
	"fmt"
	"math"
	"slices"

	"cudakit/internal/engine/peaks"
	"cudakit/internal/result/record"
)

func idleThreads(in instruction) float64 { return warpSize*in.Warps - in.Threads }

// activeThreads is how many of a warp's threads take part in the average instruction.
func (p *profile) activeThreads() float64 { return warpSize - p.sum(idleThreads)/p.sum(warps) }

func (k *kernel) divergence() finding {
	const fewThreads = 24
	active := k.activeThreads()
	if !known(active) || active >= fewThreads {
		return finding{}
	}
	// Idle threads do not lengthen a wait at a barrier or for memory, so those samples are left out.
	timeIdle := k.sum(func(in instruction) float64 {
		return ratio(idleThreads(in), warpSize*in.Warps+1) * (in.samples() - in.samples("barrier", "long_sb", "lg", "drain"))
	}) / k.sum(samples)
	f := finding{
		kind: Divergence, cost: min(max((1-active/warpSize)*k.used[limitIssue], timeIdle), room(k.neededDRAM(), k.arithmetic())),
		detail: fmt.Sprintf("Only %s of a warp's 32 threads work on the average instruction, as they take different paths from here.", number(active)),
		remedy: "Arrange the work so that the 32 threads of a warp take the same path and loop equally often.",
	}
	if inBlock := k.threads / math.Ceil(k.threads/warpSize); inBlock < fewThreads {
		f.place = k.definition()
		f.remedy = "Make the block a multiple of 32 threads."
		f.detail = fmt.Sprintf("A block of %s fills only %s of a warp's 32.", counted(k.threads, "thread"), number(inBlock))
		return f
	}
	start, end := k.idlestStretch()
	if stretch := k.code[start:end]; k.sum(idleThreads) > 0 && slices.ContainsFunc(stretch, instruction.swaps) {
		return finding{} // the threads wait for their turn at an atomic, which has its own rule
	}
	// The branch comes just before the stretch, or within it for a loop. Without one, a predicate did it.
	around := profile{code: k.code[max(0, start-1):end]}
	f.place = around.heaviest(func(in instruction) float64 { return in.Diverged })
	if f.place.line == 0 {
		f.place = around.heaviest(idleThreads)
	}
	return f
}

// idlestStretch returns the run of partly idle instructions that has the most idle threads.
func (p *profile) idlestStretch() (start, end int) {
	const partly = 0.1
	var from int
	var idle, most float64
	for i, in := range p.code {
		if in.Warps > 0 && idleThreads(in) < partly*warpSize*in.Warps {
			from, idle = i+1, 0
			continue
		}
		idle += idleThreads(in)
		if idle > most {
			start, end, most = from, i+1, idle
		}
	}
	return start, end
}

const doublesRemedy = "Write constants as 0.5f, call float functions such as expf and powf, and keep the variables float."

// doubles needs a conversion, since a kernel whose data are doubles has made no mistake.
func (k *kernel) doubles() finding {
	conversions, arithmetic := k.sum(only(instruction.convertsDouble, warps)), k.sum(only(instruction.isDouble, warps))
	if !known(conversions, arithmetic) || conversions == 0 || arithmetic == 0 {
		return finding{}
	}
	either := only(func(in instruction) bool { return in.isDouble() || in.convertsDouble() }, warps)
	// Conversions share a pipe with the special functions.
	converting := k.used[limitSpecial] * conversions / k.sum(only(func(in instruction) bool { return in.Is("F2F", "MUFU", "I2F", "F2I") }, warps))
	busy := max(k.used[limitF64], converting)
	return finding{
		kind: FP64, place: k.heaviest(either), remedy: doublesRemedy,
		cost: min(busy, room(k.nearest(limitF64, limitSpecial, limitIssue, string(peaks.F64)))),
		detail: fmt.Sprintf("Floats are turned into doubles and computed as such: %s of the instructions, which keep their pipe busy %s of the time.",
			percent(k.sum(either)/k.sum(warps)), percent(busy)),
	}
}

func (k *kernel) barriers() finding {
	const long = 0.3
	waiting := k.stalled("barrier")
	if !known(waiting) || waiting < long || k.barrierAwaitsLoads() {
		return finding{}
	}
	return finding{
		kind: Barriers, place: k.heaviest(func(in instruction) float64 { return in.samples("barrier") }),
		cost:   min(waiting, room(k.used[record.LimitDRAM], k.used[limitL2], k.arithmetic())),
		detail: fmt.Sprintf("Warps spend %s of their time waiting for the rest of their block, at %s each.", percent(waiting), counted(k.barriersEach(), "barrier")),
		remedy: "Use fewer barriers, share the work between them evenly among the warps, use shuffles within a warp, or use smaller blocks.",
	}
}

// barriersEach is how many barriers the average warp passes.
func (k *kernel) barriersEach() float64 {
	return k.sum(only(func(in instruction) bool { return in.Is("BAR") }, warps)) / (k.blocks * math.Ceil(k.threads/warpSize))
}

// barrierAwaitsLoads reports whether a block's only barrier waits for warps that wait for memory.
// Removing it would save little.
func (k *kernel) barrierAwaitsLoads() bool {
	return k.barriersEach() < 2 && k.stalled("long_sb") > k.stalled("barrier")/2
}

// blameBarriers moves each wait at a barrier to the barrier, from the instruction after it.
func (p *profile) blameBarriers() {
	var last *instruction
	for i := range p.code {
		in := &p.code[i]
		if waits := in.Stalls["barrier"]; last != nil && waits > 0 {
			last.Stalls["barrier"] += waits
			in.Stalls["barrier"] = 0
		}
		if in.Is("BAR") && in.Warps > 0 {
			last = in
		}
	}
}
