package report

import (
	"cmp"
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"cudakit/internal/base/failure"
	"cudakit/internal/result/record"
)

func writeCSV(w io.Writer, t table) error {
	lines := [][]string{mapped(t.columns, func(c column) string { return csvText(c.header) })}
	for i := range t.rowCount() {
		lines = append(lines, mapped(t.columns, func(c column) string { return csvText(c.cells[i].text) }))
	}
	return csv.NewWriter(w).WriteAll(lines)
}

// csvText keeps a spreadsheet from running text as a formula.
func csvText(text string) string {
	text = printable(text)
	if start := strings.TrimSpace(text); start != "" && strings.ContainsRune("=+-@", rune(start[0])) {
		if _, err := strconv.ParseFloat(text, 64); err != nil {
			return "'" + text
		}
	}
	return text
}

func csvList(lists ...[]string) string { return strings.Join(slices.Concat(lists...), " | ") }

// entry is one row of a CSV file, and the record that it came from.
type entry[T any] struct {
	item T
	from *record.Record
}

// entries gives a record with no items a blank row, so that its warnings are not lost.
func entries[T any](records []*record.Record, items func(*record.Record) []T) []entry[*T] {
	var rows []entry[*T]
	for _, r := range records {
		own := items(r)
		for i := range own {
			rows = append(rows, entry[*T]{&own[i], r})
		}
		if len(own) == 0 {
			rows = append(rows, entry[*T]{nil, r})
		}
	}
	return rows
}

func field[T any](header string, rows []entry[*T], text func(T) string) column {
	return textColumn(header, rows, func(row entry[*T]) string { return ifKnown(row.item, text) })
}

// withCommonColumns puts the columns that every CSV file of records has around its own.
func withCommonColumns[T any](rows []entry[*T], warnings func(T) string, columns ...[]column) table {
	return table{columns: slices.Concat([]column{
		textColumn("host", rows, func(row entry[*T]) string { return row.from.Host }),
		textColumn("backend", rows, func(row entry[*T]) string { return row.from.Backend }),
	}, slices.Concat(columns...), []column{
		textColumn("warnings", rows, func(row entry[*T]) string {
			return joined(" | ", csvList(recordWarnings(row.from)), ifKnown(row.item, warnings))
		}),
	})}
}

func deviceColumns[T any](rows []entry[*T], index func(T) *int) []column {
	return []column{
		field("device", rows, func(item T) string { return ifKnown(index(item), verbatim) }),
		textColumn("device_name", rows, func(row entry[*T]) string {
			if row.item == nil {
				return ""
			}
			return ifKnown(index(*row.item), func(i int) string { return row.from.DeviceAt(i).Name })
		}),
	}
}

func intervalColumns[T any](prefix string, rows []T, interval func(T) *record.Interval) []column {
	bound := func(suffix string, end func(record.Interval) string) column {
		return textColumn(prefix+suffix, rows, func(row T) string { return ifKnown(interval(row), end) })
	}
	return []column{
		bound("_low", func(i record.Interval) string { return exact(i.Low) }),
		bound("_high", func(i record.Interval) string { return exact(i.High) }),
	}
}

func metricFields[T any](rows []entry[*T], metrics func(T) map[string]float64) []column {
	return mapped(metricNames(itemsOf(rows), metrics), func(name string) column {
		return field("metric_"+name, rows, func(item T) string { return ifKnown(lookUp(metrics(item), name), exact) })
	})
}

// itemsOf has the zero value for a blank row.
func itemsOf[T any](rows []entry[*T]) []T {
	blank := new(T)
	return mapped(rows, func(row entry[*T]) T { return *cmp.Or(row.item, blank) })
}

func writeRecordsCSV(w io.Writer, records []*record.Record, unreadable []record.Unreadable) error {
	// A record with nothing but a warning gets a blank row.
	records = slices.Concat(records, mapped(unreadable, func(u record.Unreadable) *record.Record {
		return &record.Record{Warnings: record.Notes{record.CodeUnreadable.Notef("unreadable: %v", u)}}
	}))
	hasChecks := func(r *record.Record) bool { return len(r.Checks) > 0 }
	hasResults := func(r *record.Record) bool { return len(r.Results) > 0 && !hasChecks(r) }
	traces := slices.ContainsFunc(records, func(r *record.Record) bool { return r.Trace != nil })
	switch checks, results := slices.ContainsFunc(records, hasChecks), slices.ContainsFunc(records, hasResults); {
	case checks && results:
		return failure.Input.Errorf("one CSV file cannot hold both checks and results; report the smoke records apart from the others")
	case traces && (checks || results):
		return failure.Input.Errorf("one CSV file cannot hold both traces and results; report the traces apart from the others")
	case traces:
		return writeCSV(w, traceCSV(records))
	case checks:
		return writeCSV(w, checksCSV(records))
	case results:
		return writeCSV(w, resultsCSV(records))
	default:
		return writeCSV(w, devicesCSV(records))
	}
}
