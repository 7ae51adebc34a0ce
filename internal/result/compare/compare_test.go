package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"cudakit/internal/base/failure"
	"cudakit/internal/result/record"
)

// around spreads rounds evenly over a fraction to either side of a median.
func around(median, spread float64, count int) []float64 {
	rounds := make([]float64, count)
	for i := range rounds {
		rounds[i] = median * (1 + spread*(2*float64(i)/float64(count-1)-1))
	}
	return rounds
}

func took(rounds []float64) record.Result {
	return record.Result{Kernel: "add", Status: record.OK, Verified: record.VerifiedSample, RoundsUS: rounds}
}

func steady(us float64) record.Result { return took(around(us, 0.002, 10)) }

func ended(status record.Status, verified record.Verdict) record.Result {
	return record.Result{Kernel: "add", Status: status, Verified: verified}
}

func recordOf(results ...record.Result) *record.Record {
	return &record.Record{Schema: record.Schema, Backend: record.BackendCUDA, Devices: []record.Device{{Name: "A"}}, Results: results}
}

// outcome is a comparison with its error.
type outcome struct {
	*record.Comparison
	err error
}

func compared(t rapid.TB, before, after *record.Record, strict bool) outcome {
	t.Helper()
	c, err := Records(before, after, Options{MaxSlowdown: 0.05, Strict: strict})
	if c == nil || c.Passed != (err == nil) {
		t.Fatalf("got %+v and %v", c, err)
	}
	return outcome{c, err}
}

func wantError(t *testing.T, err error, kind failure.Kind, parts ...string) {
	t.Helper()
	for _, part := range append(parts, "") {
		if failure.KindOf(err) != kind || !strings.Contains(fmt.Sprint(err), part) {
			t.Errorf("want exit code %d and %q, got %v", kind.ExitCode(), part, err)
		}
	}
}

func TestTies(t *testing.T) {
	for _, c := range [][4]float64{{1.01, 1.009, 1.011, 1}, {1.1, 0.99, 1.2, 1}, {1.02, 1.01, 1.03, 0}, {0.9, 0.8, 0.99, 0}} {
		if got := Tie(record.Ratio{Ratio: c[0], Interval: &record.Interval{Low: c[1], High: c[2]}}); got != (c[3] == 1) {
			t.Errorf("%v: got %v", c, got)
		}
	}
}

