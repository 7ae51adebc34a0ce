package main

import (
	"fmt"
	"strings"
)

// manMarkup writes cudakit(1) in roff.
type manMarkup struct{}

func (manMarkup) title() string {
	return fmt.Sprintf(".TH CUDAKIT 1 \"\" \"cudakit %s\" \"User Commands\"\n.nh\n.ad l\n", buildVersion()) +
		".SH NAME\ncudakit \\- run, check and benchmark CUDA kernels\n"
}

func (manMarkup) heading(depth int, text string) string {
	switch depth {
	case 0:
		return ".SH DESCRIPTION\n"
	case 1:
		return ".SH " + roff(strings.ToUpper(text))
	}
	return ".SS " + roff(text)
}

func (manMarkup) paragraph(prose string) string { return ".PP\n" + roffProse(prose) }

func (manMarkup) verbatim(text string) string {
	return ".PP\n.RS 2\n.nf\n" + roff(text) + ".fi\n.RE\n"
}

func (manMarkup) list(subject string, entries []manualEntry) string {
	text := ".PP\n" + subject + "s:\n"
	for _, entry := range entries {
		text += ".TP\n" + roffProse("`"+entry.name+"`") + roffProse(entry.meaning)
	}
	return text
}

// contents is empty, since a pager cannot follow it.
func (manMarkup) contents([]manualEntry) string { return "" }

// roff escapes text so that no line is taken for a request, and what is copied from the page is ASCII
// where the text was.
func roff(text string) string {
	escape := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "^", `\(ha`, "~", `\(ti`, "\n.", "\n\\&.")
	return escape.Replace("\n" + text)[1:] + "\n"
}

// roffProse also sets `code` in bold.
func roffProse(prose string) string {
	text := roff(prose)
	for strings.Count(text, "`") >= 2 {
		text = strings.Replace(strings.Replace(text, "`", `\fB`, 1), "`", `\fR`, 1)
	}
	return text
}
