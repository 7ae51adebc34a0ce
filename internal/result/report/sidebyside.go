package report

import (
	"cmp"
	"slices"

	"cudakit/internal/result/record"
)

// sample is one runner's result for a case.
type sample struct {
	record.Result
	runner *runner
}

// place names the runner, and the device where it has several.
func (s sample) place() string {
	if len(s.runner.Devices) > 1 {
		return s.runner.name + " " + deviceName(s.runner.Record, s.Device)
	}
	return s.runner.name
}

func casesAcross(runners []*runner) [][]sample {
	var all []sample
	for _, r := range runners {
		for _, result := range r.results {
			all = append(all, sample{result, r})
		}
	}
	return grouped(all, sample.CaseKey)
}

func timedSamples(same []sample) []sample {
	return filtered(same, func(s sample) bool { return s.TimeUS != nil })
}

func speedsOf(same []sample) []speed {
	label := same[0].Label()
	return mapped(timedSamples(same), func(s sample) speed { return speed{s.runner, s.Device, label, 1 / *s.TimeUS} })
}

// sideBySide gives each device a column, or the spread of their times when there are too many.
func (d *document) sideBySide(cases [][]sample) {
	const maxColumns = 8
	for _, section := range grouped(cases, func(same []sample) string { return same[0].Experiment }) {
		t, caption := caseTable(mapped(section, func(same []sample) record.Result {
			first := same[0].Result
			first.Device = 0
			return first
		}))
		if places := distinct(mapped(slices.Concat(section...), sample.place)); len(places) <= maxColumns {
			t.add(mapped(places, func(place string) column { return placeColumn(place, section) })...)
		} else {
			t.add(spreadColumns(section)...)
		}
		heading := "time in µs"
		if len(timedSamples(slices.Concat(section...))) == 0 {
			heading = "status"
		}
		d.add(headingBlock, plain, joined(": ", section[0][0].Experiment, heading))
		d.add(captionBlock, faint, caption)
		d.addWithFootnotes(t, mapped(section, sampleFootnotes))
	}
}

// sampleFootnotes leaves out failures, which are among the runners' problems.
func sampleFootnotes(same []sample) []footnote {
	var all []footnote
	for _, s := range same {
		if s.Status == record.Skipped || s.Status == record.ExpectedIncomplete {
			all = append(all, footnotes(string(s.Status), faint, s.Reason)...)
		}
		all = append(all, footnotes("partial", caution, uncheckedText(s.Result))...)
		all = append(all, footnotes("warning", caution, s.Warnings.Texts()...)...)
	}
	return all
}

func placeColumn(place string, cases [][]sample) column {
	return column{header: place, numeric: true, cells: mapped(cases, func(same []sample) cell {
		if i := slices.IndexFunc(same, func(s sample) bool { return s.place() == place }); i >= 0 {
			return timeCell(same[i].Result)
		}
		return cell{}
	})}
}

func spreadColumns(cases [][]sample) []column {
	ranked := mapped(cases, func(same []sample) []sample {
		timed := timedSamples(same)
		slices.SortStableFunc(timed, func(a, b sample) int { return cmp.Compare(*a.TimeUS, *b.TimeUS) })
		return timed
	})
	of := func(header string, text func(timed []sample) string) column {
		return numberColumn(header, ranked, func(timed []sample) string {
			if len(timed) == 0 {
				return ""
			}
			return text(timed)
		})
	}
	time := func(s sample) float64 { return *s.TimeUS }
	slowestOn := of("slowest on", func(timed []sample) string { return timed[len(timed)-1].place() })
	slowestOn.numeric = false
	return []column{
		numberColumn("timed", ranked, func(timed []sample) string { return verbatim(len(timed)) }),
		of("fastest", func(timed []sample) string { return figure(time(timed[0])) }),
		of("median", func(timed []sample) string { return figure(medianOf(timed, time)) }),
		of("slowest", func(timed []sample) string { return figure(time(timed[len(timed)-1])) }),
		slowestOn,
	}
}
