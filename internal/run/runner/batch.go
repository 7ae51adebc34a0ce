package runner

import (
	"context"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/verify"
	"cudakit/internal/frontend/source"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/run/job"
	"cudakit/internal/run/worker"
	"cudakit/internal/toolkit/nvcc"
)

// This file runs many requests in one worker, as making a context takes longer than a small case. The worker
// gets them all at once, so that it can compile ahead.

// BatchTask is the name of RunAll's worker.
const BatchTask = "batch"

// batchOrder is what that worker is sent. Options choose its backend and its devices.
type batchOrder struct {
	Options job.Options
	Orders  []order
	Broken  map[string]*nvcc.CompileError
}

// batchEvent is either the backend, once it is chosen, or the end of an order.
type batchEvent struct {
	Backend, BackendNotice string
	Ended                  bool
	Err                    *failure.Report
}

// Finished is what became of one of RunAll's requests.
type Finished struct {
	Results []record.Result
	// Errs are those of the Results that failed, by their keys.
	Errs   map[string]error
	Method *record.Method
	// Err kept the job from being planned, or ended the work. Begun is false if that was before its turn.
	Err   error
	Begun bool
}

// batch is the parent's account of RunAll.
type batch struct {
	*Runner
	record   *record.Record
	outcome  Outcome
	ledgers  []*ledger
	finished []Finished
	next     int // the request at work
	said     map[string]bool
}

// RunAll runs valid requests in order, and compiles the later ones meanwhile. It gives rec the backend,
// the devices and the warnings. Its error means that no backend could be started.
func (r *Runner) RunAll(ctx context.Context, options job.Options, requests []Request, rec *record.Record) ([]Finished, Outcome, error) {
	b := &batch{Runner: r, record: rec, finished: make([]Finished, len(requests)), said: map[string]bool{}}
	broken := map[string]*nvcc.CompileError{}
	counting := &Runner{Output: r.Output, Notice: r.Notice, Progress: func(label string, share float64) {
		r.Progress(label, (float64(b.next)+share)/float64(len(requests)))
	}}
	for _, request := range requests {
		l := newLedger(counting, request, &record.Record{})
		l.broken, b.ledgers = broken, append(b.ledgers, l)
	}
	var halted error
	for first := true; first || halted == nil && b.next < len(requests); first = false {
		halted = b.runWorker(ctx, batchOrder{Options: options, Broken: broken})
	}
	if rec.Backend == "" {
		return nil, b.outcome, halted
	}
	for i, l := range b.ledgers {
		if !b.finished[i].Begun {
			b.finished[i].Err = halted
		}
		b.complete(ctx, l, &b.finished[i])
	}
	return b.finished, b.outcome, nil
}

// runWorker gives a worker all that is left. Its error is one after which no other should be started.
func (b *batch) runWorker(ctx context.Context, work batchOrder) error {
	first := worker.DriverStep(SourceTimeout)
	for _, l := range b.ledgers[b.next:] {
		o := l.order()
		o.Broken = nil // they all have the same
		work.Orders = append(work.Orders, o)
	}
	task := worker.Task{Command: worker.Command(BatchTask), Request: work, First: first, Output: b.Output}
	stuck := false
	task.Warn = func(warning string) { stuck = true; b.record.Warnings.Add(record.CodeStuckWorker.Notef("%s", warning)) }
	last, err := worker.Run(ctx, task, b.receive)
	if b.next == len(b.ledgers) {
		if err != nil && b.record.Backend != "" {
			b.record.Warnings.Add(record.CodeNoReading.Notef("the devices' readings are missing: %v", err))
		}
		return err
	}
	l := b.ledgers[b.next]
	l.stuck, b.finished[b.next].Begun = stuck, true
	again, err := l.workerEnded(last, err)
	if again {
		return nil
	}
	b.finished[b.next].Err = err
	b.next++
	inDriver := last.Tag == nil && last.Overdue != "" && (last.Overdue == first.Overdue || last.Overdue == l.firstStep().Overdue)
	if kind := failure.KindOf(err); stuck || inDriver || kind == failure.Interrupted || kind == failure.Machine {
		return err
	}
	return nil
}

