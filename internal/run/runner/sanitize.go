package runner

import (
	"context"
	"fmt"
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

// sanitize runs each case that was launched under each of compute-sanitizer's tools, a process each.
func (l *ledger) sanitize(ctx context.Context) error {
	path, err := nvcc.FindToolFor("compute-sanitizer", nvcc.GPU{Driver: int(l.machine.Targets[0].Driver)})
	if err != nil {
		return failure.InFlag("--sanitize", err)
	}
	program, err := sanitizer.Open(ctx, path)
	if err != nil {
		return failure.InFlag("--sanitize", err)
	}
	const atOnce = 4 // each has its own copy of the buffers
	var runs errgroup.Group
	runs.SetLimit(atOnce)
	cases := l.launchers()
	reports := make([][]sanitizer.Report, len(l.plan.Cases))
	for i, e := range l.plan.Cases {
		if e.Result.Role == record.RoleOld || e.Result.Status != record.OK && !e.Result.Wrong() {
			continue
		}
		code := sanitizedCode(cases[e.ID])
		launch := func(command []string) error {
			return l.launcher(once{Case: e.ID, Bare: true})(ctx, worker.Task{Command: command})
		}
		reports[i] = make([]sanitizer.Report, len(sanitizer.Tools()))
		for j, tool := range sanitizer.Tools() {
			runs.Go(func() (err error) {
				l.progress(tool+": "+e.Result.Kernel, float64(i)/float64(len(l.plan.Cases)))
				reports[i][j], err = program.Check(tool, code, launch)
				if err != nil { // the case must say so, as another's failure may outrank this error
					cause, _ := failure.Split(err)
					reports[i][j].Unchecked = append(reports[i][j].Unchecked, cause)
				}
				return err
			})
		}
	}
	err = runs.Wait()
	for i := range reports {
		if reports[i] != nil {
			addReports(&l.plan.Cases[i], reports[i])
		}
	}
	return failure.InFlag("--sanitize", err)
}

// sanitizedCode has a kernel alone. A host function may launch any kernel of its file.
func sanitizedCode(c Case) sanitizer.Code {
	if symbol := c.Code.Symbol; symbol != "" {
		return sanitizer.Code{Kernels: map[string][]string{symbol: c.Code.Synchronization[symbol]}}
	}
	const hopper = 9
	return sanitizer.Code{
		Kernels: c.Code.Synchronization, InChild: c.Code.InChild,
		LibraryKernels: c.Device.Major >= hopper && nvcc.LinksKernels(c.Code.Library),
	}
}

// addReports gives a case what the tools said, in the order of sanitizer.Tools. An error fails it. Anything
// else but a clean report rules out "verified in full", and a launch that went unchecked is inconclusive.
func addReports(e *entry, reports []sanitizer.Report) {
	r := &e.Result
	var errs, cleanTools []string
	ran := 0
	for i, report := range reports {
		if report.Skipped {
			continue
		}
		ran++
		tool := sanitizer.Tools()[i]
		var own, suspicions []string
		for _, f := range report.Findings {
			switch {
			case f.IsError():
				own = append(own, f.String())
			case f.Doubt != "":
				suspicions = append(suspicions, fmt.Sprintf("%v, which may be false, as %s", f, f.Doubt))
			default:
				suspicions = append(suspicions, f.String())
			}
		}
		errs = append(errs, firstFew(own)...)
		for _, text := range firstFew(suspicions) {
			r.Warnings.Add(record.CodeSanitizerWarning.Notef("%s", text))
		}
		if report.Unchecked != nil && r.Status == record.OK { // a wrong kernel's launch may well fail under a tool too
			r.Warnings.Add(record.CodeSanitizerUnchecked.Notef("%s did not check all of it: %s", tool, strings.Join(report.Unchecked, ", and ")))
			r.Inconclusive = true
		}
		if report.Findings == nil && report.Unchecked == nil {
			cleanTools = append(cleanTools, tool)
		}
	}
	if errs != nil {
		failWithFindings(e, errs)
		return
	}
	if cleanTools != nil {
		r.Notes.Add(record.CodeSanitizerClean.Notef("compute-sanitizer's %s found no error", strings.Join(cleanTools, ", ")))
	}
	if len(cleanTools) < ran && r.Verified == record.VerifiedFull {
		r.Verified = record.VerifiedPartial
	}
}

// firstFew keeps a tool's many findings from burying those of the next.
func firstFew(findings []string) []string {
	const most = 3
	if len(findings) <= most {
		return findings
	}
	shown := slices.Clone(findings[:most])
	shown[most-1] += fmt.Sprintf(" (and %d more)", len(findings)-most)
	return shown
}

// failWithFindings puts the findings before the case's own failure, if it has one. That loses its remedy,
// which would be to run the sanitizer.
func failWithFindings(e *entry, findings []string) {
	if e.Err != nil {
		cause, _ := failure.Split(e.Err.Err())
		findings = append(findings, cause)
	}
	err := failure.Wrong.Errorf("%s", strings.Join(findings, "\n"))
	measure.MarkFailed(&e.Result, err)
	e.Err = failure.ReportOf(err)
}
