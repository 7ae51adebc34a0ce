package report

import (
	"bytes"
	"cmp"
	"regexp"
	"strings"
	"unicode"

	"github.com/olekukonko/tablewriter/renderer"
)

func drawMarkdown(out *bytes.Buffer, d *document) error {
	previous := titleBlock
	for _, b := range d.blocks {
		if b.kind == chartBlock {
			continue
		}
		if out.Len() > 0 && (b.kind != noteBlock || previous != noteBlock) {
			out.WriteByte('\n')
		}
		previous = b.kind
		switch text := escapeLineStart(markdownText(b.text, b.tone)); b.kind {
		case tableBlock:
			if err := drawMarkdownTable(out, b.table); err != nil {
				return err
			}
		case titleBlock:
			out.WriteString("## " + text + "\n")
		case headingBlock:
			out.WriteString("### " + text + "\n")
		case noteBlock:
			lines := mapped(printableLines(b.text), func(line string) string { return markdownText(line, plain) })
			out.WriteString("- " + markdownText(b.label+":", strong) + " " + lines[0])
			for _, line := range lines[1:] {
				out.WriteString("  \n  " + escapeLineStart(line)) // two spaces break a line
			}
			out.WriteByte('\n')
		case commandBlock:
			out.WriteString("    " + printable(b.text) + "\n")
		case findingBlock:
			out.WriteString("> " + text + "\n")
		default:
			out.WriteString(text + "\n")
		}
	}
	return nil
}

func drawMarkdownTable(out *bytes.Buffer, t table) error {
	header := mapped(t.columns, func(c column) string { return markdownText(c.header, plain) })
	if !t.hasHeader() {
		// Markdown has no table without a header.
		copy(header, []string{"property", "value"})
	}
	rows := make([][]string, t.rowCount())
	for i := range rows {
		rows[i] = mapped(t.columns, func(c column) string {
			if share := c.cells[i].bar; share > 0 {
				return textBar(share, shortestBar)
			}
			return markdownText(c.cells[i].text, c.cells[i].tone)
		})
	}
	return drawGrid(out, renderer.NewMarkdown(), t.columns, header, rows)
}

var (
	// plainRun is text that needs no escapes in a code span, even within a table.
	plainRun = regexp.MustCompile(`[\pL\pN_@#!:/.+=%?~-]+`)
	// live is what GitHub or GitLab would make a mention, a reference to an issue, a link or an emoji. They look
	// for these after they have read the Markdown, so a backslash does not stop them.
	live = regexp.MustCompile(`(?i)@\w|[#!]\d|gh-\d|://|www\.|:([\w+-]*[a-z][\w+-]*|[+-]1|100|1234):`)
)

// markdownText keeps text from being read as markup or acted on, and makes bad news bold.
func markdownText(text string, tone tone) string {
	text = strings.TrimSpace(printable(text))
	var out strings.Builder
	done := 0
	for _, at := range plainRun.FindAllStringIndex(text, -1) {
		if run := text[at[0]:at[1]]; live.MatchString(run) {
			out.WriteString(escapeMarkup(text[done:at[0]]) + "`" + run + "`")
			done = at[1]
		}
	}
	out.WriteString(escapeMarkup(text[done:]))
	if tone == bad || tone == strong {
		return around("**", out.String(), "**")
	}
	return out.String()
}

func escapeMarkup(text string) string {
	var out strings.Builder
	characters := []rune(text)
	inWord := func(i int) bool {
		return i >= 0 && i < len(characters) && (unicode.IsLetter(characters[i]) || unicode.IsDigit(characters[i]))
	}
	for i, c := range characters {
		switch {
		case c == '<':
			out.WriteString("&lt;")
		case c == '>':
			out.WriteString("&gt;")
		case c == '&':
			out.WriteString("&amp;")
		case strings.ContainsRune("\\`*[]|~$#", c), c == '_' && (!inWord(i-1) || !inWord(i+1)):
			out.WriteString(`\` + string(c))
		default:
			out.WriteRune(c)
		}
	}
	return out.String()
}

// escapeLineStart keeps a paragraph from being read as an item of a list, a rule or an underline.
func escapeLineStart(text string) string {
	rest := strings.TrimLeft(text, "0123456789")
	number := text[:len(text)-len(rest)]
	first := cmp.Or(rest, " ")[0]
	if number == "" && (first == '-' || first == '+' || first == '=') || strings.HasPrefix(rest, ". ") || strings.HasPrefix(rest, ") ") {
		return number + `\` + rest
	}
	return text
}
