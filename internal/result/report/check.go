package report

import (
	"slices"
	"strings"

	"cudakit/internal/result/record"
)

// verdicts is the view of `check`: a verdict for each case, and no times.
func (d *document) verdicts(r *record.Record) {
	all := mapped(resultsOf(r), func(result record.Result) record.Result {
		result.Cache = "" // it matters only to a time
		return result
	})
	d.conclude(overallVerdict(all, r.Unfinished))
	if len(all) == 1 {
		d.oneVerdict(all[0])
	} else {
		for _, part := range splitByKernel(all) {
			d.results(part, d.verdictTable)
		}
	}
	if hadNoReference(all) {
		d.add(textBlock, faint, "To verify a result, give --reference, --expect or a second kernel to compare it with.")
	}
}

// concludeTrouble says first that a case of a table of times has failed, or proves nothing.
func (d *document) concludeTrouble(r *record.Record) {
	all := filtered(resultsOf(r), func(result record.Result) bool { return !isReference(result) })
	if slices.ContainsFunc(all, func(result record.Result) bool { return statusOf(result) == record.Failed || result.Inconclusive }) {
		d.conclude(overallVerdict(all, r.Unfinished))
	}
}

func overallVerdict(all []record.Result, unfinished bool) (tone, string) {
	words := mapped(all, func(r record.Result) string {
		if isOK(r) && len(all) > 1 {
			return verification(r)
		}
		return verdictCell(r).text
	})
	tally := strings.Join(mapped(grouped(words, func(word string) string { return word }), func(same []string) string {
		return thousands(int64(len(same))) + " " + same[0]
	}), ", ")
	assuming := func(r record.Result) bool { return isOK(r) && restsOnAssumptions(r) }
	has := func(t tone) bool {
		return slices.ContainsFunc(all, func(r record.Result) bool { return verdictCell(r).tone == t && !assuming(r) })
	}
	switch {
	case has(bad):
		return bad, "FAILED: " + tally
	case slices.ContainsFunc(all, func(r record.Result) bool { return r.Inconclusive }):
		return caution, "INCONCLUSIVE: " + tally
	case has(caution) || !has(good) && !slices.ContainsFunc(all, assuming) || unfinished:
		return caution, "NOT FULLY CHECKED: " + tally
	case slices.ContainsFunc(all, assuming):
		return caution, "PASSED WITH ASSUMPTIONS: " + tally
	}
	return good, "PASSED: " + tally
}

// oneVerdict needs no table: a line for the case, one for each thing to act on, one for the guesses and one
// for any other notes.
func (d *document) oneVerdict(r record.Result) {
	d.unwrapped = isOK(r)
	t, caption := caseTable([]record.Result{r})
	name := joined(" ", mapped(t.columns, func(c column) string { return c.cells[0].text })...)
	d.add(textBlock, plain, joined(": ", joined(", ", name, caption), worstErrorText(r)))
	var notes []string
	for _, f := range mergeNotes([][]footnote{distinct(resultFootnotes(r))})[0] {
		if f.label == noteLabel && !d.verbose {
			notes = append(notes, f.text)
		} else {
			d.note(f.label, f.tone, f.text)
		}
	}
	d.note(noteLabel, faint, strings.Join(notes, "; "))
}

func (d *document) verdictTable(results []record.Result) {
	t, caption := caseTable(results)
	t.columns = slices.Insert(t.columns, 0, column{header: "verdict", cells: mapped(results, verdictCell)})
	t.keys++
	t.add(errorColumns(results)...)
	d.add(captionBlock, faint, caption)
	d.addWithFootnotes(t, mapped(results, resultFootnotes))
}

// hadNoReference is true if nothing is verified and no warning says why.
func hadNoReference(results []record.Result) bool {
	return len(results) > 0 && !slices.ContainsFunc(results, func(r record.Result) bool {
		return !isOK(r) || verifiedWay(r) != "" || r.Warnings.Has(record.CodeNotVerified)
	})
}
