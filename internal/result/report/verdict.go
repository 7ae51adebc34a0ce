package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cudakit/internal/result/record"
)

// statusOf is Failed for a wrong result, even if its record says ok.
func statusOf(r record.Result) record.Status {
	if r.Wrong() {
		return record.Failed
	}
	return r.Status
}

func isOK(r record.Result) bool { return statusOf(r) == record.OK }

// isReference is true for what gave the right answer and was timed too. Nothing could verify it.
func isReference(r record.Result) bool { return r.Role == record.RoleReference }

func statusCell(r record.Result) cell {
	status := statusOf(r)
	tones := map[record.Status]tone{record.OK: good, record.Failed: bad, record.NotRun: caution}
	return cell{text: string(status), tone: cmp.Or(tones[status], faint)}
}

// verifiedWay is "" for a result that was not verified.
func verifiedWay(r record.Result) string {
	if restsOnAssumptions(r) {
		return "with assumptions"
	}
	return map[record.Verdict]string{
		record.VerifiedFull: "in full", record.VerifiedPartial: "in part",
		record.VerifiedSample: "on a sample", record.VerifiedStatistical: "statistically",
	}[r.Verified]
}

// restsOnAssumptions is true for a result that must not be called verified in full, though its record says so.
func restsOnAssumptions(r record.Result) bool {
	return r.Verified == record.VerifiedFull && len(r.Assumes) > 0
}

func assumedKinds(r record.Result) string { return strings.Join(r.AssumedKinds(), ", ") }

// briefVerdict is for a narrow column.
func briefVerdict(r record.Result) string {
	switch {
	case isReference(r):
		return "reference"
	case restsOnAssumptions(r):
		return "assumes " + assumedKinds(r)
	}
	return string(r.Verified)
}

func assumptionText(a record.Assumption) string {
	return string(a.Kind) + ": it fails " + a.Detail + around("; to see that, run ", a.Command, "")
}

// assumptionLines are for the formats that have no footnotes.
func assumptionLines(r record.Result) []string {
	return mapped(r.Assumes, func(a record.Assumption) string { return "assumes " + assumptionText(a) })
}

// verification sums up the results that are ok, as in "verified in full or on a sample".
func verification(results ...record.Result) string {
	if len(results) == 1 && isOK(results[0]) && isReference(results[0]) {
		return "the reference"
	}
	ways := distinct(mapped(filtered(results, func(r record.Result) bool { return isOK(r) && !isReference(r) }), verifiedWay))
	text := around("verified ", joined(" or ", ways...), "")
	if slices.Contains(ways, "") {
		return joined(", or ", text, "not verified")
	}
	return text
}

// verdictCell says how an ok result was verified, and gives the status of any other.
func verdictCell(r record.Result) cell {
	verdict := statusCell(r)
	if isOK(r) {
		verdict.text = verification(r)
		if isReference(r) {
			verdict.tone = plain
		} else if verifiedWay(r) == "" || r.Verified == record.VerifiedPartial || restsOnAssumptions(r) {
			verdict.tone = caution
		}
		if restsOnAssumptions(r) {
			verdict.text = "verified, assuming " + assumedKinds(r)
		}
	}
	return verdict
}

func errorFigure(v float64) string {
	if record.Finite(v) == nil {
		return "unknown"
	}
	return strconv.FormatFloat(v, 'g', 2, 64)
}

func toleranceShare(share float64) string { return cmp.Or(percent(100*share), "an unknown share") }

func errorText(e record.WorstError) string {
	if e.Absolute == 0 {
		return "0"
	}
	return fmt.Sprintf("%s (relative %s), %s of the tolerance", errorFigure(e.Absolute), errorFigure(e.Relative), toleranceShare(e.ShareOfTolerance))
}

// worstErrorText is the error of the result that came closest to its tolerance.
func worstErrorText(results ...record.Result) string {
	results = filtered(results, func(r record.Result) bool { return r.Error != nil })
	if len(results) == 0 {
		return ""
	}
	worst := slices.MaxFunc(results, func(a, b record.Result) int { return cmp.Compare(a.Error.ShareOfTolerance, b.Error.ShareOfTolerance) })
	return "worst error " + errorText(*worst.Error)
}

func errorColumns(results []record.Result) []column {
	return []column{absoluteError.column(results), shareOfTolerance.column(results)}
}

func uncheckedText(r record.Result) string {
	return around("not compared: ", strings.Join(r.Unchecked, ", "), "")
}

// resultFootnotes are a result's footnotes in a table.
func resultFootnotes(r record.Result) []footnote {
	status := statusCell(r)
	return slices.Concat(footnotes(status.text, status.tone, r.Reason), footnotes("partial", caution, uncheckedText(r)),
		footnotes("assumes", caution, mapped(r.Assumes, assumptionText)...), footnotes("warning", caution, r.Warnings.Texts()...), noteFootnotes(r.Notes))
}
