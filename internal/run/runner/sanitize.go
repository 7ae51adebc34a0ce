package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/measure"
	"cudakit/internal/result/record"
	"cudakit/internal/run/worker"
	"cudakit/internal/toolkit/nvcc"
	"cudakit/internal/toolkit/sanitizer"
)

// findTools fails before any work if the sanitizer is missing. Which one suits the driver shows only later.
func (r Request) findTools() error {
	if !r.Sanitize {
		return nil
	}
	_, err := nvcc.FindTool("compute-sanitizer")
	return failure.InFlag("--sanitize", err)
}

// launcher runs a case in a worker, under the task's Command.
type launcher = func(context.Context, worker.Task) error

// sanitize runs each case that was launched under each of compute-sanitizer's tools, a process each.
func (l *ledger) sanitize(ctx context.Context) error {
	gpu := nvcc.GPU{Driver: int(l.machine.Targets[0].Driver)}
	program, err := nvcc.FindToolFor("compute-sanitizer", gpu)
	if err != nil {
		return fmt.Errorf("--sanitize: %w", err)
	}
	const atOnce = 4 // each has its own copy of the buffers
	tools := sanitizer.Tools()
	findings := make([][]sanitizer.Finding, len(l.plan.Cases)*len(tools))
	runs, ctx := errgroup.WithContext(ctx)
	runs.SetLimit(atOnce)
	for i, e := range l.plan.Cases {
		if e.Result.Role == record.RoleOld || e.Result.Status != record.OK && !e.Result.Wrong() {
			continue
		}
		for j, tool := range tools {
			runs.Go(func() (err error) {
				l.progress(tool+": "+e.Result.Kernel, float64(i)/float64(len(l.plan.Cases)))
				findings[i*len(tools)+j], err = sanitizeCase(ctx, program, tool, l.launcher(once{Case: e.ID, Bare: true}), e.Result.Wrong())
				return err
			})
		}
	}
	if err := runs.Wait(); err != nil {
		return fmt.Errorf("--sanitize: %w", err)
	}
	for i := range l.plan.Cases {
		addFindings(&l.plan.Cases[i], slices.Concat(findings[i*len(tools):][:len(tools)]...))
	}
	return nil
}

// sanitizeCase tries once more if the tool ends without a word, as it has done on a busy machine. A
// run that reported anything stands, so no error is lost to a second try.
func sanitizeCase(ctx context.Context, program, tool string, launch launcher, knownWrong bool) ([]sanitizer.Finding, error) {
	findings, err := sanitizeOnce(ctx, program, tool, launch, knownWrong)
	if errors.Is(err, sanitizer.ErrSilent) {
		return sanitizeOnce(ctx, program, tool, launch, knownWrong)
	}
	return findings, err
}

func sanitizeOnce(ctx context.Context, program, tool string, launch launcher, knownWrong bool) ([]sanitizer.Finding, error) {
	log, err := os.CreateTemp("", "cudakit-sanitizer-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(log.Name())
	defer log.Close()
	command := slices.Concat([]string{program}, sanitizer.Arguments(tool, log.Name()))
	launchErr := launch(ctx, worker.Task{Command: command})
	if kind := failure.KindOf(launchErr); kind == failure.Interrupted || kind == failure.Timeout {
		return nil, launchErr
	}
	findings, err := sanitizer.Read(tool, log)
	if errors.Is(err, sanitizer.ErrSilent) && launchErr != nil {
		return nil, fmt.Errorf("%w\n%s", err, launchErr.Error()) // the only clue
	}
	if len(findings) > 0 || knownWrong { // whose launch may well fail here too
		return findings, err
	}
	return nil, cmp.Or(err, launchErr)
}

func addFindings(e *entry, findings []sanitizer.Finding) {
	var reasons []string
	for _, f := range findings {
		if f.Warning {
			e.Result.Warnings.Add(record.CodeSanitizerWarning.Notef("%v", f))
		} else {
			reasons = append(reasons, f.String())
		}
	}
	if reasons == nil {
		if e.Result.Status == record.OK || e.Result.Wrong() {
			e.Result.Notes.Add(record.CodeSanitizerClean.Notef("compute-sanitizer's %s found no error", strings.Join(sanitizer.Tools(), ", ")))
		}
		return
	}
	if e.Cause == record.CauseFault { // whose remedy is to run the sanitizer
		cause, _ := failure.Split(e.Err.Err())
		reasons = append(reasons, cause)
	} else if e.Result.Reason != "" {
		reasons = append(reasons, e.Result.Reason)
	}
	err := failure.Wrong.Errorf("%s", strings.Join(reasons, "\n"))
	measure.MarkFailed(&e.Result, err)
	e.Err = failure.ReportOf(err)
}
