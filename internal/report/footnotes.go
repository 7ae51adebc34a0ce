package report

import (
	"slices"
	"strconv"
	"strings"
)

// remark is something to say about a row that has no room in it.
type remark struct {
	label string
	tone  tone
	text  string
}

func remarks(label string, tone tone, texts ...string) []remark {
	texts = filtered(texts, func(text string) bool { return text != "" })
	return mapped(texts, func(text string) remark { return remark{label, tone, text} })
}

// addAnnotated adds a table with each row's remarks beneath it, each said once. A remark on every
// row needs no mark.
func (d *document) addAnnotated(t table, byRow [][]remark) {
	byRow = mapped(byRow, distinct)
	var footnotes []block
	marks := map[remark]string{}
	for _, same := range grouped(slices.Concat(byRow...), func(r remark) remark { return r }) {
		note := block{kind: noteBlock, label: same[0].label, tone: same[0].tone, text: same[0].text}
		if len(same) < len(byRow) {
			marks[same[0]] = strconv.Itoa(len(marks) + 1)
			note.label = "(" + marks[same[0]] + ") " + note.label
		}
		footnotes = append(footnotes, note)
	}
	see := column{header: "see", cells: mapped(byRow, func(row []remark) cell {
		numbers := strings.Fields(strings.Join(mapped(row, func(r remark) string { return marks[r] }), " "))
		return cell{text: around("(", strings.Join(numbers, ","), ")"), tone: caution}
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
	d.blocks = append(d.blocks, footnotes...)
}