func (b *batch) receive(m message) {
	b.record.Warnings.Add(m.Warnings...)
	switch event := m.Batch; {
	case m.Notice != "":
		if !b.said[m.Notice] {
			b.said[m.Notice] = true
			b.Notice(m.Notice)
		}
	case event != nil && event.Ended:
		b.finished[b.next] = Finished{Err: event.Err.Err(), Begun: true}
		b.next++
	case event != nil:
		if b.record.Backend, b.outcome.BackendNotice = event.Backend, event.BackendNotice; b.record.Devices == nil {
			b.record.Devices = m.Devices
		}
	case m.Devices != nil:
		b.record.Devices = m.Devices
	case b.next < len(b.ledgers):
		b.ledgers[b.next].receive(m)
	}
}

func (b *batch) complete(ctx context.Context, l *ledger, f *Finished) {
	if l.Sanitize && f.Err == nil {
		f.Err = l.sanitize(ctx, b.record.Devices)
	}
	_ = l.complete(f.Err) // each case's own error is kept below
	f.Results, f.Method, f.Errs = l.record.Results, l.record.Method, map[string]error{}
	for id, e := range l.byID {
		if e.Err != nil {
			f.Errs[id] = e.Err.Err()
		}
	}
}

// ServeBatch is the whole work of a worker that RunAll started.
func ServeBatch(ctx context.Context, selectBackend launch.Selector) error {
	return worker.Serve(ctx, func(ctx context.Context, work batchOrder, parent *worker.Parent[message]) error {
		s, err := newSession(ctx, order{Request: Request{Job: job.Job{Options: work.Options}}}, parent, selectBackend)
		if err != nil {
			return err
		}
		defer s.close()
		event := message{Batch: &batchEvent{Backend: s.machine.Backend.Name(), BackendNotice: s.backendNotice}}
		for _, d := range s.devices {
			event.Devices = append(event.Devices, s.machine.Identify(d.Properties))
		}
		parent.Send(event)
		s.builds = s.startBuilds(ctx, work)
		defer s.builds.stop()
		for _, o := range work.Orders {
			if err := s.runOrder(ctx, o); err != nil {
				return err
			}
		}
		parent.Begin(worker.DriverStep(SourceTimeout))
		if len(work.Orders) > 0 {
			s.sendReadings(nil)
		}
		return nil
	})
}

// runOrder's error is one that ends this worker. One that only the job has is sent to the parent.
func (s *session) runOrder(ctx context.Context, o order) error {
	var groups []*group
	planErr := s.takeJob(o)
	if planErr == nil {
		groups, planErr = s.plan(ctx)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	engine := s.newEngine()
	for _, g := range groups {
		if err := s.runGroup(ctx, engine, g); err != nil {
			return err
		}
	}
	s.watcher.mute(false)
	s.parent.Begin(worker.Step{})
	s.parent.Send(message{Warnings: engine.Warnings, Batch: &batchEvent{Ended: true, Err: failure.ReportOf(planErr)}})
	return nil
}

// takeJob is take for an order that may be of another job. Python stays if that has the same reference.
func (s *session) takeJob(o order) (err error) {
	s.watcher.current = nil
	if err = s.take(o); err != nil || o.Job.Source == nil {
		return err
	}
	file, function, _ := source.PythonReference(o.Job.Source.Reference)
	for _, d := range s.devices {
		if d.python != nil && (d.python.File != file || d.python.Function != function || s.Verify.Depth == verify.Off) {
			d.python.Close()
			d.python = nil
		}
	}
	if s.watcher.null == nil {
		s.watcher, err = newWatcher(s)
	}
	return err
}
