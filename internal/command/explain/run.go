package explain

import (
	"context"
	"fmt"
	"slices"

	"cudakit/internal/base/failure"
	"cudakit/internal/result/record"
	"cudakit/internal/run/runner"
)

// maxCases keeps a sweep from taking minutes, as each case takes seconds under the profiler.
const maxCases = 16

// Run is runner.Run, after which it explains each case that was timed.
func Run(ctx context.Context, run *runner.Runner, request runner.Request, rec *record.Record) (runner.Outcome, error) {
	request.WithCode, request.MostCases = true, maxCases
	request.TooMany = fmt.Sprintf("explain takes at most %d cases, and this sweep has %%d; "+
		"run it with `cudakit bench`, and explain the cases that stand out", maxCases)
	outcome, failed := runner.Run(ctx, run, request, rec)

	var explainer Explainer
	for i := range rec.Results {
		r := &rec.Results[i]
		c, ran := outcome.Cases[r.Key()]
		if !ran || r.Status != record.OK || r.TimeUS == nil {
			continue
		}
		subject := Subject{Device: c.Device, Code: c.Code}
		if source := request.Job.Source; source != nil {
			subject.Files = slices.Concat(source.Files, source.With)
		}
		run.Progress(r.Kernel+": reading counters", float64(i)/float64(len(rec.Results)))
		if err := explainer.Explain(ctx, r, subject, c.Launch); err != nil {
			return outcome, failure.Worst(failed, err)
		}
	}
	return outcome, failed
}
