package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cudakit/internal/result/record"
)

// tuningView is a search's record, with its results as a view may show them.
type tuningView struct {
	*record.Tuning
	results []record.Result
}

// tuning shows the winner first, and then how it was found.
func (d *document) tuning(r *record.Record) {
	v := tuningView{r.Tuning, resultsOf(r)}
	if len(v.Top) > 0 {
		d.add(findingBlock, good, v.winnerText())
		d.leaderTable(v)
	} else if !v.Finished {
		d.add(findingBlock, caution, "The search has not finished, so nothing has won. --resume goes on with one that was saved.")
	}
	if len(v.Sizes) > 1 {
		d.sizeTable(v)
	}
	d.add(findingBlock, plain, joined(" ", v.extentText(), v.effectsText()))
	d.passedOver(v)
	if len(v.Command) > 0 {
		d.add(captionBlock, faint, "To time the winner:")
		d.add(commandBlock, plain, TypedCommand(v.Command))
	}
	d.addChart(v.searchChart())
	for _, p := range v.Parameters {
		d.addChart(effectChart(p))
	}
}

func (v tuningView) settingText(r record.Result) string {
	return joined(" ", mapped(v.Parameters, func(p record.TunedParameter) string { return p.Name + "=" + r.Trial.Setting[p.Name] })...)
}

func (v tuningView) winnerText() string {
	best := v.results[v.Top[0].Results[0]]
	text := fmt.Sprintf("Best: %s, at %s µs", v.settingText(best), figure(v.Top[0].TimeUS))
	if len(v.Sizes) > 1 {
		text = fmt.Sprintf("Best single choice: %s, at a geometric mean of %s µs over %d sizes", v.settingText(best), figure(v.Top[0].TimeUS), len(v.Sizes))
	}
	switch {
	case v.First == nil || v.Gain == nil:
	case *v.First == v.Top[0].Results[0]:
		text += ", which is the first setting that worked"
	default:
		text += fmt.Sprintf(", %.2f times as fast as the first setting that worked (%s)", *v.Gain, v.settingText(v.results[*v.First]))
	}
	if tied := len(filtered(v.Top[1:], func(l record.Leader) bool { return l.Ties })); tied == 1 {
		text += ". 1 more of the leaders ties with it"
	} else if tied > 1 {
		text += fmt.Sprintf(". %d more of the leaders tie with it", tied)
	}
	return text + "."
}

func (v tuningView) settingColumns(rows []record.Result) []column {
	return mapped(v.Parameters, func(p record.TunedParameter) column {
		return numberColumn(p.Name, rows, func(r record.Result) string { return r.Trial.Setting[p.Name] })
	})
}

func (d *document) leaderTable(v tuningView) {
	rows := mapped(v.Top, func(l record.Leader) record.Result { return v.results[l.Results[0]] })
	own := mapped(v.Top, func(l record.Leader) []record.Result {
		return mapped(l.Results, func(i int) record.Result { return v.results[i] })
	})
	t := table{keys: len(v.Parameters), optional: []string{occupancy.header, registers.header, shareOfPeak.header, bandwidth.header, "±"}}
	t.add(v.settingColumns(rows)...)
	if len(v.Sizes) == 1 {
		t.add(timingColumns(rows)...)
	} else {
		t.add(numberColumn("mean µs", v.Top, func(l record.Leader) string { return figure(l.TimeUS) }))
	}
	t.add(numberColumn("behind", v.Top, func(l record.Leader) string {
		if l.Results[0] == v.Top[0].Results[0] {
			return "best"
		}
		behind := percent(100 * (l.TimeUS/v.Top[0].TimeUS - 1))
		if l.Ties {
			return behind + " tie"
		}
		return behind
	}))
	t.add(registers.column(rows), occupancy.column(rows), textColumn("verified", own, func(results []record.Result) string {
		return joined(", ", distinct(mapped(results, briefVerdict))...)
	}))
	d.add(captionBlock, faint, joined(", ", rows[0].Kernel, worstErrorText(slices.Concat(own...)...)))
	d.addWithFootnotes(t, mapped(own, func(results []record.Result) []footnote {
		return slices.Concat(mapped(results, resultFootnotes)...)
	}))
}

func (d *document) sizeTable(v tuningView) {
	var rows []record.Result
	for _, i := range v.BestBySize {
		if i != nil {
			rows = append(rows, v.results[*i])
		}
	}
	if len(rows) == 0 {
		return
	}
	t := table{keys: 1}
	t.add(textColumn("size", rows, func(r record.Result) string { return v.Sizes[r.Trial.Size] }))
	t.add(v.settingColumns(rows)...)
	t.add(timingColumns(rows)[0], numberColumn("single choice", rows, func(r record.Result) string {
		if len(v.Top) == 0 {
			return ""
		}
		return "+" + percent(100*(*v.results[v.Top[0].Results[r.Trial.Size]].TimeUS / *r.TimeUS - 1))
	}), textColumn("verified", rows, briefVerdict))
	d.add(captionBlock, faint, "The winner at each size:")
	d.addTable(t)
}

