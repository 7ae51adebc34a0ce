package explain

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"

	"cudakit/internal/base/failure"
	"cudakit/internal/result/record"
	"cudakit/internal/run/job"
	"cudakit/internal/run/runner"
)

// maxCases keeps a sweep from taking minutes, as each case takes seconds under the profiler.
const maxCases = 16

// remedyTimeout ends the wait for a kernel that hangs with another block.
const remedyTimeout = "10s"

// Run is runner.Run, after which it explains each case that was timed.
func Run(ctx context.Context, run *runner.Runner, request runner.Request, rec *record.Record) (runner.Outcome, error) {
	request.WithCode, request.MostCases = true, maxCases
	request.TooMany = fmt.Sprintf("explain takes at most %d cases, and this sweep has %%d; "+
		"run it with `cudakit bench`, and explain the cases that stand out", maxCases)
	outcome, failed := runner.Run(ctx, run, request, rec)

	var x explainer
	source, remedies := request.Job.Source, make([][]remedy, len(rec.Results))
	for i := range rec.Results {
		r := &rec.Results[i]
		c, ran := outcome.Cases[r.Key()]
		if !ran || r.Status != record.OK || r.TimeUS == nil {
			continue
		}
		subject := Subject{Device: c.Device, Code: c.Code}
		if source != nil {
			subject.Files = slices.Concat(source.Files, source.With)
		}
		run.Progress(r.Kernel+": reading counters", float64(i)/float64(len(rec.Results)))
		kernels, err := x.explain(ctx, r, subject, c.Launch)
		if err != nil {
			return outcome, failure.Worst(failed, err)
		}
		if source != nil && r.Role == record.RoleCandidate {
			remedies[i] = remediesFor(r, *source, kernels)
		}
	}
	for _, device := range rec.Devices {
		failed = failure.Worst(failed, tryOnDevice(ctx, run, request.Job, device.Index, rec.Results, remedies))
	}
	return outcome, failed
}

// tryOnDevice tries the remedies of one device's results, in one worker. A remedy that fails is no error.
func tryOnDevice(ctx context.Context, run *runner.Runner, j job.Job, device int, results []record.Result, remedies [][]remedy) error {
	j.Device = strconv.Itoa(device)
	// Whatever the original got, a remedy gets the full check, and enough rounds for an interval.
	j.Verify, j.Rounds, j.MaxTime, j.Energy = "", "", "", false
	j.Timeout = cmp.Or(j.Timeout, remedyTimeout)
	// The user has already seen what the code prints, and the compiler's warnings.
	quiet := runner.Runner{Output: io.Discard, Notice: func(string) {}}
	trials, err := quiet.NewTrials(j, &record.Record{})
	if err != nil {
		return err
	}
	defer trials.Close()
	for i := range results {
		if r := &results[i]; r.Device == device && remedies[i] != nil && ctx.Err() == nil {
			run.Progress(r.Kernel+": trying remedies", float64(i)/float64(len(results)))
			tryRemedies(ctx, trials.Run, r, *j.Source, remedies[i], i)
		}
	}
	return ctx.Err()
}
