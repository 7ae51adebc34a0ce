package report

import "slices"

const (
	pageWidth = 100
	columnGap = 2
	fullBar   = 16
	// Text is wrapped, and bars are shortened, down to these widths before a table is split.
	minTextWidth = 24
	shortestBar  = 8
)

// sizedColumn is a column and the width that it is drawn in.
type sizedColumn struct {
	column
	width int
}

// fit lays a table out in pageWidth: on one page if its optional columns make the room, and else whole.
func fit(t table) [][]sizedColumn {
	whole := split(t)
	pages := whole
	for _, header := range t.optional {
		if len(pages) > 1 {
			t.columns = filtered(t.columns, func(c column) bool { return c.header != header })
			pages = split(t)
		}
	}
	if len(pages) > 1 {
		return whole
	}
	return pages
}

// fitsUnwrapped reports whether every cell can have its text on one line.
func (t table) fitsUnwrapped() bool {
	width := -columnGap
	for _, c := range t.columns {
		width += columnGap + c.naturalWidth()
	}
	return width <= pageWidth
}

// split sends the columns that find no room to further tables, which repeat the keys.
func split(t table) [][]sizedColumn {
	columns := mapped(t.columns, func(c column) sizedColumn { return sizedColumn{c, c.naturalWidth()} })
	keys, rest := columns[:min(t.keys, len(columns))], columns[min(t.keys, len(columns)):]
	var pages [][]sizedColumn
	for len(pages) == 0 || len(rest) > 0 {
		taken := min(1, len(rest))
		for taken < len(rest) && shrink(slices.Concat(keys, rest[:taken+1]), sizedColumn.minWrappedWidth) {
			taken++
		}
		// What follows the bars belongs together, so the split is there if it must be anywhere.
		if bars := slices.IndexFunc(rest[:taken], sizedColumn.isBars); bars >= 0 && taken < len(rest) {
			taken = bars + 1
		}
		page := slices.Concat(keys, rest[:taken])
		// The bars shrink first, then the text wraps, and only then does anything get too narrow to read well.
		if !shrink(page, sizedColumn.barWidth) && !shrink(page, sizedColumn.minWrappedWidth) {
			shrink(page, func(sizedColumn) int { return 2 })
		}
		pages = append(pages, page)
		rest = rest[taken:]
	}
	return pages
}

// shrink narrows the widest columns until the page fits or all are at their least, and says which.
func shrink(page []sizedColumn, least func(sizedColumn) int) bool {
	floors := mapped(page, least)
	excess := columnGap*(len(page)-1) - pageWidth
	for i := range page {
		page[i].width = min(page[i].width, pageWidth)
		excess += page[i].width
	}
	for ; excess > 0; excess-- {
		widest := -1
		for i, c := range page {
			if c.width > floors[i] && (widest < 0 || c.width > page[widest].width) {
				widest = i
			}
		}
		if widest < 0 {
			return false
		}
		page[widest].width--
	}
	return true
}

func (c column) naturalWidth() int {
	if c.isBars() {
		return fullBar
	}
	width := displayWidth(printable(c.header))
	for _, one := range c.cells {
		width = max(width, displayWidth(printable(one.text)))
	}
	return width
}

func (c sizedColumn) barWidth() int {
	if c.isBars() {
		return shortestBar
	}
	return c.width
}

func (c sizedColumn) minWrappedWidth() int {
	if c.unbroken {
		return min(c.width, pageWidth-minTextWidth)
	}
	return min(c.barWidth(), minTextWidth)
}
