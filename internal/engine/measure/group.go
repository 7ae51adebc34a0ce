package measure

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// member is a case of a group, with what has been found out about it.
type member struct {
	*workload.Case
	outcome verify.Outcome
	result  record.Result
	err     error
	done    bool // nothing more is to be done for it
	// fresh means that each timed launch gets new inputs and poisoned outputs.
	fresh bool
	// studyCalls finds whether it waits for the GPU, and after how many calls its slow ones recur, if they do.
	studied, waits bool
	period         int
	leak           *leakMeter // nil for a kernel
	heapLosses     int

	// resets set its variables again between the launches of a round, unless that would take too long.
	resets        []launch.Step
	resetsAreSlow bool

	layout  layout
	sampler launch.Sampler
	series  series
}

// groupRun holds the buffers and results of cases that are timed together.
type groupRun struct {
	*Engine
	target    *Target
	export    Export
	workspace *workload.Workspace
	verify    func(*verify.Group, context.Context, *workload.Case) (verify.Outcome, error)
	members   []*member
	// verifiers are by the cases' Family.
	verifiers map[int]*verify.Group

	isSingleCase bool
	// hopelessUS, if not 0, is a time above which a search has no use for a setting.
	hopelessUS float64

	evictionBuffer launch.Address
	draws          uint64 // of random inputs so far
}

// pending returns the members that are still to be timed.
func (g *groupRun) pending() []*member {
	if g.halted != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(g.members), func(m *member) bool { return m.done })
}

func (g *groupRun) verifierOf(c *workload.Case) *verify.Group {
	if g.verifiers[c.Family] == nil {
		g.verifiers[c.Family] = &verify.Group{Options: g.verifiers[0].Options, Workspace: g.workspace}
	}
	return g.verifiers[c.Family]
}

func (m *member) finish(status record.Status, reason string) {
	m.done = true
	m.result.Status = status
	m.result.Reason = reason
}

func (m *member) closeSampler() {
	if m.sampler != nil {
		m.sampler.Close()
		m.sampler = nil
	}
}

func (g *groupRun) release() error {
	for _, m := range g.members {
		m.closeSampler()
	}
	// After a fault every free fails with that same fault, which is already reported.
	if err := g.workspace.Close(); g.halted == nil {
		return err
	}
	return nil
}

// check takes a member as far as its verdict.
func (g *groupRun) check(ctx context.Context, m *member) {
	if reason := m.SkipReason(); reason != "" {
		m.finish(record.Skipped, reason)
		return
	}
	g.workspace.Watcher.Begin(m.Case, workload.Activity{Kind: workload.Preparing})
	err := cmp.Or(ctx.Err(), m.Err)
	if err == nil {
		err = g.load(ctx, m)
	}
	if err == nil {
		err = g.isolated(m, func() error {
			outcome, err := g.verify(g.verifierOf(m.Case), ctx, m.Case)
			m.setOutcome(outcome)
			return err
		})
	}
	if err == nil && g.export != nil {
		err = g.export(ctx, g.workspace, m.Case)
	}
	switch {
	case m.Incomplete:
		g.expectIncomplete(m, err)
	case err != nil:
		g.fail(m, err)
	case g.Options.CheckOnly, m.Untimed:
		m.finish(record.OK, "")
	}
	if err == nil && g.OnPass != nil {
		g.OnPass(m.Case, m.result)
	}
}

func (g *groupRun) load(ctx context.Context, m *member) (err error) {
	if m.User != nil {
		var loaded *workload.Case
		err := g.target.withSetAside(codeKey{path: m.User.Code.Path}, func() (err error) {
			loaded, err = m.Load(ctx, g.workspace)
			return err
		})
		if err != nil {
			return err
		}
		m.Case = loaded
		m.result.Warnings.Add(loaded.Warnings...)
		if m.isFunction() && g.target.Device.Table().OnGPU() {
			m.Case, m.leak = meterLeaks(m.Case, g.target.Device)
		}
	}
	if m.result.Resources, err = g.resources(m.Case); err != nil {
		return err
	}
	return g.workspace.Add(m.Buffers)
}

