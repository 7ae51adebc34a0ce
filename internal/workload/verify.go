package workload

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"cudakit/internal/launch"
	"cudakit/internal/record"
)

// Depth is how much of an output is compared.
type Depth string

// The values of --verify.
const (
	Full   Depth = "full"
	Sample Depth = "sample"
	Off    Depth = "off" // guard bands are still checked
)

// Outcome is what checking a case found.
type Outcome struct {
	Verdict record.Verdict
	Summary *record.Summary
	Metrics map[string]float64
}

// strength orders verdicts. A case gets the weakest of its checks'.
func strength(v record.Verdict) int {
	return slices.Index([]record.Verdict{record.VerifiedStatistical, record.VerifiedSample, record.VerifiedFull}, v)
}

// Verify launches a case once, on fresh inputs and poisoned outputs between guard bands, and checks
// what it did. Its buffers must have been added. A kernel that is wrong gives a *WrongResult.
func (w *Workspace) Verify(ctx context.Context, c *Case, depth Depth) (Outcome, error) {
	if err := w.Reset(ctx, c.Buffers); err != nil {
		return Outcome{}, err
	}
	if err := w.Launch(c); err != nil {
		return Outcome{}, err
	}
	if err := w.CheckGuards(c.Buffers); err != nil {
		return Outcome{}, err
	}
	if depth == Off || len(c.Checks) == 0 {
		return w.summarise(ctx, c, depth == Full)
	}
	outcome := Outcome{Verdict: record.VerifiedFull, Metrics: map[string]float64{}}
	for _, check := range c.Checks {
		b, found := c.Buffer(check.Buffer)
		if !found {
			return Outcome{}, fmt.Errorf("%s has no buffer %s to check", c.Kernel, check.Buffer)
		}
		scan, err := w.apply(ctx, b, check, depth == Full)
		if err != nil {
			return Outcome{}, err
		}
		if verdict := verdictOf(check, scan); strength(verdict) < strength(outcome.Verdict) {
			outcome.Verdict = verdict
		}
		if outcome.Summary == nil {
			outcome.Summary = scan.Summary
		}
		maps.Copy(outcome.Metrics, scan.Metrics)
	}
	return outcome, nil
}

func verdictOf(check Check, scan Scan) record.Verdict {
	switch {
	case check.Reference == nil && check.Equals == nil:
		return record.VerifiedStatistical
	case scan.Whole:
		return record.VerifiedFull
	}
	return record.VerifiedSample
}

func (w *Workspace) summarise(ctx context.Context, c *Case, whole bool) (Outcome, error) {
	b, found := c.Result()
	if !found {
		return Outcome{Verdict: record.VerifiedNone}, nil
	}
	scan, err := w.Scan(ctx, b, Check{}, whole)
	return Outcome{Verdict: record.VerifiedNone, Summary: scan.Summary}, err
}

// apply is Scan, after a search of the whole output for poison: the device does that fast enough
// that a hole between a sample's windows need not pass.
func (w *Workspace) apply(ctx context.Context, b Buffer, check Check, whole bool) (scan Scan, err error) {
	var unwritten int64
	if b.Role == Output && b.Type.IsFloat() && b.Memory == launch.DeviceMemory {
		if unwritten, err = w.CountFilled(w.Address(b), b.Type, b.Count(), Poison); err != nil {
			return Scan{}, err
		}
	}
	scan, err = w.Scan(ctx, b, check, whole || unwritten > 0)
	if wrong := (*WrongResult)(nil); errors.As(err, &wrong) && wrong.Mismatch != nil && wrong.Mismatch.Actual == unwrittenText && unwritten > 0 {
		wrong.Unwritten = unwritten
		wrong.Reason = fmt.Sprintf("%d of the %d elements of %s were never written, the first at index %d",
			unwritten, b.Count(), b.Name, wrong.Mismatch.Index)
	}
	return scan, err
}
