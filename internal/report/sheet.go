package report

import (
	"io"
	"slices"
)

// Sheet is a titled table of plain text. A short row is filled with blanks.
type Sheet struct {
	Title      string
	Header     []string
	Rows       [][]string
	RightAlign []int // column indexes
}

// CheckSheetFormat refuses a format that WriteSheets cannot write.
func CheckSheetFormat(format Format) error {
	return checkFormat(format, "this listing", Table, CSV, Markdown)
}

// WriteSheets writes sheets one after another. CSV leaves out the titles, and puts an empty line
// between sheets.
func WriteSheets(w io.Writer, sheets []Sheet, o Options) error {
	if err := CheckSheetFormat(o.Format); err != nil {
		return err
	}
	if o.Format == CSV {
		return writeCSV(w, mapped(sheets, Sheet.table)...)
	}
	var d document
	for _, sheet := range sheets {
		d.add(headingBlock, plain, sheet.Title)
		d.addTable(sheet.table())
	}
	return d.write(w, o)
}

func (s Sheet) table() table {
	count := len(s.Header)
	for _, row := range s.Rows {
		count = max(count, len(row))
	}
	t := table{keys: 1}
	for i := range count {
		at := func(row []string) string {
			if i < len(row) {
				return row[i]
			}
			return ""
		}
		c := textColumn(at(s.Header), s.Rows, at)
		c.numeric = slices.Contains(s.RightAlign, i)
		t.columns = append(t.columns, c)
	}
	return t
}
