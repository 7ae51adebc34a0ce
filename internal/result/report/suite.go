package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/result/record"
)

// suiteRow is a result with its comparison. A case that is missing has only the comparison.
type suiteRow struct {
	record.Result
	compared *record.ComparedCase // nil without --against
	// setting tells it from the other rows of its case.
	setting string
}

func suiteRows(r *record.Record) []suiteRow {
	compared := map[string]*record.ComparedCase{}
	cases := cmp.Or(r.Comparison, &record.Comparison{}).Cases
	for i := range cases {
		compared[cases[i].Key()] = &cases[i]
	}
	rows := mapped(resultsOf(r), func(result record.Result) suiteRow {
		return suiteRow{Result: result, compared: compared[result.Key()]}
	})
	for _, row := range rows {
		delete(compared, row.Key())
	}
	for i, c := range cases {
		if compared[c.Key()] != nil {
			result := record.Result{Case: c.Case, Kernel: c.Kernel, Variant: c.Variant, Params: c.Params, Cache: c.Cache, Device: c.Device, Status: record.Skipped}
			rows = append(rows, suiteRow{Result: result, compared: &cases[i]})
		}
	}
	return rows
}

func (r suiteRow) fails() bool {
	return statusOf(r.Result) == record.Failed || isNotRun(r.Result) || r.compared != nil && r.compared.Fails
}

// change is the comparison's verdict, or "" if that says no more than the status.
func (r suiteRow) change() record.Change {
	c := r.compared
	if c == nil || statusOf(r.Result) == record.Failed || isNotRun(r.Result) || c.Verdict == record.ChangeSkipped && !c.Fails {
		return ""
	}
	return c.Verdict
}

func (r suiteRow) outcome() cell {
	switch {
	case r.change() == "":
		return statusCell(r.Result)
	case r.compared.OutputChanged && r.compared.Fails:
		return cell{text: "changed (fails)", tone: bad}
	}
	return changeCell(*r.compared)
}

func (r suiteRow) checked() cell {
	switch {
	case !isOK(r.Result):
		return cell{}
	case isReference(r.Result):
		return cell{text: briefVerdict(r.Result)}
	case restsOnAssumptions(r.Result):
		return cell{text: briefVerdict(r.Result), tone: caution}
	case r.compared != nil && r.compared.OldIsReference && r.Verified == record.VerifiedFull:
		return cell{text: "as old"}
	case r.Verified == record.VerifiedNone, r.Verified == "", r.Verified == record.VerifiedPartial:
		return cell{text: string(cmp.Or(r.Verified, record.VerifiedNone)), tone: caution}
	}
	return cell{text: string(r.Verified)}
}

// footnotes leave out the guesses of a row that passed, of which a suite has too many to read.
func (r suiteRow) footnotes(verbose bool) []footnote {
	result := r.Result
	if statusOf(result) != record.Failed && !verbose {
		result.Notes = nil
	}
	all := resultFootnotes(result)
	if c := r.compared; c != nil {
		if c.Reason != r.Reason && (c.Verdict != record.ChangeSame || c.Ratio != nil) {
			all = append(footnotes(string(c.Verdict), changeCell(*c).tone, c.Reason), all...)
		}
		all = append(all, footnotes("warning", caution, c.Warnings...)...)
	}
	return all
}

// suite is the view of `test`: the failures, and then the rest.
func (d *document) suite(r *record.Record, format Format) {
	var rows []suiteRow
	for _, same := range grouped(suiteRows(r), func(row suiteRow) string { return row.Case }) {
		rows = append(rows, withSettings(same)...)
	}
	d.suiteOutcome(r, rows)
	if c := r.Comparison; c != nil {
		against := around("", r.Suite.Against, around(" (", r.Suite.Commit[:min(12, len(r.Suite.Commit))], "), in turns with the present code"))
		if r.Suite.Commit == "" {
			against = joined(": ", against, originText(c.Old))
		}
		d.note("against", faint, against)
		d.note("note", caution, c.Notes...)
		d.warn(c.Warnings...)
	}
	shown := slices.Clone(rows)
	if format == Markdown && len(rows) > commentRows {
		slices.SortStableFunc(shown, func(a, b suiteRow) int { return a.rank() - b.rank() })
		shown = shown[:commentRows]
		d.add(textBlock, plain, fmt.Sprintf("These are %d of %d results, failing and changed ones first; --format html has them all.", len(shown), len(rows)))
	}
	failures, rest := filtered(shown, suiteRow.fails), filtered(shown, func(row suiteRow) bool { return !row.fails() })
	if len(failures) > 0 {
		if len(rest) > 0 {
			d.add(headingBlock, plain, "Not passed")
		}
		d.suiteTable(failures)
		if len(rest) > 0 {
			d.add(headingBlock, plain, "The rest")
		}
	}
	d.suiteTable(rest)
	if format == Markdown {
		d.shortenNotes()
	}
}