func (v tuningView) effectsText() string {
	const least = 0.02
	byEffect := slices.SortedStableFunc(slices.Values(v.Parameters), func(a, b record.TunedParameter) int { return cmp.Compare(b.Effect, a.Effect) })
	mattered := filtered(byEffect, func(p record.TunedParameter) bool { return p.Effect >= least })
	if len(mattered) == 0 || len(v.Parameters) < 2 {
		return ""
	}
	return "What mattered, as shares of the variation in time: " +
		joined(", ", mapped(mattered, func(p record.TunedParameter) string { return fmt.Sprintf("%s %.0f%%", p.Name, 100*p.Effect) })...) +
		around("; hardly at all: ", joined(", ", mapped(byEffect[len(mattered):], func(p record.TunedParameter) string { return p.Name })...), "") + "."
}

func (v tuningView) extentText() string {
	text := "Tried " + counted(v.Tried, "setting")
	if v.Settings != nil && *v.Settings == v.Tried {
		text = "Tried all " + counted(v.Tried, "setting")
	} else if v.Settings != nil {
		text = fmt.Sprintf("Tried %d of %s", v.Tried, counted(*v.Settings, "setting"))
	}
	if v.Guided {
		text += ", chosen by a model,"
	}
	return fmt.Sprintf("%s in %.1f s.", text, v.Seconds)
}

// passedOver gives an example of each cause but a wrong result, which the record's warnings have.
func (d *document) passedOver(v tuningView) {
	words := map[record.Cause]string{
		record.CauseExcluded: "left out by --where", record.CauseCompile: "did not compile", record.CauseLaunch: "could not launch",
		record.CauseFault: "faulted", record.CauseHang: "hung", record.CauseLeak: "leaked the device heap",
		record.CauseWrong: "wrong", record.CauseOutvoted: "outvoted",
	}
	for _, cause := range record.Causes() {
		i := slices.IndexFunc(v.results, func(r record.Result) bool { return r.Trial.Cause == cause })
		if v.PassedOver[cause] == 0 || i < 0 {
			continue
		}
		text := fmt.Sprintf("%d %s", v.PassedOver[cause], words[cause])
		if cause != record.CauseWrong && cause != record.CauseOutvoted && cause != record.CauseExcluded {
			text += ", such as " + v.settingText(v.results[i]) + ": " + mainLine(v.results[i])
		}
		d.note("passed over", caution, text)
	}
}

// mainLine is one line of why a setting failed. For a compiler's output, that is its first error.
func mainLine(r record.Result) string {
	lines := strings.Split(r.Reason, "\n")
	output := lines[1:]
	if i := slices.IndexFunc(output, func(line string) bool { return strings.Contains(line, "error") }); i >= 0 && r.Trial.Cause == record.CauseCompile {
		return strings.TrimSpace(output[i])
	}
	return strings.TrimSpace(lines[0])
}

// searchChart draws each setting's time at the first size, and the best so far.
func (v tuningView) searchChart() *chart {
	tried, best := series{name: "a setting", dots: true}, series{name: "the best so far", steps: true}
	at := func(x, y float64) point { return point{x, y, y, y} }
	for i, r := range filtered(v.results, func(r record.Result) bool { return r.Trial.Size == 0 }) {
		turn := float64(i + 1)
		if r.TimeUS == nil || !drawable(*r.TimeUS, true) {
			continue
		}
		least := *r.TimeUS
		if len(best.points) > 0 {
			best.points = append(best.points, at(turn, best.points[len(best.points)-1].y))
			least = min(least, best.points[len(best.points)-1].y)
		}
		tried.points = append(tried.points, at(turn, *r.TimeUS))
		best.points = append(best.points, at(turn, least))
	}
	if len(tried.points) < 2 {
		return nil
	}
	return &chart{
		title: "The search" + around(", at ", v.Sizes[0], ""), xLabel: "settings tried", yLabel: timeUS.axis, logY: true,
		xTick: verbatim[float64], lines: []series{tried, best},
	}
}

func effectChart(p record.TunedParameter) *chart {
	c := &chart{title: "The best time with each value of " + p.Name, yLabel: timeUS.axis}
	for i, time := range p.BestUS[:min(len(p.BestUS), len(p.Values))] {
		if time != nil && drawable(*time, true) {
			c.bars = append(c.bars, series{name: p.Name + "=" + p.Values[i], points: []point{{y: *time, low: *time, high: *time}}})
		}
	}
	c.bars = c.firstOf(c.bars, maxBars)
	if len(c.bars) == 0 {
		return nil
	}
	return c
}

// trialFields are the CSV columns that only a search's record has.
func trialFields(rows []entry[*record.Result]) []column {
	trial := func(r record.Result) *record.Trial { return cmp.Or(r.Trial, &record.Trial{}) }
	var names []string
	for _, r := range itemsOf(rows) {
		names = distinct(append(names, slices.Sorted(maps.Keys(trial(r).Setting))...))
	}
	if len(names) == 0 {
		return nil
	}
	return append(mapped(names, func(name string) column {
		return field("setting_"+name, rows, func(r record.Result) string { return trial(r).Setting[name] })
	}),
		field("final", rows, func(r record.Result) string { return verbatim(trial(r).Final) }),
		field("passed_over", rows, func(r record.Result) string { return string(trial(r).Cause) }))
}
