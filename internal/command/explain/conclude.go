package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/engine/peaks"
	"cudakit/internal/result/record"
	"cudakit/internal/toolkit/ncu"
	"cudakit/internal/toolkit/nvcc"
)

const (
	maxFindings = 3
	// A kernel at boundShare of a peak is bound by it, and one at limitShare is at that limit.
	boundShare = 0.6
	limitShare = 0.8
	// leastOverallCost leaves out a finding in a kernel that hardly matters to its host function.
	leastOverallCost = 0.02
)

// explained is one of a case's kernels.
type explained struct {
	*kernel
	count int
	// weight is the share of the case's time that all its launches take.
	weight float64
}

func longestOf(all []explained) explained {
	return slices.MaxFunc(all, func(a, b explained) int { return cmp.Compare(a.weight, b.weight) })
}

// conclude gives a result its findings and its explanation, whose Kernels are in the order of those returned.
func conclude(r *record.Result, s Subject, seen evidence) []explained {
	e := &record.Explanation{Counters: len(seen.profiles) > 0}
	r.Explanation = e
	all := kernelsOf(r, s, seen)
	text := sources{}
	var worst []record.Finding
	for _, k := range all {
		described, found := k.describe(r)
		described.Lines = k.hotLines(text, found, s.Files)
		e.Kernels = append(e.Kernels, described)
		for _, f := range found {
			if known(f.cost) && f.cost*k.weight < leastOverallCost {
				continue
			}
			worst = append(worst, record.Finding{
				Kind: f.kind, Kernel: k.name, Detail: f.detail, Remedy: f.remedy, Experiment: Experiments[f.kind],
				File: shown(f.place.file, s.Files), Line: f.place.line, Source: strings.TrimSpace(text.text(f.place)),
				CostPercent: record.Finite(100 * f.cost * k.weight),
			})
		}
	}
	slices.SortStableFunc(worst, func(a, b record.Finding) int {
		return cmp.Compare(*cmp.Or(b.CostPercent, new(0.0)), *cmp.Or(a.CostPercent, new(0.0)))
	})
	r.Findings = append([]record.Finding{}, worst[:min(len(worst), maxFindings)]...)
	e.Unseen = unseen(r, seen, all)
	if e.Counters {
		addTotals(r, s, seen.profiles)
	}
	if len(all) > 0 {
		r.Bound = cmp.Or(e.Kernels[slices.Index(all, longestOf(all))].Bound, r.Bound)
	}
	return all
}

// kernelsOf returns each kernel that was timed or profiled, with its longest launch.
func kernelsOf(r *record.Result, s Subject, seen evidence) (all []explained) {
	byName := map[string][]*profile{}
	for _, p := range seen.profiles {
		name := nvcc.KernelName(p.Symbol)
		byName[name] = append(byName[name], p)
	}
	for _, l := range timedKernels(r, seen.profiles) {
		k := uncounted(r, s, l.Name, l.TimeUS/float64(l.Count))
		if profiles := byName[l.Name]; profiles != nil {
			k = countedKernel(r, s, l, profiles)
			k.locate(seen.listings)
		} else {
			k.readCode(seen.listings, s.Code.Symbol)
		}
		k.spills = unknown
		if bytes, found := s.Code.Spills[k.Symbol]; found {
			k.spills = float64(bytes)
		}
		all = append(all, explained{k, l.Count, min(1, l.TimeUS / *r.TimeUS)})
	}
	return all
}

// timedKernels returns the name, count and time of each kernel that a case launches.
func timedKernels(r *record.Result, profiles []*profile) (launches []record.Launch) {
	switch {
	case r.Launches != nil: // a host function, which was traced
		return slices.DeleteFunc(slices.Clone(r.Launches), func(l record.Launch) bool { return l.Transfer })
	case len(profiles) == 0:
		return []record.Launch{{Name: cmp.Or(r.Instantiation, r.Kernel), Count: 1, TimeUS: *r.TimeUS}}
	case len(profiles) == 1:
		return []record.Launch{{Name: nvcc.KernelName(profiles[0].Symbol), Count: 1, TimeUS: *r.TimeUS}}
	}
	// A built-in may launch several kernels, which only ncu has timed apart.
	for _, p := range profiles {
		name := nvcc.KernelName(p.Symbol)
		i := slices.IndexFunc(launches, func(l record.Launch) bool { return l.Name == name })
		if i < 0 {
			i = len(launches)
			launches = append(launches, record.Launch{Name: name})
		}
		launches[i].Count++
		launches[i].TimeUS += p.Counter(ncu.Duration) / 1e3
	}
	return launches
}

