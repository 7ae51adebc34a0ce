package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cudakit/internal/result/record"
)

// footnote is text about a row, shown below the table.
type footnote struct {
	label string
	tone  tone
	text  string
	fact  record.Fact // of a note
}

func footnotes(label string, tone tone, texts ...string) []footnote {
	texts = filtered(texts, func(text string) bool { return text != "" })
	return mapped(texts, func(text string) footnote { return footnote{label: label, tone: tone, text: text} })
}

// addWithFootnotes adds a table with each row's footnotes beneath it, each said once. A footnote on every
// row needs no mark.
func (d *document) addWithFootnotes(t table, byRow [][]footnote) {
	byRow = mergeNotes(mapped(byRow, distinct))
	var notes []block
	marks := map[footnote]int{}
	all := slices.Concat(byRow...)
	// What went wrong comes before what is merely noted.
	all = slices.Concat(filtered(all, func(f footnote) bool { return f.tone != faint }), filtered(all, func(f footnote) bool { return f.tone == faint }))
	for _, same := range grouped(all, func(r footnote) footnote { return r }) {
		note := block{kind: noteBlock, label: same[0].label, tone: same[0].tone, text: same[0].text}
		if len(same) < len(byRow) {
			marks[same[0]] = len(marks) + 1
			note.label = fmt.Sprintf("(%d) %s", len(marks), note.label)
		}
		notes = append(notes, note)
	}
	see := column{header: "see", cells: mapped(byRow, func(row []footnote) cell {
		numbers := filtered(mapped(row, func(r footnote) int { return marks[r] }), func(number int) bool { return number > 0 })
		return cell{text: around("(", inRuns(numbers), ")"), tone: caution}
	})}
	// The marks go before the bars, since what follows those may be split off into a further table.
	at := slices.IndexFunc(t.columns, column.isBars)
	if at < 0 {
		at = len(t.columns)
	}
	if len(marks) > 0 {
		t.columns = slices.Insert(t.columns, at, see)
	}
	d.addTable(t)
	d.blocks = append(d.blocks, notes...)
}

// inRuns lists numbers in order, as in "1,3-6".
func inRuns(numbers []int) string {
	slices.Sort(numbers)
	var parts []string
	for len(numbers) > 0 {
		run := 1
		for run < len(numbers) && numbers[run] == numbers[0]+run {
			run++
		}
		if run < 3 {
			run = 1
			parts = append(parts, strconv.Itoa(numbers[0]))
		} else {
			parts = append(parts, fmt.Sprintf("%d-%d", numbers[0], numbers[run-1]))
		}
		numbers = numbers[run:]
	}
	return strings.Join(parts, ",")
}
