package report

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode"

	"golang.org/x/perf/benchfmt"

	"cudakit/internal/result/record"
)

// writeBenchstat writes a line for each round. benchstat ignores the comments, which carry the
// warnings and whatever has no rounds.
func writeBenchstat(w io.Writer, records []*record.Record, unreadable []record.Unreadable) error {
	var out bytes.Buffer
	lines := benchfmt.NewWriter(&out)
	comment := func(label string, texts ...string) {
		for _, text := range texts {
			fmt.Fprintf(&out, "# %s\n", printable(joined(": ", label, text)))
		}
	}
	comment("unreadable", mapped(unreadable, record.Unreadable.String)...)
	nameOf := benchmarkNames(records)
	for _, r := range records {
		comment(TypedCommand(r.Command), r.Host)
		comment("warning", recordWarnings(r)...)
		for _, c := range r.Checks {
			comment(string(c.Status), joined(": ", checkLabel(r, c), joined("; ", c.Detail, c.Remedy)))
		}
		comment("", idleLines(r)...)
		for _, line := range traceBenchmarks(r) {
			if err := lines.Write(line); err != nil {
				return err
			}
		}
		for _, result := range resultsOf(r) {
			for _, line := range benchmarkLines(r, result, nameOf(r, result)) {
				if err := lines.Write(line); err != nil {
					return err
				}
			}
			if len(result.RoundsUS) == 0 {
				comment(string(statusOf(result))+", not timed: "+result.Label(), result.Reason)
			}
			if len(result.Unchecked) > 0 {
				comment("partial: "+result.Label(), uncheckedText(result))
			}
			comment(result.Label(), assumptionLines(result)...)
			comment(result.Label(), explanationLines(result)...)
			comment("warning: "+result.Label(), result.Warnings.Texts()...)
		}
	}
	_, err := out.WriteTo(w)
	return err
}

func benchmarkLines(r *record.Record, result record.Result, name benchfmt.Name) []*benchfmt.Result {
	// benchstat makes a table for each configuration, so that holds only what must match to compare.
	config := []benchfmt.Config{{Key: "backend", Value: []byte(printable(r.Backend)), File: true}}
	if model := r.DeviceAt(result.Device).Name; model != "" {
		config = append(config, benchfmt.Config{Key: "model", Value: []byte(printable(model)), File: true})
	}
	launches := 1
	if result.Sampling != nil {
		launches = max(1, result.Sampling.LaunchesPerRound)
	}
	shown := filtered(allMetrics, func(m metric) bool {
		return m.benchUnit != "" && (!m.fromBytes || m.value(result) != nil && result.Bytes > 0 && !result.BytesAtMost)
	})
	return mapped(result.RoundsUS, func(us float64) *benchfmt.Result {
		var values []benchfmt.Value
		for _, m := range shown {
			values = append(values, benchfmt.Value{Value: m.inRound(result, us), Unit: m.benchUnit})
		}
		return &benchfmt.Result{Config: config, Name: name, Iters: launches, Values: values}
	})
}

// benchmarkNames returns a function that spells a name readably, or exactly where two cases would
// otherwise share it.
func benchmarkNames(records []*record.Record) func(*record.Record, record.Result) benchfmt.Name {
	owners, shared := map[string]string{}, map[string]bool{}
	for _, r := range records {
		for _, result := range r.Results {
			name, key := benchmarkName(result, false, readablePart), result.CaseKey()
			if owner, taken := owners[name]; taken && owner != key {
				shared[name] = true
			}
			owners[name] = key
		}
	}
	return func(r *record.Record, result record.Result) benchfmt.Name {
		part := readablePart
		if shared[benchmarkName(result, false, part)] {
			part = exactPart
		}
		return benchfmt.Name(benchmarkName(result, len(r.Devices) > 1, part))
	}
}

// benchmarkName is such as "Add/variant=tuned/n=1024/cache=cold". The cache comes last because
// benchstat takes a final "-1" for a count of processors.
func benchmarkName(r record.Result, withDevice bool, namePart func(string) string) string {
	kernel := []rune(namePart(r.Kernel))
	if len(kernel) > 0 {
		kernel[0] = unicode.ToUpper(kernel[0])
	}
	name := string(kernel) + around("/case=", namePart(r.Case), "") + around("/experiment=", namePart(r.Experiment), "") + around("/variant=", namePart(r.Variant), "")
	for _, param := range r.Params.Names() {
		name += "/" + namePart(param) + "=" + namePart(r.Params.Text(param))
	}
	if withDevice {
		name += "/device=" + verbatim(r.Device)
	}
	return name + around("/cache=", namePart(r.Cache), "")
}

var readable = strings.NewReplacer(", ", ",", " ", "_", "/", ":", "=", ":")

func readablePart(text string) string { return exactPart(readable.Replace(text)) }

// exactPart percent-encodes what would end a name or a part of it, so that distinct cases stay distinct.
func exactPart(text string) string {
	var out strings.Builder
	for _, c := range printable(text) {
		if unicode.IsSpace(c) || strings.ContainsRune("/=%", c) {
			fmt.Fprintf(&out, "%%%02X", c)
		} else {
			out.WriteRune(c)
		}
	}
	return out.String()
}
