package compare

import (
	"cmp"
	"fmt"
	"slices"

	"cudakit/internal/result/record"
)

// Judge compares one case. Its options may differ from the gate's, as a suite's case has its own limit.
func (g *Gate) Judge(p Pair, o Options) record.ComparedCase {
	r := cmp.Or(p.New, p.Old)
	c := record.ComparedCase{
		Label: r.Label(), Case: r.Case, Experiment: r.Experiment, Kernel: r.Kernel, Variant: r.Variant, Params: r.Params,
		Cache: r.Cache, Device: r.Device, OldUS: medianOf(p.Old), NewUS: medianOf(p.New), Exempt: o.AllowInconclusive,
	}
	switch {
	case p.New == nil && skippedOnPurpose(p.Old):
		c.Verdict, c.Reason = record.ChangeSkipped, whyNotOK(p.Old, "old")
	case p.New == nil:
		c.Verdict, c.Reason = record.ChangeMissing, "not in the new record; "+repeatRemedy
		c.Fails = true
	case p.New.Wrong(), p.New.Status == record.Failed:
		c.Verdict, c.Reason = record.ChangeFailed, whyNotOK(p.New, "new")
		c.Fails, c.Wrong = true, p.New.Wrong()
	case p.New.Status == record.NotRun:
		c.Verdict, c.Reason = record.ChangeMissing, whyNotOK(p.New, "new")
		c.Fails = true
	case o.Strict && p.New.Status == record.Skipped && passed(p.Old):
		c.Verdict, c.Reason = record.ChangeSkipped, "was ok in the old record and is skipped in the new: "+p.New.Reason
		c.Fails = true
	case skippedOnPurpose(p.New):
		c.Verdict, c.Reason = record.ChangeSkipped, whyNotOK(p.New, "new")
	case g.whyIncomparable != "":
		o.Doubt(&c, g.whyIncomparable)
	case p.Old == nil && g.oldIsUnfinished:
		o.Doubt(&c, "the old run did not finish, and has no result for it; "+baselineRemedy)
	case p.Old == nil:
		c.Verdict = record.ChangeNew
	case unmeasured(p.Old):
		o.Doubt(&c, whyNotOK(p.Old, "old")+"; "+baselineRemedy)
	case !passed(p.Old):
		c.Verdict, c.Reason = record.ChangeNew, whyNotOK(p.Old, "old")
	default:
		g.judgeTimes(&c, p, o)
		g.judgeOutputs(&c, p, o)
		judgeAssumptions(&c, p, o)
	}
	if p.Old != nil && p.New != nil && p.Old.Source != nil && p.New.Source != nil {
		g.noteChange("the compiler, nvcc,", &p.Old.Source.NVCC, &p.New.Source.NVCC)
	}
	return c
}

// Doubt marks a case that could not be judged.
func (o Options) Doubt(c *record.ComparedCase, reason string) {
	c.Verdict, c.Reason = record.ChangeInconclusive, reason
	c.InDoubt = !o.AllowInconclusive
	c.Fails = c.InDoubt && o.Strict
}

