package bench

import (
	"fmt"
	"strings"

	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// Occupancy starves one kernel of each resource of an SM in turn.
func Occupancy() *Experiment {
	return &Experiment{
		Name:     "occupancy",
		Question: "Which resource limits the threads on an SM, and how much speed goes with them?",
		Flags:    []kernels.Param{powerOfTwoFlag()},
		Charts: []record.Chart{
			{Title: "Bandwidth of the same work", Y: "gb_per_s"},
			{Title: "Occupancy", Y: "occupancy_percent"},
		},
		MaxTime: shortBudget,
		plan:    planOccupancy,
		finding: occupancyFinding,
	}
}

// What the cases vary, which is recorded as their kernel.
const (
	byBlock     = "block-size"
	byShared    = "shared-memory"
	byRegisters = "registers"
)

func blockLabel(threads int64) string { return fmt.Sprint("block of ", threads) }

func planOccupancy(d *planBuilder) {
	for _, n := range d.powersOfTwo(1 << 27) {
		variant := func(varied, label string, threads, sharedBytes int64, live int) *workload.Case {
			c, geometry := doubling(varied, label, n), launch.Covering(n, threads)
			geometry.SharedBytes = sharedBytes
			c.Steps = oneLaunch(d.kernel("occupancy", fmt.Sprint("live-", live)), geometry, n, int32(0))
			return c
		}
		group := []*workload.Case{variant(byBlock, blockLabel(blockThreads), blockThreads, 0, 1)}
		for _, threads := range []int64{32, 64, 128, 512, 768, 1024} {
			group = append(group, variant(byBlock, blockLabel(threads), threads, 0, 1))
		}
		// The kernel never touches this memory. Asking for it is what costs.
		for _, kib := range []int64{16, 32, 48, 96, 160} {
			if !d.Properties.GPU || kib<<10 <= d.Properties.MaxSharedBytesPerBlock {
				group = append(group, variant(byShared, fmt.Sprintf("%d KiB shared", kib), blockThreads, kib<<10, 1))
			}
		}
		for _, live := range []int{48, 96, 192} {
			group = append(group, variant(byRegisters, fmt.Sprintf("%d live values", live), blockThreads, 0, live))
		}
		d.onlyOnGPU("SMs for blocks to share", group[1:]...)
		d.group(group...)
	}
}

func occupancyFinding(all results) string {
	rs := all.largest()
	baseline := rs.variant(blockLabel(blockThreads))
	others := rs.where(func(r record.Result) bool { return r.Variant != baseline.Variant })
	var clauses []string
	for _, varied := range []string{byBlock, byShared, byRegisters} {
		slowest := others.ofKernel(varied).slowest()
		used := resourcesOf(slowest)
		clauses = append(clauses, fmt.Sprintf("%s (%.0f%%, limited by %s) %s", slowest.Variant, used.OccupancyPercent, used.LimitedBy, versus(slowest, baseline).alone))
	}
	return fmt.Sprintf("Against a %s at %.0f%% occupancy, the slowest case of each kind: %s.",
		baseline.Variant, resourcesOf(baseline).OccupancyPercent, strings.Join(clauses, "; "))
}
