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

// CheckSheetFormat refuses a format that a listing does not have.
func CheckSheetFormat(format Format) error {
	return checkFormat(format, "this listing", PlainFormats()...)
}

// WriteSheets writes sheets one after another, or in CSV as one table. JSON is for the caller to
// write, from the data behind them.
func WriteSheets(w io.Writer, sheets []Sheet, o Options) error {
	if err := CheckSheetFormat(o.Format); err != nil {
		return err
	}
	if o.Format == CSV {
		return writeCSV(w, merged(sheets).table())
	}
	var d document
	for _, sheet := range sheets {
		d.add(headingBlock, plain, sheet.Title)
		d.addTable(sheet.table())
	}
	return d.write(w, o)
}

// merged has a column for each header of any sheet, after one for the sheet's title.
func merged(sheets []Sheet) Sheet {
	if len(sheets) == 1 {
		return sheets[0]
	}
	all := Sheet{Header: []string{"table"}}
	for _, sheet := range sheets {
		places := make([]int, 0, len(sheet.Header))
		columns := sheet.table().columns
		for _, c := range columns {
			at := slices.Index(all.Header, c.header)
			if at < 0 || slices.Contains(places, at) {
				at = len(all.Header)
				all.Header = append(all.Header, c.header)
			}
			places = append(places, at)
		}
		for i := range sheet.Rows {
			row := make([]string, len(all.Header))
			row[0] = sheet.Title
			for j, c := range columns {
				row[places[j]] = c.cells[i].text
			}
			all.Rows = append(all.Rows, row)
		}
	}
	return all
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
		c.unbroken = i == 0
		t.columns = append(t.columns, c)
	}
	return t
}
