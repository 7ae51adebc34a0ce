package measure

import (
	"context"
	"slices"
	"time"

	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// A GPU serves several processes in time slices of about 2 ms. In a container NVML does not list the
// others, so a kernel watches the clock for the pauses that they cause.

const (
	probeLength = 5 * time.Millisecond // more than two slices
	leastPause  = 200 * time.Microsecond
	// A probe is taken this long after the last: before a group, after a slow round, and after any.
	probeBeforeGroup, probeAfterSlowRound, probePeriod = 100 * time.Millisecond, 50 * time.Millisecond, 250 * time.Millisecond
	// maxIdleWait is how long one command waits, in all, for the GPU to be idle again.
	maxIdleWait = 2 * time.Second
)

// pauseProbe returns a Target.Probe that launches longest_pause, in csrc/kernels/support.cuh.
func pauseProbe(device launch.Device) func() (bool, error) {
	w := workload.NewWorkspace(device, 0, nil) // its few bytes last as long as the context
	return func() (bool, error) {
		var pause int64
		err := w.Reduce(&pause, "longest-pause", 0, probeLength.Nanoseconds())
		return time.Duration(pause) > leastPause, err
	}
}

// sharing is the probes of one device so far.
type sharing struct {
	probes []probe
	waited time.Duration
}

type probe struct {
	at     time.Time
	shared bool
}

// count returns how many rounds have a probe on either side that met another process.
func (s *sharing) count(rounds [][2]time.Time) (shared int) {
	for _, span := range rounds {
		next, _ := slices.BinarySearchFunc(s.probes, span[0], func(p probe, start time.Time) int { return p.at.Compare(start) })
		if next > 0 && s.probes[next-1].shared || next < len(s.probes) && s.probes[next].shared {
			shared++
		}
	}
	return shared
}

// probeIfDue probes, unless the last probe was less than `after` ago. If the probe fails, so does m.
func (g *groupRun) probeIfDue(m *member, after time.Duration) {
	s := &g.target.sharing
	if g.halted != nil || g.target.Probe == nil || g.target.cannotHold || len(s.probes) > 0 && time.Since(s.probes[len(s.probes)-1].at) < after {
		return
	}
	shared, err := g.target.Probe()
	s.probes = append(s.probes, probe{time.Now(), shared})
	g.failOn(m, err)
}

func (g *groupRun) probeAfterRound(m *member, timing launch.Timing) {
	const slow = 1.15
	after, s := probePeriod, &m.series
	if earlier := slices.Concat(s.warmups, s.rounds); len(earlier) > 0 && timing.Microseconds/float64(s.launches) > slow*slices.Min(earlier) {
		after = probeAfterSlowRound
	}
	g.probeIfDue(m, after)
}

func (g *groupRun) isSharedNow(m *member) bool {
	g.probeIfDue(m, 0)
	probes := g.target.sharing.probes
	return len(probes) > 0 && probes[len(probes)-1].shared
}

func (g *groupRun) wasShared() bool {
	return slices.ContainsFunc(g.pending(), func(m *member) bool { return g.target.sharing.count(m.series.spans) > 0 })
}

// awaitIdle reports whether the other process has left, within what is left of maxIdleWait.
func (g *groupRun) awaitIdle(ctx context.Context) bool {
	const quietProbes, between = 3, 20 * time.Millisecond
	s, quiet := &g.target.sharing, 0
	for quiet < quietProbes && s.waited < maxIdleWait && ctx.Err() == nil && len(g.pending()) > 0 {
		time.Sleep(between)
		g.probeIfDue(g.pending()[0], 0)
		quiet++
		if s.probes[len(s.probes)-1].shared {
			quiet = 0
		}
		s.waited += between + probeLength
	}
	return quiet == quietProbes
}
