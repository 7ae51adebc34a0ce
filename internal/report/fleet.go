package report

import (
	"fmt"
	"slices"

	"cudakit/internal/record"
)

// runner is one of several records, and what is wrong with it.
type runner struct {
	*record.Record
	name     string
	results  []record.Result
	failed   []string // checks and cases
	slow     []string // devices
	problems []remark
}

// fleet shows many runners in one table, and their cases side by side.
func (d *document) fleet(records []*record.Record) {
	var runners []*runner
	for i, name := range runnerNames(records) {
		runners = append(runners, newRunner(records[i], name))
	}
	cases := casesAcross(runners)
	flagSlow(bandwidthsOf(runners))
	for _, same := range cases {
		flagSlow(speedsOf(same))
	}

	d.add(titleBlock, plain, "cudakit report: "+counted(len(runners), "runner"))
	d.runnerTable(runners)
	d.problems(runners)
	d.sideBySide(cases)

	failed := filtered(runners, func(r *runner) bool { return len(r.failed) > 0 })
	slow := filtered(runners, func(r *runner) bool { return len(r.slow) > 0 })
	if len(failed)+len(slow) == 0 {
		d.add(findingBlock, good, "No runner failed, and no device is slower than others of its model.")
		return
	}
	summary := func(what string, some []*runner) string {
		names := someOf(mapped(some, func(r *runner) string { return r.name }))
		return around(fmt.Sprintf("%s on %d of %d runners: ", what, len(some), len(runners)), names, ".")
	}
	d.add(findingBlock, bad, joined(" ", summary("Failures", failed), summary("Slow devices", slow)))
}

func newRunner(r *record.Record, name string) *runner {
	one := &runner{Record: r, name: name, results: resultsOf(r), problems: remarks("warning", caution, recordWarnings(r)...)}
	for _, c := range r.Checks {
		if c.Status != record.Fail && c.Status != record.Warn {
			continue
		}
		status := checkCell(c.Status)
		one.say(status, joined(": ", checkLabel(r, c), joined("; ", c.Detail, c.Remedy)))
		if c.Status == record.Fail {
			one.failed = append(one.failed, c.Name)
		}
	}
	for _, result := range one.results {
		if status := statusOf(result); status == record.Failed || status == record.NotRun {
			one.say(statusCell(result), joined(": ", result.Label(), reasonOf(result)))
			one.failed = append(one.failed, result.Kernel)
		}
	}
	return one
}

func (r *runner) say(status cell, text string) {
	r.problems = append(r.problems, remark{status.text, status.tone, text})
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

func (d *document) runnerTable(runners []*runner) {
	t := table{keys: 1}
	t.add(textColumn("runner", runners, func(r *runner) string { return r.name }),
		column{header: "status", cells: mapped(runners, (*runner).status)},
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
func (d *document) problems(runners []*runner) {
	type sighting struct {
		remark
		runner string
	}
	var all []sighting
	for _, r := range runners {
		for _, problem := range distinct(r.problems) {
			all = append(all, sighting{problem, r.name})
		}
	}
	slices.SortStableFunc(all, func(a, b sighting) int { return int(b.tone - a.tone) })
	for _, same := range grouped(all, func(s sighting) remark { return s.remark }) {
		where := someOf(mapped(same, func(s sighting) string { return s.runner }))
		if len(same) == len(runners) {
			where = "every runner"
		}
		d.note(same[0].label, same[0].tone, where+": "+same[0].text)
	}
}

// speed is how fast one device did one thing; more is better.
type speed struct {
	runner *runner
	device int
	what   string
	value  float64
}

func bandwidthsOf(runners []*runner) []speed {
	var speeds []speed
	for _, r := range runners {
		for _, c := range r.Checks {
			if value := metric(c.Metrics, "gb_per_s"); c.Name == "bandwidth" && c.Device != nil && value != nil {
				speeds = append(speeds, speed{r, *c.Device, c.Name, *value})
			}
		}
	}
	return speeds
}

// flagSlow marks the devices that trail the median of their model by more than runs of one device vary.
func flagSlow(speeds []speed) {
	const slowBelow = 0.95
	model := func(s speed) string { return s.runner.DeviceAt(s.device).Name }
	for _, peers := range grouped(speeds, model) {
		values := mapped(peers, func(s speed) float64 { return s.value })
		slices.Sort(values)
		median := values[len(values)/2] // the upper one, so that the slower of two shows
		for _, s := range peers {
			if median <= 0 || s.value >= slowBelow*median {
				continue
			}
			device := deviceName(s.runner.Record, s.device)
			s.runner.slow = append(s.runner.slow, device)
			s.runner.say(cell{text: "slow", tone: bad}, fmt.Sprintf("%s has %s of the median speed of %d x %s in %s",
				device, percent(100*s.value/median), len(peers), model(s), s.what))
		}
	}
}
