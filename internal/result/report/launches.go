package report

import (
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/result/record"
)

// launchRow is the device work of one name in a call of a host function.
type launchRow struct {
	record.Launch
	share float64 // of the time of all the call's launches, in percent
}

func launchRows(r record.Result) []launchRow {
	total := 0.0
	for _, l := range r.Launches {
		total += l.TimeUS
	}
	return mapped(r.Launches, func(l record.Launch) launchRow { return launchRow{l, 100 * l.TimeUS / total} })
}

func launchColumns(rows []launchRow) []column {
	named := func(text func(launchRow) string) func(launchRow) string {
		return func(row launchRow) string {
			if row.Name == "" {
				return ""
			}
			return text(row)
		}
	}
	return []column{
		textColumn("launch", rows, func(row launchRow) string { return launchName(row.Name) }),
		numberColumn("count", rows, named(func(row launchRow) string { return thousands(int64(row.Count)) })),
		numberColumn("µs", rows, named(func(row launchRow) string { return figure(row.TimeUS) })),
		numberColumn("share", rows, named(func(row launchRow) string { return percent(row.share) })),
	}
}

// launchName keeps the name itself, which in a library's kernel lies between namespaces and template arguments.
func launchName(full string) string {
	name := strings.ReplaceAll(strings.TrimPrefix(full, "void "), "(anonymous namespace)::", "")
	if at := strings.IndexAny(name, "<("); at > 0 && shortened(name) != name {
		name = name[:at] + map[byte]string{'<': "<…>"}[name[at]]
	}
	if at := strings.LastIndex(name, "::"); at >= 0 && shortened(name) != name {
		name = name[at+2:]
	}
	return shortened(name)
}

// launchesText is the launches on one line, for the formats that have no table for them.
func launchesText(r record.Result) string {
	return strings.Join(mapped(launchRows(r), func(row launchRow) string {
		return joined(" ", fmt.Sprintf("%s x%d %s µs", row.Name, row.Count, figure(row.TimeUS)), around("(", percent(row.share), ")"))
	}), " | ")
}

// launchTable shows what each host function among the results did. A case is named on its first row.
func (d *document) launchTable(results []record.Result) {
	results = filtered(results, func(r record.Result) bool { return len(r.Launches) > 0 || r.HostUS != nil })
	if len(results) == 0 {
		return
	}
	t, _ := caseTable(results)
	t.add(hostTime.column(results))
	var rows []launchRow
	cells := make([][]cell, len(t.columns))
	for i, r := range results {
		own := launchRows(r)
		if len(own) == 0 {
			own = []launchRow{{}}
		}
		rows = append(rows, own...)
		for j, c := range t.columns {
			cells[j] = append(append(cells[j], c.cells[i]), make([]cell, len(own)-1)...)
		}
	}
	for j := range t.columns {
		t.columns[j].cells = cells[j]
	}
	t.add(launchColumns(rows)...)
	if d.forTerminal && !t.fitsUnwrapped() {
		t = stackedLaunches(results)
	}
	caption := "each call: the host's time until its work is done"
	if slices.ContainsFunc(results, func(r record.Result) bool { return len(r.Launches) > 0 }) {
		caption += ", and the kernels, copies and fills"
	}
	d.add(captionBlock, faint, caption)
	d.addTable(t)
}

// stackedLaunches puts each case above its launches, so that long names have most of the page.
func stackedLaunches(results []record.Result) (t table) {
	var rows []launchRow
	var labels, hostTimes []string
	for i, name := range caseNames(results) {
		own := launchRows(results[i])
		rows = slices.Concat(rows, []launchRow{{}}, own)
		labels = slices.Concat(labels, []string{name}, mapped(own, func(row launchRow) string { return "- " + launchName(row.Name) }))
		hostTimes = slices.Concat(hostTimes, []string{hostTime.text(results[i])}, make([]string, len(own)))
	}
	t.add(textColumn("call and launches", labels, verbatim), numberColumn(hostTime.header, hostTimes, verbatim))
	t.add(launchColumns(rows)[1:]...)
	t.keys = len(t.columns)
	return t
}
