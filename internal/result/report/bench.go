package report

import (
	"maps"
	"slices"
	"strings"

	"cudakit/internal/result/record"
)

// bench shows a section for each experiment, and one for the results that belong to none.
func (d *document) bench(r *record.Record) {
	results := resultsOf(r)
	if d.forTerminal && len(r.Experiments) > 0 { // whose long tables end with the finding
		d.blocks = append(d.blocks, d.context...)
		d.context = nil
	}
	for _, e := range sectionsOf(r) {
		own := filtered(results, func(result record.Result) bool { return result.Experiment == e.Name })
		d.add(headingBlock, plain, e.Name)
		d.add(textBlock, plain, e.Question)
		if !d.forTerminal {
			d.add(findingBlock, plain, e.Finding)
		}
		for _, spec := range e.Charts {
			d.addChart(experimentChart(spec, own, r))
		}
		parts := splitByKernel(own)
		if len(e.Charts) > 0 && len(own) > 0 {
			parts = [][]record.Result{own} // an experiment's rows were chosen to be read together
		}
		for _, part := range parts {
			if len(e.Charts) == 0 {
				d.addChart(sweepChart(part, r))
			}
			d.results(part, d.resultTable)
		}
		if d.forTerminal {
			d.add(findingBlock, plain, e.Finding)
		}
	}
}

// sectionsOf puts those that have a finding last, so that one ends the output.
func sectionsOf(r *record.Record) []record.Experiment {
	var sections []record.Experiment
	for _, name := range distinct(mapped(r.Results, func(result record.Result) string { return result.Experiment })) {
		if !slices.ContainsFunc(r.Experiments, func(e record.Experiment) bool { return e.Name == name }) {
			sections = append(sections, record.Experiment{Name: name})
		}
	}
	return append(sections, r.Experiments...)
}

// splitByKernel keeps together the kernels that take the same parameters, geometry aside.
func splitByKernel(results []record.Result) [][]record.Result {
	signatures := map[string]string{}
	for _, same := range grouped(results, func(r record.Result) string { return r.Kernel }) {
		names := filtered(paramNames(same), func(name string) bool { return !isGeometry(name) })
		signatures[same[0].Kernel] = strings.Join(names, "\x00")
	}
	return grouped(results, func(r record.Result) string { return signatures[r.Kernel] })
}

func isGeometry(param string) bool { return param == "block" || param == "grid" || param == "shared" }

// results adds a table. In a terminal, many cases that never started are one line below it.
func (d *document) results(all []record.Result, addTable func([]record.Result)) {
	rest, summary := foldNotRun(all)
	if !d.forTerminal || summary == "" {
		addTable(all)
		return
	}
	if len(rest) > 0 {
		addTable(rest)
	}
	d.note(string(record.NotRun), caution, summary)
	d.warn(distinct(slices.Concat(mapped(filtered(all, isNotRun), func(r record.Result) []string { return r.Warnings.Texts() })...))...)
}

func (d *document) resultTable(results []record.Result) {
	t, caption := caseTable(results)
	t.add(timingColumns(results)...)
	t.add(limitColumns(results)...)
	t.add(speedupColumn(results))

	verified := textColumn("verified", results, func(r record.Result) string {
		if !isOK(r) {
			return ""
		}
		return briefVerdict(r)
	})
	mixed := len(distinct(filtered(verified.cells, func(c cell) bool { return c.text != "" }))) > 1
	// An experiment's table may drop the column, so there the caption names every verdict.
	if !mixed || results[0].Experiment != "" {
		caption = joined(", ", caption, verification(results...))
	}
	if mixed {
		t.add(verified)
	}
	// A terminal has room for the worst error of the whole table only.
	if d.forTerminal {
		caption = joined(", ", caption, worstErrorText(results...))
	} else {
		t.add(errorColumns(results)...)
	}
	t.add(barColumn(results))
	t.add(resourceColumns(results)...)
	t.add(metricColumns(results)...)
	// A table that is too wide gives these up, in this order. An experiment has its finding and its own columns.
	t.optional = []string{"speed", "bound", shareOfPeak.header, arithmetic.header, bandwidth.header}
	if results[0].Experiment != "" {
		t.optional = []string{shareOfPeak.header, "verified", "speed-up", bandwidth.header}
	}

	d.add(captionBlock, faint, caption)
	d.addWithFootnotes(t, mapped(withSharedGuesses(results), resultFootnotes))
	d.launchTable(results)
}

// withSharedGuesses gives a timed reference the guesses of the case that follows it, whose inputs it had.
// They then need no mark.
func withSharedGuesses(results []record.Result) []record.Result {
	results = slices.Clone(results)
	for i, next := range results[1:] {
		if r := &results[i]; isReference(*r) && groupOf(*r) == groupOf(next) {
			r.Notes = slices.Concat(r.Notes, filtered(next.Notes, func(n record.Note) bool { return n.Code == record.CodeGuessed }))
		}
	}
	return results
}

