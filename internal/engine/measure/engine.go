package measure

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// Group is cases that are timed interleaved, to be compared with the first. They share the buffers
// that they declare alike.
type Group struct {
	Target *Target
	Cases  []*workload.Case
	// Reference is verify.Group's Function, and Leader and SavedAs are its fields of those names.
	Reference       verify.Function
	Leader, SavedAs string
	// References, by Case.ID, replace Reference for cases whose macros or tuned arguments give them their own.
	References map[string]verify.Function
	Export     Export // may be nil
	// Baseline, if not nil, is the Reference as a case. It is timed in turns with the others, and not checked.
	Baseline *workload.Case
}

// Export is given each case that has passed, while its output is still in place.
type Export func(context.Context, *workload.Workspace, *workload.Case) error

// Engine runs groups one after another. The zero Engine with Options set is ready. It waits for ever
// on a kernel that hangs, so a command runs it in a worker.
type Engine struct {
	Options Options
	Watcher workload.Watcher // may be nil
	// OnFailure, if not nil, hears of a case as soon as it fails.
	OnFailure func(*workload.Case, record.Result, error)
	// OnPass, if not nil, hears of a case that has passed its check. Its status is ok if it is not to be timed.
	OnPass func(*workload.Case, record.Result)
	// Warnings gathers those that concern no one result.
	Warnings record.Notes

	groups int
	// halted is why nothing more can run: an interrupt, a dead context or ErrSpent.
	halted error
}

// Halted returns the error that keeps the engine from running anything more, or nil.
func (e *Engine) Halted() error { return e.halted }

// Run returns a result for every case of the group, whatever happens. The error is the worst among
// them. Once the engine has halted, cases are marked as not run. If the Baseline was timed, its result follows theirs.
func (e *Engine) Run(ctx context.Context, group Group) ([]record.Result, error) {
	g := e.newGroupRun(group)
	g.isSingleCase = len(group.Cases) == 1
	g.verifiers[0].Prepare(group.Cases)
	for _, c := range group.Cases {
		g.verifierOf(c).Function = cmp.Or(group.References[c.ID], group.Reference)
		g.add(ctx, c)
	}
	if len(g.pending()) > 0 {
		g.addBaseline(ctx, group.Baseline)
		g.measure(ctx)
	}
	g.reportLeaks()
	releaseErr := g.release()
	results, err := g.results()
	return results, failure.Worst(err, releaseErr)
}

func (e *Engine) newGroupRun(group Group) *groupRun {
	g := &groupRun{Engine: e, target: group.Target, export: group.Export}
	g.workspace = workload.NewWorkspace(g.target.Device, e.Options.GuardBytes, e.Watcher)
	g.verifiers = map[int]*verify.Group{
		0: {Options: e.Options.Verify, Workspace: g.workspace, Function: group.Reference, Leader: group.Leader, SavedAs: group.SavedAs},
	}
	g.verify = (*verify.Group).Check
	if e.Options.CheckOnly {
		g.verifiers[0].Bytes = verify.BytesUnused
	}
	e.groups++
	return g
}

// add makes a case a member, and checks it.
func (g *groupRun) add(ctx context.Context, c *workload.Case) *member {
	m := &member{Case: c, result: g.Options.Describe(g.target.Device.Properties().Index, c)}
	m.result.Group = g.groups - 1
	g.members = append(g.members, m)
	if g.halted == nil {
		g.check(ctx, m)
	}
	return m
}

// Describe returns the result of a case that has not run.
func (o Options) Describe(device int, c *workload.Case) record.Result {
	r := record.Result{
		Experiment: c.Experiment, Kernel: c.Kernel, Variant: c.Variant, Params: c.Params, Device: device, Cache: "cold", Bytes: c.Bytes,
		File: c.File, Macros: c.Macros, Role: cmp.Or(c.Role, record.RoleCandidate), Status: record.NotRun, Verified: record.VerifiedNone,
		Metrics: maps.Clone(c.Metrics), Notes: slices.Clone(c.Notes), Warnings: slices.Clone(c.Warnings),
	}
	if o.Hot || c.Hot {
		r.Cache = "hot"
	}
	if c.User != nil && c.User.Source != (record.Source{}) {
		r.Source = new(c.User.Source)
	}
	if step, launches := c.MainLaunch(); launches {
		r.Instantiation, r.Specialized = step.Kernel.Instantiation, step.Kernel.Specialized()
		r.Grid, r.Block = step.Geometry.Grid, step.Geometry.Block
	}
	return r
}

func (e *Engine) failOn(m *member, err error) {
	if err != nil {
		e.fail(m, err)
	}
}

// fail ends a member with an error, and halts the engine if nothing could run after it.
func (e *Engine) fail(m *member, err error) {
	interrupted := failure.KindOf(err) == failure.Interrupted
	m.done = true
	if interrupted || launch.KillsContext(err) {
		e.halted = err
	}
	if interrupted || errors.As(err, &workload.SubstituteFault{}) {
		return // the case has not failed
	}
	if m.isBaseline() {
		e.Warnings.Add(record.CodeReferenceUntimed.Notef("the reference was not timed: %v", err))
		return
	}
	m.err = err
	MarkFailed(&m.result, err)
	if e.OnFailure != nil {
		e.OnFailure(m.Case, m.result, err)
	}
}

// MarkFailed makes a result say that its case failed.
func MarkFailed(r *record.Result, err error) {
	r.Status, r.Reason, r.Verified = record.Failed, err.Error(), record.VerifiedNone
	r.Error, r.Unchecked, r.Fingerprints = nil, nil, nil
	r.Inconclusive = false
	if failure.KindOf(err) == failure.Wrong {
		r.Verified = record.VerifiedFailed
	}
	if wrong, is := errors.AsType[*workload.WrongResult](err); is {
		r.Mismatch = wrong.Mismatch
	}
}

// NotRunReason says why cases were left when an error ended the work.
func NotRunReason(halted error) string {
	if failure.KindOf(halted) == failure.Interrupted {
		return "interrupted"
	}
	return "the work ended at an earlier error"
}
