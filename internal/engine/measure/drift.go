package measure

import (
	"context"
	"math"
	"slices"

	"cudakit/internal/engine/workload"
)

// usesBeforeDrift returns how many of the wanted launches can run on one set before the values that
// they update in place overflow or go subnormal, either of which can change a kernel's speed.
func (g *groupRun) usesBeforeDrift(ctx context.Context, m *member, wanted int) (int, error) {
	// An integer may be a counter that indexes a buffer, and no trial can show that to be safe.
	hasCounter := slices.ContainsFunc(m.Buffers, func(b workload.Buffer) bool { return b.Role == workload.InOut && !b.Type.IsFloat() })
	if hasCounter || m.User != nil && m.User.Recorded { // real data may steer the work in any way
		return 1, nil
	}
	restore, err := g.workspace.RestoreSteps(ctx, m.Buffers, 1)
	if err != nil {
		return 0, err
	}
	steps := slices.Concat(m.resets, m.Steps(g.workspace.Addresses(m.Buffers, 0)))
	abnormalAfter := func(uses int) (abnormal, error) {
		if err := g.target.Device.Run(slices.Concat(restore, slices.Repeat(steps, uses))...); err != nil {
			return abnormal{}, err
		}
		return g.countAbnormal(m)
	}
	once, err := abnormalAfter(1)
	for uses := wanted; uses > 1 && err == nil; uses /= 2 {
		var after abnormal
		after, err = abnormalAfter(uses)
		// Random halves are subnormal now and then, so a few more are chance and not drift.
		if err == nil && after.infinite <= once.infinite && after.tiny <= once.tiny+after.seen/100 {
			return uses, nil
		}
	}
	return 1, err
}

type abnormal struct{ seen, infinite, tiny int }

// countAbnormal looks at the start of each buffer that is updated in place.
func (g *groupRun) countAbnormal(m *member) (found abnormal, err error) {
	const window = 1 << 14
	for _, b := range m.Buffers {
		if b.Role != workload.InOut {
			continue
		}
		values := make([]float64, min(window, b.Count()))
		raw := make([]byte, len(values)*b.Type.Size())
		if err := g.workspace.Current(b).ReadAs(b.Type, 0, raw); err != nil {
			return found, err
		}
		b.Type.Decode(values, raw)
		found.seen += len(values)
		for _, v := range values {
			if math.IsNaN(v) || math.IsInf(v, 0) {
				found.infinite++
			} else if math.Abs(v) < b.Type.MinNormal() {
				found.tiny++
			}
		}
	}
	return found, nil
}