func (r suiteRow) rank() int {
	switch {
	case r.fails():
		return 0
	case r.change() == record.ChangeSame, r.change() == "" && isOK(r.Result):
		return 2
	}
	return 1
}

// shortenNotes keeps a comment within GitHub's limit, however much a compiler had to say.
func (d *document) shortenNotes() {
	const most, least = 30_000, 100
	notes := filtered(d.blocks, func(b block) bool { return b.kind == noteBlock })
	share := max(least, most/max(1, len(notes)))
	for i, b := range d.blocks {
		if b.kind == noteBlock && len(b.text) > share {
			d.blocks[i].text = strings.ToValidUTF8(b.text[:share], "") + "…"
		}
	}
}

// withSettings names each row of a case by what varies within it, or else by its kernel and size.
func withSettings(rows []suiteRow) []suiteRow {
	attributes := attributesOf(mapped(rows, func(row suiteRow) record.Result { return row.Result }))
	if differing := varying(attributes); len(differing) > 0 {
		// Where n follows from the arguments, they say it better.
		attributes = filtered(differing, func(a attribute) bool { return a.header != "n" })
		if len(distinct(mapped(indexes(rows), func(i int) string { return phrases(attributes, i) }))) < len(rows) {
			attributes = differing
		}
	} else {
		attributes = filtered(attributes, func(a attribute) bool { return slices.Contains([]string{"kernel", "n", "rows", "cols"}, a.header) })
	}
	for i := range rows {
		rows[i].setting = phrases(attributes, i)
		if rows[i].setting == rows[i].Case {
			rows[i].setting = rows[i].Variant
		}
	}
	return rows
}

func (d *document) suiteTable(rows []suiteRow) {
	if len(rows) == 0 {
		return
	}
	compared := func(header string, text func(record.ComparedCase) string) column {
		return numberColumn(header, rows, func(r suiteRow) string { return ifKnown(r.compared, text) })
	}
	results := mapped(rows, func(r suiteRow) record.Result { return r.Result })
	t := table{optional: []string{bandwidth.header, "interval", "old µs"}}
	t.add(textColumn("case", rows, func(r suiteRow) string { return r.Case }), textColumn("setting", rows, func(r suiteRow) string { return r.setting }))
	t.keys = len(t.columns)
	t.add(column{header: "outcome", cells: mapped(rows, suiteRow.outcome)}, column{header: "checked", cells: mapped(rows, suiteRow.checked)},
		timeUS.column(results), bandwidth.column(results),
		compared("old µs", func(c record.ComparedCase) string { return ifKnown(c.OldUS, figure) }),
		compared("change", func(c record.ComparedCase) string { return ifKnown(c.Ratio, changeText) }),
		compared("interval", func(c record.ComparedCase) string {
			return ifKnown(c.Interval, func(i record.Interval) string { return changeText(i.Low) + " to " + changeText(i.High) })
		}))
	d.addWithFootnotes(t, mapped(rows, func(r suiteRow) []footnote { return r.footnotes(d.verbose) }))
}

// changeText is a ratio of times as a change, so that + is slower.
func changeText(ratio float64) string {
	if ratio >= 10 {
		return figure(ratio) + "x"
	}
	return strings.Replace(fmt.Sprintf("%+.1f%%", 100*(ratio-1)), "-0.0", "+0.0", 1)
}

