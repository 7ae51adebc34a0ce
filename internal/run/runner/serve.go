package runner

import (
	"context"
	"errors"
	"slices"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
	"cudakit/internal/run/worker"
)

// maxInterleaved bounds the cases that are timed together, as each keeps its code and a graph on the
// device until all are done.
const maxInterleaved = 64

// serve does one order. Its error is one that ends this worker.
func (s *server) serve(ctx context.Context, o order) error {
	s.order = o
	var err error
	if o.Request != nil {
		err = s.serveRequest(ctx)
		isSpent := errors.Is(err, measure.ErrSpent)
		if isSpent {
			err = nil
		}
		s.parent.Send(message{Warnings: s.engine.Warnings, Spent: isSpent})
		if err == nil { // after a fault the last step must stand, as it says who is to blame
			s.watcher.reset()
			s.parent.Begin(worker.DriverStep(s.Timeout))
		}
	}
	if s.Readings {
		s.sendReadings()
	}
	return err
}

func (s *server) serveRequest(ctx context.Context) (err error) {
	if s.options, err = readOptions(*s.Request, s.devices[0].Device.GPU); err != nil {
		return err
	}
	groups, err := s.plan(ctx)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil: // a mistake in one request is no reason to give up the context
		s.Readings = false
		s.parent.Send(message{Refusal: failure.ReportOf(err), AddressTaken: isAddressTaken(err)})
		return nil
	case s.Once != nil:
		return s.launchOnce(ctx, groups)
	case s.Request.Batch != nil && s.Request.Batch.Stage == Screen:
		return s.screen(ctx, groups)
	}

	if err := s.closeScreenings(func(int) bool { return true }); err != nil {
		return err
	}
	for _, g := range groups {
		if err := s.runGroup(ctx, g); err != nil {
			return err
		}
	}
	return nil
}

// runGroup runs the cases that no worker has settled, as many at a time as may be interleaved.
func (s *server) runGroup(ctx context.Context, g *group) error {
	s.engine.Options = s.Options
	s.engine.Options.MaxTime = s.budgetWithin(g.MaxTime)
	waiting := slices.DeleteFunc(slices.Clone(g.Cases), func(c *workload.Case) bool { return s.Settled[c.ID] != "" })
	for len(waiting) > 0 {
		// The group's first good case runs again beside the later ones, as their reference and their baseline.
		var together []*workload.Case
		if i := slices.IndexFunc(g.Cases, func(c *workload.Case) bool { return s.Settled[c.ID] == record.OK }); i >= 0 {
			together = append(together, g.Cases[i])
		}
		count := min(len(waiting), maxInterleaved-len(together))
		if count < len(waiting) && waiting[count].Role != g.Cases[0].Role {
			count++ // the two versions of a kernel stay together
		}
		if err := s.runTogether(ctx, g, append(together, waiting[:count]...)); err != nil {
			return err
		}
		waiting = waiting[count:]
	}
	return nil
}

func (s *server) runTogether(ctx context.Context, g *group, cases []*workload.Case) error {
	work := s.forEngine(g)
	work.Cases, work.Export = cases, s.export
	if first := g.Cases[0]; first.User != nil {
		work.Leader = first.User.Label
	}
	for _, c := range cases {
		c.Assumes = s.Assumes[c.ID]
	}
	if !s.CheckOnly && s.Request.Batch == nil {
		work.Baseline = g.Baseline
	}
	results, _ := s.engine.Run(ctx, work) // sendFailure has sent each case's error

	var m message
	if len(results) > len(cases) {
		m.Baseline = &entry{Result: results[len(cases)]}
		m.Baseline.Result.Group = g.number
	}
	for i, r := range results[:len(cases)] {
		if r.Status != record.NotRun {
			s.Settled[cases[i].ID] = r.Status
			s.addCommands(cases[i], &r)
			m.Results = append(m.Results, entry{ID: cases[i].ID, Result: r})
		}
	}
	s.parent.Send(m)
	return s.engine.Halted()
}
