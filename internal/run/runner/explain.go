package runner

import (
	"context"
	"fmt"
	"slices"

	"cudakit/internal/base/failure"
	"cudakit/internal/command/explain"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/run/worker"
)

const (
	// maxExplained keeps a sweep from taking minutes, as each case takes seconds under the profiler.
	maxExplained = 16
	// profilerSlowdown is how much longer than --timeout a launch may take there. It is repeated for
	// each set of counters, at times with every instruction counted.
	profilerSlowdown = 10
)

// subjects is nil unless the cases are to be explained.
func (s *session) subjects(groups []*group) (map[string]explain.Subject, error) {
	if !s.Explain {
		return nil, nil
	}
	subjects := map[string]explain.Subject{}
	for _, g := range groups {
		for _, c := range g.cases {
			subject := explain.Subject{Device: g.device.Properties}
			if c.User != nil {
				subject.Code, subject.Files = c.User.Code, slices.Concat(s.Job.Source.Files, s.Job.Source.With)
			}
			subjects[c.ID] = subject
		}
	}
	if len(subjects) > maxExplained {
		return nil, fmt.Errorf("explain takes at most %d cases, and this sweep has %d; run it with `cudakit bench`, and explain the cases that stand out",
			maxExplained, len(subjects))
	}
	return subjects, nil
}

// explain adds an explanation to each case that was timed.
func (l *ledger) explain(ctx context.Context) error {
	var explainer explain.Explainer
	for i := range l.plan.Cases {
		e := &l.plan.Cases[i]
		if e.Result.Status != record.OK || e.Result.TimeUS == nil {
			continue
		}
		o := l.order()
		o.Profiled, o.ReferenceParams = e.ID, l.plan.ReferenceParams
		l.Progress(e.Result.Kernel+": reading counters", float64(i)/float64(len(l.plan.Cases)))
		err := explainer.Explain(ctx, &e.Result, l.plan.Subjects[e.ID], func(ctx context.Context, task worker.Task) error {
			task.Command, task.Request, task.First = slices.Concat(task.Command, worker.Command(Task)), o, l.firstStep()
			task.First.Limit *= profilerSlowdown
			_, err := worker.Run(ctx, task, func(message) {})
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// launchForProfiler launches one case once, on the inputs that it was timed with. The profiler is
// started just before, so that it sees neither our kernels nor those of --setup.
func (s *session) launchForProfiler(ctx context.Context, groups []*group) error {
	s.Timeout *= profilerSlowdown
	for _, g := range groups {
		i := slices.IndexFunc(g.cases, func(c *workload.Case) bool { return c.ID == s.Profiled })
		if i < 0 {
			continue
		}
		target, _ := g.device.open()
		c, w := g.cases[i], workload.NewWorkspace(target.Device, s.GuardBytes, s.watcher)
		s.watcher.Begin(c, workload.Activity{Kind: workload.Preparing})
		if c.User != nil {
			var err error
			if c, err = c.Load(ctx, w); err != nil {
				return err
			}
		}
		return profileOnce(ctx, w, c)
	}
	return failure.Internal.Errorf("the case %s was not planned again", s.Profiled)
}

func profileOnce(ctx context.Context, w *workload.Workspace, c *workload.Case) error {
	if err := w.Add(c.Buffers); err != nil {
		return err
	}
	if err := w.Reset(ctx, c.Buffers); err != nil {
		return err
	}
	at := w.Addresses(c.Buffers, 0)
	if err := w.Device.Run(c.SetupSteps(at)...); err != nil {
		return err
	}
	if err := launch.StartProfiler(w.Device.Properties()); err != nil {
		return err
	}
	return w.Do(c, workload.Activity{}, func() error { return w.Device.Run(c.Steps(at)...) })
}
