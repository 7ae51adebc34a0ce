package report

import (
	"fmt"

	"golang.org/x/perf/benchfmt"

	"cudakit/internal/result/record"
)

// This file writes a trace in the formats for programs.

func traceCSV(records []*record.Record) table {
	rows := entries(records, tracedRows)
	number := func(header string, value func(record.Traced) float64) column {
		return field(header, rows, func(row record.Traced) string { return exact(value(row)) })
	}
	return withCommonColumns(rows, func(record.Traced) string { return "" }, []column{
		field("kind", rows, tracedKind),
		field("name", rows, func(row record.Traced) string { return row.Name }),
		number("count", func(row record.Traced) float64 { return float64(row.Count) }),
		number("time_us", func(row record.Traced) float64 { return row.TimeUS }),
		number("share", func(row record.Traced) float64 { return row.Share }),
		number("median_us", func(row record.Traced) float64 { return row.MedianUS }),
		number("min_us", func(row record.Traced) float64 { return row.MinUS }),
		number("max_us", func(row record.Traced) float64 { return row.MaxUS }),
	})
}

func (g *gauges) addTrace(runner string, r *record.Record) {
	if r.Trace == nil {
		return
	}
	g.add("trace_exit_code", "The traced program's exit code.", runner, new(float64(r.Trace.ExitCode)))
	for _, row := range tracedRows(r) {
		labels := runner + label("kind", tracedKind(row)) + label("name", row.Name)
		g.add("trace_launches", "How often a kernel or a transfer ran.", labels, new(float64(row.Count)))
		g.add("trace_seconds", "The time of all those launches.", labels, scaled(&row.TimeUS, 1e-6))
		g.add("trace_median_seconds", "The median time of one launch.", labels, scaled(&row.MedianUS, 1e-6))
	}
	for _, gpu := range r.Trace.GPUs {
		labels := runner + label("device", verbatim(gpu.Device))
		g.add("trace_busy_seconds", "How long a GPU had work.", labels, scaled(&gpu.BusyUS, 1e-6))
		g.add("trace_idle_seconds", "How long it had none, between its first work and its last.", labels, scaled(&gpu.IdleUS, 1e-6))
	}
}

// traceBenchmarks has one sample of each row, so that benchstat can compare repeated traces.
func traceBenchmarks(r *record.Record) []*benchfmt.Result {
	return mapped(tracedRows(r), func(row record.Traced) *benchfmt.Result {
		return &benchfmt.Result{
			Name: benchfmt.Name("Trace/name=" + readablePart(row.Name) + "/kind=" + tracedKind(row)), Iters: int(row.Count),
			Values: []benchfmt.Value{{Value: 1000 * row.MedianUS, Unit: "ns/op"}, {Value: 1000 * row.TimeUS, Unit: "total-ns"}},
		}
	})
}

// traceCase is the one test of a trace: whether the program succeeded.
func traceCase(r *record.Record) junitCase {
	lines := mapped(tracedRows(r), func(row record.Traced) string {
		return printable(fmt.Sprintf("%s x%d %s µs (%s)", row.Name, row.Count, figure(row.TimeUS), percent(100*row.Share)))
	})
	c := junitCase{Name: joined(" ", r.Trace.Program...), Time: junitSeconds(r.Trace.Seconds), Output: joined("\n", append(lines, idleLines(r)...)...)}
	if r.Trace.ExitCode != 0 {
		c.Failure = message(fmt.Sprintf("the program exited with code %d", r.Trace.ExitCode))
	}
	return c
}