func TestVerdicts(t *testing.T) {
	const pass, gate, wrong, doubt = failure.None, failure.Threshold, failure.Wrong, failure.Inconclusive
	var absent record.Result
	for name, c := range map[string]struct {
		before, after  record.Result
		verdict        record.Change
		normal, strict failure.Kind
	}{
		"unchanged":              {steady(100), steady(100), record.ChangeSame, pass, pass},
		"equal rounds":           {took(around(9, 0, 6)), took(around(9, 0, 6)), record.ChangeSame, pass, pass},
		"faster":                 {steady(100), steady(80), record.ChangeFaster, pass, pass},
		"slower within limit":    {steady(100), steady(103), record.ChangeSlower, pass, pass},
		"a short kernel's drift": {steady(10), steady(10.3), record.ChangeSame, pass, pass},
		"slower past limit":      {steady(100), steady(106), record.ChangeSlower, gate, gate},
		"noisy":                  {took(around(100, 0.3, 8)), took(around(108, 0.3, 8)), record.ChangeInconclusive, doubt, gate},
		"noisy but level":        {took(around(100, 0.3, 8)), took(around(100, 0.31, 8)), record.ChangeInconclusive, doubt, gate},
		"noisy, against itself":  {took(around(100, 0.3, 8)), took(around(100, 0.3, 8)), record.ChangeSame, pass, pass},
		"noisy but not slower":   {took(around(100, 0.04, 6)), took(around(96, 0.04, 6)), record.ChangeInconclusive, pass, gate},
		"never measured":         {ended(record.NotRun, record.VerifiedNone), steady(100), record.ChangeInconclusive, doubt, gate},
		"had no memory":          {ended(record.Failed, record.VerifiedNone), steady(100), record.ChangeInconclusive, doubt, gate},
		"noisy but far slower":   {took(around(100, 0.3, 8)), took(around(300, 0.3, 8)), record.ChangeSlower, gate, gate},
		"too few rounds":         {took([]float64{100}), took([]float64{200}), record.ChangeInconclusive, doubt, gate},
		"few but far slower":     {took([]float64{100, 110}), took([]float64{166, 900}), record.ChangeSlower, gate, gate},
		"few but far faster":     {took([]float64{166, 900}), took([]float64{100, 110}), record.ChangeFaster, pass, pass},
		"few and too close":      {took([]float64{100, 110}), took([]float64{164, 900}), record.ChangeInconclusive, doubt, gate},
		"profiled":               {steady(100), took(nil), record.ChangeInconclusive, doubt, gate},
		"missing":                {steady(100), absent, record.ChangeMissing, gate, gate},
		"not run":                {steady(100), ended(record.NotRun, record.VerifiedNone), record.ChangeMissing, gate, gate},
		"out of memory":          {steady(100), ended(record.Failed, record.VerifiedNone), record.ChangeFailed, gate, gate},
		"wrong":                  {steady(100), ended(record.Failed, record.VerifiedFailed), record.ChangeFailed, wrong, wrong},
		"new and wrong":          {absent, ended(record.OK, record.VerifiedFailed), record.ChangeFailed, wrong, wrong},
		"new":                    {absent, steady(100), record.ChangeNew, pass, pass},
		"fixed":                  {ended(record.Failed, record.VerifiedFailed), steady(100), record.ChangeNew, pass, pass},
		"skipped":                {steady(100), ended(record.Skipped, record.VerifiedNone), record.ChangeSkipped, pass, gate},
		"always skipped":         {ended(record.Skipped, record.VerifiedNone), ended(record.Skipped, record.VerifiedNone), record.ChangeSkipped, pass, pass},
		"new and skipped":        {absent, ended(record.Skipped, record.VerifiedNone), record.ChangeSkipped, pass, pass},
		"skipped, then dropped":  {ended(record.Skipped, record.VerifiedNone), absent, record.ChangeSkipped, pass, pass},
		"deliberately wrong":     {absent, ended(record.ExpectedIncomplete, record.VerifiedFailed), record.ChangeSkipped, pass, pass},
	} {
		side := func(r record.Result) *record.Record {
			other := steady(1)
			other.Kernel = "other"
			return recordOf(slices.DeleteFunc([]record.Result{other, r}, func(r record.Result) bool { return r.Kernel == "" })...)
		}
		_, err := Records(side(c.before), side(c.after), Options{MaxSlowdown: 0.05, AllowInconclusive: true})
		if got := failure.KindOf(err); got != c.normal && c.normal != doubt || got != pass && c.normal == doubt {
			t.Errorf("%s, with doubt allowed: got %v", name, err)
		}
		for strict, want := range map[bool]failure.Kind{false: c.normal, true: c.strict} {
			got := compared(t, side(c.before), side(c.after), strict)
			if got.Cases[1].Verdict != c.verdict || failure.KindOf(got.err) != want {
				t.Errorf("%s, strict %v: got %s and %v", name, strict, got.Cases[1].Verdict, got.err)
			}
		}
	}
}

func TestDriftIsTheSameAndTenPercentIsCaught(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		us, drift := rapid.Float64Range(0.5, 5000).Draw(t, "us"), 0.03
		if us > 50 {
			drift = 0.01
		}
		process := func(median float64) *record.Record {
			rounds := around(median, rapid.Float64Range(0, 0.01).Draw(t, "spread"), rapid.IntRange(record.MinRounds, 40).Draw(t, "rounds"))
			return recordOf(took(rounds))
		}
		again := us * (1 + rapid.Float64Range(-drift, drift).Draw(t, "drift"))
		if c := compared(t, process(us), process(again), true); c.Cases[0].Verdict != record.ChangeSame {
			t.Fatalf("an unchanged kernel is %s", c.Cases[0].Verdict)
		}
		if err := compared(t, process(us), process(1.1*again), false).err; failure.KindOf(err) != failure.Threshold {
			t.Fatalf("a slowdown of 10%% gave %v", err)
		}
	})
}

func TestComparingNothingIsNoPass(t *testing.T) {
	_, err := Records(recordOf(), recordOf(), Options{})
	wantError(t, err, failure.Input, "neither record")
	skipped := recordOf(ended(record.Skipped, record.VerifiedNone))
	for why, sides := range map[string][2]*record.Record{
		"none of these cases":   {recordOf(), recordOf(steady(1))},
		"every case is skipped": {skipped, skipped},
		"a wrong result":        {recordOf(ended(record.Failed, record.VerifiedFailed)), recordOf(steady(1))},
	} {
		wantError(t, compared(t, sides[0], sides[1], false).err, failure.Inconclusive, why, "nothing was compared", "--allow-inconclusive")
		wantError(t, compared(t, sides[0], sides[1], true).err, failure.Threshold, why)
		_, err := Records(sides[0], sides[1], Options{AllowInconclusive: true})
		wantError(t, err, failure.None)
	}
}