func countedKernel(r *record.Result, s Subject, l record.Launch, profiles []*profile) *kernel {
	p := slices.MaxFunc(profiles, func(a, b *profile) int { return cmp.Compare(a.Counter(ncu.Duration), b.Counter(ncu.Duration)) })
	k := &kernel{
		profile: p, shape: shapeOfProfile(p), name: l.Name, device: s.Device, timeUS: l.TimeUS, footprint: float64(r.Bytes),
		dramBytes: p.countDRAMBytes(r, s.Device.L2Bytes), operations: p.countOperations(),
	}
	if l.Count > 1 {
		k.timeUS = min(l.TimeUS, cmp.Or(p.InTurn, &p.Launch).Counter(ncu.Duration)/1e3)
	}
	k.blameBarriers()
	k.measure()
	return k
}

// describe judges a kernel, and returns its findings.
func (k explained) describe(r *record.Result) (d record.KernelProfile, found []finding) {
	d = record.KernelProfile{Name: k.name, Count: k.count, TimeUS: record.Finite(k.timeUS), Limits: k.recordLimits(r), Figures: k.figures()}
	nearest := k.nearest()
	switch {
	case r.LaunchFloorUS != nil && k.timeUS < peaks.NearFloorMultiple**r.LaunchFloorUS && (!known(nearest) || nearest < boundShare):
		d.Bound = record.BoundLaunch
		return d, nil
	case k.Counters == nil:
		d.AtLimit = nearest >= limitShare
		if !d.AtLimit {
			found = k.findingsWithoutCounters(cmp.Or(r.Resources, &record.Resources{}).LocalBytes)
		}
	default:
		found = k.findings()
		d.AtLimit = nearest >= limitShare && len(found) == 0 && len(k.missing()) == 0 && !k.hasOverhead()
		d.Mix, d.FloorUS = k.mix(), record.Finite(k.floorUS())
	}
	switch {
	case nearest >= boundShare && slices.Contains([]string{record.LimitDRAM, limitL2, limitL1}, k.limits()[0]):
		d.Bound = record.BoundMemory
	case nearest >= boundShare:
		d.Bound = record.BoundCompute
	case k.Counters != nil && len(k.missing()) == 0 && known(k.used[record.LimitDRAM]):
		d.Bound = record.BoundLatency
	}
	return d, found
}

// recordLimits leaves out a pipe that is unused.
func (k *kernel) recordLimits(r *record.Result) (limits []record.Limit) {
	for _, name := range k.limits() {
		limit := record.Limit{Name: name, Percent: record.Finite(100 * k.used[name]), TimeUS: record.Finite(k.used[name] * k.timeUS)}
		switch count, isUnit := k.operations[peaks.Unit(name)]; {
		case name == record.LimitDRAM:
			limit.Bytes = record.Finite(k.dramBytes)
		case isUnit:
			limit.Operations = record.Finite(count)
		case name == r.ComputeUnit && r.GFLOPPerS != nil:
			limit.Operations = record.Finite(*r.GFLOPPerS * k.timeUS * 1e3)
		case k.used[name] == 0:
			continue
		}
		limits = append(limits, limit)
	}
	return limits
}

