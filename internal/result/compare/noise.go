package compare

import (
	"fmt"
	"math"
	"slices"

	"cudakit/internal/result/record"
)

// processNoise is the smallest change that means anything. The medians of separate processes differ by up to
// 1%, far more than the rounds within one, so a test of significance alone would raise false alarms.
const processNoise = 0.015

// Tie reports whether two times with this ratio cannot be told apart: they differ by no more than separate
// runs do, or their intervals overlap.
func Tie(r record.Ratio) bool {
	return within(r.Ratio, processNoise) || r.Interval != nil && !excludesOne(r.Interval)
}

func excludesOne(i *record.Interval) bool { return i != nil && (i.Low > 1 || i.High < 1) }

func within(ratio, fraction float64) bool { return max(ratio, 1/ratio) <= 1+fraction }

// leastEffect is the smallest change that the gate believes. A short kernel's time depends more on where
// its code and buffers lie, and versions that take turns share everything else.
func (g *Gate) leastEffect(timeUS float64) float64 {
	switch short := timeUS <= 50; {
	case g.interleaved && short:
		return 0.015
	case g.interleaved:
		return 0.005
	case short:
		return 0.035
	}
	return processNoise
}

// sharedGPU reports whether another program used the GPU for long enough to move the result's time.
func sharedGPU(r *record.Result, run *record.Record) bool {
	if nvml := run.DeviceAt(r.Device).NVML; nvml != nil && len(nvml.OtherProcesses) > 0 {
		return true
	}
	return r.Sampling != nil && r.Sampling.SharedRounds > 0 && 10*r.Sampling.SharedRounds >= len(r.RoundsUS)
}

// mostlyShared reports whether the result's median is of a round in which another program used the GPU.
func mostlyShared(r *record.Result) bool {
	return r.Sampling != nil && 2*r.Sampling.SharedRounds >= len(r.RoundsUS)
}

// slowerThanSharingExplains reports whether a slowdown on a shared GPU is past the limit beyond doubt.
func (g *Gate) slowerThanSharingExplains(p Pair, ratio record.Ratio, limit float64) bool {
	if ratio.Interval == nil || ratio.Interval.Low <= 1+limit {
		return false
	}
	if g.interleaved { // the other program slows both versions
		return ratio.Interval.Low > 1.2*(1+limit)
	}
	// The fastest round is the least disturbed. If none had the GPU to itself, one busy neighbour doubles them all.
	gap := 1.5
	if s := p.New.Sampling; s != nil && s.SharedRounds >= len(p.New.RoundsUS) {
		gap = 2.5
	}
	return slices.Min(p.New.RoundsUS) > max(gap, 1+limit)**medianOf(p.Old)
}

// sharedGPUReason is empty when both results had the GPU to themselves.
func (g *Gate) sharedGPUReason(p Pair) string {
	which := "the new record"
	switch old, now := sharedGPU(p.Old, g.before), sharedGPU(p.New, g.after); {
	case g.interleaved && (old || now):
		which = "it"
	case old && now:
		which = "each record"
	case old:
		which = "the old record"
	case !now:
		return ""
	}
	return fmt.Sprintf("another program used the GPU while %s was measured; stop it or choose an idle GPU with --device, and measure again", which)
}

// slowRoundsWarning is for two results with the same median. It is empty unless the new one has clearly
// more slow rounds. Each side has at least MinRounds.
func slowRoundsWarning(before, after []float64) string {
	sorted := slices.Sorted(slices.Values(before))
	oldCount, newCount := float64(len(before)), float64(len(after))

	// With many rounds: more of them are 10% past the old 90th percentile, by 3 standard errors.
	limit := 1.1 * sorted[(len(sorted)-1)*9/10]
	oldSlow, newSlow := countAbove(before, limit), countAbove(after, limit)
	pooled := (oldSlow + newSlow) / (oldCount + newCount)
	standardError := math.Sqrt(pooled * (1 - pooled) * (1/oldCount + 1/newCount))
	grew := 10*newSlow >= newCount && newSlow/newCount-oldSlow/oldCount > 3*standardError

	// Too few rounds cannot pass that test, so a quarter of them far past every old one also counts.
	farSlower := countAbove(after, 1.25*sorted[len(sorted)-1])
	if !grew && farSlower < max(3, newCount/4) {
		return ""
	}
	return fmt.Sprintf("the median is the same, but the slow rounds grew: %.0f of %.0f take over %.4g µs, against %.0f of %.0f before; "+
		"look for work that only some launches do", newSlow, newCount, limit, oldSlow, oldCount)
}

func countAbove(rounds []float64, limit float64) (count float64) {
	for _, us := range rounds {
		if us > limit {
			count++
		}
	}
	return count
}
