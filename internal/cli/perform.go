package cli

import (
	"context"

	"cudakit/internal/base/failure"
	"cudakit/internal/result/record"
	"cudakit/internal/result/report"
	"cudakit/internal/run/runner"
)

// perform runs a request, and saves and shows its record. outputs may be nil.
func (a *app) perform(command []string, request runner.Request, outputs *arrayOutputs) error {
	return a.performWith(runner.Run, command, request, outputs)
}

// runFunc is runner.Run, or a command's own way to run a request.
type runFunc func(context.Context, *runner.Runner, runner.Request, *record.Record) (runner.Outcome, error)

func (a *app) performWith(run runFunc, command []string, request runner.Request, outputs *arrayOutputs) error {
	if err := request.Validate(); err != nil {
		return err
	}
	if err := a.tryAdding(request); err != nil {
		return err
	}
	if err := a.files.read("the job", request.Job.Paths()...); err != nil {
		return err
	}
	if outputs != nil {
		if err := a.createArrayFiles(outputs, &request); err != nil {
			return err
		}
	}
	saver, err := a.newSaver()
	if err != nil {
		return err
	}
	r, progress := newRecord(command), a.startProgress()
	outcome, failed := run(a.ctx, a.newRunner(progress, saver), request, r)
	progress.stop()
	if len(r.Results) == 0 {
		return failed
	}
	failed = failure.Worst(failed, a.files.checkOutputs())
	if failed == nil {
		a.notice(outcome.BackendNotice) // not beside an error, which should stand alone
		if outputs != nil {
			failed = a.finishArrays(outputs, outcome)
		}
	}
	failed = saver.finish(r, failed)
	failed = a.addIfPassed(request, failed)
	if len(r.Results) == 1 && !hasVerdict(r.Results[0]) && failed != nil && a.format == report.Table {
		return failed // the error says all that a table would
	}
	a.noticeNotes(r)
	return failure.Worst(failed, a.show(r))
}

func (a *app) newRunner(progress *progress, saver *saver) *runner.Runner {
	return &runner.Runner{Output: a.stderr, Notice: a.notice, Progress: progress.set, Read: a.files.readLate, Checkpoint: saver.checkpoint}
}

// noticeNotes repeats guesses and conversions on standard error when the results go to a program.
func (a *app) noticeNotes(r *record.Record) {
	if a.format == report.Table {
		return
	}
	said := map[string]bool{}
	for _, result := range r.Results {
		if !a.verbose {
			result.Notes = result.Notes.WithoutRoutine()
		}
		for _, note := range result.Notes.Texts() {
			if !said[note] {
				said[note] = true
				a.notice(note)
			}
		}
	}
}
