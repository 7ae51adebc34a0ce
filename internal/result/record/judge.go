package record

import (
	"fmt"
	"slices"

	"golang.org/x/perf/benchmath"
)

// Change is what became of a case between two records.
type Change string

// The verdicts of a comparison.
const (
	ChangeFaster       Change = "faster"
	ChangeSlower       Change = "slower"
	ChangeSame         Change = "same"
	ChangeInconclusive Change = "inconclusive"
	ChangeMissing      Change = "missing"
	ChangeNew          Change = "new"
	ChangeFailed       Change = "failed"
	ChangeSkipped      Change = "skipped"
)

// leastEffect is the smallest change that means anything. The medians of separate processes differ by
// up to 1% for kernels over 50 µs and 3% below, far more than the rounds within one, so a significance
// test alone would raise false alarms.
func leastEffect(timeUS float64) float64 {
	if timeUS > 50 {
		return 0.015
	}
	return 0.035
}

// side is a case's result in one record. Result is nil when the record lacks the case.
type side struct {
	*Result
	record *Record
}

func (s side) passed() bool { return s.Result != nil && s.Status == OK && !s.Wrong() }

// judge compares one case, outputs aside. At least one side has a result.
func judge(before, after side, o CompareOptions) ComparedCase {
	c := describeCase(before.Result, after.Result)
	switch {
	case after.Result == nil && before.skippedOnPurpose():
		c.Verdict, c.Reason = ChangeSkipped, before.whyNotOK("old")
	case after.Result == nil:
		c.Verdict, c.Reason, c.Fails = ChangeMissing, "not in the new record", true
	case after.Wrong(), after.Status == Failed:
		c.Verdict, c.Reason, c.Fails, c.Wrong = ChangeFailed, after.whyNotOK("new"), true, after.Wrong()
	case after.Status == NotRun:
		c.Verdict, c.Reason, c.Fails = ChangeMissing, after.whyNotOK("new"), true
	case after.skippedOnPurpose():
		c.Verdict, c.Reason = ChangeSkipped, after.whyNotOK("new")
		c.Fails = o.Strict && after.Status == Skipped && before.passed()
	case before.Result == nil:
		c.Verdict = ChangeNew
	case !before.passed():
		c.Verdict, c.Reason = ChangeNew, before.whyNotOK("old")
	case c.OldUS == nil && c.NewUS == nil && after.record.mayOnlyCheck():
		c.Verdict, c.Reason = ChangeSame, "checked, and not timed"
	case c.OldUS == nil, c.NewUS == nil:
		c.Verdict, c.Reason, c.Fails = ChangeInconclusive, "a record has no rounds for it; use bench, without --profile", o.Strict
	default:
		c.judgeTimes(before.RoundsUS, after.RoundsUS, sharedGPUReason(before, after), o)
	}
	return c
}

// mayOnlyCheck reports whether the record's command has cases that are not meant to be timed.
func (r *Record) mayOnlyCheck() bool {
	return len(r.Command) > 0 && (r.Command[0] == "check" || r.Command[0] == "test")
}

// judgeTimes takes sharedGPU as the reason that a change of time cannot be trusted, unless it is empty.
func (c *ComparedCase) judgeTimes(before, after []float64, sharedGPU string, o CompareOptions) {
	ratio, least, isSignificant := RatioOf(after, before), leastEffect(min(*c.OldUS, *c.NewUS)), significant
	if o.Interleaved {
		ratio, least, isSignificant = pairedRatio(before, after), leastPairedEffect(min(*c.OldUS, *c.NewUS)), pairsDiffer
	}
	c.Ratio, c.Interval = &ratio.Ratio, ratio.Interval
	// "Same" claims that no change worth failing hides in the noise.
	hidden := least + max(least, o.MaxSlowdown)
	switch small := within(ratio.Ratio, least); {
	case !small && isSignificant(before, after), ratio.Interval == nil && farApart(before, after):
		c.Verdict = ChangeFaster
		if ratio.Ratio > 1 {
			c.Verdict, c.Fails = ChangeSlower, ratio.Ratio > 1+o.MaxSlowdown
		}
	case ratio.Interval == nil:
		c.Verdict, c.Fails = ChangeInconclusive, o.Strict
		c.Reason = fmt.Sprintf("too few rounds; measure with --rounds %d or more", MinRounds)
	case small && within(ratio.Interval.Low, hidden) && within(ratio.Interval.High, hidden):
		c.Verdict = ChangeSame
	default:
		c.Verdict, c.Fails = ChangeInconclusive, o.Strict
		c.Reason = "the rounds vary too much to tell; measure on an idle device, with more --rounds"
	}
	switch {
	case sharedGPU != "" && c.Verdict != ChangeSame:
		c.Verdict, c.Reason, c.Fails = ChangeInconclusive, sharedGPU, o.Strict
	case sharedGPU == "" && c.Verdict == ChangeSame:
		if warning := slowRoundsWarning(before, after); warning != "" {
			c.Warnings = append(c.Warnings, warning)
		}
	}
	if c.MayBeSlower(o.MaxSlowdown) {
		c.Warnings = append(c.Warnings, fmt.Sprintf("the new time is past the slowdown limit of %.4g%%, though not conclusively; "+
			"measure again, or fail such cases with --strict", 100*o.MaxSlowdown))
	}
}

// MayBeSlower reports whether the case is inconclusive with a ratio past the limit.
func (c *ComparedCase) MayBeSlower(maxSlowdown float64) bool {
	return c.Verdict == ChangeInconclusive && c.Ratio != nil && *c.Ratio > 1+maxSlowdown
}

// farApart stands in for the test of significance, which a few rounds cannot pass however they fall.
func farApart(a, b []float64) bool {
	const gap = 1.5
	return min(len(a), len(b)) >= 2 && (slices.Min(a) > gap*slices.Max(b) || slices.Min(b) > gap*slices.Max(a))
}

func within(ratio, fraction float64) bool { return max(ratio, 1/ratio) <= 1+fraction }

func significant(before, after []float64) bool {
	test := benchmath.AssumeNothing.Compare(newSample(before), newSample(after))
	return test.P < test.Alpha
}

func describeCase(before, after *Result) ComparedCase {
	r := after
	if r == nil {
		r = before
	}
	oldUS, oldWarnings := before.medianAndWarnings()
	newUS, newWarnings := after.medianAndWarnings()
	return ComparedCase{
		Label: r.Label(), Case: r.Case, Experiment: r.Experiment, Kernel: r.Kernel, Variant: r.Variant, Params: r.Params,
		Cache: r.Cache, Device: r.Device, OldUS: oldUS, NewUS: newUS, Warnings: sideWarnings(oldWarnings, newWarnings),
	}
}

func (r *Result) medianAndWarnings() (*float64, []string) {
	if r == nil {
		return nil, nil
	}
	if r.Status != OK || r.Wrong() || len(r.RoundsUS) == 0 {
		return nil, r.Warnings.Texts()
	}
	median, _ := Median(r.RoundsUS)
	return &median, r.Warnings.Texts()
}

func (r *Result) skippedOnPurpose() bool {
	return r.Status == Skipped || r.Status == ExpectedIncomplete
}

func (r *Result) whyNotOK(side string) string {
	why := fmt.Sprintf("%s in the %s record", r.Status, side)
	if r.Wrong() {
		why = fmt.Sprintf("a wrong result in the %s record", side)
	}
	if r.Reason != "" {
		why += ": " + r.Reason
	}
	return why
}
