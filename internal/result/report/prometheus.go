package report

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"cudakit/internal/result/record"
)

// gauges gathers samples by metric, since the text format wants each metric's samples together.
type gauges struct {
	names   []string
	text    map[string]*bytes.Buffer
	repeats map[string]int
}

// writePrometheus writes for node_exporter's textfile collector, which refuses samples with times.
func writePrometheus(w io.Writer, records []*record.Record, unreadable []record.Unreadable) error {
	g := &gauges{text: map[string]*bytes.Buffer{}, repeats: map[string]int{}}
	for _, r := range records {
		g.addRecord(r)
	}
	for _, u := range unreadable {
		g.add("unreadable_info", "A file that gave no record, with the cause.", label("file", u.File)+label("message", u.Cause), new(1.0))
	}
	var out bytes.Buffer
	for _, name := range g.names {
		out.Write(g.text[name].Bytes())
	}
	_, err := out.WriteTo(w)
	return err
}

// label is a pair with the comma that precedes it, or empty for an empty value.
func label(name, value string) string {
	value = strings.ReplaceAll(strings.ReplaceAll(printable(value), `\`, `\\`), `"`, `\"`)
	return around(","+name+`="`, value, `"`)
}

// add leaves out a value that is unknown.
func (g *gauges) add(name, help, labels string, value *float64) {
	if value == nil || record.Finite(*value) == nil {
		return
	}
	name = "cudakit_" + name
	if g.text[name] == nil {
		g.names = append(g.names, name)
		g.text[name] = bytes.NewBufferString(fmt.Sprintf("# HELP %s %s\n# TYPE %[1]s gauge\n", name, help))
	}
	// The collector drops a file in which a series comes twice.
	g.repeats[name+labels]++
	if g.repeats[name+labels] > 1 {
		labels += label("repeat", verbatim(g.repeats[name+labels]))
	}
	fmt.Fprintf(g.text[name], "%s{%s} %.12g\n", name, strings.TrimPrefix(labels, ","), *value)
}

func scaled[T int64 | float64](value *T, by float64) *float64 {
	if value == nil {
		return nil
	}
	return new(float64(*value) * by)
}

func oneIf(yes bool) *float64 {
	if yes {
		return new(1.0)
	}
	return new(0.0)
}

func (g *gauges) addRecord(r *record.Record) {
	runner := label("host", r.Host) + label("backend", r.Backend)
	g.add("info", "The build that made the record.", runner+label("version", r.Tool.Version), new(1.0))
	if created, err := time.Parse(time.RFC3339, r.Created); err == nil {
		g.add("created_timestamp_seconds", "When the record was made.", runner, new(float64(created.Unix())))
	}
	for _, device := range r.Devices {
		g.addDevice(runner+label("device", verbatim(device.Index)), device)
	}
	if len(r.Checks) > 0 {
		g.add("smoke_success", "1 if no check failed.", runner, oneIf(len(checksWith(r, record.Fail)) == 0))
	}
	for _, c := range r.Checks {
		g.addCheck(runner+label("device", ifKnown(c.Device, verbatim)), c)
	}
	g.addTrace(runner, r)
	warnings := slices.Clone(recordWarnings(r))
	for _, result := range resultsOf(r) {
		g.addResult(runner+label("device", verbatim(result.Device)), result)
		warnings = append(warnings, result.Warnings.Texts()...)
	}
	for _, c := range checksWith(r, record.Warn) {
		warnings = append(warnings, joined(": ", checkLabel(r, c), joined("; ", c.Detail, c.Remedy)))
	}
	for _, warning := range distinct(warnings) {
		g.add("warning_info", "A warning, with its remedy.", runner+label("message", warning), new(1.0))
	}
}

func (g *gauges) addDevice(labels string, d record.Device) {
	g.add("device_info", "A device's identity.",
		labels+label("model", d.Name)+label("uuid", ifKnown(d.UUID, verbatim))+label("driver", ifKnown(d.Driver, verbatim)), new(1.0))
	g.add("device_peak_bytes_per_second", "Peak memory bandwidth.", labels, scaled(d.PeakGBPerS, 1e9))
	n := cmp.Or(d.NVML, &record.NVML{})
	g.add("device_temperature_celsius", "Temperature.", labels, n.TemperatureC)
	g.add("device_power_watts", "Power draw.", labels, n.PowerW)
	g.add("device_sm_clock_hertz", "SM clock.", labels, scaled(n.SMClockMHz, 1e6))
	g.add("device_memory_clock_hertz", "Memory clock.", labels, scaled(n.MemoryClockMHz, 1e6))
	g.add("device_ecc_uncorrected_errors", "Uncorrected ECC errors since the driver was loaded.", labels, scaled(n.ECCUncorrected, 1))
	g.add("device_pcie_lanes", "Width of the PCIe link.", labels, scaled(n.PCIeWidth, 1))
}

func (g *gauges) addCheck(device string, c record.Check) {
	labels := device + label("check", c.Name)
	if c.Status != record.Skip {
		g.add("check_success", "1 if the check passed or only warned; absent if it was skipped.", labels, oneIf(c.Status != record.Fail))
	}
	g.add("check_status", "1, under the check's status: pass, warn, fail or skip.", labels+label("status", string(c.Status)), new(1.0))
	g.add("check_duration_seconds", "How long the check took.", labels, &c.Seconds)
	g.add("check_bytes_per_second", "Bandwidth that the check measured.", labels, scaled(lookUp(c.Metrics, "gb_per_s"), 1e9))
	g.add("check_peak_ratio", "That bandwidth as a share of the peak.", labels, scaled(lookUp(c.Metrics, "percent_of_peak"), 0.01))
	for _, unit := range []string{"f32", "tensor"} {
		g.add("check_compute_peak_ratio", "Arithmetic as a share of its unit's peak.", labels+label("unit", unit), scaled(lookUp(c.Metrics, unit+"_percent_of_peak"), 0.01))
	}
}

func (g *gauges) addResult(device string, r record.Result) {
	params := mapped(r.Params.Names(), func(name string) string { return name + "=" + r.Params.Text(name) })
	labels := device + label("experiment", r.Experiment) + label("kernel", r.Kernel) + label("variant", r.Variant) +
		label("params", strings.Join(params, " ")) + label("cache", r.Cache) + label("case", r.Case)
	g.add("result_status", "1, under the case's status.", labels+label("status", string(statusOf(r))), new(1.0))
	for _, kind := range r.AssumedKinds() {
		g.add("result_assumes", "1, under each kind of assumption that the kernel makes.", labels+label("kind", kind), new(1.0))
	}
	for _, m := range filtered(allMetrics, func(m metric) bool { return m.gauge != "" }) {
		own := label("bound", m.atMost(r, "at_most"))
		if m.key == shareOfComputePeak.key {
			own = label("unit", r.ComputeUnit)
		}
		g.add("result_"+m.gauge, m.help, labels+own, scaled(m.value(r), m.scale))
	}
	g.addExplanation(labels, r)
}
