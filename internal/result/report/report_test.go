package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/perf/benchfmt"

	"cudakit/internal/base/failure"
	"cudakit/internal/result/record"
)

func TestParseFormat(t *testing.T) {
	for name, want := range map[string]Format{"JSON": JSON, "md": Markdown, "MD": Markdown, "JUnit": JUnit} {
		if got, err := ParseFormat(name); got != want || err != nil {
			t.Errorf("ParseFormat(%q) = %q, %v; want %q", name, got, err, want)
		}
	}
	if _, err := ParseFormat("yaml"); failure.KindOf(err) != failure.Input || !strings.Contains(err.Error(), "prometheus or junit") {
		t.Errorf("an unknown format gave %v", err)
	}
}

func TestWhatCannotBeWrittenIsRefused(t *testing.T) {
	var out bytes.Buffer
	for name, err := range map[string]error{
		"no record":          Write(&out, nil, Options{}),
		"unknown format":     Write(&out, smokeFleet(), Options{Format: "yaml"}),
		"checks and results": Write(&out, append(smokeFleet(), sweepRecord()), Options{Format: CSV}),
		"comparison as HTML": WriteComparison(&out, &record.Comparison{}, Options{Format: HTML}),
		"sheets as JUnit":    WriteSheets(&out, nil, Options{Format: JUnit}),
	} {
		if failure.KindOf(err) != failure.Input || out.Len() > 0 {
			t.Errorf("%s: got %v and %q", name, err, out.String())
		}
	}
}

func TestEveryFormatCarriesWarnings(t *testing.T) {
	for _, r := range []*record.Record{runRecord(), sweepRecord(), experimentRecord(), smokeFleet()[0], exampleRecord("info"), {}} {
		r.Backend, r.Warnings = "cpu", plainNotes("whole-run")
		want, hasTimings := []string{"whole-run"}, commandOf(r) != "info"
		if hasTimings {
			want = append(want, "cpu")
		}
		if len(r.Results) > 0 {
			r.Results[0].Warnings = plainNotes("one-case")
			want = append(want, "one-case")
		}
		for _, format := range Formats() {
			for _, text := range []string{render(t, format, r), render(t, format, r, r)} {
				for _, word := range want {
					if !strings.Contains(text, word) {
						t.Errorf("%v as %s lacks %q", r.Command, format, word)
					}
				}
				if format != JSON && strings.Contains(strings.Join(strings.Fields(text), " "), "nothing about a GPU") != hasTimings {
					t.Errorf("%v as %s should disown the CPU's timings: %v", r.Command, format, hasTimings)
				}
			}
		}
	}
}

func TestNoTimeWithoutAVerdict(t *testing.T) {
	for _, command := range []string{"run", "bench"} {
		r := exampleRecord(command)
		result := timed("add", "tuned", nil, 0, 777)
		lying := result
		lying.Verified = record.VerifiedFailed
		r.Results = []record.Result{lying, withStatus(result, record.Failed, ""), withStatus(result, record.NotRun, "")}
		for _, format := range filtered(Formats(), func(f Format) bool { return f != JSON }) {
			if text := render(t, format, r) + render(t, format, r, r); strings.Contains(text, "777") {
				t.Errorf("%s as %s shows a time:\n%s", command, format, text)
			}
		}
	}
}

func TestSavedFixturesRenderInEveryFormat(t *testing.T) {
	paths, _ := filepath.Glob("../record/testdata/*.json")
	if len(paths) == 0 {
		t.Fatal("no fixtures")
	}
	for _, path := range paths {
		r, err := record.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, format := range Formats() {
			if text := render(t, format, r); !strings.Contains(strings.ToLower(text), r.Results[0].Kernel) {
				t.Errorf("%s as %s lacks its kernel:\n%s", path, format, text)
			}
		}
	}
}

func TestSeveralRecordsAreAJSONArray(t *testing.T) {
	var records []record.Record
	if err := json.Unmarshal([]byte(render(t, JSON, smokeFleet()...)), &records); err != nil || len(records) != 3 {
		t.Errorf("got %d records, %v", len(records), err)
	}
}

