package explain

import (
	"fmt"

	"cudakit/internal/base/quantity"
	"cudakit/internal/result/record"
	"cudakit/internal/toolkit/ncu"
)

// memoryStalls are the waits for global and local memory.
var memoryStalls = []string{"long_sb", "lg", "drain"}

func notAtomic(in instruction) bool { return !in.isAtomic() }

func sectors(in instruction) float64      { return in.Sectors }
func localSectors(in instruction) float64 { return in.LocalSectors }
func wavefronts(in instruction) float64   { return in.Wavefronts }

// An instruction whose threads share an address takes less than the ideal. That counts as no excess, so
// that it cannot cancel the waste of another.
var (
	excessSectors    = only(notAtomic, func(in instruction) float64 { return max(0, in.Sectors-in.IdealSectors) })
	excessWavefronts = only(notAtomic, func(in instruction) float64 { return max(0, in.Wavefronts-in.IdealWavefronts) })
)

// timesIdeal is how many times the needed amount the instructions that pass a test take.
func (p *profile) timesIdeal(test func(instruction) bool, amount, excess func(instruction) float64) float64 {
	all := p.sum(only(test, amount))
	return all / (all - p.sum(only(test, excess)))
}

func wastefulAt(at place, excess func(instruction) float64) func(instruction) bool {
	return func(in instruction) bool { return (at.line == 0 || in.place == at) && excess(in) > 0 }
}

// cacheTraffic is the bytes that L1 and shared memory served. A wavefront is as wide as four sectors.
func (p *profile) cacheTraffic() float64 {
	return sectorBytes * (p.sum(sectors) + p.sum(localSectors) + 4*p.sum(wavefronts))
}

// memoryLoad is the share of the time that goes to memory, by the busiest level or by the warps' waits.
func (k *kernel) memoryLoad() float64 {
	return max(k.used[limitL1], k.used[limitL2], k.stalled(memoryStalls...))
}

// neededDRAM is the share of DRAM's peak that would remain if only the needed bytes moved.
func (k *kernel) neededDRAM() float64 {
	if k.device.PeakGBPerS == 0 {
		return 0
	}
	needed := k.dramBytes - k.dramExcess()
	return k.shareOf(needed, k.device.PeakGBPerS)
}

// dramExcess is what DRAM moved beyond what the buffers hold or the instructions asked for.
func (k *kernel) dramExcess() float64 {
	needed := sectorBytes * (k.sum(sectors) - k.sum(excessSectors))
	if k.footprint > 0 {
		needed = min(needed, k.footprint)
	}
	return min(max(0, k.dramBytes-needed), 2*sectorBytes*(k.sum(excessSectors)+k.sum(localSectors)))
}

func (k *kernel) uncoalesced() finding {
	const misaligned = 0.25 // a warp that straddles a fifth sector wastes less, and L1 hides it
	excess := k.sum(excessSectors)
	if waste := ratio(excess, k.sum(sectors)); !known(waste) || waste < misaligned {
		return finding{}
	}
	// The remedy is that of the greater waste, and the line is one of that kind.
	gathered := k.sum(only(func(in instruction) bool { return in.gathers }, excessSectors)) > excess/2
	at := k.heaviest(only(func(in instruction) bool { return in.gathers == gathered }, excessSectors))
	remedy := "Let neighbouring threads (threadIdx.x) touch neighbouring addresses, or reorder the data in shared memory."
	if gathered {
		remedy = "The addresses come from indexes that the threads load. Sort or bucket the indexes, renumber the data so that " +
			"what is used together lies together, or let a warp share each row that an index picks."
	}
	return finding{
		kind: Uncoalesced, place: at, remedy: remedy,
		cost: min(sectorBytes*excess/k.cacheTraffic()*k.memoryLoad(), room(k.neededDRAM(), k.arithmetic())),
		detail: fmt.Sprintf("A warp's accesses here touch %s times the 32-byte sectors that they need, so %s of the kernel's global traffic is waste.",
			number(k.timesIdeal(wastefulAt(at, excessSectors), sectors, excessSectors)), percent(excess/k.sum(sectors))),
	}
}

