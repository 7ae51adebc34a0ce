package runner

import (
	"context"
	"sync/atomic"

	"cudakit/internal/base/failure"
	"cudakit/internal/base/lossless"
	"cudakit/internal/frontend"
	"cudakit/internal/result/record"
	"cudakit/internal/run/job"
)

// Trials runs the settings that a search chooses, in a worker that stays between them. It compiles in
// the parent, where a fault cannot cut a compile short, and the worker finds the code in the cache.
type Trials struct {
	session *session
	job     job.Job

	// frontends are ready once the worker has named the GPU.
	frontends frontends
	ready     chan struct{}
	notices   atomic.Int64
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
	Settings []frontend.Setting
	// Case, if not empty, means that each setting is a whole source, and that its case with this KeyOf is to
	// run. A setting may give the block that the key's case left to cudakit.
	Case string
	// FirstUntimed means that the first setting is there only as the reference of the others.
	FirstUntimed bool
	// OwnReference is frontend.Search's, for every setting.
	OwnReference bool
	// Size is the same number in all batches with these inputs.
	Size int
	// BestUS and SlowestUS are the times of the settings so far, or 0.
	BestUS, SlowestUS float64
}

// request is for one of the batch's settings.
func (b *Batch) request(r frontend.Request, setting frontend.Setting) frontend.Request {
	r = withSetting(r, setting)
	r.Search.OwnReference = b.OwnReference
	if b.Case != "" {
		r.Search = nil
	}
	return r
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

// NewTrials gives the record its job. Start and Run add the rest, but for the results.
func (r *Runner) NewTrials(j job.Job, rec *record.Record) (*Trials, error) {
	o, err := readOptions(Request{Job: j}, true)
	if err != nil {
		return nil, err
	}
	quiet := *r
	quiet.Progress = func(string, float64) {}
	rec.Method = o.Method()
	rec.Job, err = lossless.Marshal(j)
	return &Trials{session: quiet.newSession(j.Options, rec), job: j, ready: make(chan struct{})}, err
}

// Start starts the worker. Tasks of the pool may call Compile already, and wait until it has named the GPU.
func (t *Trials) Start(ctx context.Context, pool *frontend.Pool) error {
	t.session.onMachine = func() {
		t.frontends = newFrontends(&frontend.Host{Target: t.session.machine.Targets[0], Pool: pool, Notice: t.notice})
		close(t.ready)
	}
	_, err := t.Run(ctx, Batch{})
	return err
}

// notice passes on the compiler's first few warnings, as every setting may have its own.
func (t *Trials) notice(text string) {
	const most = 3
	if t.notices.Add(1) <= most {
		t.session.Notice(text)
	}
}

// Close ends the worker.
func (t *Trials) Close() { t.session.close() }

// Compile puts a setting's code in the cache, and returns the hash of its sources. It may be called
// from many goroutines.
func (t *Trials) Compile(ctx context.Context, setting frontend.Setting) (sha256 string, err error) {
	select {
	case <-t.ready:
	case <-ctx.Done():
		return "", ctx.Err()
	}
	setting.Where = nil // which is for the worker to apply
	wanted := withSetting(frontend.Request{Builtin: t.job.Builtin, Backend: t.job.Backend}, setting)
	return t.frontends.of(wanted).Build(ctx, wanted)
}

// Run returns what became of each setting, as far as it got. Its error is one that ends the search.
func (t *Trials) Run(ctx context.Context, batch Batch) ([]Tried, error) {
	l := t.session.newLedger(Request{Job: t.job, CheckOnly: batch.Stage == Check, Batch: &batch})
	l.wantsReadings = batch.Stage != Screen
	err := l.work(ctx)

	tried := make([]Tried, len(batch.Settings))
	for i := range tried {
		tried[i].Result.Status = record.NotRun
		if l.plan == nil {
			continue
		}
		if e := l.plan.Cases[i]; e.Cause == causeReference {
			err = failure.Worst(err, e.Err.Err())
		} else {
			tried[i] = Tried{e.Result, e.Err.Err(), e.Cause}
		}
	}
	return tried, err
}
