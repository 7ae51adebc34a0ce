package runner

import (
	"strings"
	"testing"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/measure"
	"cudakit/internal/result/record"
	"cudakit/internal/toolkit/sanitizer"
)

func TestWhatTheSanitizerSaysDecidesTheVerdict(t *testing.T) {
	race := sanitizer.Finding{Tool: "racecheck", What: "a race", Places: []string{"k.cu:1"}}
	warning, doubted := race, race
	warning.Warning, doubted.Doubt = true, "it misjudges mbarrier"
	found := func(all ...sanitizer.Finding) sanitizer.Report { return sanitizer.Report{Findings: all} }
	for name, c := range map[string]struct {
		racecheck    sanitizer.Report
		verified     record.Verdict
		inconclusive bool
	}{
		"nothing":                    {found(), record.VerifiedFull, false},
		"a tool that does not apply": {sanitizer.Report{Skipped: true}, record.VerifiedFull, false},
		"a warning":                  {found(warning), record.VerifiedPartial, false},
		"a report that may err":      {found(doubted), record.VerifiedPartial, false},
		"an error after warnings":    {found(warning, warning, warning, warning, race), record.VerifiedFailed, false},
		"an unchecked launch":        {sanitizer.Report{Unchecked: []string{"it did not track it"}}, record.VerifiedPartial, true},
	} {
		e := entry{Result: record.Result{Status: record.OK, Verified: record.VerifiedFull}}
		addReports(&e, []sanitizer.Report{{}, c.racecheck, {}, {}})
		if r := e.Result; r.Verified != c.verified || r.Inconclusive != c.inconclusive || (e.Err != nil) != (c.verified == record.VerifiedFailed) {
			t.Errorf("%s: got %+v and %v", name, r, e.Err)
		}
	}

	fault := failure.WithRemedy(failure.Wrong.Errorf("it faulted"), "run the sanitizer")
	e := entry{Err: failure.ReportOf(fault)}
	measure.MarkFailed(&e.Result, fault)
	addReports(&e, []sanitizer.Report{{}, found(race), {}, {}})
	if !strings.HasSuffix(e.Result.Reason, "k.cu:1\nit faulted") {
		t.Errorf("the reason is %q", e.Result.Reason)
	}
}
