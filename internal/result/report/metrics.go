package report

import (
	"cmp"
	"slices"

	"cudakit/internal/result/record"
)

// metric is a figure of a result, with all that any format needs to show it.
type metric struct {
	key    string // in CSV, and as a chart's y
	value  func(record.Result) *float64
	header string // in a table
	unit   string // after the figure, in a sentence
	axis   string // in a chart
	// format rounds it for people. The default is figure.
	format func(float64) string
	// gauge is its name in Prometheus, if it has one, where it is multiplied by scale to be in base units.
	gauge, help string
	scale       float64
	// benchUnit is its unit in benchstat, if it has one. inRound gives its value there for a round of that time.
	benchUnit string
	inRound   func(r record.Result, us float64) float64
	// isRate means that it is some work divided by the time, and fromBytes that the work is Result.Bytes,
	// which may be an upper bound.
	isRate, fromBytes bool
}

func of[T any](part *T, value func(T) float64) *float64 {
	if part == nil {
		return nil
	}
	return new(value(*part))
}

var (
	timeUS = metric{
		key: "time_us", header: "time µs", unit: " µs", axis: "time, µs (lower is better)",
		gauge: "time_seconds", help: "Median time of a launch.", scale: 1e-6,
		benchUnit: "ns/op", inRound: func(_ record.Result, us float64) float64 { return us * 1e3 },
		value: func(r record.Result) *float64 { return r.TimeUS },
	}
	bandwidth = metric{
		key: "gb_per_s", header: "GB/s", unit: " GB/s", axis: "GB/s (higher is better)", isRate: true, fromBytes: true,
		gauge: "bytes_per_second", help: "Bandwidth.", scale: 1e9,
		// benchstat knows that more is better for B/s, but not for GB/s.
		benchUnit: "B/s", inRound: func(r record.Result, us float64) float64 { return float64(r.Bytes) / us * 1e6 },
		value: func(r record.Result) *float64 { return r.GBPerS },
	}
	shareOfPeak = metric{
		key: "percent_of_peak", header: "peak", format: percent, isRate: true, fromBytes: true,
		gauge: "peak_ratio", help: "Bandwidth as a share of the peak.", scale: 0.01,
		value: func(r record.Result) *float64 { return r.PercentOfPeak },
	}
	arithmetic = metric{
		key: "gflop_per_s", header: "GFLOP/s", unit: " GFLOP/s", axis: "GFLOP/s (higher is better)", isRate: true,
		gauge: "flops_per_second", help: "Floating-point operations.", scale: 1e9,
		value: func(r record.Result) *float64 { return r.GFLOPPerS },
	}
	shareOfComputePeak = metric{
		key: "percent_of_compute_peak", header: "compute peak", format: percent, isRate: true,
		gauge: "compute_peak_ratio", help: "Those as a share of their unit's peak.", scale: 0.01,
		value: func(r record.Result) *float64 { return r.PercentOfComputePeak },
	}
	launchFloor = metric{key: "launch_floor_us", unit: " µs", value: func(r record.Result) *float64 { return r.LaunchFloorUS }}
	energy      = metric{
		key: "energy_j", header: "J", unit: " J a launch", gauge: "energy_joules", help: "Energy of a launch.", scale: 1,
		value: func(r record.Result) *float64 { return r.EnergyJ },
	}
	hostTime = metric{
		key: "host_us", header: "host µs", unit: " µs",
		gauge: "host_time_seconds", help: "The host's time until a function's work is done.", scale: 1e-6,
		value: func(r record.Result) *float64 { return r.HostUS },
	}
	registers = metric{
		key: "registers", header: "regs", axis: "registers per thread", format: exact,
		value: func(r record.Result) *float64 {
			return of(r.Resources, func(used record.Resources) float64 { return float64(used.Registers) })
		},
	}
	occupancy = metric{
		key: "occupancy_percent", header: "occupancy", axis: "occupancy, % of an SM's threads", format: percent,
		value: func(r record.Result) *float64 {
			return of(r.Resources, func(used record.Resources) float64 { return used.OccupancyPercent })
		},
	}
	absoluteError = metric{
		key: "error_absolute", header: "worst error", format: errorFigure,
		value: func(r record.Result) *float64 {
			return of(r.Error, func(e record.WorstError) float64 { return e.Absolute })
		},
	}
	relativeError = metric{
		key: "error_relative",
		value: func(r record.Result) *float64 {
			return of(r.Error, func(e record.WorstError) float64 { return e.Relative })
		},
	}
	shareOfTolerance = metric{
		key: "error_share_of_tolerance", header: "of tolerance", format: toleranceShare,
		gauge: "tolerance_ratio", help: "The worst error as a share of its tolerance.", scale: 1,
		value: func(r record.Result) *float64 {
			return of(r.Error, func(e record.WorstError) float64 { return e.ShareOfTolerance })
		},
	}

	// allMetrics are those that Prometheus, benchstat and charts choose from.
	allMetrics = []metric{
		timeUS, bandwidth, shareOfPeak, arithmetic, shareOfComputePeak, launchFloor, energy, hostTime,
		registers, occupancy, absoluteError, relativeError, shareOfTolerance,
	}
)

// ownMetric is one of an experiment's own figures.
func ownMetric(key string) metric {
	return metric{key: key, header: key, format: reading, value: func(r record.Result) *float64 { return lookUp(r.Metrics, key) }}
}

func metricNamed(key string) metric {
	if i := slices.IndexFunc(allMetrics, func(m metric) bool { return m.key == key }); i >= 0 {
		return allMetrics[i]
	}
	return ownMetric(key)
}

// atMost returns the mark if the figure is only an upper bound, and else "".
func (m metric) atMost(r record.Result, mark string) string {
	if m.fromBytes && r.BytesAtMost {
		return mark
	}
	return ""
}

// text is the rounded figure, or "" if it is unknown.
func (m metric) text(r record.Result) string {
	if m.format == nil {
		return ifKnown(m.value(r), figure)
	}
	return ifKnown(m.value(r), m.format)
}

// phrase is the figure with its unit.
func (m metric) phrase(r record.Result) string {
	return around(m.atMost(r, "at most "), m.text(r), m.unit)
}

func (m metric) column(results []record.Result) column {
	return numberColumn(m.header, results, func(r record.Result) string { return around(m.atMost(r, "≤"), m.text(r), "") })
}

func (m metric) csvColumn(rows []entry[*record.Result]) column {
	return field(m.key, rows, func(r record.Result) string { return ifKnown(m.value(r), exact) })
}

// interval follows from that of the time. It is nil for a figure that does not.
func (m metric) interval(r record.Result) *record.Interval {
	time, value := r.IntervalUS, m.value(r)
	if m.key == timeUS.key {
		return time
	}
	if !m.isRate || time == nil || value == nil || r.TimeUS == nil {
		return nil
	}
	return &record.Interval{Low: *value * (*r.TimeUS / time.High), High: *value * (*r.TimeUS / time.Low)}
}

func (m metric) axisLabel(results []record.Result) string {
	if slices.ContainsFunc(results, func(r record.Result) bool { return m.fromBytes && r.BytesAtMost }) {
		return m.header + ", at most (higher is better)"
	}
	return cmp.Or(m.axis, m.key)
}
