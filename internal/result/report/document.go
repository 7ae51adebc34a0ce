package report

import (
	"bytes"
	"cmp"
	"slices"
)

// document is what a view shows, before it is given a format. Its text is not yet escaped.
type document struct {
	blocks []block
	// The title and the answer come before the blocks, whenever they are added. The context is the machine, and
	// the warnings about the whole run.
	title           string
	answer, context []block

	forTerminal bool // where width and height are short, so some detail is summed up
	verbose     bool
	// unwrapped gives each note one line of a terminal, however long.
	unwrapped bool
}

func newDocument(o Options) *document {
	return &document{forTerminal: cmp.Or(o.Format, Table) == Table, verbose: o.Verbose || o.Format == HTML}
}

// aside returns the blocks that write adds, and leaves them out of the document.
func (d *document) aside(write func()) []block {
	start := len(d.blocks)
	write()
	written := slices.Clone(d.blocks[start:])
	d.blocks = d.blocks[:start]
	return written
}

// conclude adds a sentence to the answer.
func (d *document) conclude(tone tone, text string) {
	d.answer = append(d.answer, d.aside(func() { d.add(findingBlock, tone, text) })...)
}

// arrange puts all the parts among the blocks.
func (d *document) arrange() {
	title := d.aside(func() { d.add(titleBlock, plain, d.title) })
	if d.forTerminal {
		if len(d.context) > 0 && !d.unwrapped {
			d.blocks = append(d.blocks, block{kind: gapBlock})
		}
		d.blocks = slices.Concat(title, d.answer, d.blocks, d.context)
	} else {
		d.blocks = slices.Concat(title, d.answer, d.context, d.blocks)
	}
}

type blockKind int

const (
	titleBlock blockKind = iota
	headingBlock
	textBlock
	captionBlock // of the table that follows
	noteBlock    // an item of a list, after a label such as "warning"
	findingBlock
	commandBlock // never wrapped, so that it can be pasted
	tableBlock
	gapBlock   // a blank line in a terminal
	chartBlock // drawn in HTML alone
)

type block struct {
	kind  blockKind
	label string
	text  string
	tone  tone
	table table
	// figure writes the markup of a chartBlock.
	figure func(*bytes.Buffer) error
}

// tone is what a colour means.
type tone int

const (
	plain tone = iota
	good
	caution
	bad
	faint
	strong
)

type cell struct {
	text string
	tone tone
	bar  float64 // in (0, 1], drawn in place of the text
}

type column struct {
	header  string
	numeric bool // aligned right
	// unbroken has names that get pasted, so the table is split before they are wrapped.
	unbroken bool
	cells    []cell
}

type table struct {
	columns []column
	// keys is how many leading columns name a row. They repeat when a wide table is split.
	keys int
	// optional names the columns that a terminal gives up, in order, where that saves splitting the table.
	optional []string
}

// add leaves out a text block that has nothing to say.
func (d *document) add(kind blockKind, tone tone, text string) {
	if text != "" {
		d.blocks = append(d.blocks, block{kind: kind, tone: tone, text: text})
	}
}

func (d *document) note(label string, tone tone, texts ...string) {
	for _, text := range texts {
		if text != "" {
			d.blocks = append(d.blocks, block{kind: noteBlock, label: label, tone: tone, text: text})
		}
	}
}

func (d *document) warn(warnings ...string) { d.note("warning", caution, warnings...) }

func (d *document) addTable(t table) {
	if len(t.columns) > 0 {
		d.blocks = append(d.blocks, block{kind: tableBlock, table: t})
	}
}

func (d *document) addChart(c *chart) {
	if c != nil {
		d.addFigure(func(out *bytes.Buffer) error { return drawFigure(out, c) })
	}
}

func (d *document) addFigure(figure func(*bytes.Buffer) error) {
	d.blocks = append(d.blocks, block{kind: chartBlock, figure: figure})
}

// add appends the columns that are not blank.
func (t *table) add(columns ...column) {
	for _, c := range columns {
		if slices.ContainsFunc(c.cells, func(one cell) bool { return one.text != "" || one.bar > 0 }) {
			t.columns = append(t.columns, c)
		}
	}
}

func (t table) rowCount() int { return len(t.columns[0].cells) }

func (t table) hasHeader() bool {
	return slices.ContainsFunc(t.columns, func(c column) bool { return c.header != "" })
}

func (c column) isBars() bool {
	return slices.ContainsFunc(c.cells, func(one cell) bool { return one.bar > 0 })
}

func (c column) varies() bool {
	return slices.ContainsFunc(c.cells, func(one cell) bool { return one.text != c.cells[0].text })
}

func textColumn[T any](header string, rows []T, text func(T) string) column {
	return column{header: header, cells: mapped(rows, func(row T) cell { return cell{text: text(row)} })}
}

func numberColumn[T any](header string, rows []T, text func(T) string) column {
	c := textColumn(header, rows, text)
	c.numeric = true
	return c
}

// facts is a table of names and values, with no header.
type facts struct{ names, values []cell }

func (f *facts) add(name, value string) { f.addCell(name, cell{text: value}) }

func (f *facts) addCell(name string, value cell) {
	if value.text != "" {
		f.names = append(f.names, cell{text: name, tone: faint})
		f.values = append(f.values, value)
	}
}

func (f *facts) table() table {
	t := table{keys: 2}
	t.add(column{cells: f.names}, column{cells: f.values})
	return t
}

func mapped[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func indexes[T any](items []T) []int {
	all := make([]int, len(items))
	for i := range all {
		all[i] = i
	}
	return all
}

func filtered[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// grouped gathers the items that share a key, in order of first appearance.
func grouped[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	positions := map[K]int{}
	for _, item := range items {
		k := key(item)
		at, seen := positions[k]
		if !seen {
			at = len(groups)
			positions[k] = at
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], item)
	}
	return groups
}

func distinct[T comparable](items []T) []T {
	return mapped(grouped(items, func(item T) T { return item }), func(group []T) T { return group[0] })
}
