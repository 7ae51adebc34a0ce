package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"cudakit/internal/result/record"
)

// commentRows keeps Markdown well under the 65,536 characters that GitHub allows a comment.
const commentRows = 100

// WriteComparison shows the verdict on each case, and on the whole.
func WriteComparison(w io.Writer, c *record.Comparison, o Options) error {
	if err := checkFormat(o.Format, "a comparison", PlainFormats()...); err != nil {
		return err
	}
	switch o.Format {
	case JSON:
		return record.WriteJSON(w, c)
	case CSV:
		return writeCSV(w, comparisonCSV(c))
	}
	d := newDocument(o)
	if !d.forTerminal {
		d.title = "cudakit compare"
	}
	d.gateOutcome(c)
	cases := c.Cases
	if o.Format == Markdown && len(cases) > commentRows {
		cases = failingFirst(c)[:commentRows]
		d.add(textBlock, plain, fmt.Sprintf("These are %d of %d cases, failing and changed ones first; --format csv has them all.",
			len(cases), len(c.Cases)))
	}
	d.context = d.aside(func() {
		d.note("old", faint, originText(c.Old))
		d.note("new", faint, originText(c.New))
		d.note("note", caution, c.Notes...)
		d.warn(comparisonWarnings(c)...)
	})
	for _, section := range grouped(cases, func(one record.ComparedCase) string { return one.Experiment }) {
		d.add(headingBlock, plain, section[0].Experiment)
		d.comparedCases(section)
	}
	return d.write(w, o)
}

func originText(o record.Origin) string {
	return joined(", ", o.Backend+" backend", strings.Join(o.Devices, ", "), around("host ", o.Host, ""), o.Created,
		around("cudakit ", o.Version, ""))
}

func comparisonWarnings(c *record.Comparison) []string {
	if c.Old.Backend == record.BackendCPU || c.New.Backend == record.BackendCPU {
		return slices.Concat([]string{cpuNotice}, c.Warnings)
	}
	return c.Warnings
}

func failingFirst(c *record.Comparison) []record.ComparedCase {
	rank := func(one record.ComparedCase) int {
		switch {
		case one.Fails:
			return 0
		case one.InDoubt, one.MayBeSlower(c.MaxSlowdown):
			return 1
		case one.Verdict != record.ChangeSame && one.Verdict != record.ChangeSkipped:
			return 2
		}
		return 3
	}
	return slices.SortedStableFunc(slices.Values(c.Cases), func(a, b record.ComparedCase) int { return rank(a) - rank(b) })
}

func (d *document) comparedCases(cases []record.ComparedCase) {
	t, caption := caseTable(mapped(cases, func(c record.ComparedCase) record.Result {
		return record.Result{Case: c.Case, Kernel: c.Kernel, Variant: c.Variant, Params: c.Params, Cache: c.Cache, Device: c.Device}
	}))
	ratio := func(v float64) string {
		if v < 0.1 || v >= 10 {
			return figure(v)
		}
		return fmt.Sprintf("%.3f", v)
	}
	t.add(column{header: "verdict", cells: mapped(cases, changeCell)},
		numberColumn("old µs", cases, func(c record.ComparedCase) string { return ifKnown(c.OldUS, figure) }),
		numberColumn("new µs", cases, func(c record.ComparedCase) string { return ifKnown(c.NewUS, figure) }),
		numberColumn("new/old", cases, func(c record.ComparedCase) string { return ifKnown(c.Ratio, ratio) }),
		numberColumn("interval", cases, func(c record.ComparedCase) string {
			return ifKnown(c.Interval, func(i record.Interval) string { return ratio(i.Low) + "-" + ratio(i.High) })
		}))
	d.add(captionBlock, faint, caption)
	d.addWithFootnotes(t, mapped(cases, func(c record.ComparedCase) []footnote {
		return append(footnotes(string(c.Verdict), changeCell(c).tone, c.Reason), footnotes("warning", caution, c.Warnings...)...)
	}))
}

