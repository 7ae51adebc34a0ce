package report

import "slices"

const (
	pageWidth = 100
	columnGap = 2
	fullBar   = 16
	// Text is wrapped, and bars are shortened, down to these widths before a table is split.
	comfortableText = 24
	shortestBar     = 8
)

// sized is a column and the width that it is drawn in.
type sized struct {
	column
	width int
}

// fit lays a table out in pageWidth: on one page if its spare columns make the room, and else whole.
func fit(t table) [][]sized {
	whole := split(t)
	pages := whole
	for _, header := range t.spare {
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

// split sends the columns that find no room to further tables, which repeat the keys.
func split(t table) [][]sized {
	columns := mapped(t.columns, func(c column) sized { return sized{c, c.naturalWidth()} })
	keys, rest := columns[:min(t.keys, len(columns))], columns[min(t.keys, len(columns)):]
	var pages [][]sized
	for len(pages) == 0 || len(rest) > 0 {
		taken := min(1, len(rest))
		for taken < len(rest) && shrink(slices.Concat(keys, rest[:taken+1]), sized.comfortableWidth) {
			taken++
		}
		// What follows the bars belongs together, so the split is there if it must be anywhere.
		if bars := slices.IndexFunc(rest[:taken], sized.isBars); bars >= 0 && taken < len(rest) {
			taken = bars + 1
		}
		page := slices.Concat(keys, rest[:taken])
		_ = shrink(page, sized.barWidth) || shrink(page, sized.comfortableWidth) || shrink(page, func(sized) int { return 2 })
		pages, rest = append(pages, page), rest[taken:]
	}
	return pages
}

// shrink narrows the widest columns until the page fits or all are at their least, and says which.
func shrink(page []sized, least func(sized) int) bool {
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

func (c sized) barWidth() int {
	if c.isBars() {
		return shortestBar
	}
	return c.width
}

func (c sized) comfortableWidth() int { return min(c.barWidth(), comfortableText) }
