package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"cudakit/internal/result/record"
)

// comparedFigure is a row of the table of changes.
type comparedFigure struct {
	name   string
	value  func(record.KernelProfile) *float64
	format func(float64) string
	// least is the smallest difference that is worth a row, beside being a tenth of the figure.
	least float64
}

func profileFigure(name, key string, format func(float64) string, least float64) comparedFigure {
	return comparedFigure{name, func(k record.KernelProfile) *float64 { return lookUp(k.Figures, key) }, format, least}
}

func limitNamed(k record.KernelProfile, name string) record.Limit {
	if i := slices.IndexFunc(k.Limits, func(l record.Limit) bool { return l.Name == name }); i >= 0 {
		return k.Limits[i]
	}
	return record.Limit{}
}

func comparedFigures(kernels []record.KernelProfile) []comparedFigure {
	var figures []comparedFigure
	var names []string
	for _, k := range kernels {
		names = append(names, mapped(k.Limits, func(l record.Limit) string { return l.Name })...)
	}
	for _, name := range distinct(names) {
		figures = append(figures, comparedFigure{name + ", of peak", func(k record.KernelProfile) *float64 { return limitNamed(k, name).Percent }, wholePercent, 25})
	}
	times := func(v float64) string { return factor(v) + "x" }
	return append(figures,
		profileFigure("global sectors over ideal", "sectors_over_ideal", times, 0),
		profileFigure("shared cycles over ideal", "wavefronts_over_ideal", times, 0),
		profileFigure("local memory traffic", "local_bytes", byteCount, 0),
		profileFigure("atomics", "atomics", reading, 0),
		profileFigure("warp instructions", "instructions", reading, 0),
		profileFigure("active threads of 32", "active_threads", figureIfFinite, 0),
		profileFigure("time at barriers", "barrier_wait_percent", wholePercent, 5),
		profileFigure("blocks", "blocks", reading, 0),
		profileFigure("threads in a block", "threads", reading, 0),
		profileFigure("registers", "registers", reading, 8),
		profileFigure("occupancy", "occupancy_percent", wholePercent, 0))
}

func (f comparedFigure) differs(kernels []record.KernelProfile) bool {
	values := filtered(mapped(kernels, f.value), func(v *float64) bool { return v != nil })
	low, high := math.Inf(1), math.Inf(-1)
	for _, v := range values {
		low, high = min(low, *v), max(high, *v)
	}
	if len(values) < len(kernels) { // as for a unit that only one of them uses
		return f.least > 0 && high >= f.least
	}
	return high-low > max(f.least, high/10)
}

// longestKernel stands for a host function.
func longestKernel(r record.Result) (longest record.KernelProfile) {
	time := func(k record.KernelProfile) float64 { return float64(k.Count) * *cmp.Or(k.TimeUS, new(0.0)) }
	for _, k := range r.Explanation.Kernels {
		if time(k) >= time(longest) {
			longest = k
		}
	}
	return longest
}

// changeRow is one figure, with its text for each case.
type changeRow struct {
	name  string
	texts []string
	// isWords is true of names, which take more room than a number.
	isWords bool
}

func changeRows(results []record.Result) []changeRow {
	kernels := mapped(results, longestKernel)
	rows := []changeRow{
		{timeUS.header, mapped(results, timeUS.text), false},
		{"bound", mapped(results, func(r record.Result) string { return string(r.Bound) }), false},
		{"findings", mapped(results, func(r record.Result) string { return cmp.Or(findingKinds(r, ", "), "none") }), true},
		{"DRAM traffic", mapped(results, func(r record.Result) string { return ifKnown(r.Explanation.Bytes, byteCount) }), false},
		{"operations", mapped(results, func(r record.Result) string { return ifKnown(r.Explanation.Operations, flopCount) }), false},
	}
	if slices.ContainsFunc(results, func(r record.Result) bool { return len(r.Explanation.Kernels) > 1 }) {
		rows = append(rows, changeRow{"the rest is for", mapped(kernels, func(k record.KernelProfile) string { return launchName(k.Name) }), true})
	}
	for _, f := range comparedFigures(kernels) {
		if f.differs(kernels) {
			rows = append(rows, changeRow{f.name, mapped(kernels, func(k record.KernelProfile) string { return ifKnown(f.value(k), f.format) }), false})
		}
	}
	return filtered(rows, func(row changeRow) bool { return joined("", row.texts...) != "" })
}

func (row changeRow) text(i int) string { return cmp.Or(row.texts[i], "-") }

func changePhrases(rows []changeRow, i int) string {
	return strings.Join(mapped(rows, func(row changeRow) string { return row.name + ": " + row.text(i) }), "; ")
}

// changes sets the cases side by side, with only the figures in which they differ. Where a terminal is too
// narrow for that, the cases are numbered, or else get a row each.
func (d *document) changes(results []record.Result, names []string) {
	if len(results) < 2 || !slices.ContainsFunc(results, func(r record.Result) bool { return len(r.Explanation.Kernels) > 0 }) {
		return
	}
	d.add(headingBlock, plain, "what changed")
	rows, cases := changeRows(results), indexes(results)
	if t := columnPerCase(rows, mapped(names, shortened)); !d.forTerminal || t.fitsUnwrapped() {
		d.addTable(t)
		return
	}
	numbers := mapped(cases, func(i int) string { return fmt.Sprintf("(%d)", i+1) })
	if t := columnPerCase(filtered(rows, func(row changeRow) bool { return !row.isWords }), numbers); len(fit(t)) == 1 {
		d.addTable(t)
		for i, name := range names {
			d.add(textBlock, plain, numbers[i]+" "+name+"; "+changePhrases(filtered(rows, func(row changeRow) bool { return row.isWords }), i))
		}
		return
	}
	d.addTable(table{keys: 2, columns: []column{
		textColumn("case", names, shortened),
		textColumn("figures that differ from the row above", cases, func(i int) string {
			return cmp.Or(changePhrases(filtered(rows, func(row changeRow) bool { return i == 0 || row.texts[i] != row.texts[i-1] }), i), "none")
		}),
	}})
}

func columnPerCase(rows []changeRow, headers []string) table {
	t := table{keys: 1, columns: []column{textColumn("figure", rows, func(row changeRow) string { return row.name })}}
	for i, header := range headers {
		t.columns = append(t.columns, numberColumn(header, rows, func(row changeRow) string { return row.text(i) }))
	}
	return t
}
