package report

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"cudakit/internal/record"
)

// run shows each result in full, then the readings of the devices.
func (d *document) run(r *record.Record) {
	for _, result := range resultsOf(r) {
		heading := result.Label()
		if len(r.Devices) > 1 {
			heading += " on " + deviceName(r, result.Device)
		}
		d.add(headingBlock, plain, heading)
		var f facts
		f.addLaunch(result)
		f.addTiming(result, r.DeviceAt(result.Device))
		f.addVerdict(result)
		d.addTable(f.table())
		d.note("note", faint, result.Notes...)
		d.warn(result.Warnings...)
	}
	if r.Backend == record.BackendCPU {
		return
	}
	for _, device := range r.Devices {
		d.add(headingBlock, plain, joined(": ", deviceName(r, device.Index), device.Name))
		if device.NVML == nil {
			d.note("NVML", faint, "unknown (not read)")
			continue
		}
		// One paragraph keeps the result itself on the screen; `info` has the table.
		d.note("NVML", faint, inOneLine(nvmlReadings(*device.NVML)))
		d.note("unknown", faint, unknownReadings(*device.NVML)...)
	}
}

func inOneLine(properties []property) string {
	return joined(", ", mapped(properties, func(p property) string { return around(p.name+" ", p.text, "") })...)
}

// unknownReadings gives a line for each reason that a reading is missing.
func unknownReadings(n record.NVML) []string {
	missing := filtered(nvmlReadings(n), func(p property) bool { return p.text == "" })
	return mapped(grouped(missing, func(p property) string { return n.Unknown[p.key] }), func(same []property) string {
		names := mapped(same, func(p property) string { return p.name })
		return joined(", ", names...) + around(" (", n.Unknown[same[0].key], ")")
	})
}

func (f *facts) addLaunch(r record.Result) {
	kind := " (generic)"
	if r.Specialized {
		kind = " (specialised for this shape)"
	}
	f.add("instantiation", around("", r.Instantiation, kind))
	f.add("grid", dimensions(r.Grid))
	f.add("block", dimensions(r.Block))
	if used := r.Resources; used != nil {
		f.add("resources", fmt.Sprintf("%s, %s shared, %s local",
			counted(used.Registers, "register"), byteSize(used.SharedBytes), byteSize(used.LocalBytes)))
		f.add("occupancy", fmt.Sprintf("%s%%, %s per SM%s",
			reading(used.OccupancyPercent), counted(used.BlocksPerSM, "block"), around(", limited by ", used.LimitedBy, "")))
	}
}

func (f *facts) addTiming(r record.Result, device record.Device) {
	if r.TimeUS == nil {
		if statusOf(r) == record.OK {
			f.add("time", "not timed")
		}
		return
	}
	interval := around(fmt.Sprintf("%g%% interval ", 100*record.Confidence), shown(r.IntervalUS, span), "")
	f.addCell("time", cell{tone: strong, text: figure(*r.TimeUS) + " µs" + around(" (", joined(", ",
		interval, counted(len(r.RoundsUS), "round"), around("", r.Cache, " cache")), ")")})
	f.add("bandwidth", around("", shown(r.GBPerS, figure), " GB/s ("+byteSize(r.Bytes)+" moved)"))
	f.add("share of peak", around("", shown(r.PercentOfPeak, percent), around(" of ", shown(device.PeakGBPerS, figure), " GB/s")))
	f.add("arithmetic", around("", shown(r.GFLOPPerS, figure), " GFLOP/s"))
	f.add("speed-up", shown(r.Speedup, speedup))
	f.add("launch floor", around("", shown(r.LaunchFloorUS, figure), " µs"))
	f.add("energy", around("", shown(r.EnergyJ, figure), " J a launch"))
	f.add("while timed", shown(r.Conditions, func(c record.Conditions) string { return inOneLine(conditionReadings(c)) }))
}

func (f *facts) addVerdict(r record.Result) {
	verdict := statusCell(r)
	if statusOf(r) == record.OK {
		if verdict.text += ", " + verification(r.Verified); r.Verified == record.VerifiedNone {
			verdict.tone = caution
		}
	}
	f.addCell("verdict", verdict)
	f.add("reason", r.Reason)
	f.addCell("first mismatch", cell{text: shown(r.Mismatch, mismatchText), tone: bad})
	f.add("output", shown(r.Output, outputText))
	for _, name := range slices.Sorted(maps.Keys(r.Metrics)) {
		f.add(name, reading(r.Metrics[name]))
	}
}

func verification(v record.Verdict) string {
	switch v {
	case record.VerifiedFull:
		return "verified in full"
	case record.VerifiedSample:
		return "verified on a sample"
	case record.VerifiedStatistical:
		return "verified statistically"
	default:
		return "not verified"
	}
}

func outputText(s record.Summary) string {
	statistic := func(name string, value *float64) string {
		return shown(value, func(v float64) string { return name + " " + strconv.FormatFloat(v, 'g', 6, 64) })
	}
	return joined(": ", s.Buffer, joined(", ", counted(int(s.Count), "value"),
		around("", shown(known(s.NonFinite), thousands), " not finite"),
		statistic("min", s.Min), statistic("max", s.Max), statistic("mean", s.Mean), statistic("stddev", s.Stddev)))
}
