package report

import (
	"bytes"
	"strings"
	"testing"

	"cudakit/internal/result/record"
)

// wantText looks for phrases however they were wrapped or padded. One that starts with ! must be absent.
func wantText(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		phrase, unwanted := strings.CutPrefix(phrase, "!")
		if strings.Contains(strings.Join(strings.Fields(text), " "), phrase) == unwanted {
			t.Errorf("%q should be present=%v in\n%s", phrase, !unwanted, text)
		}
	}
}

func TestAnInconclusiveComparisonSaysSo(t *testing.T) {
	before, after := cpuRecord(), cpuRecord()
	before.Results[0].RoundsUS, after.Results[0].RoundsUS = []float64{1, 3}, []float64{4, 36}
	for _, format := range []Format{Table, Markdown, CSV, JSON} {
		wantText(t, renderComparison(t, format, before, after),
			"!PASSED", "too few rounds; measure with --rounds 6", "past the slowdown limit of 5%")
		wantText(t, renderComparison(t, format, after, before), "!past the slowdown limit")
	}
	steady := timed("scale", "tuned", nil, 8, 5)
	before.Results, after.Results = append(before.Results, steady), append(after.Results, steady)
	wantText(t, renderComparison(t, Table, before, after), "INCONCLUSIVE, as 1 result could not be judged: 1 inconclusive, 1 same", "!PASSED")
}

func TestEveryFormatNamesUnreadableFiles(t *testing.T) {
	for _, format := range Formats() {
		var out bytes.Buffer
		o := Options{Format: format, Unreadable: []record.Unreadable{{File: "cut.json", Cause: "cut short"}}}
		if err := Write(&out, smokeFleet()[:1], o); err != nil {
			t.Fatal(err)
		}
		wantText(t, out.String(), "node-1", "cut.json", "cut short", "!No runner failed")
	}
}

func TestADeviceIsNoPeerOfItself(t *testing.T) {
	pair := benchFleet(2)
	pair[1].Host = pair[0].Host
	wantText(t, render(t, Table, pair...), "2 records of 1 runner", "73.30 91.63", "cudakit compare", "!slow")

	// Three records of the fast card do not pull the median its way.
	fast, slow := smokeRecord("a", 3000, record.Pass), smokeRecord("b", 1000, record.Pass)
	wantText(t, render(t, Table, fast, fast, fast, slow), "50.0% of the median speed of 2 x")
	slow.Host, slow.Devices[0].UUID = "a", new("GPU-other")
	wantText(t, render(t, Table, fast, slow), "2 runners", "50.0% of the median")
}

func TestATableLeavesNoParameterBlank(t *testing.T) {
	r := exampleRecord("bench")
	r.Results = []record.Result{
		timed("add", "tuned", nil, 8, 5), timed("add", "tuned", record.Params{"block": "64", "dispatch": "generic", "tile": 4}, 8, 5),
	}
	r.Results[0].Verified, r.Results[0].IntervalUS.High = record.VerifiedFull, 200
	r.Results[0].Experiment, r.Results[1].Experiment = "e", "e"
	wantText(t, render(t, Table, r), "default auto - 5.00 >100%", "verified in full or on a sample")
}

func TestManyCasesNotRunAreOneLine(t *testing.T) {
	r := exampleRecord("bench")
	for n := range 4 {
		wantText(t, render(t, Table, r), "!starting with")
		r.Results = append(r.Results, withStatus(timed("add", "tuned", record.Params{"n": n}, 8, 5), record.NotRun, "interrupted"))
	}
	const summary = "4 cases, starting with add tuned n=0: interrupted"
	wantText(t, render(t, Table, r), summary, "!time µs")
	wantText(t, render(t, Table, r, cpuRecord()), summary)
	wantText(t, render(t, Markdown, r), "| 3 | not-run |")
}

