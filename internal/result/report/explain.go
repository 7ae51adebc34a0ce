package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"cudakit/internal/base/quantity"
	"cudakit/internal/result/record"
)

func isExplained(r record.Result) bool { return r.Explanation != nil }

// explain is the view of `explain`. The answer is what binds each case, and its findings. The times, the
// limits and what differs between the cases follow.
func (d *document) explain(r *record.Record) {
	all := resultsOf(r)
	for _, part := range splitByKernel(all) {
		d.results(part, d.resultTable)
	}
	results := filtered(all, isExplained)
	if len(results) == 0 {
		return
	}
	names := caseNames(results)
	var unseen []string
	for i, result := range results {
		unseen = append(unseen, result.Explanation.Unseen...)
		if len(result.Explanation.Kernels) == 0 {
			continue
		}
		d.answer = append(d.answer, d.aside(func() {
			d.add(headingBlock, plain, joined(" takes ", names[i], timeUS.phrase(result)))
			d.explanation(result)
		})...)
	}
	d.changes(results, names)
	d.addRoofline(results, names, r.DeviceAt(results[0].Device))
	for i, result := range results {
		// In a terminal the table of changes stands in for several tables of limits.
		if !d.forTerminal || d.verbose || len(results) == 1 && len(result.Explanation.Kernels) == 1 {
			d.evidence(result, names[i], len(results) > 1)
		}
	}
	if len(unseen) > 0 {
		d.add(headingBlock, plain, "not seen")
		d.note("unknown", caution, distinct(unseen)...)
	}
}

// caseNames are as short as tells the results apart.
func caseNames(results []record.Result) []string {
	differing := varying(attributesOf(results))
	return mapped(indexes(results), func(row int) string { return cmp.Or(phrases(differing, row), results[row].Kernel) })
}

// evidence is each kernel's limits and source.
func (d *document) evidence(r record.Result, name string, withHeading bool) {
	if withHeading && len(r.Explanation.Kernels) > 0 {
		d.add(headingBlock, plain, name)
	}
	for _, k := range r.Explanation.Kernels {
		if len(k.Limits) > 0 {
			d.add(captionBlock, faint, launchCaption(k, r))
			d.addTable(limitTable(k.Limits))
		}
		d.addSource(k, r.Findings)
	}
}

// launchCaption is empty for a case that is one kernel.
func launchCaption(k record.KernelProfile, r record.Result) string {
	if len(r.Explanation.Kernels) == 1 && r.Launches == nil {
		return ""
	}
	return kernelCaption(k)
}

func (d *document) explanation(r record.Result) {
	kernels := r.Explanation.Kernels
	for _, k := range kernels {
		tone := plain
		if k.AtLimit {
			tone = good
		}
		d.add(findingBlock, tone, joined(": ", launchCaption(k, r), limitSentence(k, r)))
		if d.verbose || !d.forTerminal || k.Name == longestKernel(r).Name {
			d.instructions(k)
		}
	}
	for i, f := range r.Findings {
		d.add(captionBlock, strong, fmt.Sprintf("%d. %s", i+1, findingTitle(f, len(kernels) > 1)))
		var rows facts
		rows.addCell("source", cell{text: f.Source, tone: strong})
		rows.add("evidence", f.Detail)
		rows.add("remedy", f.Remedy)
		rows.add("see also", f.Experiment)
		d.addTable(rows.table())
	}
	d.blocks = append(d.blocks, remedyNotes(r).blocks...)
}

func kernelCaption(k record.KernelProfile) string {
	if k.Count > 1 {
		return fmt.Sprintf("%s (the longest of %s launches)", shortened(k.Name), thousands(int64(k.Count)))
	}
	return shortened(k.Name)
}

func findingTitle(f record.Finding, withKernel bool) string {
	title := f.Kind
	if withKernel {
		title += " in " + shortened(f.Kernel)
	}
	return title + around(" at ", findingPlace(f), "") + around(", about ", ifKnown(f.CostPercent, wholePercent), " of the time")
}

func findingPlace(f record.Finding) string {
	if f.File == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d", f.File, f.Line)
}

func wholePercent(v float64) string { return around("", figureIfFinite(v), "%") }

func figureIfFinite(v float64) string {
	return ifKnown(record.Finite(v), func(v float64) string { return reading(math.Round(v)) })
}

// isRoof is true of the limits on the roofline.
func isRoof(l record.Limit) bool { return l.Name == record.LimitDRAM || l.Operations != nil }

func limitTable(limits []record.Limit) (t table) {
	const worthShowing = 30 // percent
	limits = filtered(limits, func(l record.Limit) bool {
		return isRoof(l) || l.Name == limits[0].Name || l.Percent != nil && *l.Percent >= worthShowing
	})
	t.keys = 1
	t.add(textColumn("limit", limits, func(l record.Limit) string { return l.Name }),
		numberColumn("work", limits, func(l record.Limit) string { return ifKnown(l.Bytes, byteCount) + ifKnown(l.Operations, flopCount) }),
		numberColumn("of peak", limits, func(l record.Limit) string { return cmp.Or(ifKnown(l.Percent, percent), "unknown") }),
		numberColumn("would allow µs", limits, func(l record.Limit) string { return ifKnown(l.TimeUS, figure) }),
		column{header: "use", cells: mapped(limits, func(l record.Limit) cell {
			if l.Percent == nil || !(*l.Percent > 0) {
				return cell{}
			}
			return cell{bar: min(1, *l.Percent/100)}
		})})
	return t
}