func (k *kernel) bankConflicts() finding {
	excess := k.sum(excessWavefronts)
	// An SM serves one wavefront in a cycle.
	share := min(1, excess/k.sms()/k.Counter(ncu.Cycles)*k.Counter(ncu.Duration)/1e3/k.timeUS)
	at := k.heaviest(excessWavefronts)
	return finding{
		kind: BankConflicts, place: at, cost: min(share, room(k.nearest(limitL1))),
		detail: fmt.Sprintf("Shared memory takes %s times the cycles that it needs here, as threads of a warp meet in one bank. That keeps it busy %s of the time.",
			number(k.timesIdeal(wastefulAt(at, excessWavefronts), wavefronts, excessWavefronts)), percent(share)),
		remedy: "Pad each row of the shared array by one element, or index it so that neighbouring threads take neighbouring words.",
	}
}

func (k *kernel) localMemory() finding {
	bytes := sectorBytes * k.sum(localSectors)
	if !known(bytes) || bytes == 0 {
		return finding{}
	}
	share := bytes / k.cacheTraffic()
	cause, remedy := k.localCause()
	return finding{
		kind: LocalMemory, place: k.heaviest(localSectors), remedy: remedy,
		cost:   min(share*k.memoryLoad(), room(k.neededDRAM(), k.arithmetic())),
		detail: fmt.Sprintf("%s, and moves %s there: %s of the kernel's loads and stores.", cause, quantity.FormatBytes(int64(bytes)), percent(share)),
	}
}

func (k *kernel) localCause() (cause, remedy string) {
	const (
		forSpills = "allow more registers (__launch_bounds__, -maxrregcount), or keep fewer values alive."
		forArrays = "Index the array only with constants, as by #pragma unroll, or put it in shared memory."
	)
	switch {
	case k.spills > 0:
		return "The compiler spills registers to local memory", "Use smaller blocks, " + forSpills
	case k.spills == 0:
		return "A thread keeps an array in local memory instead of registers", forArrays
	}
	return "A thread keeps values in local memory instead of registers", forArrays + " If they are spills, " + forSpills
}

const atomicsRemedy = "Combine the values first, in registers and across the warp, and do one atomic for each warp or block."

func (k *kernel) atomics() finding {
	global, shared := k.globalAtomics(), k.sharedAtomics()
	if shared.cost > global.cost || !known(global.cost) {
		return shared
	}
	return global
}

// globalAtomics goes by L2, where each address belongs to one slice that takes its atomics in turn.
func (k *kernel) globalAtomics() finding {
	isGlobal := func(in instruction) bool { return in.isAtomic() && !in.Is("ATOMS") }
	count := k.sum(only(isGlobal, threads))
	if !known(count) || count == 0 {
		return finding{}
	}
	busiest := k.busy(ncu.AtomicBusiest)
	return finding{
		kind: Atomics, place: k.heaviest(only(isGlobal, threads)), remedy: atomicsRemedy,
		cost: min(busiest, room(k.nearest(limitL1, limitL2))),
		detail: fmt.Sprintf("%s atomics queue in L2, where they keep the busiest slice at work %s of the time and the average one %s.",
			number(count), percent(busiest), percent(k.busy(ncu.Atomic))),
	}
}

