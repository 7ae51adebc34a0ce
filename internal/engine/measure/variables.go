package measure

import (
	"bytes"
	"cmp"

	"cudakit/internal/launch"
)

// A user's case sets its __device__ variables in its Setup, before each launch that is verified. Unlike a buffer, a
// variable has no second copy for the next launch of a round. So one that a launch changes is set again within the round.

// planResets finds the variables that the member's last launch changed. Setting one or two small ones again costs
// less than the two events of a round of its own would.
func (g *groupRun) planResets(m *member) error {
	const mostResets, mostBytes, threads = 2, 1024, 256
	m.resets, m.resetsAreSlow = nil, false
	if m.User == nil {
		return nil
	}
	// A copy in a graph takes several times as long as a kernel.
	copyBytes, err := g.target.Device.Table().Get(launch.Key{Kernel: "support", Variant: "copy-bytes"})
	if err != nil {
		return err
	}
	for _, step := range m.SetupSteps(g.workspace.Addresses(m.Buffers, 0)) {
		given, now := make([]byte, step.Bytes), make([]byte, step.Bytes)
		if err := cmp.Or(g.target.Device.Download(given, step.Src), g.target.Device.Download(now, step.Dst)); err != nil {
			return err
		}
		if bytes.Equal(given, now) {
			continue
		}
		if step.Bytes > mostBytes || len(m.resets) == mostResets {
			m.resets, m.resetsAreSlow = nil, true
			return nil
		}
		m.resets = append(m.resets, launch.Launch(copyBytes, launch.Covering(step.Bytes, threads), step.Dst, step.Src, step.Bytes))
	}
	return nil
}