// figures returns those of the kernel's statistics that are known.
func (k *kernel) figures() record.Metrics {
	all := map[string]float64{"blocks": k.blocks, "threads": k.threads, "registers": k.registers, "occupancy_percent": 100 * k.occupancy}
	if k.Counters != nil {
		every := func(instruction) bool { return true }
		all["achieved_occupancy_percent"] = k.Counter(ncu.Warps)
		all["instructions"] = k.sum(warps)
		all["active_threads"] = k.activeThreads()
		all["sectors_over_ideal"] = k.timesIdeal(every, sectors, excessSectors)
		all["wavefronts_over_ideal"] = k.timesIdeal(every, wavefronts, excessWavefronts)
		all["local_bytes"] = sectorBytes * k.sum(localSectors)
		all["atomics"] = k.sum(only(instruction.isAtomic, threads))
		all["barrier_wait_percent"] = 100 * k.stalled("barrier")
	}
	figures := record.Metrics{}
	for name, value := range all {
		if known(value) {
			figures[name] = value
		}
	}
	return figures
}

// addTotals gives the result its measured bytes and operations, if every launch was counted.
func addTotals(r *record.Result, s Subject, profiles []*profile) {
	if r.Launches != nil && len(profiles) != kernelLaunches(r) {
		return
	}
	var bytes, operations float64
	byUnit := map[peaks.Unit]float64{}
	for _, p := range profiles {
		own := p.countOperations()
		bytes += p.countDRAMBytes(r, s.Device.L2Bytes)
		operations += total(own)
		for unit, count := range own {
			byUnit[unit] += count
		}
	}
	r.Explanation.Bytes, r.Explanation.Operations = record.Finite(bytes), record.Finite(operations)
	if r.GFLOPPerS != nil || !known(operations) || operations == 0 {
		return // keep the rate from --flops, if any
	}
	r.GFLOPPerS = record.Finite(operations / *r.TimeUS / 1e3)
	var most peaks.Unit
	for _, unit := range append(peaks.Units(), peaks.TensorOther) {
		if byUnit[unit] > byUnit[most] {
			most = unit
		}
	}
	r.ComputeUnit = string(most)
	r.PercentOfComputePeak = record.Finite(100 * byUnit[most] / *r.TimeUS / 1e3 / peaks.GFLOPPerS(s.Device, most))
}

// missing names the counters that ncu did not give.
func (p *profile) missing() (names []string) {
	for _, name := range ncu.Metrics {
		if !known(p.Counter(name)) {
			names = append(names, name)
		}
	}
	if !known(p.sum(func(in instruction) float64 {
		return in.Warps + in.Threads + in.Diverged + in.Sectors + in.IdealSectors + in.LocalSectors + in.Wavefronts + in.IdealWavefronts + in.samples()
	})) {
		names = append(names, "the counts of each instruction")
	}
	return names
}

// unseen says what the explanation lacks, and why.
func unseen(r *record.Result, seen evidence, all []explained) (said []string) {
	var missing, skipped []string
	for _, k := range all {
		if k.Counters == nil {
			skipped = append(skipped, k.name)
		} else {
			missing = append(missing, k.missing()...)
		}
	}
	slices.Sort(missing)
	switch {
	case len(seen.profiles) == 0:
		said = append(said, fmt.Sprintf("the measured bytes and operations, uncoalesced access, bank conflicts, divergence, atomics and barriers "+
			"are unknown without counters: %v", seen.countersErr))
	case seen.countersErr != nil:
		said = append(said, fmt.Sprintf("the counts of each instruction are unknown, and so are most findings: %v", seen.countersErr))
	case len(missing) > 0:
		said = append(said, "ncu gave no value for "+strings.Join(slices.Compact(missing), ", ")+
			", so the findings that need them are unknown; use an ncu that supports this GPU")
	}
	if count := kernelLaunches(r); len(seen.profiles) > 0 && (len(skipped) > 0 || len(seen.profiles) < count) {
		said = append(said, fmt.Sprintf("ncu counted %d of the %d launches, so their total bytes and operations are unknown; explain a function with at most %d",
			len(seen.profiles), count, ncu.MaxLaunches))
	}
	if seen.listingErr != nil {
		said = append(said, fmt.Sprintf("the machine code and its source lines are unknown: %v", seen.listingErr))
	}
	return said
}
