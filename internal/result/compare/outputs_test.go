package compare

import (
	"math"
	"slices"
	"strings"
	"testing"

	"cudakit/internal/base/failure"
	"cudakit/internal/result/record"
)

func floats(buffer, hash string, slack float64, sums ...float64) record.Fingerprint {
	return record.Fingerprint{Buffer: buffer, DType: "f32", Count: 1600, Hash: hash, Sums: sums, Slack: slices.Repeat([]float64{slack}, len(sums))}
}

func withOutputs(outputs ...record.Fingerprint) record.Result {
	r := steady(100)
	r.File, r.Verified, r.Fingerprints, r.Source = "k.cu", record.VerifiedNone, outputs, &record.Source{SHA256: "aa", NVCC: "13.0"}
	return r
}

func TestChangedOutputsFail(t *testing.T) {
	y, z := floats("y", "1", 0.5, 10, 20, 30, 40), floats("z", "2", 0.5, 1, 2, 3, 4)
	edited := func(edit func(*record.Fingerprint)) record.Fingerprint {
		f := floats("y", "9", 0.5, 10, 20, 30, 40)
		edit(&f)
		return f
	}
	coarse := floats("y", "9", 4, 10, 25, 30, 40)
	half := coarse
	half.DType = "f16"
	type outputs = []record.Fingerprint
	for name, c := range map[string]struct {
		before, after outputs
		want          string // empty for a pass
	}{
		"same bits":           {outputs{y}, outputs{floats("y", "1", 0.5, 0, 0, 0, 0)}, ""},
		"at the limit":        {outputs{y}, outputs{floats("y", "9", 0.5, 11, 19, 30, 40)}, ""},
		"past the limit":      {outputs{y}, outputs{floats("y", "9", 0.5, 10, 20, 30, 41.01)}, "1 of its 4 stretches, between about elements 1200 and 1599"},
		"everywhere":          {outputs{y}, outputs{floats("y", "9", 0.5, 0, 0, 0, 0)}, "y changed beyond rounding throughout"},
		"the lesser slack":    {outputs{y}, outputs{coarse}, "elements 400 and 799"},
		"a narrower type":     {outputs{y}, outputs{half}, ""},
		"a sum that is NaN":   {outputs{y}, outputs{edited(func(f *record.Fingerprint) { f.Sums[0] = math.NaN() })}, "elements 0 and 399"},
		"another count":       {outputs{y}, outputs{edited(func(f *record.Fingerprint) { f.Count = 1 })}, "from 1600 elements to 1"},
		"new NaNs":            {outputs{y}, outputs{edited(func(f *record.Fingerprint) { f.NonFinite = 2 })}, "not finite to 2"},
		"no slack":            {outputs{y}, outputs{edited(func(f *record.Fingerprint) { f.Slack = nil })}, "y changed"},
		"equal integers":      {outputs{floats("i", "1", 0)}, outputs{floats("i", "1", 0)}, ""},
		"other integers":      {outputs{floats("i", "1", 0)}, outputs{floats("i", "2", 0)}, "i changed"},
		"reordered":           {outputs{y, z}, outputs{z, y}, ""},
		"renamed":             {outputs{y, z}, outputs{z, edited(func(f *record.Fingerprint) { f.Buffer = "out" })}, ""},
		"renamed and changed": {outputs{y, z}, outputs{z, floats("out", "9", 0.5, 0, 0, 0, 0)}, "out changed"},
	} {
		before, after := recordOf(withOutputs(c.before...)), recordOf(withOutputs(c.after...))
		got := compared(t, before, after, false)
		if c.want == "" {
			if !got.Passed || len(got.Cases[0].Warnings)+len(got.Notes) > 0 {
				t.Errorf("%s: got %+v", name, got)
			}
			continue
		}
		if err := got.err; failure.KindOf(err) != failure.Wrong || !strings.Contains(err.Error(), c.want) ||
			!strings.Contains(err.Error(), "(the source is the same); fix the kernel, or pass --allow-changed-output") {
			t.Errorf("%s: got %v", name, err)
		}
		allowed, err := Records(before, after, Options{AllowChangedOutput: true})
		wantError(t, err, failure.None)
		if one := allowed.Cases[0]; !allowed.Passed || one.Verdict != record.ChangeSame || !strings.Contains(one.Warnings[0], c.want) {
			t.Errorf("%s, allowed: got %+v", name, one)
		}
	}
}

func TestOnlyOutputsWithNoReferenceAreGated(t *testing.T) {
	before := recordOf(withOutputs(floats("y", "1", 0), floats("z", "2", 0)))
	for _, c := range []struct {
		verified  record.Verdict
		unchecked []string
		passes    bool
	}{{record.VerifiedFull, nil, true}, {record.VerifiedSample, nil, true}, {record.VerifiedPartial, []string{"y"}, true}, {record.VerifiedPartial, []string{"z"}, false}} {
		after := withOutputs(floats("y", "1", 0), floats("z", "3", 0))
		after.Verified, after.Unchecked = c.verified, c.unchecked
		if got := compared(t, before, recordOf(after), false); got.Passed != c.passes {
			t.Errorf("%+v: got %v", c, got.err)
		}
	}
}

