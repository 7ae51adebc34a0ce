package report

import (
	"fmt"
	"slices"

	"cudakit/internal/result/record"
)

// runner is one of several records, and what is wrong with it.
type runner struct {
	*record.Record
	name     string
	results  []record.Result
	failed   []string // checks and cases
	slow     []string // devices
	problems []footnote
}

// fleet shows many records in one table, and their cases side by side.
func (d *document) fleet(records []*record.Record, files []string, unreadable []record.Unreadable) {
	var runners []*runner
	for i, name := range runnerNames(records, files) {
		runners = append(runners, newRunner(records[i], name))
	}
	machines, cases := len(grouped(records, machineOf)), casesAcross(runners)
	noun, title := "runner", counted(machines, "runner")
	if machines < len(records) {
		noun, title = "record", counted(len(records), "record")+" of "+title
	}
	sameHardware := machines == 1 && len(records) > 1
	judged := false
	if !sameHardware {
		judged = flagSlow(bandwidthsOf(runners))
		for _, same := range cases {
			judged = flagSlow(speedsOf(same)) || judged
		}
	}

	d.title = "cudakit report: " + title
	d.runnerTable(runners, noun)
	d.note("unreadable", bad, mapped(unreadable, record.Unreadable.String)...)
	d.problems(runners, noun)
	d.sideBySide(cases)
	for _, r := range filtered(runners, func(r *runner) bool { return r.Trace != nil }) {
		d.add(headingBlock, plain, r.name)
		d.traceTable(r.Record)
	}

	summary := func(what string, has func(*runner) bool) string {
		names := mapped(filtered(runners, has), func(r *runner) string { return r.name })
		return around(fmt.Sprintf("%s on %d of %s: ", what, len(names), counted(len(runners), noun)), someOf(names), ".")
	}
	trouble := joined(" ",
		summary("Failures", func(r *runner) bool { return len(r.failed) > 0 }),
		summary("Slow devices", func(r *runner) bool { return len(r.slow) > 0 }),
		around("Could not read ", someOf(mapped(unreadable, func(u record.Unreadable) string { return u.File })), "."))
	d.conclude(bad, trouble)
	switch {
	case sameHardware:
		d.conclude(plain, "These records are of the same hardware, so no speed is judged here; "+
			"use `cudakit compare OLD.json NEW.json`.")
	case trouble == "" && judged:
		d.conclude(good, "No runner failed, and no device is slower than others of its model.")
	case trouble == "":
		d.conclude(plain, "No runner failed. No speed is judged, as no two devices of one model were timed on the same work.")
	}
}

// machineOf is the same for records of the same devices on one host.
func machineOf(r *record.Record) string {
	return fmt.Sprint(r.Host, mapped(r.Devices, func(device record.Device) card { return cardOf(r, device.Index) }))
}

func newRunner(r *record.Record, name string) *runner {
	one := &runner{Record: r, name: name, results: resultsOf(r), problems: footnotes("warning", caution, recordWarnings(r)...)}
	for _, c := range r.Checks {
		if c.Status != record.Fail && c.Status != record.Warn {
			continue
		}
		status := checkCell(c.Status)
		one.addProblem(status, joined(": ", checkLabel(r, c), joined("; ", c.Detail, c.Remedy)))
		if c.Status == record.Fail {
			one.failed = append(one.failed, c.Name)
		}
	}
	results, summary := foldNotRun(one.results)
	if summary != "" {
		one.addProblem(cell{text: string(record.NotRun), tone: caution}, summary)
		one.failed = append(one.failed, string(record.NotRun))
	}
	for _, result := range results {
		if status := statusOf(result); status == record.Failed || status == record.NotRun {
			one.addProblem(statusCell(result), joined(": ", result.Label(), result.Reason))
			one.failed = append(one.failed, result.Kernel)
		}
	}
	return one
}

func (r *runner) addProblem(status cell, text string) {
	r.problems = append(r.problems, footnote{label: status.text, tone: status.tone, text: text})
}

func (r *runner) status() cell {
	switch {
	case len(r.failed) > 0:
		return checkCell(record.Fail)
	case len(r.slow) > 0:
		return cell{text: "slow", tone: bad}
	case len(r.problems) > 0:
		return checkCell(record.Warn)
	case len(r.Checks)+len(r.Results) == 0:
		return cell{text: "unchecked", tone: faint}
	}
	return checkCell(record.Pass)
}

func (d *document) runnerTable(runners []*runner, noun string) {
	t := table{keys: 1}
	t.add(textColumn(noun, runners, func(r *runner) string { return r.name }))
	if noun == "record" {
		t.add(textColumn("created", runners, func(r *runner) string { return r.Created }))
	}
	t.add(column{header: "status", cells: mapped(runners, (*runner).status)},
		textColumn("devices", runners, func(r *runner) string {
			if r.Backend == record.BackendCPU {
				return joined(": ", "cpu", deviceModels(r.Record))
			}
			return deviceModels(r.Record)
		}),
		textColumn("driver", runners, func(r *runner) string { return driversOf(r.Record) }),
		numberColumn("least GB/s", runners, func(r *runner) string {
			speeds := mapped(bandwidthsOf([]*runner{r}), func(s speed) float64 { return s.value })
			if len(speeds) == 0 {
				return ""
			}
			return figure(slices.Min(speeds))
		}),
		textColumn("failed or slow", runners, func(r *runner) string { return someOf(distinct(slices.Concat(r.failed, r.slow))) }))
	d.addTable(t)
}

// problems says each thing once, after the runners that it concerns, with the worst first.
func (d *document) problems(runners []*runner, noun string) {
	type occurrence struct {
		footnote
		runner string
	}
	var all []occurrence
	for _, r := range runners {
		for _, problem := range distinct(r.problems) {
			all = append(all, occurrence{problem, r.name})
		}
	}
	slices.SortStableFunc(all, func(a, b occurrence) int { return int(b.tone - a.tone) })
	for _, same := range grouped(all, func(s occurrence) footnote { return s.footnote }) {
		where := someOf(mapped(same, func(s occurrence) string { return s.runner }))
		if len(same) == len(runners) {
			where = "every " + noun
		}
		d.note(same[0].label, same[0].tone, where+": "+same[0].text)
	}
}
