package report

import (
	"regexp"
	"slices"
	"strings"
)

// A record has a note for each guess and each comparison. People get those of one kind as one line.

const (
	guessPrefix  = "guessed: "
	inputsPrefix = "also compared on "
)

// comparisonNote matches the buffer, and what it is compared with.
var comparisonNote = regexp.MustCompile(`^(\S+) is (compared with .*)$`)

// noteKind is the same for the notes that can be said as one. part is what each adds.
func noteKind(f footnote) (kind, part string) {
	if f.label != "note" {
		return "", ""
	}
	for _, prefix := range []string{guessPrefix, inputsPrefix} {
		if rest, found := strings.CutPrefix(f.text, prefix); found {
			return prefix, rest
		}
	}
	if match := comparisonNote.FindStringSubmatch(f.text); match != nil {
		return match[2], match[1]
	}
	return "", ""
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
	for _, same := range grouped(distinct(slices.Concat(byRow...)), func(f footnote) [2]string {
		kind, _ := noteKind(f)
		return [2]string{kind, verbatim(rowsWith[f])}
	}) {
		whole, isMerged := joinNotes(same)
		for _, f := range same {
			if merged[f] = f; isMerged {
				merged[f] = whole
			}
		}
	}
	return mapped(byRow, func(row []footnote) []footnote {
		return distinct(mapped(row, func(f footnote) footnote { return merged[f] }))
	})
}

// joinNotes takes notes of one kind, and reports whether they can be said as one.
func joinNotes(same []footnote) (whole footnote, isMerged bool) {
	whole = same[0]
	parts := mapped(same, func(f footnote) string { _, part := noteKind(f); return part })
	switch kind, _ := noteKind(whole); {
	case kind == "":
		return whole, false
	case kind == guessPrefix:
		whole.label, whole.text = "guessed", strings.Join(parts, "; ")
	case kind == inputsPrefix:
		whole.text = kind + strings.Join(parts, "; on ")
	case len(parts) > 1:
		whole.text = strings.Join(parts, ", ") + " are " + kind
	}
	return whole, true
}
