package report

import (
	"bytes"
	_ "embed"
	"fmt"
	"html"
	"strings"
)

//go:embed page.css
var pageStyle string

const pageStart = `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>%s</title>
<style>
%s</style>
</head>
<body>
<main>
`

func htmlText(text string) string { return html.EscapeString(printable(text)) }

func (t tone) class() string {
	return [...]string{plain: "", good: "good", caution: "caution", bad: "bad", faint: "faint", strong: "strong"}[t]
}

// element wraps markup, which must be escaped already, in a tag.
func element(tag, markup string, classes ...string) string {
	return "<" + tag + around(` class="`, joined(" ", classes...), `"`) + ">" + markup + "</" + tag + ">"
}

// drawHTML draws a document that starts with its title.
func drawHTML(out *bytes.Buffer, d *document) error {
	fmt.Fprintf(out, pageStart, htmlText(d.blocks[0].text), pageStyle)
	for _, b := range d.blocks {
		switch text := htmlText(b.text); b.kind {
		case titleBlock:
			out.WriteString(element("h1", text))
		case headingBlock:
			out.WriteString(element("h2", text))
		case textBlock:
			out.WriteString(element("p", text, b.tone.class()))
		case captionBlock:
			out.WriteString(element("p", text, "caption"))
		case noteBlock:
			lines := mapped(printableLines(b.text), html.EscapeString)
			out.WriteString(element("p", element("b", htmlText(b.label)+":", b.tone.class())+" "+lines[0], "note"))
			if len(lines) > 1 {
				out.WriteString(element("pre", strings.Join(lines[1:], "\n"), "scroll"))
			}
		case findingBlock:
			out.WriteString(element("p", text, "finding", b.tone.class()))
		case commandBlock:
			out.WriteString(element("pre", text, "scroll"))
		case tableBlock:
			drawHTMLTable(out, b.table)
		case chartBlock:
			if err := b.figure(out); err != nil {
				return err
			}
		}
		out.WriteByte('\n')
	}
	out.WriteString("</main>\n</body>\n</html>\n")
	return nil
}

func (c column) class() string {
	if c.numeric {
		return "number"
	}
	return ""
}

func drawHTMLTable(out *bytes.Buffer, t table) {
	out.WriteString(`<div class="scroll"><table>` + "\n")
	if t.hasHeader() {
		out.WriteString("<thead><tr>")
		for _, c := range t.columns {
			out.WriteString(element("th", htmlText(c.header), c.class()))
		}
		out.WriteString("</tr></thead>\n")
	}
	for i := range t.rowCount() {
		out.WriteString("<tr>")
		for _, c := range t.columns {
			if one := c.cells[i]; one.bar > 0 {
				fmt.Fprintf(out, `<td class="bar"><div style="width:%.1f%%"></div></td>`, 100*one.bar)
			} else {
				out.WriteString(element("td", htmlText(one.text), c.class(), one.tone.class()))
			}
		}
		out.WriteString("</tr>\n")
	}
	out.WriteString("</table></div>")
}

// drawFigure puts the legend beneath the plot as text, where it can wrap and hides no data.
func drawFigure(out *bytes.Buffer, c *chart) error {
	out.WriteString("<figure>" + element("figcaption", htmlText(c.title)) + "\n")
	if err := c.writeSVG(out); err != nil {
		return err
	}
	out.WriteString(`<ul class="legend">`)
	entry := func(name string, s stroke) {
		fmt.Fprintf(out, `<li><i style="border-top:3px %s #%02x%02x%02x"></i>%s</li>`,
			s.pattern, s.color.R, s.color.G, s.color.B, htmlText(name))
	}
	for i, line := range c.lines {
		entry(line.name, seriesStroke(i))
	}
	if c.peak != nil {
		entry("peak, "+reading(*c.peak)+" GB/s", peakStroke())
	}
	out.WriteString("</ul></figure>")
	return nil
}
