package runner

import (
	"cmp"
	"context"
	"slices"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend"
	"cudakit/internal/launch"
	"cudakit/internal/run/worker"
)

// This file launches one case once, in a worker that runs under a tool such as a profiler.

// toolSlowdown is how much longer than --timeout a launch may take there. A profiler repeats it for each
// set of counters, and a sanitizer checks every access.
const toolSlowdown = 10

// once is the part of an order that asks for such a launch.
type once struct {
	Case string
	// Bare is for a sanitizer. Buffers then have no guard bands, inputs are filled from the host and outputs
	// not at all, so that it sees their true ends, what was never set, and no kernel of ours.
	Bare bool
}

// Case is one that has run, and can be launched again.
type Case struct {
	Device launch.Properties
	// Code is zero for a built-in, and unless Request.WithCode or Sanitize was set.
	Code workload.Code
	// Launch launches it once, on the inputs that it was timed with. The task's Command is what to put
	// before the worker's own. A profiler is started just before the launch.
	Launch func(context.Context, worker.Task) error
}

func (l *ledger) launchers() map[string]Case {
	cases := map[string]Case{}
	for _, e := range l.plan.Cases {
		target := slices.IndexFunc(l.machine.Targets, func(t frontend.Target) bool { return t.Device.Index == e.Result.Device })
		cases[e.ID] = Case{Device: l.machine.Targets[target].Device, Code: l.plan.Code[e.ID], Launch: l.launcher(once{Case: e.ID})}
	}
	return cases
}

func (l *ledger) launcher(what once) func(context.Context, worker.Task) error {
	return func(ctx context.Context, task worker.Task) error {
		task.Command = slices.Concat(task.Command, worker.Command(Task))
		task.Request = order{Start: l.start(), Request: &l.request, Once: &what}
		task.First = worker.DriverStep(toolSlowdown * l.options().Timeout)
		var refusal *failure.Report
		err := untilPlaced(func(m message) { refusal = cmp.Or(refusal, m.Refusal) }, func(receive func(message)) error {
			_, err := worker.Run(ctx, task, receive)
			return err
		})
		return cmp.Or(err, refusal.Err())
	}
}

func (s *server) launchOnce(ctx context.Context, groups []*group) error {
	s.Timeout *= toolSlowdown
	guardBytes := s.GuardBytes
	if s.Once.Bare {
		guardBytes = 0
	}
	for _, g := range groups {
		if i := slices.IndexFunc(g.Cases, func(c *workload.Case) bool { return c.ID == s.Once.Case }); i >= 0 {
			return s.launchIn(ctx, workload.NewWorkspace(s.forEngine(g).Target.Device, guardBytes, s.watcher), g.Cases[i])
		}
	}
	return failure.Internal.Errorf("the case %s was not planned again", s.Once.Case)
}

func (s *server) launchIn(ctx context.Context, w *workload.Workspace, c *workload.Case) (err error) {
	s.watcher.Begin(c, workload.Activity{Kind: workload.Preparing})
	if c.User != nil {
		if c, err = c.Load(ctx, w); err != nil {
			return err
		}
	}
	if err := w.Add(c.Buffers); err != nil {
		return err
	}
	if !s.Once.Bare {
		return s.launchProfiled(ctx, w, c)
	}
	if err := fillInputsFromHost(ctx, w, c.Buffers); err != nil {
		return err
	}
	return w.Launch(c, workload.Activity{})
}

// launchProfiled starts the profiler just before the launch, so that it skips our kernels and those of --setup.
func (s *server) launchProfiled(ctx context.Context, w *workload.Workspace, c *workload.Case) error {
	if err := w.Reset(ctx, c.Buffers); err != nil {
		return err
	}
	startProfiler := func() error { return launch.StartProfiler(w.Device.Properties()) }
	if c.User != nil && c.User.Profile != nil {
		startProfiler = c.User.Profile
		// A Python function compiles and autotunes in its first call.
		if err := w.Launch(c, workload.Activity{}); err != nil {
			return err
		}
		if err := w.Reset(ctx, c.Buffers); err != nil {
			return err
		}
	}
	at := w.Addresses(c.Buffers, 0)
	if err := w.Device.Run(c.SetupSteps(at)...); err != nil {
		return err
	}
	if !s.Hot {
		if err := measure.ClearL2(w); err != nil {
			return err
		}
	}
	if err := startProfiler(); err != nil {
		return err
	}
	return w.Do(c, workload.Activity{}, func() error { return w.Device.Run(c.Steps(at)...) })
}

func fillInputsFromHost(ctx context.Context, w *workload.Workspace, buffers []workload.Buffer) error {
	for _, b := range buffers {
		if b.Content == workload.Poison {
			continue
		}
		if err := w.Refill(ctx, b, workload.Converted{Content: b.Content, From: b.Type}, 0); err != nil {
			return err
		}
	}
	return nil
}
