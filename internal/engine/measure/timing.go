package measure

import (
	"bytes"
	"cmp"
	"context"
	"errors"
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
	err = g.workspace.Do(m.Case, workload.Activity{Spent: m.series.spent}, func() (err error) {
		timing, err = sampler.Sample()
		return err
	})
	return timing, err
}

// forEachPending does work that launches a member, for each one that is still to be timed.
func (g *groupRun) forEachPending(ctx context.Context, work func(context.Context, *member) error) {
	for _, m := range g.pending() {
		if g.halted == nil {
			err := g.workspace.Do(m.Case, workload.Activity{}, func() error {
				return g.isolated(m, func() error { return work(ctx, m) })
			})
			g.failOn(m, cmp.Or(ctx.Err(), err))
		}
	}
}

func (g *groupRun) isHot(m *member) bool { return g.Options.Hot || m.Hot }

func (m *member) restores() bool {
	return slices.ContainsFunc(m.Buffers, func(b workload.Buffer) bool { return b.Role == workload.InOut })
}

// touched is how much of one set a launch brings into L2.
func (m *member) touched() int64 {
	if m.Bytes == 0 {
		return workload.SetBytes(m.Buffers)
	}
	return min(m.Bytes, workload.SetBytes(m.Buffers))
}

func (g *groupRun) layoutInput(m *member) layoutInput {
	return layoutInput{touched: m.touched(), l2: g.target.Device.Properties().L2Bytes, hot: g.isHot(m) || m.touched() == 0, repeats: m.Repeats}
}

// plan times one launch roughly, allocates the buffer sets, and chooses the member's layout.
func (g *groupRun) plan(ctx context.Context, m *member) (l layout, err error) {
	if m.Timer != launch.Activity {
		if err := g.target.checkHold(); err != nil {
			return l, err
		}
	}
	if err := g.studyCalls(ctx, m); err != nil {
		return l, err
	}
	if m.Timer == launch.Activity {
		return g.callLayout(m)
	}
	d := g.layoutInput(m)
	if g.target.timer(m.Timer) != m.Timer && d.repeats == 0 {
		d.repeats = 1 // under a profiler every launch is slow, and many gain nothing
	}
	if d.microseconds, err = g.roughTime(ctx, m); err != nil {
		return l, err
	}
	if d.single, err = g.changesItsVariables(m); err != nil {
		return l, err
	}
	d.single = d.single || m.period > 0 // a round takes a period of samples, which must each be one launch
	if !d.plausibleAt(g.target.Device.Properties().PeakGBPerS) {
		d.touched = 1 // it reads only part of its buffers, and there is no telling how little
	}
	if d.sets, err = g.rotate(m, d); err != nil {
		return l, err
	}
	// Lines that a kernel pins outlast any cycling, and can be unpinned only between rounds.
	pins := m.User != nil && m.User.PinsL2 && !d.hot
	if m.fresh || pins {
		d.maxUses = 1
	}
	l = d.layout()
	if m.restores() && l.launches > l.sets {
		if d.maxUses, err = g.usesBeforeDrift(ctx, m, l.launches/l.sets); err != nil {
			return l, err
		}
		wanted := l.launches
		l = d.layout()
		l.drifts = l.launches < wanted
	}
	l.drifts = l.drifts || d.single
	// Restoring a set leaves it in L2.
	l.evicts = l.evicts || pins || (m.restores() || m.fresh) && !d.hot && !d.streams()
	if m.period == 0 {
		l.roughUS = d.microseconds
	}
	return l, nil
}

// singleLaunchSampler times one launch on the first set, from the state that was verified.
func (g *groupRun) singleLaunchSampler(ctx context.Context, m *member) (launch.Sampler, error) {
	at := g.workspace.Addresses(m.Buffers, 0)
	restore, err := g.workspace.RestoreSteps(ctx, m.Buffers, 1)
	if err != nil {
		return nil, err
	}
	return g.target.Device.NewSampler(append(restore, m.SetupSteps(at)...), m.Steps(at), g.timer(m))
}

func (g *groupRun) roughTime(ctx context.Context, m *member) (float64, error) {
	sampler, err := g.singleLaunchSampler(ctx, m)
	if err != nil {
		return 0, err
	}
	samples, err := sampleBriefly(sampler)
	if err != nil {
		return 0, err
	}
	return slices.Min(samples), nil
}

// changesItsVariables reports whether the last launch changed a variable that the case sets before each.
// Unlike a buffer, a variable has no second copy for the next launch of a round.
func (g *groupRun) changesItsVariables(m *member) (bool, error) {
	if m.User == nil {
		return false, nil
	}
	for _, step := range m.SetupSteps(g.workspace.Addresses(m.Buffers, 0)) {
		given, now := make([]byte, step.Bytes), make([]byte, step.Bytes)
		if err := cmp.Or(g.target.Device.Download(given, step.Src), g.target.Device.Download(now, step.Dst)); err != nil {
			return false, err
		}
		if !bytes.Equal(given, now) {
			return true, nil
		}
	}
	return false, nil
}

// rotate allocates as many of the wanted sets as fit, and returns their number.
func (g *groupRun) rotate(m *member, d layoutInput) (int, error) {
	wanted, setBytes := d.setsWanted(), workload.SetBytes(m.Buffers)
	if wanted == 1 {
		return 1, nil
	}
	free, err := g.target.Device.FreeBytes()
	if err != nil {
		return 0, err
	}
	// Leave room for the eviction buffer, and spend no gigabytes on buffers that are barely touched.
	room := min(free/10*9-evictionL2Multiple*d.l2, max(2*setBytes, 64*d.l2))
	sets := int(min(int64(wanted), int64(g.workspace.Sets(m.Buffers))+max(0, room)/setBytes))
	var cudaErr *launch.Error
	if err := g.workspace.Rotate(m.Buffers, sets); err != nil && (!errors.As(err, &cudaErr) || cudaErr.Code != launch.CodeOutOfMemory) {
		return 0, err
	}
	return g.workspace.Sets(m.Buffers), nil
}

// agreeOnEviction makes every cold member evict unless all cycle alike: one that stops part way
// through the shared sets leaves them in L2 for the next.
func (g *groupRun) agreeOnEviction() {
	members := g.pending()
	differs := slices.ContainsFunc(members, func(m *member) bool {
		return m.layout.evicts || m.layout.sets != members[0].layout.sets
	})
	for _, m := range members {
		if d := g.layoutInput(m); differs && !d.hot && !d.streams() {
			m.layout.evicts = true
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
		timed = append(timed, sets[i%len(sets)]...)
	}
	return g.target.Device.NewSampler(setup, timed, timer)
}