func (g *Gate) judgeTimes(c *record.ComparedCase, p Pair, o Options) {
	mayOnlyCheck := len(g.after.Command) > 0 && (g.after.Command[0] == "check" || g.after.Command[0] == "test")
	if c.OldUS == nil && c.NewUS == nil && mayOnlyCheck {
		c.Verdict, c.Reason = record.ChangeSame, "checked, and not timed"
		return
	}
	if c.OldUS == nil || c.NewUS == nil {
		o.Doubt(c, "a record has no rounds for it; use bench, without --profile")
		return
	}
	if why := g.methodChange(p); why != "" {
		o.Doubt(c, why)
		return
	}
	before, after := p.Old.RoundsUS, p.New.RoundsUS
	ratio, significant := g.ratioOf(before, after)
	c.Ratio, c.Interval = &ratio.Ratio, ratio.Interval
	least := g.leastEffect(min(*c.OldUS, *c.NewUS))
	small := within(ratio.Ratio, least)
	// "Same" claims that no change worth failing hides in the noise.
	hidden := least + max(least, o.MaxSlowdown)
	same := small && ratio.Interval != nil && within(ratio.Interval.Low, hidden) && within(ratio.Interval.High, hidden)
	same = same || ratio.Interval != nil && slices.Equal(before, after) // one measurement, however noisy, as when a record is compared with itself
	switch shared := g.sharedGPUReason(p); {
	case same && !mostlyShared(p.Old): // a baseline that was slowed can hide a slowdown
		c.Verdict = record.ChangeSame
		if warning := slowRoundsWarning(before, after); warning != "" && shared == "" {
			c.Warnings = append(c.Warnings, warning)
		}
	case shared != "" && g.slowerThanSharingExplains(p, ratio, o.MaxSlowdown):
		c.Verdict, c.Fails = record.ChangeSlower, true
		c.Warnings = append(c.Warnings, "another program used the GPU, but the slowdown is far past what that explains")
	case shared != "":
		o.Doubt(c, shared)
	case !small && significant, ratio.Interval == nil && farApart(before, after):
		c.Verdict = record.ChangeFaster
		if ratio.Ratio > 1 {
			c.Verdict, c.Fails = record.ChangeSlower, ratio.Ratio > 1+o.MaxSlowdown
		}
	case ratio.Interval == nil:
		o.Doubt(c, fmt.Sprintf("too few rounds; measure with --rounds %d or more", record.MinRounds))
	default:
		o.Doubt(c, "the rounds vary too much to tell; measure on an idle device, with more --rounds")
		if ratio.Interval.High <= 1+max(least, o.MaxSlowdown) { // whatever it did, it is within the limit
			c.InDoubt = false
		}
	}
	if c.MayBeSlower(o.MaxSlowdown) {
		c.Warnings = append(c.Warnings, fmt.Sprintf("the new time is past the slowdown limit of %.4g%%, though not conclusively", 100*o.MaxSlowdown))
	}
}

// methodChange says why two times do not measure the same thing, or is empty.
func (g *Gate) methodChange(p Pair) string {
	before, after := p.Old.Sampling, p.New.Sampling
	// Each backend has its own timer, and comparing two backends has to be asked for.
	if g.before.Backend != g.after.Backend || before == nil || after == nil {
		return ""
	}
	// From version 2 on, a function has one or the other by whether it waits, which is the code's own doing.
	traced := []string{"activity", "held-activity"}
	byWaiting := slices.Contains(traced, before.Timer) && slices.Contains(traced, after.Timer) && !isVersion1(g.before) && !isVersion1(g.after)
	var why string
	switch {
	case before.Timer != after.Timer && !byWaiting:
		why = fmt.Sprintf("it was timed by another method, %s and not %s", after.Timer, before.Timer)
	case after.Period > 0 && isVersion1(g.before), before.Period > 0 && isVersion1(g.after):
		why = "it was timed by another method, as only one of the times counts its recurring slow calls"
	}
	if why == "" || g.interleaved {
		return why
	}
	return why + "; " + baselineRemedy
}

func isVersion1(r *record.Record) bool { return r.Method == nil || r.Method.Version < 2 }

// ratioOf returns the new time over the old, and whether chance is unlikely to explain the difference.
func (g *Gate) ratioOf(before, after []float64) (ratio record.Ratio, significant bool) {
	if g.interleaved {
		ratio = record.PairedRatio(after, before)
		return ratio, excludesOne(ratio.Interval)
	}
	return record.RatioOf(after, before), record.Differ(before, after)
}

// farApart stands in for the test of significance, which a few rounds cannot pass however they fall.
func farApart(a, b []float64) bool {
	const gap = 1.5
	return min(len(a), len(b)) >= 2 && (slices.Min(a) > gap*slices.Max(b) || slices.Min(b) > gap*slices.Max(a))
}

func passed(r *record.Result) bool { return r != nil && r.Status == record.OK && !r.Wrong() }

// unmeasured reports whether a case should have had a result, and nothing is known against its kernel.
func unmeasured(r *record.Result) bool {
	return r.Status == record.NotRun || r.Status == record.Failed && !r.Wrong()
}

func medianOf(r *record.Result) *float64 {
	if !passed(r) || len(r.RoundsUS) == 0 {
		return nil
	}
	median, _ := record.Median(r.RoundsUS)
	return &median
}

func skippedOnPurpose(r *record.Result) bool {
	return r.Status == record.Skipped || r.Status == record.ExpectedIncomplete
}

func whyNotOK(r *record.Result, side string) string {
	why := fmt.Sprintf("%s in the %s record", r.Status, side)
	if r.Wrong() {
		why = fmt.Sprintf("a wrong result in the %s record", side)
	}
	if r.Reason != "" {
		why += ": " + r.Reason
	}
	return why
}
