package measure

import (
	"cmp"

	"cudakit/internal/launch"
)

// Code can set part of L2 aside for persisting lines. The setting belongs to the whole process, and can halve
// the speed of other kernels. So each piece of code gets back the size that it chose, and no other code does.

// codeKey is a kernel or function or, with no name, the loading of its file and its --setup function.
type codeKey struct{ path, name string }

// withSetAside does work with the set-aside of some code, and keeps for that code any size that the work sets.
func (t *Target) withSetAside(key codeKey, work func() error) error {
	usual := t.Device.L2SetAside()
	own, hasOwn := t.setAsides[key]
	if !hasOwn {
		own, hasOwn = t.setAsides[codeKey{path: key.path}]
	}
	if hasOwn {
		if err := t.Device.SetL2SetAside(own); err != nil {
			return err
		}
	}
	err := work()
	if launch.KillsContext(err) {
		return err
	}
	now := t.Device.L2SetAside()
	if now == usual {
		return err
	}
	if t.setAsides == nil {
		t.setAsides = map[codeKey]int64{}
	}
	t.setAsides[key] = now
	return cmp.Or(err, t.Device.SetL2SetAside(usual))
}

// isolated does work that launches a member, and keeps what that does to the process from other members.
func (g *groupRun) isolated(m *member, work func() error) error {
	if m.User == nil {
		return work()
	}
	return g.watchHeap(m, g.target.withSetAside(codeKey{m.User.Code.Path, m.Kernel}, work))
}
