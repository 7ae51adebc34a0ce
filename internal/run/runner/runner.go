// Package runner takes a job to a record. It never sees a command line.
//
//  1. Run checks the job as far as it can without a device, and starts a worker (runner.go).
//  2. The worker compiles and plans the job's cases, and sends their list (plan.go).
//  3. It takes each group through the engine, and sends the results as they come (serve.go).
//  4. If it hangs, faults or dies, the case at work fails and a new worker takes the rest (ledger.go).
package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"cudakit/bench"
	"cudakit/internal/frontend/source"
	"cudakit/internal/frontend/sweep"
	"cudakit/internal/kernels"
	"cudakit/internal/result/record"
	"cudakit/internal/run/job"
	"cudakit/internal/run/worker"
	"cudakit/internal/toolkit/nvcc"
)

// Task is the name of the runner's worker.
const Task = "run"

// Request is a job, and what the command wants of it.
type Request struct {
	Job job.Job
	// One refuses a sweep, CheckOnly leaves out the timing, and Sanitize adds compute-sanitizer's checks.
	One, CheckOnly, Sanitize bool
	// Explain adds why each case takes the time that it does.
	Explain bool
	// Only, if not nil, has the keys of the cases to run. The job's others are left out.
	Only map[string]bool
	// Exports and Preview take the output of a single case.
	Exports []Export
	Preview bool
	// Old, if not nil, runs an earlier version of each of the user's kernels in the same group.
	Old *source.OldVersion
}

// Export saves a buffer to a file. With no name it is the case's output.
type Export struct {
	Buffer, Path string
	File         *os.File `json:"-"`
}

// Runner runs jobs in workers.
type Runner struct {
	// Output gets what a kernel or a reference prints, and Notice what else the user should hear at once.
	Output io.Writer
	Notice func(string)
	// Progress hears how far the work has come.
	Progress func(label string, share float64)
}

// Outcome is what a run gives beside its record.
type Outcome struct {
	// BackendNotice says that the CPU had to stand in for a GPU.
	BackendNotice string
	// Exported means that the Exports are written, and Preview is then set if it was asked for.
	Exported bool
	Preview  string
}

// order is what a worker is sent: the request, and what the workers before it found.
type order struct {
	Request
	// Settled has the status of each case that needs no more work, by its ID.
	Settled map[string]record.Status
	// Avoid has the substituted inputs that ended a worker.
	Avoid map[string]bool
	// Broken has the compile errors so far, which are not worth a second compile.
	Broken map[string]*nvcc.CompileError
	// Sanitized, if not empty, is the one case to launch, once, under compute-sanitizer.
	Sanitized       string
	ReferenceParams []string
	// Profiled is the same for Nsight Compute.
	Profiled string
	// Trial, if not nil, has cases of a search, which take the place of the job's.
	Trial *trial
}

// Validate refuses what is wrong with a request, as far as that shows without a device or a compiler.
func (r Request) Validate() error {
	if _, err := readOptions(r, true); err != nil {
		return err
	}
	switch j := r.Job; {
	case j.Source != nil:
		s, err := source.NewSweep(*j.Source)
		if err == nil && r.One && s.Several() {
			return errSeveral
		}
		return err
	case j.Builtin != "":
		spec, err := kernels.Lookup(j.Builtin)
		if err != nil {
			return err
		}
		space, err := spec.Space(j.Params)
		if err == nil && r.One {
			err = refuseSweep(spec, j.Params, space)
		}
		return err
	}
	_, err := bench.Find(r.Job.Experiments)
	return err
}

var errSeveral = errors.New("run takes one file, one kernel and one value for each flag; use `cudakit bench` to sweep or compare")

// refuseSweep names the first flag that has several values.
func refuseSweep(spec *kernels.Spec, values kernels.Values, space sweep.Space) error {
	axis, isSwept := space.FirstSwept()
	if !isSwept {
		return nil
	}
	text, remedy := values[axis.Name()], "give one"
	if param, _ := spec.Param(axis.Name()); param.Kind == kernels.Number && strings.Count(text, ",") == 1 && !strings.Contains(text, ".") {
		remedy = "write . for a decimal point"
	}
	return fmt.Errorf("%s %s is several values, and run takes one; %s, or use `cudakit bench %s` for a sweep", axis.Flag, text, remedy, spec.Name)
}

// Run adds a valid request's results to a record, whatever happens to its cases. The error is the worst
// of theirs. If the job could not be planned, the record gets no results.
func (r *Runner) Run(ctx context.Context, request Request, rec *record.Record) (Outcome, error) {
	var err error
	if rec.Job, err = json.Marshal(request.Job); err != nil {
		return Outcome{}, err
	}
	if request.Sanitize { // before any work, though which one suits the driver shows only later
		if _, err = nvcc.FindTool("compute-sanitizer"); err != nil {
			return Outcome{}, fmt.Errorf("--sanitize: %w", err)
		}
	}
	l := newLedger(r, request, rec)
	var child worker.Child[message]
	err = l.work(ctx, &child)
	child.Close()
	if request.Sanitize && err == nil {
		err = l.sanitize(ctx, rec.Devices)
	}
	if request.Explain && err == nil {
		err = l.explain(ctx)
	}
	return l.outcome, l.complete(err)
}