func TestWhatAnUnfinishedBaselineLacksIsInDoubt(t *testing.T) {
	later := steady(1)
	later.Case, later.Params = "later", record.Params{"n": 8}
	after := recordOf(steady(1), later)
	wantError(t, compared(t, recordOf(steady(1)), after, false).err, failure.None)

	checkpoint := recordOf(steady(1))
	checkpoint.Unfinished = true
	wantError(t, compared(t, checkpoint, after, false).err, failure.Inconclusive, "later: ", "did not finish")

	unplanned := recordOf(steady(1), record.Result{Case: "later", Kernel: "later", Status: record.Failed, Reason: "no nvcc"})
	wantError(t, compared(t, unplanned, after, false).err, failure.Inconclusive, "later: ", "no nvcc")
}

func TestAChangeOfMethodIsNoChangeOfSpeed(t *testing.T) {
	timed := func(version int, timer string, period int, us float64) *record.Record {
		r := recordOf(steady(us))
		r.Method, r.Results[0].Sampling = &record.Method{Version: version}, &record.Sampling{Timer: timer, Period: period}
		return r
	}
	for name, c := range map[string]struct {
		before, after *record.Record
		want          record.Change
	}{
		"a function of a release":        {timed(1, "activity", 0, 72), timed(2, "held-activity", 0, 10), record.ChangeInconclusive},
		"slow calls that it left out":    {timed(1, "activity", 0, 10), timed(2, "activity", 50, 300), record.ChangeInconclusive},
		"under a profiler":               {timed(2, "held-graph", 0, 10), timed(2, "events", 0, 15), record.ChangeInconclusive},
		"a kernel of a release":          {timed(1, "held-graph", 0, 10), timed(2, "held-graph", 0, 15), record.ChangeSlower},
		"a function that began to wait":  {timed(2, "held-activity", 0, 10), timed(2, "activity", 0, 30), record.ChangeSlower},
		"slow calls that began to recur": {timed(2, "activity", 0, 10), timed(2, "activity", 50, 300), record.ChangeSlower},
	} {
		if got := compared(t, c.before, c.after, false); got.Cases[0].Verdict != c.want || got.Passed {
			t.Errorf("%s: got %s and %v", name, got.Cases[0].Verdict, got.err)
		}
	}
}

func TestASenselessLimitIsRefused(t *testing.T) {
	for _, limit := range []float64{-0.1, math.NaN()} {
		_, err := Records(recordOf(steady(1)), recordOf(steady(2)), Options{MaxSlowdown: limit})
		wantError(t, err, failure.Input, "limit")
	}
}

func TestOtherHardwareIsRefusedUnlessAllowed(t *testing.T) {
	cpu, otherModel := recordOf(steady(1)), recordOf(steady(1))
	cpu.Backend, otherModel.Devices[0].Name = record.BackendCPU, "B"
	for cause, after := range map[string]*record.Record{"backends": cpu, "models": otherModel} {
		_, err := Records(recordOf(steady(1)), after, Options{})
		wantError(t, err, failure.Input, cause, "--allow-different-devices")
		c, err := Records(recordOf(steady(1)), after, Options{AllowDifferentDevices: true})
		if err != nil || !strings.Contains(c.Notes[0], cause) {
			t.Errorf("allowed, it gave %+v, %v", c, err)
		}
	}
}

