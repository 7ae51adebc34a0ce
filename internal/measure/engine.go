package measure

import (
	"context"
	"errors"
	"slices"

	"cudakit/internal/failure"
	"cudakit/internal/launch"
	"cudakit/internal/record"
	"cudakit/internal/workload"
)

// Group is cases that are timed interleaved, to be compared with the first. They share the buffers
// that they declare alike.
type Group struct {
	Target *Target
	Cases  []*workload.Case
}

// Engine runs groups one after another. The zero Engine with Options set is ready.
type Engine struct {
	Options Options
	// Warnings gathers those that concern no one result.
	Warnings []string

	groups int
	// halted is why nothing more can run: an interrupt, a hung device or a dead context.
	halted error
	// abandoned means that a call was given up on and may never return. Every other call to its
	// device would block behind it.
	abandoned bool
}

// Halted returns the error that keeps the engine from running anything more, or nil.
func (e *Engine) Halted() error { return e.halted }

// Abandoned reports whether a device is still busy with work that was given up on. Only the end of
// the process stops it.
func (e *Engine) Abandoned() bool { return e.abandoned }

// Run returns a result for every case of the group, whatever happens. The error is the worst among
// them. Once the engine has halted, cases are marked as not run.
func (e *Engine) Run(ctx context.Context, g Group) ([]record.Result, error) {
	run := groupRun{Engine: e, target: g.Target}
	for _, c := range g.Cases {
		run.members = append(run.members, &member{Case: c, result: e.describe(g.Target, c)})
	}
	e.groups++
	if e.halted == nil {
		e.halted = ctx.Err()
	}
	if e.halted == nil {
		run.execute(ctx)
	}
	return run.results()
}

func (e *Engine) describe(target *Target, c *workload.Case) record.Result {
	r := record.Result{
		Experiment: c.Experiment, Kernel: c.Kernel, Variant: c.Variant, Params: c.Params,
		Device: target.Device.Properties().Index, Group: e.groups, Cache: "cold", Bytes: c.Bytes,
		Status: record.NotRun, Verified: record.VerifiedNone, Notes: c.Notes, Warnings: slices.Clone(c.Warnings),
	}
	if e.Options.Hot || c.Hot {
		r.Cache = "hot"
	}
	if step, launches := c.MainLaunch(); launches {
		r.Instantiation, r.Specialized = step.Kernel.Instantiation, step.Kernel.Specialized()
		r.Grid, r.Block = step.Geometry.Grid, step.Geometry.Block
	}
	return r
}

func (e *Engine) warnOnce(warning string) {
	if !slices.Contains(e.Warnings, warning) {
		e.Warnings = append(e.Warnings, warning)
	}
}

// fail ends a member with an error, and halts the engine if nothing could run after it.
func (e *Engine) fail(m *member, err error) {
	kind := failure.KindOf(err)
	if kind == failure.Interrupted || kind == failure.Timeout || launch.KillsContext(err) {
		e.halted = err
	}
	m.done = true
	if kind == failure.Interrupted {
		return
	}
	m.err, m.result.Status, m.result.Reason = err, record.Failed, err.Error()
	if kind == failure.Wrong {
		m.result.Verified = record.VerifiedFailed
	}
	if wrong := (*workload.WrongResult)(nil); errors.As(err, &wrong) {
		m.result.Mismatch = wrong.Mismatch
	}
}

func notRunReason(halted error) string {
	switch failure.KindOf(halted) {
	case failure.Interrupted:
		return "interrupted"
	case failure.Timeout:
		return "an earlier case timed out and may still hold the device"
	}
	return "an earlier fault killed the CUDA context, which only a new process replaces"
}
