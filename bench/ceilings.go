package bench

import (
	"fmt"
	"strings"

	"cudakit/internal/engine/ceilings"
	"cudakit/internal/engine/peaks"
	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
)

// Ceilings measures the most that each part of the GPU can do.
func Ceilings() *Experiment {
	return &Experiment{
		Name:     "ceilings",
		Question: "How fast are this GPU's memories and its arithmetic at best, beside their rated figures?",
		Charts: []record.Chart{
			{Title: "Reading, in GB/s", Kernel: "memory", Y: "gb_per_s"},
			{Title: "Arithmetic, in GFLOP/s", Kernel: "arithmetic", Y: "gflop_per_s"},
		},
		MaxTime: shortBudget,
		plan:    planCeilings,
		finding: ceilingsFinding,
	}
}

// The metrics: a part's rated GB/s or GFLOP/s, and the SM clock that this assumes.
const ratedMetric, ratedClockMetric = "rated", "rated_mhz"

func planCeilings(d *planBuilder) {
	p, planner := d.Properties, ceilings.Planner{Properties: d.Properties, Table: d.Table}
	dramBytes := int64(smallSize)
	if p.GPU {
		dramBytes = min(3<<29, d.FreeBytes/4)
	}
	for _, part := range []struct {
		plan            func() (*workload.Case, error)
		rated, clockMHz float64
	}{
		{func() (*workload.Case, error) { return planner.DRAM(dramBytes) }, p.PeakGBPerS, 0},
		{planner.L2, 0, 0}, // NVIDIA publishes no figure for L2
		{planner.Shared, peaks.SharedBytesPerClock(p) * float64(p.SMs) * p.SMClockMHz / 1e3, p.SMClockMHz},
		{planner.F32, peaks.GFLOPPerS(p, peaks.F32), p.SMClockMHz},
		{planner.F64, peaks.GFLOPPerS(p, peaks.F64), p.SMClockMHz},
		// The tensor cores come last, as they reach the power limit, and the clock stays low for a while after.
		{planner.Tensor, peaks.GFLOPPerS(p, peaks.Tensor), p.SMClockMHz},
	} {
		c, err := part.plan()
		d.fail(err)
		if part.rated > 0 {
			c.Metrics = map[string]float64{ratedMetric: part.rated}
		}
		if part.rated > 0 && part.clockMHz > 0 {
			c.Metrics[ratedClockMetric] = part.clockMHz
		}
		if c.Unit == peaks.Tensor && p.GPU {
			c.Notes.Add(record.CodeLaunchChosen.Notef("%s", tensorNote(planner)))
		}
		d.group(c) // each alone, as a speed-up of one part over another would mean nothing
	}
}

func tensorNote(planner ceilings.Planner) string {
	note := "the instruction is " + planner.TensorInstruction() + ", on f16 with f32 sums"
	if planner.TensorReach() == 0 {
		note += "; on this GPU only a newer instruction, which cuBLAS uses, comes near the rated figure"
	}
	return note
}

func ceilingsFinding(all results) string {
	var memories, arithmetic []string
	for _, r := range all.timed() {
		switch {
		case r.GBPerS != nil:
			memories = append(memories, fmt.Sprintf("%s at %.0f GB/s%s", r.Variant, *r.GBPerS, ofRated(r, *r.GBPerS)))
		case r.GFLOPPerS != nil:
			arithmetic = append(arithmetic, fmt.Sprintf("%s %.3g TFLOP/s%s", r.Variant, *r.GFLOPPerS/1e3, ofRated(r, *r.GFLOPPerS)))
		}
	}
	return fmt.Sprintf("It reads %s. Multiply-adds reach %s.", strings.Join(memories, ", "), strings.Join(arithmetic, ", "))
}

// ofRated also allows for the clock that the kernel ran at, where that was not the rated one.
func ofRated(r record.Result, rate float64) string {
	rated, ratedClock := r.Metrics[ratedMetric], r.Metrics[ratedClockMetric]
	if rated == 0 {
		return ""
	}
	share := 100 * rate / rated
	if c := r.Conditions; ratedClock > 0 && c != nil && c.SMClockMHz != nil && *c.SMClockMHz > 0 && *c.SMClockMHz != ratedClock {
		return fmt.Sprintf(" (%.1f%% of rated, or %.1f%% at the %.0f MHz that it ran at)", share, share*ratedClock / *c.SMClockMHz, *c.SMClockMHz)
	}
	return fmt.Sprintf(" (%.1f%% of rated)", share)
}
