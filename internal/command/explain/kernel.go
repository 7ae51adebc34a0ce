package explain

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"cudakit/internal/engine/peaks"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/toolkit/ncu"
)

const sectorBytes = 32

// The limits, beside DRAM and the units of arithmetic.
const (
	limitL2      = "L2"
	limitL1      = "L1 and shared memory"
	limitIssue   = "instruction issue"
	limitALU     = "integer pipe"
	limitF64     = "f64 pipe"
	limitSpecial = "special functions"
	limitTensor  = "tensor pipe"
)

// kernel is all that is known of one launch. The rules read it.
type kernel struct {
	*profile
	shape
	name   string
	device launch.Properties
	timeUS float64
	spills float64 // bytes, by the compiler's account
	// footprint is the bytes that the case's buffers imply, or 0.
	footprint float64

	dramBytes  float64
	operations map[peaks.Unit]float64
	// used is the share of each limit's peak.
	used map[string]float64
}

// shape is how a launch fills the GPU.
type shape struct {
	blocks, threads, blocksPerSM float64
	occupancy                    float64 // the share of an SM's warps that blocksPerSM blocks have
	registers, sharedBytes       float64
	limitedBy                    string
}

func shapeOfProfile(p *profile) shape {
	s := shape{
		blocks: p.Counter(ncu.Grid), threads: p.Counter(ncu.Block), blocksPerSM: math.Inf(1), occupancy: p.share(ncu.MostWarps),
		registers: p.Counter(ncu.Registers), sharedBytes: p.Counter(ncu.StaticShared) + p.Counter(ncu.DynamicShared),
	}
	for _, limit := range [][2]string{
		{"threads", ncu.FitByWarps}, {"blocks", ncu.FitByBlocks}, {"registers", ncu.FitByRegs}, {"shared memory", ncu.FitByShared},
	} {
		fit := p.Counter(limit[1])
		if fit < s.blocksPerSM {
			s.limitedBy = limit[0]
		}
		s.blocksPerSM = min(s.blocksPerSM, fit)
	}
	return s
}

func (k *kernel) sms() float64 { return float64(k.device.SMs) }

// waves is how many times the grid fills the GPU.
func (k *kernel) waves() float64 { return k.blocks / (k.blocksPerSM * k.sms()) }

// sum adds up a figure of each instruction.
func (p *profile) sum(of func(instruction) float64) (total float64) {
	if len(p.code) == 0 {
		return unknown
	}
	for _, in := range p.code {
		total += of(in)
	}
	return total
}

// samples counts the profiler's samples that have one of these stall reasons, or all if none is given.
func (in instruction) samples(reasons ...string) (total float64) {
	if in.Stalls == nil {
		return unknown
	}
	for reason, count := range in.Stalls {
		if len(reasons) == 0 || slices.Contains(reasons, reason) {
			total += count
		}
	}
	return total
}

// stalled is the share of the warps' time that they wait for one of these reasons.
func (p *profile) stalled(reasons ...string) float64 {
	return ratio(p.sum(func(in instruction) float64 { return in.samples(reasons...) }), p.sum(func(in instruction) float64 { return in.samples() }))
}

// ratio returns part / whole, or 0 if both are 0.
func ratio(part, whole float64) float64 {
	if part == 0 && whole == 0 {
		return 0
	}
	return part / whole
}

// countOperations is nil if the instructions are unknown.
func (p *profile) countOperations() map[peaks.Unit]float64 {
	if len(p.code) == 0 {
		return nil
	}
	operations := map[peaks.Unit]float64{}
	for _, in := range p.code {
		if unit, count := in.operations(); count != 0 {
			operations[unit] += count
		}
	}
	return operations
}

func total(operations map[peaks.Unit]float64) (sum float64) {
	if operations == nil {
		return unknown
	}
	for _, count := range operations {
		sum += count
	}
	return sum
}

// countDRAMBytes adds the writes that were still in L2 when the launch ended, as they reach DRAM during
// the next one. Repeated writes to one place do not, so those count only as far as the buffers imply.
func (p *profile) countDRAMBytes(r *record.Result, l2Bytes int64) float64 {
	read, written := p.Counter(ncu.DRAMRead), p.Counter(ncu.DRAMWrite)
	if r.Cache == "hot" {
		return read + written
	}
	waiting := min(sectorBytes*p.Counter(ncu.L2Writes)-written, float64(l2Bytes))
	if r.Bytes > 0 {
		waiting = min(waiting, float64(r.Bytes)-read-written)
	}
	written += max(0, waiting)
	if p.InTurn != nil { // it leaves out what stays in L2, but includes lines that earlier launches left to be written
		return min(read, p.InTurn.Counter(ncu.DRAMRead)) + min(written, p.InTurn.Counter(ncu.DRAMWrite))
	}
	return read + written
}

