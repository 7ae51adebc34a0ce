package report

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"cudakit/internal/result/compare"
	"cudakit/internal/result/record"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// fataler is what *testing.T and *rapid.T share.
type fataler interface {
	Helper()
	Fatal(...any)
}

func render(t fataler, format Format, records ...*record.Record) string {
	t.Helper()
	return renderWith(t, Options{Format: format}, records...)
}

func renderWith(t fataler, o Options, records ...*record.Record) string {
	t.Helper()
	var out bytes.Buffer
	if err := Write(&out, records, o); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func matchGolden(t *testing.T, name string, format Format, got string) {
	t.Helper()
	// The plots' coordinates are gonum's business, and their data has tests of its own.
	got = regexp.MustCompile(`(?s)(<svg [^>]*>|<style>).*?(</svg>|</style>)`).ReplaceAllString(got, "$1$2")
	path := filepath.Join("testdata", name+"."+string(format)+".golden")
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if got != string(want) {
		t.Errorf("%s differs; if that is meant, run go test -update\n--- got\n%s--- want\n%s", path, got, want)
	}
}

func TestRecordsMatchGoldenFiles(t *testing.T) {
	one := func(r *record.Record) []*record.Record { return []*record.Record{r} }
	for _, c := range []struct {
		name    string
		records []*record.Record
		formats []Format
	}{
		{"info", one(exampleRecord("info")), []Format{Table, CSV}},
		{"run", one(runRecord()), []Format{Table, Markdown, Benchstat, Prometheus, JUnit}},
		{"sweep", one(sweepRecord()), []Format{Table, Markdown, CSV}},
		{"experiments", one(experimentRecord()), []Format{Table, HTML}},
		{"mixed", one(mixedSweep("bench")), []Format{Table, Markdown}},
		{"check", one(mixedSweep("check")), []Format{Table}},
		{"call", one(callRecord("bench")), []Format{Table, CSV, JUnit}},
		{"long-launches", one(longLaunchesRecord()), []Format{Table}},
		{"cpu", one(cpuRecord()), []Format{Table}},
		{"smoke", smokeFleet()[2:], []Format{Table, Markdown, CSV, Prometheus, JUnit}},
		{"smoke-fleet", smokeFleet(), []Format{Table}},
		{"bench-pair", benchFleet(2), []Format{Table}},
		{"bench-fleet", benchFleet(9), []Format{Table}},
	} {
		for _, format := range c.formats {
			matchGolden(t, c.name, format, render(t, format, c.records...))
		}
	}
}

func renderComparison(t fataler, format Format, before, after *record.Record) string {
	t.Helper()
	c, err := compare.Records(before, after, compare.Options{MaxSlowdown: 0.05})
	if c == nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	if err := WriteComparison(&out, c, Options{Format: format}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestComparisonMatchesGoldenFiles(t *testing.T) {
	before, after := sweepRecord(), sweepRecord()
	before.Results, after.Results = before.Results[4:8], after.Results[4:7]
	after.Devices[0].Driver = new("590.2")
	slowed(after, 1, 0.8)
	slowed(after, 2, 1.1)
	for _, format := range []Format{Table, Markdown, CSV, JSON} {
		matchGolden(t, "comparison", format, renderComparison(t, format, before, after))
	}
}

func TestSheetsMatchGoldenFiles(t *testing.T) {
	sheets := []Sheet{
		{Title: "Kernels", Header: []string{"name", "GB/s", "about"}, RightAlign: []int{1},
			Rows: [][]string{{"add<float>", "12", "x | y"}, {"=scale", "-3.5"}}},
		{Title: "Nothing", Header: []string{"name"}},
		{Rows: [][]string{{"version", "v0.0.0"}}},
	}
	for _, format := range []Format{Table, Markdown, CSV} {
		var out bytes.Buffer
		if err := WriteSheets(&out, sheets, Options{Format: format}); err != nil {
			t.Fatal(err)
		}
		matchGolden(t, "sheets", format, out.String())
	}
}
