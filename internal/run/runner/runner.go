// Package runner takes a job to a record. It knows no command and no language.
//
//  1. Request.Validate checks the job as far as it can without a device (request.go).
//  2. A session starts a worker, and sends it an order (session.go, protocol.go).
//  3. The worker asks a frontend for the job's cases, and sends their list (plan.go).
//  4. It takes each group through the engine, and sends the results as they come (serve.go).
//  5. If it hangs, faults or dies, the case at work fails and a new worker takes the rest (ledger.go).
package runner

import (
	"cmp"
	"context"
	"io"
	"strconv"
	"time"

	"cudakit/internal/base/failure"
	"cudakit/internal/base/lossless"
	"cudakit/internal/frontend/builtin"
	"cudakit/internal/result/record"
	"cudakit/internal/run/job"
)

// Task is the name of the runner's worker.
const Task = "run"

// Runner runs jobs in workers.
type Runner struct {
	// Output gets what a kernel or a reference prints, and Notice what else the user should hear at once.
	Output io.Writer
	Notice func(string)
	// Progress hears how far the work has come.
	Progress func(label string, share float64)
	// Read, if not nil, hears of files that the job does not name, such as headers.
	Read func(paths ...string)
	// Checkpoint may be nil. RunAll calls it only if Assemble can make a record of what it would return.
	Checkpoint Checkpoint
	Assemble   func([]Finished) *record.Record
}

// Outcome is what a run gives beside its record.
type Outcome struct {
	// BackendNotice says that the CPU had to stand in for a GPU.
	BackendNotice string
	// Exported means that the Exports are written, and Preview is then set if it was asked for.
	Exported bool
	Preview  string
	// Cases are by the keys of their results. They are nil if the work was cut short.
	Cases map[string]Case
}

// Run adds a valid request's results to a record, whatever happens to its cases. The error is the worst
// of theirs. If the job could not be planned, the record gets no results.
func Run(ctx context.Context, r *Runner, request Request, rec *record.Record) (_ Outcome, err error) {
	if rec.Job, err = lossless.Marshal(request.Job); err != nil {
		return Outcome{}, err
	}
	if err := request.findTools(); err != nil {
		return Outcome{}, err
	}
	s := r.newSession(request.Job.Options, rec)
	l := s.newLedger(request)
	l.wantsReadings = true
	fill := func(rec *record.Record, f Finished) *record.Record {
		rec.Results, rec.Method, rec.Seed = f.Results, f.Method, commonSeed(f.Results)
		if len(rec.Results) > 0 {
			builtin.Conclude(rec, request.Job.Experiments, s.onGPU(), l.options().budgetWithin)
		}
		return rec
	}
	s.soFar = func() *record.Record { return fill(new(*rec), l.standing(context.Canceled)) }
	halted := l.work(ctx)
	s.close()

	finished := l.finish(ctx, halted)
	fill(rec, finished)
	outcome := Outcome{BackendNotice: s.machine.Notice, Exported: l.exported, Preview: l.preview}
	if finished.Err == nil {
		outcome.Cases = l.launchers()
	}
	return outcome, finished.worst()
}

// commonSeed returns the seed of the results, unless they have several or none.
func commonSeed(results []record.Result) (common *uint64) {
	for _, r := range results {
		seed, err := strconv.ParseUint(r.Params.Text("seed"), 10, 64)
		if err != nil {
			continue
		}
		if common != nil && seed != *common {
			return nil
		}
		common = &seed
	}
	return common
}

// Finished is what became of a request.
type Finished struct {
	Results []record.Result
	// Errs are those of the Results that failed, by their keys.
	Errs   map[string]error
	Method *record.Method
	// Err kept the job from being planned, or ended the work. Begun is false if that was before its turn.
	Err   error
	Begun bool
}

func (f Finished) worst() (worst error) {
	for _, r := range f.Results {
		err := f.Errs[r.Key()]
		if r.Status == record.Failed {
			err = failure.Reported(err)
		}
		worst = failure.Worst(worst, err)
	}
	return failure.Worst(worst, f.Err)
}

// RunAll runs valid requests in order. They share a worker, as making a context takes longer than a small
// case, and it compiles the later ones meanwhile. rec gets the backend, the devices and the warnings. The
// error means that no backend could be started.
func (r *Runner) RunAll(ctx context.Context, options job.Options, requests []Request, rec *record.Record) ([]Finished, Outcome, error) {
	s := r.newSession(options, rec)
	ledgers, errs := make([]*ledger, len(requests)), make([]error, len(requests))
	s.saveAsTheyFinish(ledgers, errs)
	var halted error
	for i, request := range requests {
		if halted != nil {
			break
		}
		s.upcoming = requests[i:]
		ledgers[i] = s.newLedger(request)
		ledgers[i].progress = func(label string, share float64) { r.Progress(label, (float64(i)+share)/float64(len(requests))) }
		errs[i] = ledgers[i].work(ctx)
		if s.cannotGoOn(errs[i]) {
			halted = errs[i]
		}
	}
	s.upcoming = nil
	if halted == nil {
		halted = s.describe(ctx, SourceTimeout)
		if halted != nil {
			rec.Warnings.Add(record.CodeNoReading.Notef("the devices' readings are missing: %v", halted))
		}
	}
	s.close()
	if rec.Backend == "" {
		return nil, Outcome{}, halted
	}

	finished := make([]Finished, len(requests))
	for i, l := range ledgers {
		if l == nil {
			finished[i].Err = halted
		} else {
			finished[i] = l.finish(ctx, errs[i])
		}
	}
	return finished, Outcome{BackendNotice: s.machine.Notice}, nil
}

// Describe adds to a record the devices that the options name, or all, with their readings. It returns a
// notice if the CPU had to stand in for a GPU.
func Describe(ctx context.Context, o job.Options, timeout time.Duration, rec *record.Record) (notice string, err error) {
	o.Device = cmp.Or(o.Device, "all")
	s := new(Runner).newSession(o, rec)
	defer s.close()
	err = s.describe(ctx, timeout)
	return s.machine.Notice, err
}
