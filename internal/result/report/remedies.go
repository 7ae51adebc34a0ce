package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/result/record"
)

func isOffered(m record.Remedy) bool { return m.Offered }

// remedyNotes say which changes of flags `explain` tried, and what came of each.
func remedyNotes(r record.Result) (notes document) {
	notes.note("faster", good, mapped(filtered(r.Tried, isOffered), remedySentence)...)
	notes.note("no gain", faint, withoutGain(r.Tried))
	if r.Explanation != nil {
		notes.note("ruled out", faint, mapped(r.Explanation.Rejected, rejectedSentence)...)
	}
	return notes
}

func remedyLines(r record.Result) []string {
	return mapped(remedyNotes(r).blocks, func(b block) string { return b.label + ": " + b.text })
}

func remedySentence(m record.Remedy) string {
	text := fmt.Sprintf("`%s` makes it %.2f times as fast%s, and passes the check.", m.Change, m.Speedup, around(", at ", ifKnown(m.TimeUS, figure), " µs"))
	switch {
	case m.Error == nil:
	case m.ErrorBefore != nil && *m.ErrorBefore == *m.Error:
		text += " The worst error stays the same."
	case m.ErrorBefore != nil:
		text += fmt.Sprintf(" The worst error goes from %s to %s.", errorText(*m.ErrorBefore), errorText(*m.Error))
	case m.Error.Absolute == 0:
		text += " The output stays the same."
	default:
		text += fmt.Sprintf(" The output moves by up to %s.", errorText(*m.Error))
	}
	for _, a := range m.Assumes {
		text += fmt.Sprintf(" It brings an assumption (%s): %s.", a.Kind, strings.TrimSuffix(a.Detail, "."))
	}
	return text
}

func withoutGain(tried []record.Remedy) string {
	tried = filtered(tried, func(m record.Remedy) bool { return !m.Offered })
	return strings.Join(mapped(tried, func(m record.Remedy) string { return fmt.Sprintf("`%s` (%.2fx)", m.Change, m.Speedup) }), ", ")
}

func rejectedSentence(m record.Rejected) string { return fmt.Sprintf("`%s`: %s", m.Change, m.Reason) }

// instructions shows what a kernel that is bound by compute spends them on.
func (d *document) instructions(k record.KernelProfile) {
	const leastPercent, mostLines = 3, 3
	if k.Bound != record.BoundCompute {
		return
	}
	mix := filtered(k.Mix, func(c record.InstructionClass) bool { return c.Percent >= leastPercent })
	lines := filtered(k.Lines, func(l record.SourceLine) bool { return l.InstructionsPercent >= leastPercent })
	slices.SortStableFunc(lines, func(a, b record.SourceLine) int { return cmp.Compare(b.InstructionsPercent, a.InstructionsPercent) })
	var rows facts
	rows.add("instructions", strings.Join(mapped(mix, func(c record.InstructionClass) string { return wholePercent(c.Percent) + " " + c.Name }), ", "))
	for _, l := range lines[:min(len(lines), mostLines)] {
		rows.add(wholePercent(l.InstructionsPercent)+" of them", fmt.Sprintf("%s:%d  %s", l.File, l.Line, strings.TrimSpace(l.Source)))
	}
	d.addTable(rows.table())
}
