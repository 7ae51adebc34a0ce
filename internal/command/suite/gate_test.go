package suite

import (
	"math"
	"testing"

	"cudakit/internal/base/failure"
	"cudakit/internal/result/compare"
	"cudakit/internal/result/record"
	"cudakit/internal/run/runner"
)

// measured is a worker's result for a kernel that reads so many times its old time. The clock drifts by
// 5% meanwhile, for both versions alike.
func measured(ratio float64) runner.Finished {
	now := record.Result{Kernel: "k", Variant: "k.cu", Status: record.OK, Verified: record.VerifiedFull}
	old := now
	old.Role = record.RoleOld
	for i := range 20 {
		clock := 100 + float64(i)/4
		old.RoundsUS, now.RoundsUS = append(old.RoundsUS, clock), append(now.RoundsUS, clock*ratio+0.05*math.Sin(float64(i)))
	}
	return runner.Finished{Begun: true, Results: []record.Result{old, now}}
}

func TestASlowdownMustRepeat(t *testing.T) {
	wrong := measured(1)
	wrong.Results[1].Status, wrong.Results[1].Verified = record.Failed, record.VerifiedFailed
	for name, test := range map[string]struct {
		readings []runner.Finished
		verdict  record.Change
		kind     failure.Kind
	}{
		"unchanged":           {[]runner.Finished{measured(1)}, record.ChangeSame, failure.None},
		"within the limit":    {[]runner.Finished{measured(1.007)}, record.ChangeSlower, failure.None},
		"faster":              {[]runner.Finished{measured(0.98)}, record.ChangeFaster, failure.None},
		"twice":               {[]runner.Finished{measured(1.02), measured(1.02)}, record.ChangeSlower, failure.Threshold},
		"once":                {[]runner.Finished{measured(1.02), measured(1)}, record.ChangeSame, failure.None},
		"near, then twice":    {[]runner.Finished{measured(1.0099), measured(1.02), measured(1.02)}, record.ChangeSlower, failure.Threshold},
		"only in the last":    {[]runner.Finished{measured(1.0099), measured(1.0099), measured(1.02)}, record.ChangeInconclusive, failure.Inconclusive},
		"wrong in the second": {[]runner.Finished{measured(1.02), wrong}, record.ChangeFailed, failure.Wrong},
	} {
		c := mustParse(t, "[[case]]\nname = 'a'\nfile = 'k.cu'").Cases[0]
		p := &Plan{
			Options: Options{Gate: compare.Options{MaxSlowdown: 0.01}}, baseline: &baseline{commit: &commit{}},
			tasks: []*task{{Case: c, request: c.Parts[0].request(), rows: rowsOf(c, test.readings[0]), begun: true}},
		}
		left := test.readings[1:]
		comparison, err := p.gate(t.Context(), &record.Record{}, false, func(requests []runner.Request) ([]runner.Finished, error) {
			if len(left) == 0 || len(requests) != 1 || len(requests[0].Only) != 2 {
				t.Fatalf("%s: with %d readings left, asked for %+v", name, len(left), requests)
			}
			next := left[:1]
			left = left[1:]
			return next, nil
		})
		if got := comparison.Cases[0]; got.Verdict != test.verdict || failure.KindOf(err) != test.kind || len(left) > 0 {
			t.Errorf("%s: %s (%s) and error %v, with %d readings unused", name, got.Verdict, got.Reason, err, len(left))
		}
	}
}

func TestARunThatFellBackToTheCPUIsNotComparedWithAGPU(t *testing.T) {
	c := mustParse(t, "[[case]]\nname = 'a'\nkernel = 'add'").Cases[0]
	reading := measured(1)
	reading.Results = reading.Results[1:]
	old := &record.Record{Backend: record.BackendCUDA, Results: reading.Results}
	for _, test := range []struct {
		fellBack, allowDevices bool
		kind                   failure.Kind
	}{{true, false, failure.Inconclusive}, {true, true, failure.Inconclusive}, {false, false, failure.Input}, {false, true, failure.None}} {
		p := &Plan{
			Options: Options{Gate: compare.Options{AllowDifferentDevices: test.allowDevices}}, baseline: &baseline{record: old},
			tasks: []*task{{Case: c, rows: rowsOf(c, reading), begun: true}},
		}
		if _, err := p.gate(t.Context(), &record.Record{Backend: record.BackendCPU}, test.fellBack, nil); failure.KindOf(err) != test.kind {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}
