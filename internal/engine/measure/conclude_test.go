package measure

import (
	"testing"

	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

func TestAFunctionThatMostlyWaitsForTheHostGetsAWarning(t *testing.T) {
	call := launch.Timing{HostMicroseconds: 300, Spans: []launch.Span{{Name: "a", Count: 1, Microseconds: 30}, {Name: "b", Count: 2, Microseconds: 10}}}
	for total, warnings := range map[float64]int{30: 0, 45: 0, 200: 1} {
		r := record.Result{TimeUS: &total}
		SetBreakdown(&r, []launch.Timing{call})
		if len(r.Launches) != 2 || len(r.Warnings) != warnings {
			t.Errorf("with 40 µs of launches in %v: %+v, and the warnings %q", total, r.Launches, r.Warnings)
		}
	}
}