// setOutcome gives the member the roles that verifying found, and its result the rest.
func (m *member) setOutcome(o verify.Outcome) {
	r, c := &m.result, *m.Case
	c.Buffers, c.Bytes = o.Buffers, o.Bytes
	r.Notes.Add(o.Notes...)
	r.Warnings.Add(o.Warnings...)
	if s := o.Summary; s != nil && s.NonFinite > 0 && m.outcome.Summary == nil {
		m.warn(record.CodeNotFinite, "%s holds infinities or NaNs (%d of the %d elements read); check the inputs and the range of its type", s.Buffer, s.NonFinite, s.Count)
	}
	m.Case, m.outcome = &c, o
	r.Bytes, r.BytesAtMost, r.Verified, r.Unchecked = o.Bytes, o.BytesAtMost, o.Verdict, o.Unchecked
	r.Assumes, r.Inconclusive = o.Assumes, o.Inconclusive
	r.Error, r.Output, r.Fingerprints = o.Error, o.Summary, o.Fingerprints
	for name, value := range o.Metrics {
		m.setMetric(name, value)
	}
}

// verifyAgain checks one more launch of each user's kernel. If one fails, it may have spoiled the
// buffers on which the others were timed.
func (g *groupRun) verifyAgain(ctx context.Context) {
	timed := g.pending()
	for _, m := range timed {
		if g.halted == nil && !m.isBaseline() {
			g.workspace.Watcher.Begin(m.Case, workload.Activity{Kind: workload.Preparing})
			g.failOn(m, g.isolated(m, func() error {
				outcome, err := g.verifierOf(m.Case).Recheck(ctx, m.outcome)
				m.setOutcome(outcome)
				return err
			}))
		}
	}
	if len(g.pending()) < len(timed) {
		g.time(ctx, true)
	}
}

// UndoneMetric is the share of its output, in percent, that an incomplete case left unwritten.
const UndoneMetric = "undone_percent"

func (g *groupRun) expectIncomplete(m *member, err error) {
	var wrong *workload.WrongResult
	switch output, _ := m.Result(); {
	case err == nil:
		g.fail(m, failure.Wrong.Errorf("%s was meant to leave work undone, and did not", m.Variant))
	case errors.As(err, &wrong) && wrong.Unwritten > 0:
		m.finish(record.ExpectedIncomplete, wrong.Reason)
		m.setMetric(UndoneMetric, 100*float64(wrong.Unwritten)/float64(output.Count()))
	default:
		g.fail(m, err)
	}
}

func (m *member) setMetric(name string, value float64) {
	if m.result.Metrics == nil {
		m.result.Metrics = map[string]float64{}
	}
	m.result.Metrics[name] = value
}

func (m *member) warn(code record.Code, format string, args ...any) {
	m.result.Warnings.Add(code.Notef(format, args...))
}

// results gives each member its speed-up over the baseline.
func (g *groupRun) results() (results []record.Result, worst error) {
	baseline := g.baseline()
	for _, m := range g.members {
		if m.isBaseline() && m != baseline {
			continue
		}
		if m.result.Status == record.NotRun {
			m.result.Reason = NotRunReason(g.halted)
		}
		if baseline != nil && m != baseline {
			g.Options.SetSpeedup(&m.result, baseline.result.RoundsUS)
		}
		results = append(results, m.result)
		worst = failure.Worst(worst, m.err)
	}
	if errors.Is(g.halted, ErrSpent) {
		return results, worst
	}
	return results, failure.Worst(worst, g.halted)
}

// SetSpeedup compares a result with a baseline's rounds, unless it has not shown that it does the same work.
func (o Options) SetSpeedup(r *record.Result, baseline []float64) {
	if len(r.RoundsUS) > 0 && (r.Verified != record.VerifiedNone || o.Verify.Depth == verify.Off) {
		r.Speedup = new(record.RatioOf(baseline, r.RoundsUS))
	}
}
