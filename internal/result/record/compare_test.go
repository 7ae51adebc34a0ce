package record

import (
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"cudakit/internal/base/failure"
)

// around spreads rounds evenly over a fraction to either side of a median.
func around(median, spread float64, count int) []float64 {
	rounds := make([]float64, count)
	for i := range rounds {
		rounds[i] = median * (1 + spread*(2*float64(i)/float64(count-1)-1))
	}
	return rounds
}

func took(rounds []float64) Result {
	return Result{Kernel: "add", Status: OK, Verified: VerifiedSample, RoundsUS: rounds}
}

func steady(us float64) Result { return took(around(us, 0.002, 10)) }

func ended(status Status, verified Verdict) Result {
	return Result{Kernel: "add", Status: status, Verified: verified}
}

func recordOf(results ...Result) *Record {
	return &Record{Schema: Schema, Backend: BackendCUDA, Devices: []Device{{Name: "A"}}, Results: results}
}

func compared(t rapid.TB, before, after *Record, strict bool) *Comparison {
	t.Helper()
	c, err := Compare(before, after, CompareOptions{MaxSlowdown: 0.05, Strict: strict})
	must(t, err)
	if c.Passed != (c.Err() == nil) {
		t.Fatalf("Passed is %v, yet Err is %v", c.Passed, c.Err())
	}
	return c
}

func TestVerdicts(t *testing.T) {
	const pass, gate, wrong = failure.None, failure.Threshold, failure.Wrong
	var absent Result
	for name, c := range map[string]struct {
		before, after  Result
		verdict        Change
		normal, strict failure.Kind
	}{
		"unchanged":              {steady(100), steady(100), ChangeSame, pass, pass},
		"equal rounds":           {took(around(9, 0, 6)), took(around(9, 0, 6)), ChangeSame, pass, pass},
		"faster":                 {steady(100), steady(80), ChangeFaster, pass, pass},
		"slower within limit":    {steady(100), steady(103), ChangeSlower, pass, pass},
		"a short kernel's drift": {steady(10), steady(10.3), ChangeSame, pass, pass},
		"slower past limit":      {steady(100), steady(106), ChangeSlower, gate, gate},
		"noisy":                  {took(around(100, 0.3, 8)), took(around(108, 0.3, 8)), ChangeInconclusive, pass, gate},
		"noisy but level":        {took(around(100, 0.3, 8)), took(around(100, 0.3, 8)), ChangeInconclusive, pass, gate},
		"noisy but far slower":   {took(around(100, 0.3, 8)), took(around(300, 0.3, 8)), ChangeSlower, gate, gate},
		"too few rounds":         {took([]float64{100}), took([]float64{200}), ChangeInconclusive, pass, gate},
		"few but far slower":     {took([]float64{100, 110}), took([]float64{166, 900}), ChangeSlower, gate, gate},
		"few but far faster":     {took([]float64{166, 900}), took([]float64{100, 110}), ChangeFaster, pass, pass},
		"few and too close":      {took([]float64{100, 110}), took([]float64{164, 900}), ChangeInconclusive, pass, gate},
		"profiled":               {steady(100), took(nil), ChangeInconclusive, pass, gate},
		"missing":                {steady(100), absent, ChangeMissing, gate, gate},
		"not run":                {steady(100), ended(NotRun, VerifiedNone), ChangeMissing, gate, gate},
		"out of memory":          {steady(100), ended(Failed, VerifiedNone), ChangeFailed, gate, gate},
		"wrong":                  {steady(100), ended(Failed, VerifiedFailed), ChangeFailed, wrong, wrong},
		"new and wrong":          {absent, ended(OK, VerifiedFailed), ChangeFailed, wrong, wrong},
		"new":                    {absent, steady(100), ChangeNew, pass, pass},
		"fixed":                  {ended(Failed, VerifiedFailed), steady(100), ChangeNew, pass, pass},
		"skipped":                {steady(100), ended(Skipped, VerifiedNone), ChangeSkipped, pass, gate},
		"always skipped":         {ended(Skipped, VerifiedNone), ended(Skipped, VerifiedNone), ChangeSkipped, pass, pass},
		"new and skipped":        {absent, ended(Skipped, VerifiedNone), ChangeSkipped, pass, pass},
		"skipped, then dropped":  {ended(Skipped, VerifiedNone), absent, ChangeSkipped, pass, pass},
		"deliberately wrong":     {absent, ended(ExpectedIncomplete, VerifiedFailed), ChangeSkipped, pass, pass},
	} {
		side := func(r Result) *Record {
			other := steady(1)
			other.Kernel = "other"
			return recordOf(slices.DeleteFunc([]Result{other, r}, func(r Result) bool { return r.Kernel == "" })...)
		}
		for strict, want := range map[bool]failure.Kind{false: c.normal, true: c.strict} {
			got := compared(t, side(c.before), side(c.after), strict)
			if got.Cases[1].Verdict != c.verdict || failure.KindOf(got.Err()) != want {
				t.Errorf("%s, strict %v: got %s and %v", name, strict, got.Cases[1].Verdict, got.Err())
			}
		}
	}
}

func TestDriftIsTheSameAndTenPercentIsCaught(t *testing.T) {
	check(t, func(t *rapid.T) {
		us, drift := rapid.Float64Range(0.5, 5000).Draw(t, "us"), 0.03
		if us > 50 {
			drift = 0.01
		}
		process := func(median float64) *Record {
			rounds := around(median, rapid.Float64Range(0, 0.01).Draw(t, "spread"), rapid.IntRange(MinRounds, 40).Draw(t, "rounds"))
			return recordOf(took(rounds))
		}
		again := us * (1 + rapid.Float64Range(-drift, drift).Draw(t, "drift"))
		if c := compared(t, process(us), process(again), true); c.Cases[0].Verdict != ChangeSame {
			t.Fatalf("an unchanged kernel is %s", c.Cases[0].Verdict)
		}
		if err := compared(t, process(us), process(1.1*again), false).Err(); failure.KindOf(err) != failure.Threshold {
			t.Fatalf("a slowdown of 10%% gave %v", err)
		}
	})
}