// floorUS is the time that the least traffic and arithmetic would take. DRAM need move each buffer only once,
// and doubles that were floats, or the extra steps of exact math, need not be computed at all.
func (k *kernel) floorUS() float64 {
	floor := k.shareOf(min(k.dramBytes, k.footprint), k.device.PeakGBPerS)
	needed := max(0, 1-k.sum(avoidable(ExactMath))/k.sum(warps))
	for unit := range k.operations {
		if share := k.used[string(unit)]; known(share) && (unit != peaks.F64 || k.doubles().kind == "") {
			floor = max(floor, needed*share)
		}
	}
	if floor == 0 {
		return unknown
	}
	return floor * k.timeUS
}

// measure works out the share of each limit.
func (k *kernel) measure() {
	k.used = map[string]float64{record.LimitDRAM: k.shareOf(k.dramBytes, k.device.PeakGBPerS)}
	for unit, count := range k.operations {
		k.used[string(unit)] = k.shareOf(count, peaks.GFLOPPerS(k.device, unit))
	}
	for name, metric := range map[string]string{
		limitL2: ncu.L2, limitL1: ncu.L1, limitIssue: ncu.Issue, limitALU: ncu.ALU,
		limitF64: ncu.F64, limitSpecial: ncu.Special, limitTensor: ncu.Tensor,
	} {
		k.used[name] = k.busy(metric)
	}
	k.used[limitIssue] = min(1, k.used[limitIssue]*k.slotsPerInstruction())
}

// slotsPerInstruction corrects the count of issue slots, which has one for every instruction. On
// Hopper a multiplication with a 64-bit result keeps others from issuing for three cycles.
func (k *kernel) slotsPerInstruction() float64 {
	isWide := func(in instruction) bool { return strings.HasPrefix(in.Text, "IMAD.WIDE") }
	wide := ratio(k.sum(only(isWide, warps)), k.sum(warps))
	if k.device.Architecture() != "sm_90" || !known(wide) {
		return 1
	}
	return 1 + 2*wide
}

// shareOf is the share of a peak that an amount of bytes or operations uses in the launch's time. The
// peak is in 1e9 a second, or 0 if it is not known.
func (k *kernel) shareOf(amount, peak float64) float64 {
	if peak == 0 {
		return unknown
	}
	return amount / k.timeUS / 1e3 / peak
}

// busy is the share of our measured time for which a unit is busy. ncu gives it as a share of its own
// time, which is a few µs longer.
func (k *kernel) busy(metric string) float64 {
	return min(1, k.share(metric)*k.Counter(ncu.Duration)/1e3/k.timeUS)
}

// limits lists the names of the limits, the nearest first and the unknown last.
func (k *kernel) limits() []string {
	// DRAM's traffic passes through L2 and keeps it about as busy, and arithmetic does so to the issue
	// slots. Those count as nearer only when they clearly have other work too.
	const margin = 0.15
	rank := maps.Clone(k.used)
	for follower, leader := range map[string]float64{limitL2: k.used[record.LimitDRAM], limitIssue: k.arithmetic(), limitTensor: k.arithmetic(), limitF64: k.arithmetic()} {
		share, has := rank[follower]
		bindsAlone := follower != limitL2 && share >= boundShare && leader < boundShare
		if has && !bindsAlone && leader > margin && share >= leader && share < leader+margin {
			rank[follower] = math.Nextafter(leader, 0)
		}
	}
	return slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(rank))), func(a, b string) int { return cmp.Compare(rank[b], rank[a]) })
}

// nearest is the greatest known share among the limits other than these.
func (k *kernel) nearest(except ...string) float64 {
	for _, name := range k.limits() {
		if !slices.Contains(except, name) {
			return k.used[name]
		}
	}
	return unknown
}

// arithmetic is the greatest known share of a peak of arithmetic.
func (k *kernel) arithmetic() (share float64) {
	for unit := range k.operations {
		if used := k.used[string(unit)]; used > share {
			share = used
		}
	}
	return share
}

// reachable is the share of a peak that a good kernel reaches.
const reachable = 0.9

// room is the share of the time that could go before one of these shares became the limit.
func room(shares ...float64) float64 { return max(0, 1-slices.Max(shares)/reachable) }

// heaviest returns the line whose instructions weigh most.
func (p *profile) heaviest(weight func(instruction) float64) (best place) {
	weights := map[place]float64{}
	for _, in := range p.code {
		if in.place.line == 0 {
			continue
		}
		weights[in.place] += weight(in)
		if weights[in.place] > weights[best] {
			best = in.place
		}
	}
	return best
}

// definition is the line on which the kernel begins.
func (p *profile) definition() place {
	if len(p.code) == 0 {
		return place{}
	}
	return p.code[0].place
}

// only is a weight for the instructions that pass a test, and 0 for the others.
func only(test func(instruction) bool, weight func(instruction) float64) func(instruction) float64 {
	return func(in instruction) float64 {
		if test(in) {
			return weight(in)
		}
		return 0
	}
}

func warps(in instruction) float64   { return in.Warps }
func threads(in instruction) float64 { return in.Threads }
func samples(in instruction) float64 { return in.samples() }