func TestAChangedSourceAndCompilerAreNamed(t *testing.T) {
	after := withOutputs(floats("y", "2", 0))
	after.Source = &record.Source{SHA256: "bb", NVCC: "13.1"}
	c := compared(t, recordOf(withOutputs(floats("y", "1", 0))), recordOf(after), false)
	if !strings.Contains(c.err.Error(), "the source changed, and nvcc changed") ||
		!slices.Equal(c.Notes, []string{"the compiler, nvcc, changed from 13.0 to 13.1"}) {
		t.Errorf("got %v and %q", c.err, c.Notes)
	}
}

func TestUnknownOutputsPassAndSaySo(t *testing.T) {
	known, unrepeatable, released := withOutputs(floats("y", "1", 0)), withOutputs(), withOutputs()
	released.Source = nil
	for side, pair := range map[string][2]record.Result{"new": {known, unrepeatable}, "old": {unrepeatable, known}} {
		c := compared(t, recordOf(pair[0]), recordOf(pair[1]), true)
		if !c.Passed || !strings.Contains(c.Cases[0].Warnings[0], "whether y changed is unknown: the "+side) {
			t.Errorf("got %+v", c)
		}
	}
	for _, after := range []record.Result{known, released} {
		if c := compared(t, recordOf(released, released), recordOf(after, after), true); !c.Passed || !slices.Equal(c.Notes, []string{noFingerprintsNote}) {
			t.Errorf("got %+v", c)
		}
	}
	known.Verified = record.VerifiedFull
	if c := compared(t, recordOf(released), recordOf(known), true); len(c.Notes) > 0 {
		t.Errorf("a case with a reference got %q", c.Notes)
	}
}

func TestAnOutputThatHadNoRoomIsInDoubt(t *testing.T) {
	known, large := withOutputs(floats("y", "1", 0)), withOutputs()
	large.Warnings.Add(record.CodeNoTrials.Notef("no room"))
	for _, pair := range [][2]record.Result{{large, large}, {known, large}, {large, known}} {
		wantError(t, compared(t, recordOf(pair[0]), recordOf(pair[1]), false).err, failure.Inconclusive, "no room to keep it")
	}
	_, err := Records(recordOf(large), recordOf(large), Options{AllowChangedOutput: true})
	wantError(t, err, failure.None)

	slower, verified := large, large
	slower.RoundsUS, verified.Verified = steady(150).RoundsUS, record.VerifiedFull
	wantError(t, compared(t, recordOf(large), recordOf(slower), false).err, failure.Threshold, "slower")
	wantError(t, compared(t, recordOf(large), recordOf(verified), false).err, failure.None)
}

func TestRecordsOfCheckAreJudgedByTheirOutputs(t *testing.T) {
	checked := func(hash string) *record.Record {
		r := recordOf(withOutputs(floats("y", hash, 0)))
		r.Command, r.Results[0].RoundsUS = []string{"check"}, nil
		return r
	}
	wantError(t, compared(t, checked("1"), checked("1"), true).err, failure.None)
	if c := compared(t, checked("1"), checked("2"), false); failure.KindOf(c.err) != failure.Wrong || len(c.Warnings) > 0 {
		t.Errorf("got %v and %q", c.err, c.Warnings)
	}
}

func TestOnlyANewKindOfAssumptionFails(t *testing.T) {
	assuming := func(kinds ...record.AssumptionKind) *record.Record {
		r := recordOf(steady(100))
		r.Results[0].Assumes = []record.Assumption{}
		for _, kind := range kinds {
			r.Results[0].Assumes = append(r.Results[0].Assumes, record.Assumption{Kind: kind, Detail: "with n=7"})
		}
		return r
	}
	size, both := assuming(record.AssumesSize), assuming(record.AssumesSize, record.AssumesAlignment)
	wantError(t, compared(t, assuming(), size, false).err, failure.Wrong, "it assumes size, which the old version did not (with n=7)")
	wantError(t, compared(t, size, both, false).err, failure.Wrong, "it assumes alignment")
	wantError(t, compared(t, both, size, false).err, failure.None)
	_, err := Records(size, both, Options{AllowChangedOutput: true})
	wantError(t, err, failure.None)
	if c := compared(t, recordOf(steady(100)), size, false); c.err != nil || !strings.Contains(c.Cases[0].Warnings[0], "always assumed size is unknown") {
		t.Errorf("against a record that tried no variations: %+v", c.Cases)
	}
}