func TestComparingNothingIsNotSilent(t *testing.T) {
	_, err := Compare(recordOf(), recordOf(), CompareOptions{})
	wantRefusal(t, err, "neither record")
	wantRefusal(t, compared(t, recordOf(), recordOf(steady(1)), false).Err(), "nothing was compared")

	skipped := recordOf(ended(Skipped, VerifiedNone))
	wantRefusal(t, compared(t, skipped, skipped, true).Err(), "every case is skipped, so nothing was compared")
	if c := compared(t, skipped, skipped, false); !c.Passed || !slices.Contains(c.Warnings, c.WhyUnjudged()) {
		t.Errorf("skipped cases gave %v and %q", c.Err(), c.Warnings)
	}
}

func TestASenselessLimitIsRefused(t *testing.T) {
	for _, limit := range []float64{-0.1, math.NaN()} {
		_, err := Compare(recordOf(steady(1)), recordOf(steady(2)), CompareOptions{MaxSlowdown: limit})
		wantRefusal(t, err, "limit")
	}
}

func TestOtherHardwareIsRefusedUnlessAllowed(t *testing.T) {
	cpu, otherModel := recordOf(steady(1)), recordOf(steady(1))
	cpu.Backend, otherModel.Devices[0].Name = BackendCPU, "B"
	for cause, after := range map[string]*Record{"backends": cpu, "models": otherModel} {
		_, err := Compare(recordOf(steady(1)), after, CompareOptions{})
		wantRefusal(t, err, cause, "--allow-different-devices")
		c, err := Compare(recordOf(steady(1)), after, CompareOptions{AllowDifferentDevices: true})
		if err != nil || !strings.Contains(c.Notes[0], cause) {
			t.Errorf("allowed, it gave %+v, %v", c, err)
		}
	}
}

func TestAChangedSetupIsNoted(t *testing.T) {
	side := func(version string, method int) *Record {
		r := recordOf(steady(1))
		r.Devices[0].Driver, r.Devices[0].CUDARuntime, r.Tool.CUDARuntime, r.Method = &version, &version, &version, &Method{Version: method}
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
	machine := func(cards []card) *Record {
		r := &Record{Backend: BackendCUDA}
		for _, c := range cards {
			result := steady(c.us)
			result.Device = c.index
			r.Devices, r.Results = append(r.Devices, Device{Index: c.index, Name: "A", UUID: &c.uuid}), append(r.Results, result)
		}
		return r
	}
	both := []card{{0, "x", 100}, {1, "y", 200}}
	for name, c := range map[string]struct {
		before, after []card
		want          []Change
	}{
		"one device each": {both[:1], []card{{3, "z", 100}}, []Change{ChangeSame}},
		"renumbered":      {both, []card{{0, "y", 200}, {1, "x", 100}}, []Change{ChangeSame, ChangeSame}},
		"another machine": {both, []card{{1, "q", 200}, {0, "p", 100}}, []Change{ChangeSame, ChangeSame}},
		"a GPU too few":   {both, []card{{0, "y", 200}}, []Change{ChangeMissing, ChangeSame}},
	} {
		var got []Change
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
	if c.Cases[0].Verdict != ChangeSame || !strings.Contains(c.Err().Error(), "50.0% slower, past the limit of 5%") {
		t.Errorf("got %+v and %v", c.Cases, c.Err())
	}
}

func TestAFailedCaseIsNotCalledMissing(t *testing.T) {
	failed := ended(Failed, VerifiedNone)
	failed.Reason = "out of memory; use a smaller size"
	err := compared(t, recordOf(steady(1)), recordOf(failed), false).Err()
	if text := err.Error(); !strings.Contains(text, "failed in the new record") || strings.Contains(text, "missing") {
		t.Error(text)
	}
}

func TestASlowdownOnTheCPUMayBeNoise(t *testing.T) {
	for _, backend := range []string{BackendCPU, BackendCUDA} {
		before, after := recordOf(steady(1)), recordOf(steady(2))
		before.Backend, after.Backend = backend, backend
		if err := compared(t, before, after, false).Err(); strings.Contains(err.Error(), "CPU times are noisy") != (backend == BackendCPU) {
			t.Errorf("%s: %v", backend, err)
		}
	}
}

func TestWhyNothingWasComparedIsNamed(t *testing.T) {
	cold, hot, other := steady(1), steady(1), steady(1)
	cold.Cache, hot.Cache, other.Kernel = "cold", "hot", "other"
	for _, c := range []struct {
		before, after Result
		kind          failure.Kind
		want          string
	}{
		{cold, hot, failure.Threshold, sameCacheRemedy},
		{took(nil), steady(1), failure.Input, baselineRemedy},
		{ended(Failed, VerifiedNone), steady(1), failure.Input, baselineRemedy},
		{ended(NotRun, VerifiedNone), other, failure.Threshold, baselineRemedy},
		{steady(1), took(nil), failure.Input, "the new record has no times"},
		{cold, other, failure.Threshold, repeatRemedy},
	} {
		got := compared(t, recordOf(c.before), recordOf(c.after), false)
		if err := got.Err(); failure.KindOf(err) != c.kind || !strings.Contains(err.Error(), c.want) || !strings.Contains(got.WhyUnjudged(), c.want) {
			t.Errorf("got %v and %q, want %q", err, got.Warnings, c.want)
		}
	}
}
