package report

import (
	"cmp"
	"slices"
	"strings"

	"cudakit/internal/result/record"
)

// A record has a note for each guess and each comparison. People get those of one kind as one line.

const noteLabel = "note"

func noteFootnotes(notes record.Notes) []footnote {
	return mapped(notes, func(n record.Note) footnote {
		return footnote{label: noteLabel, tone: faint, text: n.Text, fact: n.Fact}
	})
}

// mergeNotes replaces the notes of one kind by one, if the same rows have them. No row has a note twice.
func mergeNotes(byRow [][]footnote) [][]footnote {
	rowsWith := map[footnote][]int{}
	for i, row := range byRow {
		for _, f := range row {
			rowsWith[f] = append(rowsWith[f], i)
		}
	}
	merged := map[footnote]footnote{}
	for _, same := range grouped(distinct(slices.Concat(byRow...)), func(f footnote) [3]string {
		return [3]string{string(f.fact.Code), f.fact.Detail, verbatim(rowsWith[f])}
	}) {
		if whole, isMerged := joinNotes(same); isMerged {
			for _, f := range same {
				merged[f] = whole
			}
		}
	}
	return mapped(byRow, func(row []footnote) []footnote {
		return distinct(mapped(row, func(f footnote) footnote { return cmp.Or(merged[f], f) }))
	})
}

// joinNotes takes notes of one kind, and reports whether they can be said as one.
func joinNotes(same []footnote) (whole footnote, isMerged bool) {
	subjects := mapped(same, func(f footnote) string { return f.fact.Subject })
	whole = footnote{label: noteLabel, tone: faint}
	switch kind := same[0].fact; {
	case kind.Code == record.CodeGuessed:
		whole.label, whole.text = "guessed", strings.Join(subjects, "; ")
	case kind.Code == record.CodeAlsoComparedOn:
		whole.text = "also compared on " + strings.Join(subjects, "; on ")
	case kind.Code == record.CodeComparedWith && len(same) > 1:
		whole.text = strings.Join(subjects, ", ") + " are " + kind.Detail
	}
	return whole, whole.text != ""
}
