package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"cudakit/internal/result/record"
)

const cpuNotice = "this ran on the cpu backend, whose timings say nothing about a GPU; " +
	"use --backend cuda on a machine that has one"

func viewOf(records []*record.Record, o Options) *document {
	d := newDocument(o)
	if len(records)+len(o.Unreadable) > 1 {
		d.fleet(records, o.Files, o.Unreadable)
		return d
	}
	r := records[0]
	if !d.verbose {
		r = withoutRoutine(r)
	}
	if !o.JustRan || !d.forTerminal {
		d.title = TypedCommand(r.Command)
	}
	d.context = d.aside(func() {
		d.warn(recordWarnings(r)...)
		// A verdict alone hardly depends on the machine.
		if d.verbose || d.title != "" || commandOf(r) != "check" {
			d.add(textBlock, faint, machineText(r))
		}
	})
	switch command := commandOf(r); {
	case r.Suite != nil:
		d.suite(r, o.Format)
	case r.Trace != nil:
		d.trace(r)
	case r.Tuning != nil:
		d.tuning(r)
	case len(r.Checks) > 0:
		d.bench(r)
		d.checks(r)
	case slices.ContainsFunc(r.Results, isExplained):
		d.concludeTrouble(r)
		d.explain(r)
	case len(r.Results) > 0 && command == "check":
		d.verdicts(r)
	case len(r.Results) > 0 && command == "run":
		d.run(r)
	case len(r.Results)+len(r.Experiments) > 0:
		d.concludeTrouble(r)
		d.bench(r)
	case command == "run" || command == "bench" || command == "check":
		d.conclude(caution, "No case was run.")
	default:
		d.info(r)
	}
	return d
}

func commandOf(r *record.Record) string {
	if len(r.Command) == 0 {
		return ""
	}
	return r.Command[0]
}

// withoutRoutine returns a copy that has only the notes which are shown by default.
func withoutRoutine(r *record.Record) *record.Record {
	brief := *r
	brief.Results = mapped(r.Results, func(result record.Result) record.Result {
		result.Notes = result.Notes.WithoutRoutine()
		return result
	})
	if commandOf(r) == "check" { // these matter only to times
		brief.Warnings = filtered(r.Warnings, func(n record.Note) bool { return n.Code != record.CodeSharedGPU && n.Code != record.CodeNoReading })
	}
	return &brief
}

func machineText(r *record.Record) string {
	return joined(", ",
		around("", r.Backend, " backend"), deviceModels(r), around("driver ", driversOf(r), ""),
		around("host ", r.Host, ""), r.Created, around("cudakit ", r.Tool.Version, ""))
}

// recordWarnings are what every format must say about a record as a whole.
func recordWarnings(r *record.Record) []string {
	if r.Backend == record.BackendCPU && commandOf(r) != "info" && commandOf(r) != "check" { // which time nothing
		return slices.Concat([]string{cpuNotice}, r.Warnings.Texts())
	}
	return r.Warnings.Texts()
}

func deviceModels(r *record.Record) string {
	models := grouped(r.Devices, func(device record.Device) string { return device.Name })
	return joined(", ", mapped(models, func(same []record.Device) string {
		if len(same) > 1 {
			return fmt.Sprintf("%d x %s", len(same), same[0].Name)
		}
		return same[0].Name
	})...)
}

func driversOf(r *record.Record) string {
	return joined(", ", distinct(mapped(r.Devices, func(device record.Device) string { return ifKnown(device.Driver, verbatim) }))...)
}

func deviceName(r *record.Record, index int) string {
	if r.Backend == record.BackendCPU {
		return "cpu"
	}
	return fmt.Sprintf("GPU %d", index)
}

// resultsOf returns a record's results with no figure for one that is not ok, so that no view can
// show a time without a verdict.
func resultsOf(r *record.Record) []record.Result {
	return mapped(r.Results, func(result record.Result) record.Result {
		if statusOf(result) != record.OK {
			result.DropTimes()
			result.Error, result.Unchecked = nil, nil
		}
		if result.GBPerS == nil {
			result.PercentOfPeak = nil
		}
		return result
	})
}

func isNotRun(r record.Result) bool { return statusOf(r) == record.NotRun }

// foldNotRun puts a summary in place of the cases that were not run, if there are more than a few.
func foldNotRun(results []record.Result) (rest []record.Result, summary string) {
	const few = 3
	notRun := filtered(results, isNotRun)
	if len(notRun) <= few {
		return results, ""
	}
	reasons := joined("; ", distinct(mapped(notRun, func(r record.Result) string { return r.Reason }))...)
	return filtered(results, func(r record.Result) bool { return !isNotRun(r) }),
		joined(": ", counted(len(notRun), "case")+", starting with "+notRun[0].Label(), reasons)
}

// runnerNames gives each record a name of its own: its host and, where hosts repeat, the first of its
// file's name, its path and its number that tells them apart.
func runnerNames(records []*record.Record, files []string) []string {
	names := make([]string, len(records))
	for i, r := range records {
		names[i] = cmp.Or(r.Host, "record")
	}
	for _, same := range grouped(indexes(records), func(i int) string { return records[i].Host }) {
		if len(same) == 1 {
			continue
		}
		marks := mapped(same, func(i int) string { return verbatim(i + 1) })
		if files != nil {
			paths := mapped(same, func(i int) string { return files[i] })
			for _, better := range [][]string{paths, mapped(paths, filepath.Base)} {
				if len(distinct(better)) == len(same) {
					marks = better
				}
			}
		}
		for at, i := range same {
			names[i] += " (" + marks[at] + ")"
		}
	}
	return names
}
