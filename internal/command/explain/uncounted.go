package explain

import (
	"fmt"
	"slices"

	"cudakit/internal/result/record"
)

// uncounted returns a kernel of which only the timing, the launch and the machine code are known.
// The result describes it, unless that is a host function's.
func uncounted(r *record.Result, s Subject, name string, timeUS float64) *kernel {
	k := &kernel{
		profile: &profile{}, name: name, device: s.Device, timeUS: timeUS, dramBytes: unknown, used: map[string]float64{},
		shape: shape{unknown, unknown, unknown, unknown, unknown, unknown, ""},
	}
	if used := r.Resources; used != nil {
		k.shape = shape{
			blocks: float64(r.Grid[0] * r.Grid[1] * r.Grid[2]), threads: float64(r.Block[0] * r.Block[1] * r.Block[2]),
			blocksPerSM: float64(used.BlocksPerSM), occupancy: used.OccupancyPercent / 100,
			registers: float64(used.Registers), sharedBytes: float64(used.SharedBytes), limitedBy: used.LimitedBy,
		}
	}
	if len(r.Launches) > 1 || len(r.Launches) == 1 && r.Launches[0].Count > 1 {
		return k
	}
	if r.PercentOfPeak != nil && !r.BytesAtMost && r.Cache != "hot" {
		k.dramBytes, k.used[record.LimitDRAM] = float64(r.Bytes), *r.PercentOfPeak/100
	}
	if r.PercentOfComputePeak != nil {
		k.used[r.ComputeUnit] = *r.PercentOfComputePeak / 100
	}
	return k
}

// findingsWithoutCounters cannot be ranked by cost, so they have a fixed order: too few blocks, then
// what the machine code shows, then low occupancy, which may be harmless.
func (k *kernel) findingsWithoutCounters(localBytes int64) (found []finding) {
	optimistic := *k // with no share known, anything may be gained
	if !known(k.nearest()) {
		optimistic.used = map[string]float64{"": 0}
	}
	found = costly(optimistic.smallGrid())
	one := func(instruction) float64 { return 1 }
	if count := k.sum(only(instruction.isLocal, one)); count > 0 || len(k.code) == 0 && localBytes > 0 {
		cause, remedy := k.localCause()
		if count > 0 {
			cause += fmt.Sprintf(", with %s", counted(count, "instruction")+" that load or store there")
		}
		found = append(found, finding{kind: LocalMemory, place: k.heaviest(only(instruction.isLocal, one)), detail: cause + ".", remedy: remedy})
	}
	// One conversion is enough here, but a library function's rare slow path has no line and does not count.
	converts := func(in instruction) bool { return in.convertsDouble() && in.place.line > 0 }
	if count := k.sum(only(instruction.isDouble, one)); count > 0 && slices.ContainsFunc(k.code, converts) {
		found = append(found, finding{
			kind: FP64, place: k.heaviest(only(instruction.isDouble, one)), remedy: doublesRemedy,
			detail: fmt.Sprintf("The machine code turns floats into doubles, and has %s on doubles.", counted(count, "instruction")),
		})
	}
	found = append(found, costly(optimistic.occupancyFinding())...)
	for i := range found {
		found[i].cost = unknown
	}
	return found
}