func changeCell(c record.ComparedCase) cell {
	if c.Fails {
		return cell{text: string(c.Verdict) + " (fails)", tone: bad}
	}
	tones := map[record.Change]tone{
		record.ChangeFaster: good, record.ChangeSlower: caution, record.ChangeInconclusive: caution, record.ChangeSkipped: faint,
	}
	return cell{text: string(c.Verdict), tone: tones[c.Verdict]}
}

func (d *document) gateOutcome(c *record.Comparison) {
	verdicts := grouped(failingFirst(c), func(one record.ComparedCase) record.Change { return one.Verdict })
	tally := strings.Join(mapped(verdicts, func(same []record.ComparedCase) string {
		return fmt.Sprintf("%d %s", len(same), same[0].Verdict)
	}), ", ")
	rule := fmt.Sprintf("slowdown limit %.4g%%", 100*c.MaxSlowdown)
	if c.Strict {
		rule += ", strict"
	}
	tally += " (" + rule + ")"
	suspects := filtered(c.Cases, func(one record.ComparedCase) bool { return one.MayBeSlower(c.MaxSlowdown) })
	switch {
	case c.Inconclusive():
		d.conclude(bad, inconclusiveText(c, tally))
	case slices.ContainsFunc(c.Cases, func(one record.ComparedCase) bool { return one.Fails }):
		d.conclude(bad, "FAILED: "+tally)
	case !c.Passed:
		d.conclude(bad, "FAILED: "+tally+"; "+c.Reason)
	case !c.Judged:
		d.conclude(caution, "NOTHING JUDGED: "+tally+"; "+c.Reason)
	case len(suspects) > 0:
		d.conclude(caution, fmt.Sprintf("PASSED, but with %s past the limit: %s", counted(len(suspects), "inconclusive case"), tally))
	case slices.ContainsFunc(c.Cases, func(one record.ComparedCase) bool { return one.Verdict == record.ChangeInconclusive }):
		d.conclude(caution, "PASSED, but not every case was judged: "+tally)
	default:
		d.conclude(good, "PASSED: "+tally)
	}
}

// inconclusiveText leaves the reason of a case in doubt to its footnote.
func inconclusiveText(c *record.Comparison, tally string) string {
	if count := len(filtered(c.Cases, func(one record.ComparedCase) bool { return one.InDoubt })); count > 0 {
		return "INCONCLUSIVE, as " + counted(count, "result") + " could not be judged: " + tally + "; --allow-inconclusive lets that pass"
	}
	return "INCONCLUSIVE: " + tally + "; " + c.Reason
}

func comparisonCSV(c *record.Comparison) table {
	type row = record.ComparedCase
	rows, warnings := c.Cases, comparisonWarnings(c)
	if !c.Judged {
		warnings = append(slices.Clip(warnings), c.Reason)
	}
	return table{columns: slices.Concat([]column{
		textColumn("case", rows, func(r row) string { return r.Label }),
		textColumn("device", rows, func(r row) string { return verbatim(r.Device) }),
		textColumn("verdict", rows, func(r row) string { return string(r.Verdict) }),
		textColumn("fails", rows, func(r row) string { return verbatim(r.Fails) }),
		textColumn("old_us", rows, func(r row) string { return ifKnown(r.OldUS, exact) }),
		textColumn("new_us", rows, func(r row) string { return ifKnown(r.NewUS, exact) }),
		textColumn("ratio", rows, func(r row) string { return ifKnown(r.Ratio, exact) }),
	}, intervalColumns("ratio", rows, func(r row) *record.Interval { return r.Interval }), []column{
		textColumn("reason", rows, func(r row) string { return r.Reason }),
		textColumn("notes", rows, func(row) string { return csvList(c.Notes) }),
		textColumn("warnings", rows, func(r row) string { return csvList(warnings, r.Warnings) }),
		textColumn("output_changed", rows, func(r row) string { return verbatim(r.OutputChanged) }),
		textColumn("in_doubt", rows, func(r row) string { return verbatim(r.InDoubt) }),
	})}
}
