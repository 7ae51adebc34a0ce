package report

import (
	"cmp"
	"maps"
	"slices"

	"cudakit/internal/result/record"
)

func resultsCSV(records []*record.Record) table {
	type result = record.Result
	rows := entries(records, resultsOf)
	results := itemsOf(rows)
	t := withCommonColumns(rows, func(r result) string { return csvList(r.Warnings.Texts()) },
		deviceColumns(rows, func(r result) *int { return &r.Device }),
		[]column{
			field("experiment", rows, func(r result) string { return r.Experiment }),
			field("kernel", rows, func(r result) string { return r.Kernel }),
			field("variant", rows, func(r result) string { return r.Variant }),
		},
		mapped(paramNames(results), func(name string) column {
			return field("param_"+name, rows, func(r result) string { return r.Params.Text(name) })
		}),
		[]column{
			field("instantiation", rows, func(r result) string { return r.Instantiation }),
			field("specialized", rows, func(r result) string { return verbatim(r.Specialized) }),
			field("grid", rows, func(r result) string { return dimensions(r.Grid) }),
			field("block", rows, func(r result) string { return dimensions(r.Block) }),
			field("cache", rows, func(r result) string { return r.Cache }),
			field("status", rows, func(r result) string { return string(statusOf(r)) }),
			field("verified", rows, func(r result) string { return string(r.Verified) }),
			field("bytes", rows, func(r result) string { return verbatim(r.Bytes) }),
			field("rounds", rows, func(r result) string { return verbatim(len(r.RoundsUS)) }),
			timeUS.csvColumn(rows),
		},
		intervalColumns(timeUS.key, results, timeUS.interval),
		[]column{
			bandwidth.csvColumn(rows), shareOfPeak.csvColumn(rows), arithmetic.csvColumn(rows), launchFloor.csvColumn(rows), energy.csvColumn(rows),
			field("speedup", rows, func(r result) string {
				return ifKnown(r.Speedup, func(s record.Ratio) string { return exact(s.Ratio) })
			}),
		},
		intervalColumns("speedup", results, func(r result) *record.Interval { return cmp.Or(r.Speedup, &record.Ratio{}).Interval }),
		[]column{
			registers.csvColumn(rows),
			occupancy.csvColumn(rows),
			field("limited_by", rows, func(r result) string { return cmp.Or(r.Resources, &record.Resources{}).LimitedBy }),
		},
		metricFields(rows, func(r result) map[string]float64 { return r.Metrics }),
		[]column{
			field("reason", rows, func(r result) string { return r.Reason }),
			field("notes", rows, func(r result) string { return csvList(r.Notes.Texts()) }),
		})
	// Later additions go last, so that no column moves under a script that counts them.
	t.columns = append(t.columns,
		absoluteError.csvColumn(rows), relativeError.csvColumn(rows), shareOfTolerance.csvColumn(rows),
		field("unchecked", rows, func(r result) string { return csvList(r.Unchecked) }),
		field("bytes_at_most", rows, func(r result) string { return verbatim(r.BytesAtMost) }),
		hostTime.csvColumn(rows),
		field("launches", rows, launchesText),
		shareOfComputePeak.csvColumn(rows),
		field("compute_unit", rows, func(r result) string { return r.ComputeUnit }),
		field("bound", rows, func(r result) string { return string(r.Bound) }))
	t.columns = slices.Concat(t.columns, explainFields(rows), trialFields(rows))
	t.add(field("case", rows, func(r result) string { return r.Case }))
	t.add(field("assumes", rows, func(r result) string { return csvList(r.AssumedKinds()) }))
	return t
}

func checksCSV(records []*record.Record) table {
	type check = record.Check
	rows := entries(records, func(r *record.Record) []check { return r.Checks })
	return withCommonColumns(rows, func(check) string { return "" },
		deviceColumns(rows, func(c check) *int { return c.Device }),
		[]column{
			field("check", rows, func(c check) string { return c.Name }),
			field("status", rows, func(c check) string { return string(c.Status) }),
			field("detail", rows, func(c check) string { return c.Detail }),
			field("remedy", rows, func(c check) string { return c.Remedy }),
			field("seconds", rows, func(c check) string { return exact(c.Seconds) }),
		},
		metricFields(rows, func(c check) map[string]float64 { return c.Metrics }))
}

func devicesCSV(records []*record.Record) table {
	rows := entries(records, func(r *record.Record) []record.Device { return r.Devices })
	nvml := func(d record.Device) record.NVML { return *cmp.Or(d.NVML, &record.NVML{}) }
	properties := mapped(itemsOf(rows), func(d record.Device) []property {
		return append(deviceProperties(d), nvmlReadings(nvml(d))...)
	})
	var columns []column
	for i, p := range properties[0] {
		columns = append(columns, textColumn(p.key, properties, func(row []property) string { return row[i].value }))
	}
	columns = append(columns, field("unknown", rows, func(d record.Device) string {
		reasons := nvml(d).Unknown
		return csvList(mapped(slices.Sorted(maps.Keys(reasons)), func(key string) string { return key + ": " + reasons[key] }))
	}))
	return withCommonColumns(rows, func(record.Device) string { return "" },
		deviceColumns(rows, func(d record.Device) *int { return &d.Index }), columns)
}
