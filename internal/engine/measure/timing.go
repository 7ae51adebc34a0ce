package measure

import (
	"cmp"
	"context"
	"slices"
	"time"

	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// measure times the members that passed their check, verifies them again, and concludes.
func (g *groupRun) measure(ctx context.Context) {
	conditions := func(time.Time, time.Time) record.Conditions { return record.Conditions{} }
	if g.target.Sensors != nil {
		var stop func()
		conditions, stop = g.target.Sensors.Watch()
		defer stop()
	}
	// One that failed may have written over the inputs that it shares with the others.
	g.time(ctx, slices.ContainsFunc(g.members, func(m *member) bool { return m.err != nil }))
	if slices.ContainsFunc(g.members, func(m *member) bool { return m.User != nil }) {
		g.retimeOnFreshBuffers(ctx)
		g.forEachPending(ctx, g.timeOnHost)
		g.verifyAgain(ctx)
	}
	if g.Options.Energy {
		g.forEachPending(ctx, g.energy)
	}
	g.forEachPending(ctx, func(_ context.Context, m *member) error {
		floor, err := g.launchFloor(m)
		if err != nil {
			return err
		}
		m.result.LaunchFloorUS = floor
		g.conclude(m, conditions)
		return nil
	})
}

// time takes the pending members' rounds, and drops any earlier ones. With reset, it first refills their buffers.
func (g *groupRun) time(ctx context.Context, reset bool) {
	g.prepareRounds(ctx, reset)
	g.sample(ctx)
	if g.wasShared() && g.awaitIdle(ctx) {
		g.sample(ctx)
	}
}

// prepareRounds gives each pending member a layout and a sampler.
func (g *groupRun) prepareRounds(ctx context.Context, reset bool) {
	if reset {
		for _, m := range g.pending() {
			g.failOn(m, g.workspace.Reset(ctx, m.Buffers))
		}
	}
	g.forEachPending(ctx, func(ctx context.Context, m *member) (err error) {
		m.layout, err = g.plan(ctx, m)
		return err
	})
	g.agreeOnEviction()
	g.forEachPending(ctx, func(ctx context.Context, m *member) (err error) {
		m.closeSampler()
		m.sampler, err = g.newSampler(ctx, m, g.timer(m))
		return err
	})
}

func (g *groupRun) sample(ctx context.Context) {
	members := g.pending()
	if len(members) == 0 {
		return
	}
	all := make([]*series, len(members))
	for i, m := range members {
		m.series = g.newSeries(ctx, m)
		all[i] = &m.series
	}
	g.probeIfDue(members[0], probeBeforeGroup)
	g.Options.policy(time.Now).sample(all)
	g.probeIfDue(members[0], 0)
}

func (g *groupRun) newSeries(ctx context.Context, m *member) series {
	take := func() (launch.Timing, error) { return g.takeRound(ctx, m) }
	return series{launches: m.layout.launches, take: take, leak: m.leak}
}

func (g *groupRun) takeRound(ctx context.Context, m *member) (timing launch.Timing, err error) {
	if g.halted != nil {
		return timing, g.halted
	}
	err = g.isolated(m, func() (err error) {
		timing, err = g.samplePeriod(ctx, m, m.sampler)
		return err
	})
	g.failOn(m, err)
	if err == nil {
		g.probeAfterRound(m, timing)
	}
	return timing, err
}

// samplePeriod takes one sample or, if slow calls recur, the mean of a period's.
func (g *groupRun) samplePeriod(ctx context.Context, m *member, sampler launch.Sampler) (launch.Timing, error) {
	samples := make([]launch.Timing, max(m.period, 1))
	for i := range samples {
		var err error
		if m.fresh {
			err = g.refresh(ctx, m, m.layout.sets, g.nextDraw())
		}
		if err == nil {
			samples[i], err = g.sampleOnce(ctx, m, sampler)
		}
		if err != nil {
			return launch.Timing{}, err
		}
	}
	return meanCall(samples), nil
}

func (g *groupRun) sampleOnce(ctx context.Context, m *member, sampler launch.Sampler) (timing launch.Timing, err error) {
	if err := ctx.Err(); err != nil {
		return timing, err
	}
	activity := m.launching()
	activity.Spent = m.series.spent
	err = g.workspace.Do(m.Case, activity, func() (err error) {
		timing, err = sampler.Sample()
		return err
	})
	return timing, err
}

// forEachPending does work that launches a member, for each one that is still to be timed.
func (g *groupRun) forEachPending(ctx context.Context, work func(context.Context, *member) error) {
	for _, m := range g.pending() {
		if g.halted == nil {
			err := g.workspace.Do(m.Case, m.launching(), func() error {
				return g.isolated(m, func() error { return work(ctx, m) })
			})
			g.failOn(m, cmp.Or(ctx.Err(), err))
		}
	}
}

// evictionL2Multiple is how much is written to clear L2. Reading would leave L2 clean, and a clean
// cache absorbs a kernel's writes for free.
const evictionL2Multiple = 2

// eviction returns the step that overwrites L2. The group's members share its buffer.
func (g *groupRun) eviction() (launch.Step, error) {
	bytes := evictionL2Multiple * g.target.Device.Properties().L2Bytes
	var err error
	if g.evictionBuffer == 0 {
		g.evictionBuffer, err = g.workspace.Alloc(launch.DeviceMemory, bytes)
	}
	return launch.Fill(g.evictionBuffer, 0x5a, bytes), err
}

// ClearL2 leaves L2 as a cold round finds it.
func ClearL2(w *workload.Workspace) error {
	bytes := evictionL2Multiple * w.Device.Properties().L2Bytes
	buffer, err := w.Alloc(launch.DeviceMemory, bytes)
	if err != nil {
		return err
	}
	return w.Device.Run(launch.Fill(buffer, 0x5a, bytes))
}

// newSampler builds a member's round.
func (g *groupRun) newSampler(ctx context.Context, m *member, timer launch.Timer) (_ launch.Sampler, err error) {
	var setup []launch.Step
	if !m.fresh { // takeRound refills all the buffers of a fresh member
		if setup, err = g.workspace.RestoreSteps(ctx, m.Buffers, m.layout.sets); err != nil {
			return nil, err
		}
	}
	if m.User != nil && !g.isHot(m) { // any member of the group may have pinned these buffers
		setup = append(setup, launch.Step{Kind: launch.UnpinL2})
	}
	sets := make([][]launch.Step, m.layout.sets)
	for i := range sets {
		at := g.workspace.Addresses(m.Buffers, i)
		sets[i], setup = m.Steps(at), append(setup, m.SetupSteps(at)...)
	}
	if m.layout.evicts {
		eviction, err := g.eviction()
		if err != nil {
			return nil, err
		}
		setup = append(setup, eviction)
	}
	if m.layout.warmsCode {
		restore, err := g.workspace.RestoreSteps(ctx, m.Buffers, 2)
		if err != nil {
			return nil, err
		}
		if m.fresh {
			restore = nil
		}
		// The untimed call may change the variables, so they are set again after it.
		setup = slices.Concat(restore, setup, m.Steps(g.workspace.Addresses(m.Buffers, 1)), m.SetupSteps(g.workspace.Addresses(m.Buffers, 1)))
	}
	var timed []launch.Step
	for i := range m.layout.launches {
		if i > 0 {
			timed = append(timed, m.resets...)
		}
		timed = append(timed, sets[i%len(sets)]...)
	}
	return g.samplerOf(m, setup, timed, timer)
}
