package measure

import (
	"context"
	"math"
	"slices"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// A round launches a kernel on buffers that it has used before. One that skips finished work, sorts in
// place or remembers its inputs is faster there than it would be in a program.

// retimeOnFreshBuffers times the group again if a user's kernel is faster on used buffers, and gives that
// kernel fresh ones for every launch.
func (g *groupRun) retimeOnFreshBuffers(ctx context.Context) {
	g.forEachPending(ctx, func(ctx context.Context, m *member) error {
		if m.User == nil || m.isBaseline() || m.leak.isLarge() {
			return nil
		}
		ratio, err := g.freshOverUsed(ctx, m)
		m.fresh = ratio > 0
		if m.fresh {
			m.warn(record.CodeFreshBuffers, "it runs %.2g times as fast on its own output or on inputs that it has seen, so this is its time on fresh ones", ratio)
		}
		return err
	})
	if slices.ContainsFunc(g.pending(), func(m *member) bool { return m.fresh }) {
		g.time(ctx, true)
	}
}

// freshOverUsed returns how many times longer a launch takes on fresh buffers than as the rounds made
// it, or 0 unless the least times of several tries show a clear difference.
func (g *groupRun) freshOverUsed(ctx context.Context, m *member) (ratio float64, err error) {
	const (
		mostTries = 5
		noise     = 1 // µs, in the time of one launch
		// Other inputs may rightly take another time, so against those the difference must be greater.
		onSameInputs, onGivenInputs = 1.05, 1.25
	)
	if !g.target.Device.Table().OnGPU() && g.target.Probe == nil {
		return 0, nil // the CPU's times vary more than this
	}
	eviction, err := g.eviction()
	if failure.KindOf(err) == failure.Machine && !launch.KillsContext(err) {
		m.warn(record.CodeNoRoom, "no room to see whether it is faster on buffers that it has used; free device memory")
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	at := g.workspace.Addresses(m.Buffers, 0)
	sampler, err := g.samplerOf(m, append(m.SetupSteps(at), launch.Step{Kind: launch.UnpinL2}, eviction), m.Steps(at), g.timer(m))
	if err != nil {
		return 0, err
	}
	defer sampler.Close()
	// Whatever disturbs a launch makes it longer, so the least times are the truest.
	given, fresh, used := math.Inf(1), math.Inf(1), math.Inf(1)
	least, shared := onSameInputs, g.wasShared()
	if shared {
		least = onGivenInputs // another program makes even the least times vary
	}
	for try := range mostTries {
		_, onGiven, err := g.firstAndLater(ctx, m, sampler, workload.Draw{})
		if err != nil {
			return 0, err
		}
		if m.period > 0 && try%2 == 1 { // or else a slow call could fall on the fresh buffers in every try
			if _, err := sampler.Sample(); err != nil {
				return 0, err
			}
		}
		first, later, err := g.firstAndLater(ctx, m, sampler, g.nextDraw())
		if err != nil {
			return 0, err
		}
		given, fresh, used = min(given, onGiven), min(fresh, first), min(used, later)
		ratio = fresh / min(used, given)
		if fresh < used*least+noise && fresh < given*onGivenInputs+noise {
			ratio = 0
			// One try settles it, unless the launches on used buffers may be the disturbed ones.
			if !shared && (try > 0 || min(used, given) < slices.Min(m.series.rounds)*onSameInputs+noise) {
				break
			}
		}
	}
	return ratio, nil
}

// firstAndLater times a launch on one draw of the inputs, and a later one on them as a round would make it.
func (g *groupRun) firstAndLater(ctx context.Context, m *member, sampler launch.Sampler, draw workload.Draw) (first, later float64, err error) {
	const mostUses = 4
	uses := min(m.layout.launches/m.layout.sets, mostUses)
	if err := g.refresh(ctx, m, 1, draw); err != nil {
		return 0, 0, err
	}
	for use := range max(uses, 2) {
		for _, b := range m.Buffers {
			if use > 0 && uses == 1 && b.Role == workload.InOut && err == nil {
				err = g.workspace.Refill(ctx, b, b.Redrawn(draw), 0)
			}
		}
		var timing launch.Timing
		if err == nil {
			g.workspace.Watcher.Begin(m.Case, workload.Activity{})
			timing, err = sampler.Sample()
		}
		later = timing.Microseconds
		if use == 0 {
			first = later
		}
	}
	return first, later, err
}

// nextDraw returns inputs that no launch has seen.
func (g *groupRun) nextDraw() workload.Draw {
	g.draws++
	return workload.Draw{Purpose: workload.ForTiming, Number: g.draws}
}

// refresh gives some sets of a member's buffers poisoned outputs and a draw of the random inputs.
func (g *groupRun) refresh(ctx context.Context, m *member, sets int, draw workload.Draw) error {
	for set := range sets {
		draw.Set = uint64(set)
		for _, b := range m.Buffers {
			content := b.Redrawn(draw)
			isShared := slices.ContainsFunc(m.Buffers, func(other workload.Buffer) bool { return other.Name != b.Name && b.Overlaps(other) })
			if b.Role == workload.Written && b.Type.IsFloat() && !isShared {
				content = workload.Poison
			}
			if err := g.workspace.Refill(ctx, b, content, set); err != nil {
				return err
			}
		}
	}
	return nil
}
