package runner

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend/source"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/run/job"
	"cudakit/internal/run/worker"
	"cudakit/internal/toolkit/nvcc"
)

// Trials runs the settings that a search chooses, in a worker that stays between them. It compiles in
// the parent, where a fault cannot cut a compile short, and the worker finds the code in the cache.
type Trials struct {
	*Runner
	job    job.Job
	record *record.Record
	child  worker.Child[message]
	avoid  map[string]bool
	// folder keeps a slow reference's outputs.
	folder string

	compiler  *nvcc.Compiler
	arch      string
	archKnown chan struct{}
	mutex     sync.Mutex
	said      []string // the compiler's warnings
}

// Stage is how thoroughly a batch's settings are tried.
type Stage int

// The stages.
const (
	Screen Stage = iota // one launch is checked, and a few are timed
	Check               // the full checks, and no timing
	Final               // the full checks, and interleaved rounds
)

// Batch is settings to try on the same inputs.
type Batch struct {
	Stage    Stage
	Settings []source.Setting
	// FirstUntimed means that the first setting is there only as the reference of the others.
	FirstUntimed bool
	// Size is the same number in all batches with these inputs.
	Size int
	// BestUS and SlowestUS are the times of the settings so far, or 0.
	BestUS, SlowestUS float64
}

// Tried is how one setting of a batch ended.
type Tried struct {
	Result record.Result
	// Err is nil for a setting that is ok. Cause is then empty, as it is for one that was not run.
	Err   error
	Cause record.Cause
}

// Refused is the cause of a setting that the flags do not describe, as when an argument has no parameter.
const Refused record.Cause = "refused"

// causeReference ends a search, as no setting could be judged.
const causeReference record.Cause = "reference"

// trial is the part of an order that is for a search. With no settings, it only gets the worker ready.
type trial struct {
	Batch
	Folder string
	onArch func(string, nvcc.GPU)
}

// NewTrials gives the record its job. Start and Run add the rest, but for the results.
func (r *Runner) NewTrials(j job.Job, rec *record.Record) (t *Trials, err error) {
	o, err := readOptions(Request{Job: j}, true)
	if err != nil {
		return nil, err
	}
	quiet := *r
	quiet.Progress = func(string, float64) {}
	t = &Trials{Runner: &quiet, job: j, record: rec, avoid: map[string]bool{}, archKnown: make(chan struct{})}
	rec.Method = o.Method()
	rec.Job, err = json.Marshal(j)
	return t, err
}

// Start starts the worker. Compiles may be asked for first, and wait until it has named the GPU.
func (t *Trials) Start(ctx context.Context) (err error) {
	if t.job.Source.Reference != "" {
		t.folder, _ = os.MkdirTemp("", "cudakit-reference-") // without it, the reference is only called more often
	}
	_, err = t.Run(ctx, Batch{})
	return err
}

// Close ends the worker.
func (t *Trials) Close() {
	t.child.Close()
	if t.folder != "" {
		os.RemoveAll(t.folder)
	}
}

func (t *Trials) setArch(arch string, gpu nvcc.GPU) {
	if t.arch != "" {
		return
	}
	if compiler, err := nvcc.FindFor(gpu); err == nil { // else the worker says so
		t.arch, t.compiler, compiler.Signatures = arch, compiler, nvcc.NewSignatures()
		close(t.archKnown)
	}
}

// Compile puts a setting's code in the cache, and returns the hash of its sources. It may be called
// from many goroutines.
func (t *Trials) Compile(ctx context.Context, setting source.Setting) (sha256 string, err error) {
	select {
	case <-t.archKnown:
	case <-ctx.Done():
		return "", ctx.Err()
	}
	setting.Where = nil // which is for the worker to apply
	sweep, err := setting.Sweep()
	if err != nil {
		return "", err
	}
	units, err := sweep.Compile(ctx, t.compiler, t.arch)
	if err != nil {
		return "", err
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	const mostSaid = 3
	for _, warning := range units[0].Warnings {
		if len(t.said) < mostSaid && !slices.Contains(t.said, warning) {
			t.said = append(t.said, warning)
			t.Notice(strings.TrimSpace(warning))
		}
	}
	return units[0].SourceSHA256, nil
}

// Run returns what became of each setting, as far as it got. Its error is one that ends the search.
func (t *Trials) Run(ctx context.Context, batch Batch) ([]Tried, error) {
	l := newLedger(t.Runner, Request{Job: t.job, CheckOnly: batch.Stage == Check}, t.record)
	l.trial, l.avoid = &trial{batch, t.folder, t.setArch}, t.avoid
	devices := t.record.Devices
	err := l.work(ctx, &t.child)
	if batch.Stage == Screen && len(devices) > 0 && len(batch.Settings) > 0 {
		t.record.Devices = devices // which may have readings
	}
	tried := make([]Tried, len(batch.Settings))
	for i := range tried {
		if tried[i].Result.Status = record.NotRun; l.plan != nil {
			e := l.plan.Cases[i]
			if e.Cause == causeReference {
				err = failure.Worst(err, e.Err.Err())
			} else {
				tried[i] = Tried{e.Result, e.Err.Err(), e.Cause}
			}
		}
	}
	return tried, err
}

// hostCrash is the error of a user's host code that ended the worker.
type hostCrash struct{ error }

func (c hostCrash) Unwrap() error { return c.error }

func causeOf(err error) record.Cause {
	switch {
	case errors.As(err, &verify.ReferenceError{}):
		return causeReference
	case errors.As(err, new(*nvcc.CompileError)):
		return record.CauseCompile
	case errors.As(err, new(*workload.WrongResult)):
		return record.CauseWrong
	case failure.KindOf(err) == failure.Timeout:
		return record.CauseHang
	case launch.KillsContext(err), errors.As(err, &hostCrash{}), errors.As(err, new(*worker.Crash)):
		return record.CauseFault
	}
	return record.CauseLaunch
}
