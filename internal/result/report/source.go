package report

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/result/record"
)

// hotPercent is the share of a kernel's samples from which a line is marked.
const hotPercent = 10

// addSource shows a kernel's lines, with where its warps spend their time and where the findings are.
func (d *document) addSource(k record.KernelProfile, findings []record.Finding) {
	for _, lines := range grouped(k.Lines, func(l record.SourceLine) string { return l.File }) {
		d.addFigure(func(out *bytes.Buffer) error {
			sampled := slices.ContainsFunc(k.Lines, func(l record.SourceLine) bool { return l.Percent > 0 })
			out.WriteString(element("p", htmlText(shortened(k.Name)+" in "+lines[0].File), "caption"))
			out.WriteString(`<div class="scroll"><table class="source"><thead><tr><th class="number">line</th><th>source</th>`)
			if sampled {
				out.WriteString(`<th colspan="2">warps' time</th><th>mostly waiting for</th>`)
			}
			out.WriteString("</tr></thead>\n")
			for i, l := range lines {
				var marks, gap string
				for rank, f := range findings {
					if f.Kernel == k.Name && f.File == l.File && f.Line == l.Line {
						marks += element("b", htmlText(fmt.Sprintf("%d. %s", rank+1, f.Kind)), "bad")
					}
				}
				if i > 0 && l.Line != lines[i-1].Line+1 {
					gap = "gap"
				}
				out.WriteString(sourceRow(l, marks, sampled, gap) + "\n")
			}
			out.WriteString("</table></div>")
			return nil
		})
	}
}

func sourceRow(l record.SourceLine, marks string, sampled bool, gap string) string {
	cells := element("td", verbatim(l.Line), "number", "faint") + element("td", htmlText(strings.ReplaceAll(l.Source, "\t", "    "))+marks, "code")
	if l.Percent > 0 {
		cells += element("td", percent(l.Percent), "number") + fmt.Sprintf(`<td class="bar"><div style="width:%.1f%%"></div></td>`, min(100, l.Percent)) +
			element("td", htmlText(l.Stall), "faint")
	} else if sampled {
		cells += `<td colspan="3"></td>`
	}
	switch {
	case marks != "":
		return element("tr", cells, "found", gap)
	case l.Percent >= hotPercent:
		return element("tr", cells, "hot", gap)
	}
	return element("tr", cells, gap)
}