func TestAChangedSetupIsNoted(t *testing.T) {
	side := func(version string, method int) *record.Record {
		r := recordOf(steady(1))
		r.Devices[0].Driver, r.Devices[0].CUDARuntime, r.Tool.CUDARuntime, r.Method = &version, &version, &version, &record.Method{Version: method}
		return r
	}
	want := []string{"the CUDA runtime changed from a to b", "the driver changed from a to b", "the method's version changed from 1 to 2"}
	if got := compared(t, side("a", 1), side("b", 2), false).Notes; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestDevicesAreMatchedByCardThenOrdinal(t *testing.T) {
	type card struct {
		index int
		uuid  string
		us    float64
	}
	machine := func(cards []card) *record.Record {
		r := &record.Record{Backend: record.BackendCUDA}
		for _, c := range cards {
			result := steady(c.us)
			result.Device = c.index
			r.Devices, r.Results = append(r.Devices, record.Device{Index: c.index, Name: "A", UUID: &c.uuid}), append(r.Results, result)
		}
		return r
	}
	both := []card{{0, "x", 100}, {1, "y", 200}}
	for name, c := range map[string]struct {
		before, after []card
		want          []record.Change
	}{
		"one device each": {both[:1], []card{{3, "z", 100}}, []record.Change{record.ChangeSame}},
		"renumbered":      {both, []card{{0, "y", 200}, {1, "x", 100}}, []record.Change{record.ChangeSame, record.ChangeSame}},
		"another machine": {both, []card{{1, "q", 200}, {0, "p", 100}}, []record.Change{record.ChangeSame, record.ChangeSame}},
		"a GPU too few":   {both, []card{{0, "y", 200}}, []record.Change{record.ChangeMissing, record.ChangeSame}},
	} {
		var got []record.Change
		for _, one := range compared(t, machine(c.before), machine(c.after), false).Cases {
			got = append(got, one.Verdict)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestARepeatedCaseIsPairedInOrder(t *testing.T) {
	c := compared(t, recordOf(steady(100), steady(200)), recordOf(steady(100), steady(300)), false)
	if c.Cases[0].Verdict != record.ChangeSame || !strings.Contains(c.err.Error(), "50.0% slower, past the limit of 5%") {
		t.Errorf("got %+v and %v", c.Cases, c.err)
	}
}

func TestAFailedCaseIsNotCalledMissing(t *testing.T) {
	failed := ended(record.Failed, record.VerifiedNone)
	failed.Reason = "out of memory; use a smaller size"
	err := compared(t, recordOf(steady(1)), recordOf(failed), false).err
	if text := err.Error(); !strings.Contains(text, "failed in the new record") || strings.Contains(text, "missing") {
		t.Error(text)
	}
}

func TestASlowdownOnTheCPUMayBeNoise(t *testing.T) {
	for _, backend := range []string{record.BackendCPU, record.BackendCUDA} {
		before, after := recordOf(steady(1)), recordOf(steady(2))
		before.Backend, after.Backend = backend, backend
		if err := compared(t, before, after, false).err; strings.Contains(err.Error(), "CPU times are noisy") != (backend == record.BackendCPU) {
			t.Errorf("%s: %v", backend, err)
		}
	}
}

func TestWhyNothingWasComparedIsNamed(t *testing.T) {
	cold, hot, other := steady(1), steady(1), steady(1)
	cold.Cache, hot.Cache, other.Kernel = "cold", "hot", "other"
	for _, c := range []struct {
		before, after record.Result
		kind          failure.Kind
		want          string
	}{
		{cold, hot, failure.Threshold, "with the same --cache"},
		{took(nil), steady(1), failure.Inconclusive, "no rounds"},
		{ended(record.Failed, record.VerifiedNone), steady(1), failure.Inconclusive, baselineRemedy},
		{ended(record.NotRun, record.VerifiedNone), other, failure.Threshold, repeatRemedy},
		{steady(1), took(nil), failure.Inconclusive, "no rounds"},
		{cold, other, failure.Threshold, repeatRemedy},
	} {
		got := compared(t, recordOf(c.before), recordOf(c.after), false)
		if err := got.err; failure.KindOf(err) != c.kind || !strings.Contains(err.Error(), c.want) || !strings.Contains(got.Reason, c.want) {
			t.Errorf("got %v and %q, want %q", err, got.Warnings, c.want)
		}
	}
}

func TestAReferenceIsNotJudged(t *testing.T) {
	reference := func(microseconds float64) record.Result {
		r := steady(microseconds)
		r.Kernel, r.File, r.Role, r.Verified = "eager", "ops.py", record.RoleReference, record.VerifiedNone
		return r
	}
	c := compared(t, recordOf(reference(100), steady(100)), recordOf(reference(200), steady(100)), true)
	if c.err != nil || len(c.Cases) != 1 || len(c.Notes) > 0 {
		t.Errorf("got %v and %+v", c.err, c.Comparison)
	}
	wantError(t, compared(t, recordOf(reference(100)), recordOf(reference(100), steady(100)), false).err, failure.Inconclusive)
}
