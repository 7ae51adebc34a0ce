package report

import (
	"fmt"
	"strings"

	"cudakit/internal/result/record"
)

func checkCell(status record.CheckStatus) cell {
	tones := map[record.CheckStatus]tone{record.Pass: good, record.Warn: caution, record.Fail: bad, record.Skip: faint}
	return cell{text: string(status), tone: tones[status]}
}

func checkDevice(r *record.Record, c record.Check) string {
	return ifKnown(c.Device, func(index int) string { return deviceName(r, index) })
}

func checkLabel(r *record.Record, c record.Check) string {
	return c.Name + around(" on ", checkDevice(r, c), "")
}

func checksWith(r *record.Record, status record.CheckStatus) []record.Check {
	return filtered(r.Checks, func(c record.Check) bool { return c.Status == status })
}

func (d *document) checks(r *record.Record) {
	var t table
	t.add(column{header: "status", cells: mapped(r.Checks, func(c record.Check) cell { return checkCell(c.Status) })},
		textColumn("device", r.Checks, func(c record.Check) string { return checkDevice(r, c) }),
		textColumn("check", r.Checks, func(c record.Check) string { return c.Name }),
		textColumn("detail", r.Checks, func(c record.Check) string { return joined("; ", c.Detail, c.Remedy) }))
	t.keys = len(t.columns)
	d.addTable(t)

	var tally []string
	for _, status := range []record.CheckStatus{record.Pass, record.Warn, record.Fail, record.Skip} {
		if count := len(checksWith(r, status)); count > 0 {
			tally = append(tally, fmt.Sprintf("%d %s", count, status))
		}
	}
	counts := " (" + strings.Join(tally, ", ") + ")"
	switch failed := checksWith(r, record.Fail); {
	case len(failed) > 0:
		d.conclude(bad, "FAILED: "+someOf(mapped(failed, func(c record.Check) string { return checkLabel(r, c) }))+counts)
	case len(checksWith(r, record.Skip)) == len(r.Checks):
		d.conclude(caution, "NOTHING CHECKED"+counts)
	case r.Backend == record.BackendCPU:
		d.conclude(caution, "PASSED on the cpu backend; no GPU was checked"+counts)
	case len(checksWith(r, record.Warn)) > 0:
		d.conclude(caution, "PASSED with warnings"+counts)
	default:
		d.conclude(good, "PASSED"+counts)
	}
}