// timeCell is the time, or the status in its place.
func timeCell(r record.Result) cell {
	if r.TimeUS == nil {
		status := statusCell(r)
		if r.Status == record.ExpectedIncomplete {
			status.text = "incomplete" // the footnote has room for the rest
		}
		return status
	}
	return cell{text: timeUS.text(r)}
}

func timingColumns(results []record.Result) []column {
	return []column{
		{header: timeUS.header, numeric: true, cells: mapped(results, timeCell)},
		numberColumn("±", results, func(r record.Result) string {
			if r.IntervalUS == nil || r.TimeUS == nil {
				return ""
			}
			spread := max(r.IntervalUS.High-*r.TimeUS, *r.TimeUS-r.IntervalUS.Low) / *r.TimeUS
			if spread > 1 {
				return ">100%"
			}
			return percent(100 * spread)
		}),
		bandwidth.column(results), shareOfPeak.column(results), arithmetic.column(results), energy.column(results),
	}
}

// groupOf tells apart the groups of different devices, which may share a number.
func groupOf(r record.Result) [2]int { return [2]int{r.Device, r.Group} }

func speedupColumn(results []record.Result) column {
	compared := map[[2]int]bool{}
	for _, r := range results {
		compared[groupOf(r)] = compared[groupOf(r)] || r.Speedup != nil
	}
	// The baseline is the first that was timed. A later one has no speed-up if its output could not be compared.
	begun := map[[2]int]bool{}
	return numberColumn("speed-up", results, func(r record.Result) string {
		if r.TimeUS == nil {
			return ""
		}
		first := !begun[groupOf(r)]
		begun[groupOf(r)] = true
		if first && r.Speedup == nil && compared[groupOf(r)] {
			return "baseline"
		}
		if r.Speedup != nil && r.Experiment != "" {
			return speedup(record.Ratio{Ratio: r.Speedup.Ratio}) // the finding has judged the intervals
		}
		return ifKnown(r.Speedup, speedup)
	})
}

// barColumn draws each result's speed against the best of its group. Where no group has two results,
// as in a sweep of sizes, it compares the bandwidth of all.
func barColumn(results []record.Result) column {
	timed := filtered(results, func(r record.Result) bool { return r.TimeUS != nil })
	byBandwidth := !slices.ContainsFunc(timed, func(r record.Result) bool { return r.GBPerS == nil || r.BytesAtMost })
	group := groupOf
	if len(grouped(timed, groupOf)) == len(timed) {
		if !byBandwidth || len(timed) < 2 {
			return column{}
		}
		group = func(record.Result) [2]int { return [2]int{} }
	}
	speed := func(r record.Result) float64 {
		if byBandwidth {
			return *r.GBPerS
		}
		return 1 / *r.TimeUS
	}
	best := map[[2]int]float64{}
	for _, r := range timed {
		best[group(r)] = max(best[group(r)], speed(r))
	}
	return column{header: "speed", cells: mapped(results, func(r record.Result) cell {
		if r.TimeUS == nil || record.Finite(speed(r)/best[group(r)]) == nil {
			return cell{}
		}
		return cell{bar: speed(r) / best[group(r)]}
	})}
}

// resourceColumns are those in which an experiment's kernels differ.
func resourceColumns(results []record.Result) []column {
	if results[0].Experiment == "" {
		return nil
	}
	differing := func(m metric) column {
		c := m.column(results)
		if len(distinct(filtered(c.cells, func(one cell) bool { return one.text != "" }))) < 2 {
			return column{}
		}
		return c
	}
	columns := []column{differing(registers), differing(occupancy)}
	if columns[1].cells != nil {
		columns = append(columns, textColumn("limit", results, func(r record.Result) string {
			return ifKnown(r.Resources, func(used record.Resources) string { return used.LimitedBy })
		}))
	}
	return columns
}

func metricNames[T any](rows []T, metrics func(T) map[string]float64) []string {
	all := map[string]float64{}
	for _, row := range rows {
		maps.Copy(all, metrics(row))
	}
	return slices.Sorted(maps.Keys(all))
}

func lookUp(metrics map[string]float64, name string) *float64 {
	if value, present := metrics[name]; present {
		return record.Finite(value)
	}
	return nil
}

// metricColumns leaves out a figure that only rows with no time have: their footnotes explain them.
func metricColumns(results []record.Result) []column {
	passed := filtered(results, isOK)
	return mapped(metricNames(passed, func(r record.Result) map[string]float64 { return r.Metrics }), func(name string) column {
		return ownMetric(name).column(results)
	})
}
