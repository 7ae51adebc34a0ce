package verify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// Depth is how much of a built-in's output is compared. A user's is compared whole, unless it is Off.
type Depth string

// The values of --verify.
const (
	Full   Depth = "full"
	Sample Depth = "sample"
	Off    Depth = "off" // guard bands are still checked
)

// strength orders verdicts. A case gets the weakest of its checks'.
func strength(v record.Verdict) int {
	return slices.Index([]record.Verdict{record.VerifiedStatistical, record.VerifiedSample, record.VerifiedFull}, v)
}

// Builtin launches one of our own cases once, on fresh inputs and poisoned outputs between guard
// bands, and applies its Checks. A kernel that is wrong gives a *workload.WrongResult.
func Builtin(ctx context.Context, w *workload.Workspace, c *workload.Case, depth Depth) (Outcome, error) {
	outcome := Outcome{Buffers: c.Buffers, Bytes: c.Bytes, Verdict: record.VerifiedNone}
	if err := w.Reset(ctx, c.Buffers); err != nil {
		return outcome, err
	}
	if err := w.Launch(c, workload.Activity{}); err != nil {
		return outcome, err
	}
	if err := w.CheckGuards(c.Buffers); err != nil {
		return outcome, err
	}
	if depth == Off || len(c.Checks) == 0 {
		var err error
		outcome.Summary, err = summarise(ctx, w, c, depth == Full)
		return outcome, err
	}
	outcome.Verdict, outcome.Metrics = record.VerifiedFull, map[string]float64{}
	for _, check := range c.Checks {
		b, found := c.Buffer(check.Buffer)
		if !found {
			return outcome, failure.Internal.Errorf("%s has no buffer %s to check", c.Kernel, check.Buffer)
		}
		scan, err := apply(ctx, w, b, check, depth == Full)
		if err != nil {
			return outcome, err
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

func verdictOf(check workload.Check, scan workload.Scan) record.Verdict {
	switch {
	case check.Reference == nil && check.Equals == nil:
		return record.VerifiedStatistical
	case scan.Whole:
		return record.VerifiedFull
	}
	return record.VerifiedSample
}

func summarise(ctx context.Context, w *workload.Workspace, c *workload.Case, whole bool) (*record.Summary, error) {
	b, found := c.Result()
	if !found {
		return nil, nil
	}
	scan, err := w.Scan(ctx, b, workload.Check{}, whole)
	return scan.Summary, err
}

// apply is Scan, after a search of the whole output for poison: the device does that fast enough
// that a hole between a sample's windows need not pass.
func apply(ctx context.Context, w *workload.Workspace, b workload.Buffer, check workload.Check, whole bool) (workload.Scan, error) {
	unwritten, err := countUnwritten(w, b)
	if err != nil {
		return workload.Scan{}, err
	}
	scan, err := w.Scan(ctx, b, check, whole || unwritten > 0)
	if wrong, is := errors.AsType[*workload.WrongResult](err); is && wrong.Mismatch != nil && wrong.Mismatch.Actual == workload.Unwritten && unwritten > 0 {
		wrong.Unwritten = unwritten
		wrong.Reason = fmt.Sprintf("%d of the %d elements of %s were never written, the first at index %d",
			unwritten, b.Count(), b.Name, wrong.Mismatch.Index)
	}
	return scan, err
}

// countUnwritten counts the poison that is left in an output. In integers it is an ordinary value.
func countUnwritten(w *workload.Workspace, b workload.Buffer) (int64, error) {
	if b.Role != workload.Output || !b.Type.IsFloat() || b.Memory != launch.DeviceMemory {
		return 0, nil
	}
	return w.CountFilled(w.Address(b), b.Type, b.Count(), workload.Poison)
}
