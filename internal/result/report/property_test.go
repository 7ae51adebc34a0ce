package report

import (
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"errors"
	"flag"
	"io"
	"math"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"cudakit/internal/result/record"
)

func check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

// awkwardRecords have text that means something in some format, and figures at the edges of float64.
func awkwardRecords(t *rapid.T) []*record.Record {
	fragments := rapid.SampledFrom([]string{
		"<evil>", "a|b", "`", "=1+1", "@x", "\x1b[2J", "\n", "\r", "\x00", `"`, `\`, "]]>", "&", "\xff", "\u202e", " ", "$x^", "1. ",
		"日本語のとても長いファイル名", strings.Repeat("long", 30), "some plain words",
	})
	text := func() string { return strings.Join(rapid.SliceOfN(fragments, 0, 3).Draw(t, "text"), "") }
	number := func() float64 {
		edges := rapid.SampledFrom([]float64{0, 1, 2, 1e3, 5e-324, math.MaxFloat64, math.NaN(), math.Inf(1)})
		return rapid.OneOf(edges, rapid.Float64Range(0.1, 1e4), rapid.Float64()).Draw(t, "number")
	}
	upTo := func(most int) int { return rapid.IntRange(0, most).Draw(t, "count") }

	r := exampleRecord([]string{"bench", "run", "info", "check"}[upTo(3)], text())
	r.Host, r.Devices[0].Name, r.Devices[0].PeakGBPerS, r.Warnings = text(), text(), new(number()), plainNotes(text())
	experiment := text()
	if experiment != "" {
		chart := record.Chart{Title: text(), X: "n", Y: []string{"time_us", "gb_per_s", "m"}[upTo(2)], LogX: upTo(1) > 0, LogY: upTo(1) > 0}
		r.Experiments = []record.Experiment{{Name: experiment, Question: text(), Finding: text(), Charts: []record.Chart{chart}}}
	}
	kernel, explained := "k"+text(), upTo(2) == 2
	for range upTo(4) {
		result := timed(kernel, text(), record.Params{"n": number(), text(): text(), text(): number()}, 1<<upTo(62), 5)
		result.Experiment, result.TimeUS, result.GBPerS, result.Group = experiment, new(number()), new(number()), upTo(1)
		result.Metrics, result.Warnings = map[string]float64{"m": number(), text(): number()}, plainNotes(text())
		if upTo(1) == 1 {
			result.Error, result.Unchecked = &record.WorstError{Absolute: number(), ShareOfTolerance: number()}, []string{text()}
			result.Launches, result.HostUS, result.BytesAtMost = []record.Launch{{Name: text(), Count: 1, TimeUS: 2}}, new(number()), true
		}
		if explained {
			file, limits := text(), []record.Limit{
				{Name: "f32", Operations: record.Finite(number()), Percent: record.Finite(number()), TimeUS: record.Finite(number())},
				{Name: record.LimitDRAM, Bytes: record.Finite(number())}, {Name: text(), Percent: record.Finite(number()), TimeUS: record.Finite(number())},
			}
			k := record.KernelProfile{
				Name: text(), Count: upTo(2), TimeUS: record.Finite(number()), Bound: record.Bound(text()), Limits: limits[:upTo(3)],
				Figures: record.Metrics{"local_bytes": number(), "blocks": number()},
				Lines:   []record.SourceLine{{File: file, Line: 1, Source: text(), Percent: float64(upTo(200)), Stall: text(), InstructionsPercent: float64(upTo(200))}},
				Mix:     []record.InstructionClass{{Name: text(), Percent: float64(upTo(200))}},
			}
			result.Explanation = &record.Explanation{Bytes: record.Finite(number()), Kernels: []record.KernelProfile{k, k}[:upTo(2)], Unseen: []string{text()}}
			result.Explanation.Rejected = []record.Rejected{{Change: text(), Reason: text()}}
			result.Tried = []record.Remedy{{Change: text(), Speedup: float64(upTo(3)), Offered: upTo(1) == 1, Error: &record.WorstError{Absolute: float64(upTo(3))}}}
			result.Findings = []record.Finding{{
				Kind: text(), Kernel: k.Name, Detail: text(), Remedy: text(), File: file, Line: 1, Source: text(), Experiment: text(), CostPercent: record.Finite(number()),
			}}
		}
		if upTo(3) == 3 {
			result = withStatus(result, record.Failed, text())
		}
		r.Results = append(r.Results, result)
	}
	if upTo(3) == 3 {
		r.Checks = []record.Check{{Name: text(), Status: record.Fail, Detail: text(), Remedy: text()}}
	}
	return []*record.Record{r, r}[:1+upTo(3)/3]
}

func TestTablesFitThePageAndHoldNoControlCharacters(t *testing.T) {
	check(t, func(t *rapid.T) {
		records := awkwardRecords(t)
		hasNoTable := len(records) == 1 && commandOf(records[0]) == "check" && len(records[0].Results) == 1
		for _, line := range strings.Split(render(t, Table, records...), "\n") {
			if displayWidth(line) > pageWidth && !hasNoTable || strings.ContainsFunc(line, func(c rune) bool { return !unicode.IsGraphic(c) }) {
				t.Fatalf("%d columns: %q", displayWidth(line), line)
			}
		}
	})
}

func TestMarkupIsWellFormedAndTextStaysText(t *testing.T) {
	check(t, func(t *rapid.T) {
		records := awkwardRecords(t)
		page := render(t, HTML, records...)
		body := page[strings.Index(page, "<body>"):strings.LastIndex(page, "</html>")]
		if strings.Contains(page, "<evil") || strings.Contains(page, "://") || regexp.MustCompile(`[ML",=]\+?(NaN|Inf)[ ,"%]`).MatchString(body) {
			t.Fatal(page)
		}
		for _, text := range []string{body, render(t, JUnit, records...)} {
			var err error
			for decoder := xml.NewDecoder(strings.NewReader(text)); err == nil; {
				_, err = decoder.Token()
			}
			if !errors.Is(err, io.EOF) {
				t.Fatal(err, text)
			}
		}
	})
}

func TestMarkdownRowsKeepTheirCells(t *testing.T) {
	escaped := regexp.MustCompile(`\\.|` + "`[^`|<[]+`") // or in a code span
	check(t, func(t *rapid.T) {
		text := escaped.ReplaceAllString(render(t, Markdown, awkwardRecords(t)...), "")
		if strings.ContainsAny(text, "<`[") {
			t.Fatal(text)
		}
		for _, paragraph := range strings.Split(strings.TrimSpace(text), "\n\n") {
			if cells := mapped(strings.Split(paragraph, "\n"), func(row string) int { return strings.Count(row, "|") }); len(distinct(cells)) > 1 {
				t.Fatal(paragraph)
			}
		}
	})
}

func TestMarkdownMentionsAndLinksNothing(t *testing.T) {
	for text, want := range map[string]string{
		"ask @octocat, or (@org/team)":         "ask `@octocat`, or (`@org/team`)",
		"--arg x=@in.npy|me@example.com":       "--arg `x=@in.npy`\\|`me@example.com`",
		"#12 org/repo#3 GH-4 !5 #define":       "`#12` `org/repo#3` `GH-4` `!5` \\#define",
		"https://example.com/a?b=1&c WWW.a.io": "`https://example.com/a?b=1`&amp;c `WWW.a.io`",
		":tada: :+1: k<:x:>":                   "`:tada:` `:+1:` k&lt;`:x:`&gt;",
		"`@a` \\@b":                            "\\``@a`\\` \\\\`@b`",
		"03:04:05Z ns::k ref.py:f a @ b 5%":    "03:04:05Z ns::k ref.py:f a @ b 5%",
	} {
		if got := markdownText(text, plain); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}

func TestFormatsForProgramsParse(t *testing.T) {
	sampleLine := regexp.MustCompile(`^(cudakit_\w+\{(?:\w+="(?:[^"\\]|\\["\\])*",?)+\}) -?[0-9][0-9.e+-]*\n$`)
	check(t, func(t *rapid.T) {
		records := awkwardRecords(t)
		if text := render(t, JSON, records...); !json.Valid([]byte(text)) {
			t.Fatal(text)
		}
		rows, err := csv.NewReader(strings.NewReader(render(t, CSV, records...))).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		for _, row := range rows {
			for _, value := range mapped(row, strings.TrimSpace) {
				if strings.HasPrefix(value, "=") || strings.HasPrefix(value, "@") {
					t.Fatalf("a spreadsheet would run %q", value)
				}
			}
		}
		seen := map[string]bool{}
		for line := range strings.Lines(render(t, Prometheus, records...)) {
			if strings.HasPrefix(line, "# ") {
				continue
			}
			match := sampleLine.FindStringSubmatch(line)
			if match == nil || seen[match[1]] {
				t.Fatalf("a bad or repeated sample: %q", line)
			}
			seen[match[1]] = true
		}
	})
}

func TestWrappingLosesNothing(t *testing.T) {
	check(t, func(t *rapid.T) {
		text, width := printable(rapid.StringMatching(`[a-z 日µ]*`).Draw(t, "text")), rapid.IntRange(2, 12).Draw(t, "width")
		lines := wrap(text, width)
		if strings.ReplaceAll(strings.Join(lines, ""), " ", "") != strings.ReplaceAll(text, " ", "") {
			t.Fatalf("got %q", lines)
		}
	})
}
