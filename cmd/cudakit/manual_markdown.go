package main

import (
	"fmt"
	"strings"
)

// markdownMarkup writes docs/commands.md.
type markdownMarkup struct{}

func (markdownMarkup) title() string {
	return "# Commands\n\n<!-- Generated from the commands' help by `make docs`. Do not edit. -->\n\n" +
		"Every command also takes `--help` and the flags of `cudakit` itself.\n"
}

func (markdownMarkup) heading(depth int, text string) string {
	return "\n" + strings.Repeat("#", max(2, depth+1)) + " " + text + "\n"
}

// paragraph escapes what Markdown would take for a tag or for emphasis.
func (markdownMarkup) paragraph(prose string) string {
	escape := strings.NewReplacer("<", `\<`, "*", `\*`)
	parts := strings.Split(prose, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = escape.Replace(parts[i])
	}
	return "\n" + strings.Join(parts, "`") + "\n"
}

func (markdownMarkup) verbatim(text string) string { return "\n```text\n" + text + "\n```\n" }

func (m markdownMarkup) list(subject string, entries []manualEntry) string {
	cell := strings.NewReplacer("|", `\|`, "\n", " ").Replace
	table := "\n| " + subject + " | Meaning |\n|---|---|\n"
	for _, entry := range entries {
		table += fmt.Sprintf("| `%s` | %s |\n", cell(entry.name), cell(strings.TrimSpace(m.paragraph(entry.meaning))))
	}
	return table
}

func (markdownMarkup) contents(sections []manualEntry) string {
	table := "\n| Section | Covers |\n|---|---|\n"
	for _, s := range sections {
		table += fmt.Sprintf("| [%s](#%s) | %s |\n", s.name, strings.ToLower(strings.ReplaceAll(s.name, " ", "-")), s.meaning)
	}
	return table
}