func TestBenchstatHasALineForEachRound(t *testing.T) {
	r := sweepRecord()
	r.Results[0].Variant = "my kernels/a=b.cu"
	var seconds []float64
	for reader := benchfmt.NewReader(strings.NewReader(render(t, Benchstat, r)), ""); reader.Scan(); {
		line, ok := reader.Result().(*benchfmt.Result)
		if !ok {
			t.Fatal(reader.Result())
		}
		value, _ := line.Value("sec/op")
		seconds = append(seconds, value)
	}
	if len(seconds) != 9*6 || figure(seconds[0]*1e6) != figure(r.Results[0].RoundsUS[0]) {
		t.Errorf("read back %v", seconds)
	}
}

func TestColourChangesNothingElse(t *testing.T) {
	var out bytes.Buffer
	if err := Write(&out, smokeFleet(), Options{Color: true}); err != nil {
		t.Fatal(err)
	}
	stripped := regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(out.String(), "")
	if want := render(t, Table, smokeFleet()...); stripped != want || out.String() == want {
		t.Errorf("coloured:\n%s\nplain:\n%s", out.String(), want)
	}
}

func TestALargeComparisonFitsAComment(t *testing.T) {
	before, after := exampleRecord("bench"), exampleRecord("bench")
	for n := range 2000 {
		result := timed("add", "tuned", record.Params{"n": n}, 12, 100)
		before.Results, after.Results = append(before.Results, result), append(after.Results, result)
	}
	slowed(after, 1999, 1.2)
	if text := renderComparison(t, Markdown, before, after); len(text) > 65536 || !strings.Contains(text, "| 1999 | **slower") {
		t.Errorf("%d bytes, starting:\n%.1000s", len(text), text)
	}
}

func TestOnlyPeersOfOneModelAreCompared(t *testing.T) {
	fleet := smokeFleet()[:2]
	fleet[1].Devices[0].Name = "Smaller GPU"
	wantText(t, render(t, Table, fleet...), "No runner failed. No speed is judged", "!slow")

	a, b := smokeRecord("a", 3000, record.Pass), smokeRecord("b", 3000, record.Pass)
	wantText(t, render(t, Table, a, b), "no device is slower")
	a.Checks, b.Checks = nil, nil
	wantText(t, render(t, Table, a, b), "No speed is judged", "!no device is slower")
}

func TestAFailedWriteIsReported(t *testing.T) {
	reader, closed := io.Pipe()
	reader.Close()
	for _, format := range Formats() {
		if err := Write(closed, smokeFleet(), Options{Format: format}); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s gave %v", format, err)
		}
	}
}

func BenchmarkThousandRunnersOfEightGPUs(b *testing.B) {
	var paths []string
	for i, dir := 0, b.TempDir(); i < 1000; i++ {
		r := smokeRecord(fmt.Sprint("node-", i), 2700-float64(i%150), record.Pass)
		for index, checks := 1, r.Checks; index < 8; index++ {
			r.Devices = append(r.Devices, exampleGPU(index))
			for _, c := range append(checks[1:], checks...) {
				c.Device = &index
				r.Checks = append(r.Checks, c)
			}
		}
		paths = append(paths, filepath.Join(dir, r.Host))
		if err := os.WriteFile(paths[i], []byte(render(b, JSON, r)), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	for b.Loop() {
		render(b, Table, mapped(paths, func(path string) *record.Record {
			r, err := record.Load(path)
			if err != nil {
				b.Fatal(err)
			}
			return r
		})...)
	}
}

func TestACommandIsShownAsAShellWouldTakeIt(t *testing.T) {
	got := TypedCommand([]string{"bench", "it's.cu", "--n", "2^20..2^28", "--grid", "w/16 x h/16", "--kernel", "f<int>", ""})
	if want := `cudakit bench 'it'\''s.cu' --n 2^20..2^28 --grid 'w/16 x h/16' --kernel 'f<int>' ''`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWrappedRowsOfAListStandApart(t *testing.T) {
	for first, gaps := range map[string]int{"f(int n)": 0, strings.Repeat("float* x, ", 15): 1} {
		var out strings.Builder
		err := WriteSheets(&out, []Sheet{{Header: []string{"signature"}, Rows: [][]string{{first}, {"g()"}}}}, Options{Format: Table})
		if err != nil || strings.Count(out.String(), "\n\ng()") != gaps {
			t.Errorf("got %v and\n%s", err, &out)
		}
	}
}
