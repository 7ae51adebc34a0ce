package report

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"cudakit/internal/base/quantity"
	"cudakit/internal/result/record"
)

// run shows each result in full, then the readings of the devices.
func (d *document) run(r *record.Record) {
	shownUnder := map[string]string{} // the heading of the first case with each long reason
	for _, result := range resultsOf(r) {
		heading := result.Label()
		if len(r.Devices) > 1 {
			heading += " on " + deviceName(r, result.Device)
		}
		d.add(headingBlock, plain, heading)
		// A compiler's message keeps its lines, so it goes below the table, and only once.
		var longReason string
		if first, seen := shownUnder[result.Reason]; seen {
			result.Reason = "as for " + first
		} else if strings.Contains(result.Reason, "\n") {
			shownUnder[result.Reason] = heading
			longReason, result.Reason = result.Reason, ""
		}
		var f facts
		f.addVerdict(result)
		f.addTiming(result, r.DeviceAt(result.Device))
		f.addLaunch(result)
		f.addOutput(result)
		d.addTable(f.table())
		var launches table
		launches.add(launchColumns(launchRows(result))...)
		d.addTable(launches)
		d.note("reason", statusCell(result).tone, longReason)
		for _, a := range result.Assumes {
			d.note("assumes", caution, assumptionText(a))
		}
		for _, note := range mergeNotes([][]footnote{distinct(noteFootnotes(result.Notes))})[0] {
			d.note(note.label, note.tone, note.text)
		}
		d.warn(result.Warnings.Texts()...)
	}
	if r.Backend == record.BackendCPU {
		return
	}
	for _, device := range r.Devices {
		name := ""
		if len(r.Devices) > 1 {
			name = deviceName(r, device.Index)
		}
		if device.NVML == nil {
			d.note("NVML", faint, joined(": ", name, "unknown (not read)"))
			continue
		}
		readings := mainReadings(*device.NVML)
		d.note("NVML", faint, joined(": ", name, inOneLine(readings)))
		d.note("unknown", faint, unknownReadings(readings, device.NVML.Unknown)...)
	}
}

// mainReadings fit in two lines, which keeps the result on the screen. `info` has them all.
func mainReadings(n record.NVML) []property {
	main := []string{"temperature_c", "power_w", "sm_clock_mhz", "memory_clock_mhz", "throttle_reasons", "utilization_percent", "memory_used_bytes"}
	return filtered(nvmlReadings(n), func(p property) bool { return slices.Contains(main, p.key) })
}

func inOneLine(properties []property) string {
	return joined(", ", mapped(properties, func(p property) string { return around(p.name+" ", p.text, "") })...)
}

// unknownReadings gives a line for each reason that a reading is missing.
func unknownReadings(readings []property, reasons map[string]string) []string {
	missing := filtered(readings, func(p property) bool { return p.text == "" })
	return mapped(grouped(missing, func(p property) string { return reasons[p.key] }), func(same []property) string {
		names := mapped(same, func(p property) string { return p.name })
		return joined(", ", names...) + around(" (", reasons[same[0].key], ")")
	})
}

func (f *facts) addLaunch(r record.Result) {
	kind := " (generic)"
	if r.Specialized {
		kind = " (specialised for this shape)"
	} else if r.Grid[0] == 0 { // a host function, or a case that was never launched
		kind = ""
	}
	f.add("instantiation", around("", r.Instantiation, kind))
	f.add("grid", dimensions(r.Grid))
	f.add("block", dimensions(r.Block))
	if used := r.Resources; used != nil {
		f.add("resources", fmt.Sprintf("%s, %s shared, %s local",
			counted(used.Registers, "register"), quantity.FormatBytes(used.SharedBytes), quantity.FormatBytes(used.LocalBytes)))
		f.add("occupancy", fmt.Sprintf("%s%%, %s per SM%s",
			reading(used.OccupancyPercent), counted(used.BlocksPerSM, "block"), around(", limited by ", used.LimitedBy, "")))
	}
}

func (f *facts) addTiming(r record.Result, device record.Device) {
	if r.TimeUS == nil {
		if isOK(r) {
			f.add("time", "not timed")
		}
		return
	}
	interval := around(fmt.Sprintf("%g%% interval ", 100*record.Confidence), ifKnown(r.IntervalUS, span), "")
	f.addCell("time", cell{tone: strong, text: timeUS.phrase(r) + around(" (", joined(", ",
		interval, counted(len(r.RoundsUS), "round"), around("", r.Cache, " cache")), ")")})
	f.add("host time", around("", hostTime.phrase(r), ", until the work is done"))
	f.add("bandwidth", around("", bandwidth.phrase(r), " ("+bandwidth.atMost(r, "at most ")+quantity.FormatBytes(r.Bytes)+" moved)"))
	f.add("share of peak", around("", shareOfPeak.phrase(r), around(" of ", ifKnown(device.PeakGBPerS, figure), bandwidth.unit)))
	f.addLimits(r, device)
	f.add("speed-up", ifKnown(r.Speedup, speedup))
	f.add("launch floor", launchFloor.phrase(r))
	f.add("energy", energy.phrase(r))
	f.add("while timed", ifKnown(r.Conditions, func(c record.Conditions) string { return inOneLine(conditionReadings(c)) }))
}

func (f *facts) addVerdict(r record.Result) {
	verdict := verdictCell(r)
	if isOK(r) {
		verdict.text = "ok, " + verdict.text
	}
	f.addCell("verdict", verdict)
	f.add("worst error", ifKnown(r.Error, errorText))
	f.addCell("not compared", cell{text: strings.Join(r.Unchecked, ", "), tone: caution})
	f.add("reason", r.Reason)
}

func (f *facts) addOutput(r record.Result) {
	f.add("output", ifKnown(r.Output, outputText))
	for _, name := range slices.Sorted(maps.Keys(r.Metrics)) {
		f.add(name, reading(r.Metrics[name]))
	}
}

func outputText(s record.Summary) string {
	statistic := func(name string, value *float64) string {
		return ifKnown(value, func(v float64) string { return name + " " + strconv.FormatFloat(v, 'g', 6, 64) })
	}
	return joined(": ", s.Buffer, joined(", ", counted(int(s.Count), "value"),
		around("", ifKnown(nilIfZero(s.NonFinite), thousands), " not finite"),
		statistic("min", s.Min), statistic("max", s.Max), statistic("mean", s.Mean), statistic("stddev", s.Stddev)))
}
