package measure

import (
	"context"
	"slices"

	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
)

func (m *member) isBaseline() bool { return m.Role == record.RoleReference }

// addBaseline makes a reference a member. Its Load has to say which buffers it updates.
func (g *groupRun) addBaseline(ctx context.Context, c *workload.Case) {
	if c == nil {
		return
	}
	m := &member{Case: c, result: g.Options.Describe(g.target.Device.Properties().Index, c)}
	m.result.Group = g.groups - 1
	g.members = append(g.members, m)
	err := g.load(ctx, m)
	if err == nil {
		err = g.workspace.Reset(ctx, m.Buffers)
	}
	g.failOn(m, err)
}

// launching is the activity of a member's timed work.
func (m *member) launching() workload.Activity {
	if m.isBaseline() {
		return workload.Activity{Kind: workload.Referring}
	}
	return workload.Activity{}
}

// baseline returns the reference or, if that has no time, the first member that has. It may be nil.
func (g *groupRun) baseline() *member {
	isTimed := func(m *member) bool { return len(m.result.RoundsUS) > 0 }
	if i := slices.IndexFunc(g.members, (*member).isBaseline); i >= 0 && isTimed(g.members[i]) {
		return g.members[i]
	}
	if i := slices.IndexFunc(g.members, isTimed); i >= 0 {
		return g.members[i]
	}
	return nil
}