// sharedAtomics counts the turns that threads take, in a bank or in the loop that adds floats.
func (k *kernel) sharedAtomics() finding {
	isShared := func(in instruction) bool { return in.Is("ATOMS") }
	at := k.heaviest(only(isShared, wavefronts))
	var turns, first float64 // how often warps ran the atomic, and how often they came to it
	var cycles, time float64 // of shared memory, and in samples
	var together float64     // the most threads of a warp that take part
	for i, in := range k.code {
		if !isShared(in) || in.place != at {
			continue
		}
		start, end := k.retryLoop(i)
		together = max(together, ratio(in.Threads, in.Warps))
		turns += in.Warps * max(1, ratio(in.Wavefronts, in.IdealWavefronts))
		first += k.code[max(0, start-1)].Warps
		for _, inside := range k.code[start:end] {
			cycles += inside.Wavefronts
			time += inside.samples()
		}
	}
	// With one thread in each warp, the remedy has already been applied.
	if each := turns / first; !known(each) || each < 2 || together < 2 {
		return finding{}
	}
	load := max(cycles/k.sms()/k.Counter(ncu.Cycles), time/k.sum(samples))
	return finding{
		kind: Atomics, place: at, remedy: atomicsRemedy, cost: min(load*(1-first/turns), room(k.nearest(limitL1, limitIssue, limitALU))),
		detail: fmt.Sprintf("A warp's atomic on shared memory takes %s turns, as its threads want the same words.", number(turns/first)),
	}
}

// retryLoop returns the instructions around an atomic that run as often as it does, if it is a
// compare-and-swap, and else the atomic alone.
func (p *profile) retryLoop(at int) (start, end int) {
	start, end = at, at+1
	if !p.code[at].swaps() {
		return start, end
	}
	for start > 0 && p.code[start-1].Warps == p.code[at].Warps {
		start--
	}
	for end < len(p.code) && p.code[end].Warps == p.code[at].Warps {
		end++
	}
	return start, end
}

// reuse is for a kernel that the caches hold back because it fetches the same data again and again.
func (k *kernel) reuse() finding {
	const often = 8
	level := k.limits()[0]
	times := k.cacheTraffic() / max(k.footprint, k.dramBytes)
	if level != limitL1 && level != limitL2 || !known(times) || times < often || k.used[level] < boundShare {
		return finding{}
	}
	return finding{
		kind: Reuse, place: k.heaviest(func(in instruction) float64 { return in.Sectors + 4*in.Wavefronts }),
		cost: room(k.nearest(limitL1, limitL2)),
		detail: fmt.Sprintf("Loads and stores move %s times the size of the data, and keep %s busy %s of the time.",
			number(times), level, percent(k.used[level])),
		remedy: "Use each loaded value several times: let a thread keep a tile of results in registers, and a block its inputs in shared memory.",
	}
}

// refetch is reuse for a kernel that DRAM holds back, as the data have left L2 before their next use.
func (k *kernel) refetch() finding {
	const often = 1.5
	times := k.dramBytes / k.footprint
	if k.limits()[0] != record.LimitDRAM || !known(times) || times < often || k.used[record.LimitDRAM] < boundShare {
		return finding{}
	}
	return finding{
		kind: Reuse, place: k.heaviest(func(in instruction) float64 { return in.samples("long_sb") }),
		cost:   min(1-1/times, room(k.nearest(record.LimitDRAM, limitL2))),
		detail: fmt.Sprintf("DRAM moves %s times the size of the buffers.", number(times)),
		remedy: "Make one pass over the data, or work on it in pieces that stay in L2 or shared memory between their uses.",
	}
}

// latency is for a kernel that fills the GPU and still has too few loads under way to keep DRAM busy.
func (k *kernel) latency() finding {
	const mostly, nearEnough = 0.5, 0.7
	waiting := k.stalled("long_sb")
	if k.barrierAwaitsLoads() {
		waiting += k.stalled("barrier")
	}
	if !known(waiting, k.nearest()) || waiting < mostly || k.nearest() >= nearEnough {
		return finding{}
	}
	level := record.LimitDRAM
	if k.used[level] < k.used[limitL2]/2 { // the data come from L2
		level = limitL2
	}
	return finding{
		kind: Latency, place: k.heaviest(func(in instruction) float64 { return in.samples("long_sb") }), cost: min(waiting, room(k.nearest())),
		detail: fmt.Sprintf("Warps spend %s of their time waiting for a load, with too few under way to use more than %s of %s's peak.",
			percent(waiting), percent(k.used[level]), level),
		remedy: "Give each thread several independent loads, or wider ones such as float4, before it uses any of them.",
	}
}
