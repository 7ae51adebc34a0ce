package measure

import (
	"context"
	"errors"
	"slices"

	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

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
	if m.User != nil {
		g.protectInputs(m)
	}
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
	if err := g.planResets(m); err != nil {
		return l, err
	}
	// A round of a period takes that many samples, which must each be one launch.
	d.single = m.resetsAreSlow || m.period > 0 || !workload.CanRotate(m.Buffers) && !d.hot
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

// protectInputs has each round restore the inputs that another member writes, as it does those that are updated in
// place. A kernel would otherwise be timed on what its neighbour had sorted or cleared.
func (g *groupRun) protectInputs(m *member) {
	m.Buffers = slices.Clone(m.Buffers)
	for i, input := range m.Buffers {
		overwrites := func(b workload.Buffer) bool {
			return b.IsWritten() && (g.workspace.Address(b) == g.workspace.Address(input) || b.Overlaps(input))
		}
		for _, other := range g.pending() {
			if other != m && input.Role == workload.Input && slices.ContainsFunc(other.outcome.Buffers, overwrites) {
				m.Buffers[i].Role = workload.InOut
			}
		}
	}
}

// singleLaunchSampler times one launch on the first set, from the state that was verified.
func (g *groupRun) singleLaunchSampler(ctx context.Context, m *member) (launch.Sampler, error) {
	at := g.workspace.Addresses(m.Buffers, 0)
	restore, err := g.workspace.RestoreSteps(ctx, m.Buffers, 1)
	if err != nil {
		return nil, err
	}
	return g.samplerOf(m, append(restore, m.SetupSteps(at)...), m.Steps(at), g.timer(m))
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