func TestBenchstatNamesAreReadableAndDistinct(t *testing.T) {
	r := exampleRecord("bench")
	for _, variant := range []string{"stride, 1 block", "stride, 2/SM", "a b", "a_b"} {
		r.Results = append(r.Results, timed("add", variant, nil, 8, 5))
	}
	wantText(t, render(t, Benchstat, r), "=stride,1_block/", "=stride,2:SM/", "=a%20b/", "=a_b/")
}

func TestAGroupHasOneBaseline(t *testing.T) {
	r := exampleRecord("bench")
	for _, file := range []string{"first.cu", "uncompared.cu", "compared.cu"} {
		r.Results = append(r.Results, timed("k", file, nil, 8, 5))
	}
	r.Results[2].Speedup = &record.Ratio{Ratio: 1}
	if text := render(t, Table, r); strings.Count(text, "baseline") != 1 {
		t.Errorf("want one baseline in\n%s", text)
	}
}

func TestEveryFormatQualifiesABoundAndAPartialVerdict(t *testing.T) {
	r := mixedSweep("bench")
	for format, phrases := range map[Format][]string{
		HTML:       {"≤", "GB/s, at most", "not compared: mean, rstd", "6.4%", "<pre"},
		CSV:        {"0.064,mean | rstd,true"},
		JUnit:      {"at most 2,560 GB/s, verified in part, worst error 3.2e-06", "not compared: mean, rstd", "does not compile:&#xA;k.cu(7)"},
		Prometheus: {`cache="cold",bound="at_most"} 2.559844e+12`, "result_tolerance_ratio"},
		Benchstat:  {"ns/op", "!B/s", "not compared: mean, rstd"},
	} {
		wantText(t, render(t, format, r), phrases...)
	}
}

func TestRunShowsTheNewFacts(t *testing.T) {
	text := render(t, Table, mixedSweep("run"))
	wantText(t, text, "bandwidth at most 2,560 GB/s (at most 8 MiB moved) share of peak at most 85.3%", "not compared mean, rstd",
		"worst error 3.2e-06 (relative 2e-07), 6.4% of the tolerance", "1,024 wrong elements, all in the last", "as for gather k.cu n=2^20 TILE=64")
	if strings.Count(text, "1 error detected") != 1 {
		t.Errorf("want the compiler's message once in\n%s", text)
	}
	wantText(t, render(t, Table, callRecord("run")), "host time 34.00 µs", "partial_sums<256> 2 21.00 87.5%", "!generic", "!grid")
}

func TestALongCompilerMessageIsCutInATerminalOnly(t *testing.T) {
	r := mixedSweep("bench")
	r.Results = r.Results[3:4]
	r.Results[0].Reason = strings.Repeat("error\n", 40) + "the end"
	wantText(t, render(t, Table, r), "29 more lines", "!the end")
	wantText(t, render(t, Markdown, r), "the end")
}

func TestCheckPassesOnlyWhatWasVerified(t *testing.T) {
	r := mixedSweep("check")
	r.Backend, r.Results = record.BackendCPU, r.Results[1:2]
	wantText(t, render(t, Table, r), "PASSED: 1 verified in full", "!tim", "!cache")
	for _, verdict := range []record.Verdict{record.VerifiedNone, record.VerifiedPartial} {
		r.Results[0].Verified = verdict
		wantText(t, render(t, Table, r), "NOT FULLY CHECKED", "!PASSED")
	}
	r.Results[0].Status = record.Skipped
	wantText(t, render(t, Table, r), "NOT FULLY CHECKED: 1 skipped")
}

func TestCheckSaysHowToVerifyALoneKernel(t *testing.T) {
	r := mixedSweep("check")
	r.Results = r.Results[1:2]
	wantText(t, render(t, Table, r), "!--reference")
	r.Results[0].Verified = record.VerifiedNone
	wantText(t, render(t, Table, r), "give --reference")
	r.Results[0].Warnings = record.Notes{record.CodeNotVerified.Notef("not verified: the kernel reads mask")}
	wantText(t, render(t, Table, r), "!--reference")
}
