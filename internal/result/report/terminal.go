package report

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"
)

// maxNoteLines keeps a compiler's message from pushing the table off the screen.
const maxNoteLines = 12

type terminal struct {
	out   *bytes.Buffer
	color bool
	// width is that of a paragraph or a note, and noteLines the most lines of a message that are shown.
	width, noteLines int
}

// screenLines is how much output may follow a verdict before it is said again.
const screenLines = 50

func drawTerminal(out *bytes.Buffer, d *document, color bool) error {
	t := terminal{out: out, color: color, width: pageWidth, noteLines: maxNoteLines}
	if d.unwrapped {
		t.width = math.MaxInt32
	}
	if d.verbose {
		t.noteLines = math.MaxInt32
	}
	previous := titleBlock
	for _, b := range d.blocks {
		if b.kind == chartBlock {
			continue
		}
		standsApart := b.kind != textBlock && b.kind != noteBlock
		if out.Len() > 0 && previous != captionBlock && (standsApart || previous == tableBlock || previous == findingBlock && !d.unwrapped) {
			out.WriteByte('\n')
		}
		previous = b.kind
		switch b.kind {
		case tableBlock:
			if err := t.table(b.table); err != nil {
				return err
			}
		case noteBlock:
			t.note(b)
		case gapBlock:
		case commandBlock:
			out.WriteString(printable(b.text) + "\n")
		case titleBlock, headingBlock:
			t.paragraph(b.text, strong)
		default:
			t.paragraph(b.text, b.tone)
		}
	}
	if len(d.answer) == 1 && bytes.Count(out.Bytes(), []byte("\n")) > screenLines {
		out.WriteByte('\n')
		t.paragraph(d.answer[0].text, d.answer[0].tone)
	}
	return nil
}

func (t terminal) paint(text string, tone tone) string {
	if !t.color || tone == plain || text == "" {
		return text
	}
	codes := [...]string{good: "32", caution: "33", bad: "1;31", faint: "2", strong: "1"}
	return "\x1b[" + codes[tone] + "m" + text + "\x1b[0m"
}

// AsError gives text the colour of a failure.
func AsError(text string, color bool) string { return terminal{color: color}.paint(text, bad) }

// wrapped paints line by line, since a table puts other cells between a cell's lines.
func (t terminal) wrapped(text string, width int, tone tone) []string {
	return mapped(wrap(printable(text), width), func(line string) string { return t.paint(line, tone) })
}

func (t terminal) paragraph(text string, tone tone) {
	t.out.WriteString(strings.Join(t.wrapped(text, t.width, tone), "\n") + "\n")
}

func (t terminal) note(b block) {
	indent := strings.Repeat(" ", len(b.label)+len(": "))
	text := printableLines(b.text)
	if len(text) > t.noteLines+1 {
		text = append(text[:t.noteLines], "and "+counted(len(text)-t.noteLines, "more line")+", which --verbose shows")
	}
	lines := slices.Concat(mapped(text, func(line string) []string { return wrap(line, t.width-len(indent)) })...)
	t.out.WriteString(t.paint(b.label+":", b.tone) + " " + strings.Join(lines, "\n"+indent) + "\n")
}

func (t terminal) table(whole table) error {
	for i, page := range fit(whole) {
		if i > 0 {
			t.out.WriteByte('\n')
		}
		if err := t.page(page, whole); err != nil {
			return err
		}
	}
	return nil
}

func (t terminal) page(page []sizedColumn, whole table) error {
	var header []string
	if whole.hasHeader() {
		header = mapped(page, func(c sizedColumn) string { return t.cell(cell{text: c.header, tone: strong}, c.width) })
	}
	// With no second column, only a gap shows where a wrapped row ends.
	spaced := len(page) == 1 && page[0].naturalWidth() > page[0].width
	var rows [][]string
	for i := range whole.rowCount() {
		if spaced && i > 0 {
			rows = append(rows, []string{""})
		}
		rows = append(rows, mapped(page, func(c sizedColumn) string { return t.cell(c.cells[i], c.width) }))
	}
	gap := strings.Repeat(" ", columnGap)
	style := renderer.NewBlueprint(tw.Rendition{
		Borders:  tw.BorderNone,
		Symbols:  tw.NewSymbolCustom("plain").WithRow("-").WithColumn(gap).WithCenter(gap),
		Settings: tw.Settings{Lines: tw.Lines{ShowHeaderLine: tw.On}},
	})
	var drawn bytes.Buffer
	columns := mapped(page, func(c sizedColumn) column { return c.column })
	if err := drawGrid(&drawn, style, columns, header, rows, tablewriter.WithPadding(tw.PaddingNone)); err != nil {
		return err
	}
	for line := range strings.Lines(drawn.String()) {
		t.out.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return nil
}

func (t terminal) cell(c cell, width int) string {
	if c.bar > 0 {
		return t.paint(textBar(c.bar, width/displayWidth("█")), c.tone)
	}
	return strings.Join(t.wrapped(c.text, width, c.tone), "\n")
}

// textBar draws in eighths of a character, and at least one.
func textBar(share float64, width int) string {
	eighths := max(1, int(math.Round(share*float64(8*width))))
	return strings.Repeat("█", eighths/8) + [...]string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}

// drawGrid has tablewriter draw cells as they are: left alone, it turns "GB/s" into "GB / S".
func drawGrid(out *bytes.Buffer, style tw.Renderer, columns []column, header []string, rows [][]string,
	options ...tablewriter.Option) error {
	alignment := tw.CellAlignment{PerColumn: mapped(columns, func(c column) tw.Align {
		if c.numeric {
			return tw.AlignRight
		}
		return tw.AlignLeft
	})}
	grid := tablewriter.NewTable(out, append(options,
		tablewriter.WithRenderer(style),
		tablewriter.WithHeaderAutoFormat(tw.Off),
		tablewriter.WithHeaderAutoWrap(tw.WrapNone),
		tablewriter.WithRowAutoWrap(tw.WrapNone),
		tablewriter.WithHeaderAlignmentConfig(alignment),
		tablewriter.WithRowAlignmentConfig(alignment),
	)...)
	if header != nil {
		grid.Header(header)
	}
	if err := grid.Bulk(rows); err != nil {
		return err
	}
	return grid.Render()
}
