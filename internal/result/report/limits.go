package report

import (
	"cmp"
	"maps"
	"slices"

	"cudakit/internal/result/record"
)

// addLimits shows a result's share of the arithmetic peak, and the limit that binds it.
func (f *facts) addLimits(r record.Result, device record.Device) {
	peak := around(" of ", ifKnown(lookUp(device.PeakGFLOPPerS, r.ComputeUnit), figure), " GFLOP/s")
	f.add("arithmetic", arithmetic.phrase(r))
	f.add("share of "+joined(" ", r.ComputeUnit, "peak"), around("", shareOfComputePeak.text(r), peak))
	f.add("bound", boundText(r))
}

func boundText(r record.Result) string {
	allowed := func(share *float64) string {
		return ifKnown(share, func(share float64) string { return ", whose peak would allow " + figure(*r.TimeUS*share/100) + " µs" })
	}
	switch r.Bound {
	case record.BoundMemory:
		return string(r.Bound) + allowed(r.PercentOfPeak)
	case record.BoundCompute:
		return string(r.Bound) + allowed(r.PercentOfComputePeak)
	}
	return string(r.Bound)
}

// limitColumns are for results whose operations were counted. Without that count only some bounds
// can be told, and the column of the memory's peak already shows those. An experiment's finding
// has its shares.
func limitColumns(results []record.Result) []column {
	if results[0].Experiment != "" || !slices.ContainsFunc(results, func(r record.Result) bool { return r.GFLOPPerS != nil }) {
		return nil
	}
	header, units := shareOfComputePeak.header, distinct(mapped(
		filtered(results, func(r record.Result) bool { return r.PercentOfComputePeak != nil }),
		func(r record.Result) string { return r.ComputeUnit }))
	if len(units) == 1 {
		header = joined(" ", units[0], "peak")
	}
	share := numberColumn(header, results, func(r record.Result) string {
		if len(units) == 1 {
			return shareOfComputePeak.text(r)
		}
		return around("", shareOfComputePeak.text(r), around(" ", r.ComputeUnit, ""))
	})
	return []column{share, textColumn("bound", results, func(r record.Result) string { return string(r.Bound) })}
}

// arithmeticPeaks lists a device's rated peaks, slowest first.
func arithmeticPeaks(d record.Device) string {
	units := slices.SortedFunc(maps.Keys(d.PeakGFLOPPerS), func(x, y string) int {
		return cmp.Or(cmp.Compare(d.PeakGFLOPPerS[x], d.PeakGFLOPPerS[y]), cmp.Compare(x, y))
	})
	return around("", joined(", ", mapped(units, func(unit string) string {
		return around(unit+" ", ifKnown(lookUp(d.PeakGFLOPPerS, unit), func(peak float64) string { return figure(peak / 1e3) }), "")
	})...), " TFLOP/s")
}
