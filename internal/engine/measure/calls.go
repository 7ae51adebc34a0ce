package measure

import (
	"context"
	"errors"
	"slices"
	"time"

	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// This file has what a host function needs beyond a kernel: its rounds are single calls, it may wait for
// the GPU, and it has a time on the host.

// mostBrokenHolds is how many holds a stalling host may break, before the function is taken to wait.
const mostBrokenHolds = 3

// waits reports whether a run of held calls shows a function that waits for the GPU, in over a quarter of its
// calls or once in each period. One that waits more seldom is still best timed behind the hold.
func waits(calls []launch.Timing, period int) bool {
	broken := 0
	for _, call := range calls {
		if call.HoldBroken {
			broken++
		}
	}
	isOften := broken > mostBrokenHolds && 4*broken > len(calls)
	return broken == len(calls) || isOften || period > 0 && broken >= len(calls)/period
}

func (m *member) isFunction() bool {
	step, launches := m.MainLaunch()
	return launches && step.Kind == launch.CallFunction
}

// timer returns the timer that takes a member's rounds.
func (g *groupRun) timer(m *member) launch.Timer {
	step, _ := m.MainLaunch()
	switch {
	case !m.isFunction():
		return g.target.timer(m.Timer)
	case !m.waits:
		return launch.HeldActivity
	case step.Kernel.StartsWork:
		return launch.Host // with no hold, nothing would show what the tracer has missed
	}
	return launch.Activity
}

// callLayout is the layout under the activity timers. A function may wait, so its calls cannot follow each
// other closely.
func (g *groupRun) callLayout(m *member) (layout, error) {
	d := g.layoutInput(m)
	l := layout{launches: 1, sets: 1, evicts: !d.hot}
	// A --setup function knows only the first set, and recurring work must not fall on an untimed call.
	isFixed := !workload.CanRotate(m.Buffers) || slices.ContainsFunc(m.Buffers, func(b workload.Buffer) bool { return b.Fixed })
	keepsData := m.User != nil && m.User.KeepsData // which the untimed call would bring into L2
	l.warmsCode = l.evicts && !isFixed && !keepsData && m.period == 0 && workload.SetBytes(m.Buffers) <= d.l2/8
	if l.warmsCode {
		return l, g.workspace.Rotate(m.Buffers, 2)
	}
	return l, nil
}

var errWaits = errors.New("the function waits for the GPU")

// studyCalls finds out, once, whether a member that can keep state waits for the GPU, and whether some of
// its calls are slow again and again.
func (g *groupRun) studyCalls(ctx context.Context, m *member) error {
	if m.studied || m.User == nil || !m.isFunction() && !m.User.WritesVariables {
		return nil
	}
	m.studied = true
	isNoisy := func() bool {
		isOnHost := g.timer(m) == launch.Host || m.isFunction() && !g.target.Device.Table().OnGPU()
		return isOnHost || g.isSharedNow(m)
	}
	deadline := time.Now().Add(g.Options.searchTime())
	take := func(calls int) ([]launch.Timing, error) { return g.takeCalls(ctx, m, calls, deadline) }
	calls, err := searchCalls(take)
	if errors.Is(err, errWaits) {
		m.waits = true
		calls, err = searchCalls(take)
	}
	if err != nil {
		return err
	}
	m.period = periodOf(calls, isNoisy)
	m.waits = m.waits || waits(calls, m.period)
	noteSearch(&m.result, calls, m.period)
	if g.timer(m) == launch.Host {
		m.warn(record.CodeUntracedWork, "its file has kernels that start more work, which the tracer may miss, and it waits or uses a "+
			"non-blocking stream, so this is its time on the host; queue all its work on the stream that it is given, and do not wait")
	}
	return nil
}

// takeCalls times consecutive calls on one set of buffers, with whatever L2 holds.
func (g *groupRun) takeCalls(ctx context.Context, m *member, wanted int, deadline time.Time) (calls []launch.Timing, err error) {
	sampler, err := g.singleLaunchSampler(ctx, m)
	if err != nil {
		return nil, err
	}
	defer sampler.Close()
	isHeld := g.timer(m) == launch.HeldActivity
	for len(calls) < wanted {
		call, err := g.sampleOnce(ctx, m, sampler)
		if err != nil {
			return nil, err
		}
		calls = append(calls, call)
		if isHeld && len(calls) > mostBrokenHolds && waits(calls, 0) {
			break
		}
		// Slow calls could only make a hopeless setting worse.
		isHopeless := g.hopelessUS > 0 && len(calls) > mostBrokenHolds && slices.Min(timesOf(calls)) > g.hopelessUS
		if isHopeless || m.leak.isLarge() || time.Now().After(deadline) {
			break
		}
	}
	if isHeld && waits(calls, 0) {
		return nil, errWaits
	}
	return calls, nil
}

// searchTime bounds the search for recurring work.
func (o Options) searchTime() time.Duration {
	p := o.policy(time.Now)
	return max(p.budget, p.stretched/2, DefaultOptions().MaxTime)
}

// timeOnHost measures, with no tracer and no hold, how long a caller waits until a function's work is done.
func (g *groupRun) timeOnHost(ctx context.Context, m *member) error {
	const mostRounds = 15
	if !m.isFunction() {
		return nil
	}
	sampler, err := g.newSampler(ctx, m, launch.Host)
	if err != nil {
		return err
	}
	defer sampler.Close()
	var rounds []float64
	start := time.Now()
	for len(rounds) == 0 || len(rounds) < mostRounds && time.Since(start) < g.Options.MaxTime/4 && !m.leak.isLarge() {
		timing, err := g.samplePeriod(ctx, m, sampler)
		if err != nil {
			return err
		}
		rounds = append(rounds, timing.Microseconds)
	}
	median, _ := record.Median(rounds)
	m.result.HostUS = &median
	return nil
}
