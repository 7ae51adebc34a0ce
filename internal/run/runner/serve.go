package runner

import (
	"context"
	"slices"

	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend/source"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/run/worker"
)

// maxInterleaved bounds the cases that are timed together, as each keeps its code and a graph on the
// device until all are done.
const maxInterleaved = 64

// Serve is the whole work of a worker that Run started.
func Serve(ctx context.Context, selectBackend launch.Selector) error {
	var s *session
	defer func() { s.close() }()
	return worker.Serve(ctx, func(ctx context.Context, o order, parent *worker.Parent[message]) (err error) {
		if s == nil {
			s, err = newSession(ctx, o, parent, selectBackend)
		} else {
			err = s.take(o)
		}
		switch {
		case err != nil:
			return err
		case o.Trial != nil:
			return s.serveTrial(ctx)
		}
		return s.serveJob(ctx)
	})
}

func (s *session) serveJob(ctx context.Context) error {
	groups, err := s.plan(ctx)
	if err != nil {
		return err
	}
	if s.Sanitized != "" {
		return s.launchForSanitizer(ctx, groups)
	}
	if s.Profiled != "" {
		return s.launchForProfiler(ctx, groups)
	}
	return s.runGroups(ctx, groups)
}

func (s *session) newEngine() *measure.Engine {
	return &measure.Engine{Watcher: s.watcher, OnFailure: func(c *workload.Case, r record.Result, err error) {
		s.parent.Send(message{Results: []entry{failedEntry(c.ID, r, err)}})
	}}
}

func (s *session) runGroups(ctx context.Context, groups []*group) (err error) {
	engine := s.newEngine()
	for _, g := range groups {
		if err = s.runGroup(ctx, engine, g); err != nil {
			break
		}
	}
	if err == nil { // after a fault the last step must stand, as it says who is to blame
		s.parent.Begin(worker.DriverStep(s.Timeout))
	}
	s.sendReadings(engine.Warnings)
	return err
}

// runGroup runs the cases that no worker has settled. Its error is one that ends this worker.
func (s *session) runGroup(ctx context.Context, engine *measure.Engine, g *group) error {
	engine.Options = s.forExperiment(g.experiment)
	waiting := slices.DeleteFunc(slices.Clone(g.cases), func(c *workload.Case) bool { return s.Settled[c.ID] != "" })
	for len(waiting) > 0 {
		// The group's first good case runs again beside each later batch, as its reference and its baseline.
		var batch []*workload.Case
		if i := slices.IndexFunc(g.cases, func(c *workload.Case) bool { return s.Settled[c.ID] == record.OK }); i >= 0 {
			batch = append(batch, g.cases[i])
		}
		count := min(len(waiting), maxInterleaved-len(batch))
		if count < len(waiting) && waiting[count].Role != g.cases[0].Role {
			count++ // the two versions of a kernel stay together
		}
		batch, waiting = append(batch, waiting[:count]...), waiting[count:]
		if err := s.runBatch(ctx, engine, g, batch); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) runBatch(ctx context.Context, engine *measure.Engine, g *group, cases []*workload.Case) error {
	target, _ := g.device.open() // plan saw it succeed
	batch := measure.Group{Target: target, Cases: cases, Reference: g.reference, SavedAs: g.savedAs, Export: s.export}
	var python *source.PythonCall
	if first := g.cases[0]; first.User != nil {
		batch.Leader = first.User.Label
		if g.device.python != nil {
			python = g.device.python.For(g.firstRunnable(), s.baselineCalls(g.device), !s.Hot)
			batch.Reference = python
		}
	}
	results, _ := engine.Run(ctx, batch) // OnFailure has sent each case's error
	var m message
	if python != nil && engine.Halted() == nil {
		m.Baseline, m.Warnings = s.baselineOf(python, g, results)
	}
	for i, r := range results {
		if r.Status != record.NotRun {
			s.Settled[cases[i].ID], m.Results = r.Status, append(m.Results, entry{ID: cases[i].ID, Result: r})
		}
	}
	s.parent.Send(m)
	return engine.Halted()
}

func (g *group) firstRunnable() *workload.Case {
	return g.cases[max(0, slices.IndexFunc(g.cases, func(c *workload.Case) bool { return c.Err == nil }))]
}
