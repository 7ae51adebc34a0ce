package report

import (
	"strings"
	"testing"

	"cudakit/internal/result/record"
)

func TestAPassingCheckOfOneCaseTakesFiveLinesAtMost(t *testing.T) {
	r := exampleRecord("check")
	result := timed("k", "k.cu", record.Params{"n": 8}, 8, 5)
	for _, guess := range []string{"block 256", "n elements in " + strings.Repeat("buffer, ", 30), "grid covers n"} {
		result.Notes.Add(record.CodeGuessed.Notef("guessed: %s", guess).About(guess))
	}
	result.Notes.Add(record.CodeTraffic.Notef("routine"), record.CodeConverted.Notef("first"), record.Code("new").Notef("second"))
	result.Warnings.Add(record.CodeTraffic.Notef("act on this"))
	r.Results = append(r.Results, result)
	r.Warnings.Add(record.CodeSharedGPU.Notef("other processes"))

	lines := strings.Split(strings.TrimSpace(renderWith(t, Options{JustRan: true}, r)), "\n")
	starts := []string{"PASSED: 1 verified", "k", "warning: act on this", "guessed: block 256; n elements", "note: first; second"}
	if len(lines) != len(starts) {
		t.Fatalf("got %q", lines)
	}
	for i, start := range starts {
		if !strings.HasPrefix(lines[i], start) {
			t.Errorf("line %d is %q, want %q", i+1, lines[i], start)
		}
	}
	wantText(t, renderWith(t, Options{JustRan: true, Verbose: true}, r), "note: routine", "other processes", "cuda backend")
}

func TestAVerdictThatHasScrolledAwayIsSaidAgain(t *testing.T) {
	r := exampleRecord("check")
	for n := range screenLines {
		r.Results = append(r.Results, timed("k", "k.cu", record.Params{"n": n}, 8, 5))
		want := 1
		if n == screenLines-1 {
			want = 2
		} else if n > 3 {
			continue
		}
		if got := strings.Count(render(t, Table, r), "PASSED"); got != want {
			t.Errorf("%d cases have the verdict %d times, want %d", n+1, got, want)
		}
	}
}

func TestAnInterruptedSuiteHasNotFailed(t *testing.T) {
	r := exampleRecord("test")
	r.Suite, r.Unfinished = &record.Suite{}, true
	done := timed("k", "k.cu", record.Params{"n": 8}, 8, 5)
	r.Results = append(r.Results, done, withStatus(timed("k", "k.cu", record.Params{"n": 9}, 8, 5), record.NotRun, "interrupted"))
	wantText(t, render(t, Table, r), "UNFINISHED: 1 not-run, 1 ok", "!FAILED")
	r.Results[0] = withStatus(done, record.Failed, "wrong result")
	wantText(t, render(t, Table, r), "FAILED: 1 failed, 1 not-run")
}

func TestATimedReferenceIsNoUnverifiedResult(t *testing.T) {
	reference, candidate := timed("eager", "ops.py", nil, 8, 5), timed("fused", "ops.py", nil, 8, 5)
	reference.Role, reference.Verified = record.RoleReference, record.VerifiedNone
	for command, want := range map[string]string{"bench": "% reference", "run": "ok, the reference", "test": "PASSED: 2 ok"} {
		r := exampleRecord(command)
		if command == "test" {
			r.Suite = &record.Suite{}
		}
		r.Results = []record.Result{reference, candidate}
		wantText(t, render(t, Table, r), want, "!% none", "!not verified", "!not fully")
		wantText(t, render(t, JUnit, r), "the reference", "!not verified")
		wantText(t, render(t, JSON, r), `"verified": "none"`, `"role": "reference"`)

		r.Results[1].Verified = record.VerifiedNone
		want = map[string]string{"bench": "% none", "run": "ok, not verified", "test": "with 1 result not fully checked"}[command]
		wantText(t, render(t, Table, r), want)
	}
}

func TestANoisyComparisonIsStillAComparison(t *testing.T) {
	r := exampleRecord("test")
	r.Results = []record.Result{timed("k", "k.cu", nil, 8, 5)}
	noisy := record.ComparedCase{Kernel: "k", Variant: "k.cu", Cache: r.Results[0].Cache, Verdict: record.ChangeInconclusive, Ratio: new(0.93)}
	r.Suite, r.Comparison = &record.Suite{}, &record.Comparison{Passed: true, Cases: []record.ComparedCase{noisy}}
	wantText(t, render(t, Table, r), "PASSED, but with 1 result not judged", "!nothing compared")
	r.Comparison.Cases[0].Ratio = nil
	wantText(t, render(t, Table, r), "nothing compared")
}
