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
// test alone would cry wolf.
func leastEffect(timeUS float64) float64 {
	if timeUS > 50 {
		return 0.015
	}
	return 0.035
}

// judge compares one case. Either result may be nil, but not both.
func judge(before, after *Result, o CompareOptions) ComparedCase {
	c := describeCase(before, after)
	switch {
	case after == nil && before.excused():
		c.Verdict, c.Reason = ChangeSkipped, before.whyNotOK("old")
	case after == nil:
		c.Verdict, c.Reason, c.Fails = ChangeMissing, "not in the new record", true
	case after.Wrong(), after.Status == Failed:
		c.Verdict, c.Reason, c.Fails, c.Wrong = ChangeFailed, after.whyNotOK("new"), true, after.Wrong()
	case after.Status == NotRun:
		c.Verdict, c.Reason, c.Fails = ChangeMissing, after.whyNotOK("new"), true
	case after.excused():
		c.Verdict, c.Reason = ChangeSkipped, after.whyNotOK("new")
	case before == nil:
		c.Verdict = ChangeNew
	case before.Status != OK, before.Wrong():
		c.Verdict, c.Reason = ChangeNew, before.whyNotOK("old")
	case c.OldUS == nil, c.NewUS == nil:
		c.Verdict, c.Reason, c.Fails = ChangeInconclusive, "a record has no rounds for it; measure without --profile", o.Strict
	default:
		c.judgeTimes(before.RoundsUS, after.RoundsUS, o)
	}
	return c
}

func (c *ComparedCase) judgeTimes(before, after []float64, o CompareOptions) {
	ratio := RatioOf(after, before)
	c.Ratio, c.Interval = &ratio.Ratio, ratio.Interval
	least := leastEffect(min(*c.OldUS, *c.NewUS))
	// "Same" claims that no change worth failing hides in the noise.
	hidden := least + max(least, o.MaxSlowdown)
	switch small := within(ratio.Ratio, least); {
	case !small && significant(before, after), ratio.Interval == nil && farApart(before, after):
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
	if c.Suspect(o.MaxSlowdown) {
		c.Warnings = append(c.Warnings, fmt.Sprintf("the new time is past the slowdown limit of %.4g%%, though not conclusively; "+
			"measure again, or fail such cases with --strict", 100*o.MaxSlowdown))
	}
}

// Suspect reports whether the case is inconclusive with a ratio past the limit.
func (c *ComparedCase) Suspect(maxSlowdown float64) bool {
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
		Label: r.Label(), Experiment: r.Experiment, Kernel: r.Kernel, Variant: r.Variant, Params: r.Params,
		Cache: r.Cache, Device: r.Device, OldUS: oldUS, NewUS: newUS, Warnings: sideWarnings(oldWarnings, newWarnings),
	}
}

func (r *Result) medianAndWarnings() (*float64, []string) {
	if r == nil {
		return nil, nil
	}
	if r.Status != OK || r.Wrong() || len(r.RoundsUS) == 0 {
		return nil, r.Warnings
	}
	median, _ := Median(r.RoundsUS)
	return &median, r.Warnings
}

func (r *Result) excused() bool { return r.Status == Skipped || r.Status == ExpectedIncomplete }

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
