package measure

import (
	"slices"
	"testing"

	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

func TestOnlyAnUnheldFunctionIsWarnedOfItsGaps(t *testing.T) {
	call := launch.Timing{Spans: []launch.Span{{Name: "a", Count: 1, Microseconds: 30}, {Name: "b", Count: 2, Microseconds: 10}}}
	for _, test := range []struct {
		total  float64
		timer  launch.Timer
		warned bool
	}{{30, launch.Activity, false}, {45, launch.Activity, false}, {200, launch.Activity, true}, {200, launch.HeldActivity, false}} {
		r := record.Result{TimeUS: &test.total}
		setBreakdown(&r, []launch.Timing{call}, test.timer)
		if len(r.Launches) != 2 || r.Warnings.Has(record.CodeHostGaps) != test.warned {
			t.Errorf("%+v: got %+v, and the warnings %q", test, r.Launches, r.Warnings.Texts())
		}
	}
}

func TestAKernelThatRunsInOneCallOfAPeriodIsInTheBreakdown(t *testing.T) {
	step := launch.Span{Name: "step", Count: 1, Microseconds: 5}
	quick := launch.Timing{Microseconds: 10, Spans: []launch.Span{step, step}}
	slow := launch.Timing{Microseconds: 410, Spans: []launch.Span{step, step, {Name: "flush", Count: 1, Microseconds: 400}}}
	round := meanCall([]launch.Timing{quick, quick, slow, quick})
	want := []launch.Span{{Name: "step", Count: 2, Microseconds: 10}, {Name: "flush", Count: 1, Microseconds: 100}}
	if round.Microseconds != 110 || !slices.Equal(round.Spans, want) {
		t.Errorf("got %+v", round)
	}
}
