package peaks

import (
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

const (
	// NearFloorMultiple is how many launch floors long a time must be for launching not to be a large part of it.
	NearFloorMultiple = 4
	// A kernel at this percentage of one peak is bound by it, whatever else is known.
	nearPeakPercent = 60
)

// Judge gives a timed result its share of a unit's peak, and the limit that binds it. It needs the
// result's rates, its share of the memory's peak and its launch floor, where those are known.
func Judge(r *record.Result, p launch.Properties, unit Unit) {
	if !p.GPU || r.TimeUS == nil {
		return
	}
	if r.GFLOPPerS != nil {
		shareOfCompute(r, p, unit)
	}
	r.Bound = bound(r, p.SMs)
}

func shareOfCompute(r *record.Result, p launch.Properties, unit Unit) {
	r.ComputeUnit = string(unit)
	peak, highest := GFLOPPerS(p, unit), GFLOPPerS(p, unit)
	if r.Conditions != nil && r.Conditions.SMClockMHz != nil { // many cards run above their rated clock
		highest = max(peak, GFLOPPerSAt(p, unit, *r.Conditions.SMClockMHz))
	}
	const clockSlack = 1.1 // the reading is the lowest that was seen
	switch {
	case unit == "":
		r.Notes.Add(record.CodePeakUnknown.Notef("no share of an arithmetic peak is given, as cudakit cannot see which floating-point instructions do the work"))
	case peak == 0:
		r.Notes.Add(record.CodePeakUnknown.Notef("cudakit does not know this GPU's %s peak, so no share of it is given", unit))
	case *r.GFLOPPerS > clockSlack*highest:
		r.Warnings.Add(record.CodePastPeak.Notef("the operations counted would pass the %s peak of %.0f GFLOP/s, so it does fewer; check --flops", unit, peak))
	default:
		r.PercentOfComputePeak = new(100 * *r.GFLOPPerS / peak)
	}
}

// bound is the roofline's answer: of the two peaks, the one that allows the longer time.
func bound(r *record.Result, sms int64) record.Bound {
	var share float64
	var nearer record.Bound
	if r.PercentOfPeak != nil {
		share, nearer = *r.PercentOfPeak, record.BoundMemory
	}
	if r.PercentOfComputePeak != nil && *r.PercentOfComputePeak >= share {
		share, nearer = *r.PercentOfComputePeak, record.BoundCompute
	}
	// Bytes that were not all read would make the memory seem nearer than it is.
	certain := nearer == record.BoundCompute || !r.BytesAtMost
	bothKnown := r.PercentOfComputePeak != nil && r.PercentOfPeak != nil
	switch blocks := r.Grid[0] * r.Grid[1] * r.Grid[2]; {
	case certain && share >= nearPeakPercent:
		return nearer
	case r.LaunchFloorUS != nil && *r.TimeUS < NearFloorMultiple**r.LaunchFloorUS:
		return record.BoundLaunch
	case blocks > 0 && 2*blocks <= sms: // most SMs are idle, so neither peak is within reach
		return record.BoundLatency
	case certain && bothKnown:
		return nearer
	}
	return ""
}