func (d *document) suiteOutcome(r *record.Record, rows []suiteRow) {
	ranked := slices.SortedStableFunc(slices.Values(rows), func(a, b suiteRow) int { return a.rank() - b.rank() })
	tally := strings.Join(mapped(grouped(ranked, func(row suiteRow) string { return row.outcome().text }), func(same []suiteRow) string {
		return thousands(int64(len(same))) + " " + same[0].outcome().text
	}), ", ")
	cases := counted(len(grouped(rows, func(row suiteRow) string { return row.Case })), "case")
	tally = joined(" in ", cmp.Or(tally, "no result"), cases) + ifKnown(r.Shard, func(s record.Shard) string { return " of shard " + s.String() })
	var gaps []string
	if count := len(filtered(rows, func(row suiteRow) bool { return row.checked().tone == caution })); count > 0 {
		gaps = append(gaps, counted(count, "result")+" not fully checked")
	}
	hasRatio := func(row suiteRow) bool { return row.change() == record.ChangeInconclusive && row.compared.Ratio != nil }
	if c := r.Comparison; c != nil && !c.Judged && len(rows) > 0 && !slices.ContainsFunc(rows, hasRatio) {
		gaps = append(gaps, "nothing compared")
	} else if count := len(filtered(rows, func(row suiteRow) bool { return row.change() == record.ChangeInconclusive })); count > 0 {
		gaps = append(gaps, counted(count, "result")+" not judged")
	}
	switch {
	case slices.ContainsFunc(rows, func(row suiteRow) bool { return row.fails() && !isNotRun(row.Result) }):
		d.conclude(bad, "FAILED: "+tally)
	case !r.Finished() || slices.ContainsFunc(rows, suiteRow.fails):
		d.conclude(bad, "UNFINISHED: "+tally)
	case len(r.MissingShards) > 0:
		d.conclude(bad, fmt.Sprintf("INCOMPLETE, with %s missing: %s", counted(len(r.MissingShards), "shard"), tally))
	case r.Suite.Against != "" && r.Comparison == nil:
		d.conclude(bad, "NOT COMPARED: "+tally)
	case r.Comparison != nil && r.Comparison.Inconclusive():
		d.conclude(bad, inconclusiveText(r.Comparison, tally))
	case r.Comparison != nil && !r.Comparison.Passed:
		d.conclude(bad, "FAILED: "+tally+"; "+r.Comparison.Reason)
	case slices.ContainsFunc(rows, func(row suiteRow) bool { return row.Inconclusive }):
		d.conclude(caution, "INCONCLUSIVE, as a reference proved nothing: "+tally)
	case len(gaps) > 0:
		d.conclude(caution, "PASSED, but with "+strings.Join(gaps, " and ")+": "+tally)
	default:
		d.conclude(good, "PASSED: "+tally)
	}
}

// unjudged says why a record's gate did not pass although none of its rows fails, or is empty.
func unjudged(r *record.Record) string {
	c := r.Comparison
	if c == nil && r.Suite != nil && r.Suite.Against != "" {
		return "nothing was compared with " + r.Suite.Against
	}
	if c == nil || slices.ContainsFunc(c.Cases, func(one record.ComparedCase) bool { return one.Fails }) || c.Passed {
		return ""
	}
	return c.Reason
}

// junitCase fails a result that passed if the gate does.
func (r suiteRow) junitCase() junitCase {
	c, compared := resultCase(r.Result), r.compared
	if compared == nil || c.Failure != nil || c.Error != nil {
		return c
	}
	c.Warnings = warningLines(slices.Concat(r.Warnings.Texts(), compared.Warnings)...)
	change := joined(": ", joined(" ", string(compared.Verdict), ifKnown(compared.Ratio, changeText)), compared.Reason)
	switch {
	case compared.Fails:
		c.Failure, c.Skipped = message(joined(": ", string(compared.Verdict), compared.Reason)), nil
	case compared.Verdict == record.ChangeMissing:
		c.Skipped = message(change)
	case c.Skipped == nil:
		c.Output = joined(", ", c.Output, printable(change))
	}
	return c
}