func byteCount(bytes float64) string { return quantity.FormatBytes(int64(min(bytes, 1<<62))) }

func flopCount(operations float64) string {
	prefixes := []string{"", "k", "M", "G", "T", "P"}
	for ; operations >= 999.95 && len(prefixes) > 1; prefixes = prefixes[1:] {
		operations /= 1000
	}
	return reading(operations) + " " + prefixes[0] + "FLOP"
}

// leastLaunchUS is a time that no launch beats, so that a lower floor would mislead.
const leastLaunchUS = 1

// limitSentence says what binds a kernel, and what time that would allow.
func limitSentence(k record.KernelProfile, r record.Result) string {
	limits := filtered(k.Limits, func(l record.Limit) bool { return l.Percent != nil && l.TimeUS != nil })
	if k.Bound == record.BoundLaunch {
		return "Bound by the launch" + around(", as even an empty kernel takes ", launchFloor.phrase(r), "") +
			". Use a larger size, or fuse it with its neighbours."
	}
	if len(limits) == 0 {
		return "The limit that binds it is unknown."
	}
	first := limits[0]
	nearest := fmt.Sprintf("%s is at %s of its peak, and would allow %s µs.", first.Name, wholePercent(*first.Percent), figure(*first.TimeUS))
	switch {
	case k.AtLimit:
		return "At its limit: " + nearest
	case k.Bound == record.BoundLatency:
		nearest = "Bound by latency, as no limit is near: " + nearest
	case k.Bound != "":
		nearest = fmt.Sprintf("Bound by %s: %s", k.Bound, nearest)
	default:
		nearest = "Of the limits that are known, " + nearest
	}
	if k.FloorUS != nil && *k.FloorUS >= leastLaunchUS && *k.FloorUS < 0.9**first.TimeUS {
		nearest += fmt.Sprintf(" Its floor, by its buffers and arithmetic alone, is %s µs.", figure(*k.FloorUS))
	}
	if len(r.Explanation.Unseen)+len(r.Findings) == 0 && !slices.ContainsFunc(r.Tried, isOffered) {
		nearest += " No mistake that explain knows costs a tenth of the time."
	}
	return nearest
}

// explanationLines are for the formats that have only lines of text.
func explanationLines(r record.Result) (lines []string) {
	if r.Explanation == nil {
		return nil
	}
	for _, k := range r.Explanation.Kernels {
		lines = append(lines, kernelCaption(k)+": "+limitSentence(k, r))
	}
	return slices.Concat(lines, mapped(r.Findings, findingLine), remedyLines(r),
		mapped(r.Explanation.Unseen, func(text string) string { return "unknown: " + text }))
}

func findingLine(f record.Finding) string {
	return joined(" ", findingTitle(f, true)+":", around("`", f.Source, "`"), f.Detail, f.Remedy, around("See `", f.Experiment, "`."))
}

// explainFields are the CSV columns that only an explained record has.
func explainFields(rows []entry[*record.Result]) []column {
	if !slices.ContainsFunc(itemsOf(rows), isExplained) {
		return nil
	}
	explanation := func(r record.Result) *record.Explanation { return cmp.Or(r.Explanation, &record.Explanation{}) }
	return []column{
		field("measured_bytes", rows, func(r record.Result) string { return ifKnown(explanation(r).Bytes, exact) }),
		field("measured_operations", rows, func(r record.Result) string { return ifKnown(explanation(r).Operations, exact) }),
		field("finding_kinds", rows, func(r record.Result) string { return findingKinds(r, " ") }),
		field("findings", rows, func(r record.Result) string { return csvList(mapped(r.Findings, findingLine)) }),
		field("remedies", rows, func(r record.Result) string { return csvList(remedyLines(r)) }),
		field("unseen", rows, func(r record.Result) string { return csvList(explanation(r).Unseen) }),
	}
}

func findingKinds(r record.Result, separator string) string {
	return strings.Join(distinct(mapped(r.Findings, func(f record.Finding) string { return f.Kind })), separator)
}

func (g *gauges) addExplanation(labels string, r record.Result) {
	if r.Explanation == nil {
		return
	}
	g.add("result_measured_bytes", "Bytes to and from DRAM, by the counters.", labels, r.Explanation.Bytes)
	g.add("result_measured_operations", "Floating-point operations, by the counters.", labels, r.Explanation.Operations)
	for _, k := range r.Explanation.Kernels {
		for _, l := range k.Limits {
			g.add("result_limit_ratio", "The share of a limit's peak that a kernel uses.",
				labels+label("launch", k.Name)+label("limit", l.Name), scaled(l.Percent, 0.01))
		}
	}
	for i, f := range r.Findings {
		g.add("result_finding_info", "A reason why the case is slow; rank 1 is the worst.",
			labels+label("rank", verbatim(i+1))+label("kind", f.Kind)+label("launch", f.Kernel)+label("place", findingPlace(f))+
				label("message", f.Detail+" "+f.Remedy), new(1.0))
	}
	for _, text := range r.Explanation.Unseen {
		g.add("result_unseen_info", "What could not be seen of the case, with the remedy.", labels+label("message", text), new(1.0))
	}
}
