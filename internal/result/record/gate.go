package record

import (
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
)

const (
	otherCache      = "measured with another --cache in the new record"
	sameCacheRemedy = "measure both records with the same --cache"
	baselineRemedy  = "save the old record again, from a run that succeeds without --profile"
	repeatRemedy    = "repeat the old record's cases with `cudakit bench --from`"
)

// whyNothingCompared gives the cause and the remedy when no case has times in both records.
func (c *Comparison) whyNothingCompared() string {
	cause, remedy := "no case has times in both records", repeatRemedy
	switch {
	case !c.has(func(one ComparedCase) bool { return one.Verdict != ChangeSkipped }):
		cause, remedy = "every case is skipped", "measure on a device that can run them"
	case !c.oldHasTimes():
		cause, remedy = "the old record has no times", baselineRemedy
	case c.has(func(one ComparedCase) bool { return one.Reason == otherCache }):
		cause, remedy = "the records differ in --cache", sameCacheRemedy
	case !c.has(func(one ComparedCase) bool { return one.NewUS != nil }):
		cause, remedy = "the new record has no times", repeatRemedy+", without --profile"
	}
	return cause + ", so nothing was compared; " + remedy
}

// WhyUnjudged gives the cause and the remedy for a comparison that is not Judged.
func (c *Comparison) WhyUnjudged() string {
	var reasons []string
	for _, one := range c.Cases {
		if one.Ratio != nil {
			reasons = appendNew(reasons, one.Reason)
		}
	}
	if reasons == nil {
		return c.whyNothingCompared()
	}
	return "every timed case is inconclusive, so nothing could be judged: " + strings.Join(reasons, "; elsewhere ")
}

func (c *Comparison) has(is func(ComparedCase) bool) bool { return slices.ContainsFunc(c.Cases, is) }

func (c *Comparison) anyTimed() bool {
	return c.has(func(one ComparedCase) bool { return one.Ratio != nil })
}

func (c *Comparison) oldHasTimes() bool {
	return c.has(func(one ComparedCase) bool { return one.OldUS != nil })
}

// Err is nil when the gate passes. A wrong result or a changed output is a failure.Wrong; a regression,
// a missing or failed case or, when strict, an inconclusive or newly skipped one is a failure.Threshold.
func (c *Comparison) Err() error {
	var failing, wrong []ComparedCase
	allSkipped := true
	for _, one := range c.Cases {
		if one.Wrong {
			wrong = append(wrong, one)
		} else if one.Fails {
			failing = append(failing, one)
		}
		allSkipped = allSkipped && one.Verdict == ChangeSkipped
	}
	switch {
	case len(wrong) > 0 && wrong[0].OutputChanged:
		return failure.Wrong.Errorf("%q gave a different result%s: %s", wrong[0].Label, andOthers(wrong, "the gate also fails on"), wrong[0].Reason)
	case len(wrong) > 0:
		return failure.Wrong.Errorf("%q gave a wrong result%s; fix the kernel before judging its speed",
			wrong[0].Label, andOthers(wrong, "so did"))
	case len(failing) > 0:
		cause, remedy := c.explain(failing[0])
		return failure.Threshold.Errorf("%q %s%s; %s", failing[0].Label, cause, andOthers(failing, "the gate also fails on"), remedy)
	case !c.Judged && !c.anyTimed() && (c.Strict || !allSkipped):
		return failure.Input.Errorf("%s", c.whyNothingCompared())
	}
	return nil
}

func andOthers(cases []ComparedCase, lead string) string {
	if len(cases) == 1 {
		return ""
	}
	return fmt.Sprintf(", and %s %d more", lead, len(cases)-1)
}

func (c *Comparison) explain(one ComparedCase) (cause, remedy string) {
	switch {
	case one.Verdict == ChangeSlower:
		remedy = "fix the regression, or raise --max-slowdown"
		if c.Old.Backend == BackendCPU || c.New.Backend == BackendCPU {
			remedy = "CPU times are noisy, so measure on a GPU before you " + remedy
		}
		return fmt.Sprintf("is %.1f%% slower, past the limit of %.4g%%", 100*(*one.Ratio-1), 100*c.MaxSlowdown), remedy
	case one.Verdict == ChangeFailed:
		return "failed in the new record", "fix the cause that its row gives, and measure again"
	case one.Verdict == ChangeSkipped:
		return "was ok in the old record and is skipped in the new", "fix the cause that its row gives, or leave out --strict"
	case !c.oldHasTimes():
		return "cannot be judged, as the old record has no times", baselineRemedy
	case one.Verdict == ChangeInconclusive:
		return "is inconclusive", one.Reason
	case one.Reason == otherCache:
		return "was " + otherCache, sameCacheRemedy
	default:
		return "is missing from the new measurements", repeatRemedy
	}
}
