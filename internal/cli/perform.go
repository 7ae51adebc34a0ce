package cli

import (
	"context"
	"fmt"
	"slices"

	"cudakit/internal/base/atomicfile"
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
	saved, err := a.createFile("save", a.save)
	if err == nil && outputs != nil {
		err = a.createArrayFiles(outputs, &request)
	}
	if err != nil {
		return err
	}
	r, progress := newRecord(command), a.startProgress()
	outcome, failed := run(a.ctx, &runner.Runner{Output: a.stderr, Notice: a.notice, Progress: progress.set}, request, r)
	progress.stop()
	if len(r.Results) == 0 {
		return failed
	}
	if failed == nil {
		a.notice(outcome.BackendNotice) // not beside an error, which should stand alone
		if outputs != nil {
			failed = a.finishArrays(outputs, outcome)
		}
	}
	if failed == nil || !a.keepsOldRecord(saved, r) {
		failed = failure.Worst(failed, saveAs(saved, report.JSON, r))
	}
	failed = a.addIfPassed(request, failed)
	if len(r.Results) == 1 && !hasVerdict(r.Results[0]) && failed != nil && a.format == report.Table {
		return failed // the error says all that a table would
	}
	a.noticeNotes(r)
	return failure.Worst(failed, a.show(r))
}

// keepsOldRecord reports whether saving would replace a record by one with no verdict. It says so even
// under --quiet, lest the old record be taken for this run's.
func (a *app) keepsOldRecord(file *atomicfile.File, r *record.Record) bool {
	keeps := file != nil && file.Replaces() && !slices.ContainsFunc(r.Results, hasVerdict)
	if keeps {
		fmt.Fprintf(a.stderr, "cudakit: no case was measured, so %s is left as it was\n", a.save)
	}
	return keeps
}

func hasVerdict(r record.Result) bool { return r.Status == record.OK || r.Wrong() }

// noticeNotes repeats guesses and conversions on standard error when the results go to a program.
func (a *app) noticeNotes(r *record.Record) {
	if a.format == report.Table {
		return
	}
	said := map[string]bool{}
	for _, result := range r.Results {
		for _, note := range result.Notes.Texts() {
			if !said[note] {
				said[note] = true
				a.notice(note)
			}
		}
	}
}
