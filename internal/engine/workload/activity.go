package workload

import (
	"slices"
	"time"

	"cudakit/internal/launch"
)

// ActivityKind is whose work the process is waiting for.
type ActivityKind int

// The kinds of activity.
const (
	Launching ActivityKind = iota // the case's own
	Preparing                     // cudakit's: filling, comparing, saving
	Referring                     // the user's reference function's
	SettingUp                     // the user's --setup function's, or the constructors of their library
	FirstCall                     // the first of a function that may compile and autotune in it
)

// Activity is what is about to be done for a case. It decides the time limit, and who is to blame
// if the process hangs or dies.
type Activity struct {
	Kind ActivityKind
	// Substitute names inputs that cudakit has put in place of the case's own. Trouble with those never
	// fails the case: a new worker takes it up again, and avoids them.
	Substitute string
	// Limit, if not 0, is a time limit shorter than the user's.
	Limit time.Duration
	// Spent is how much of the case's time limit is used up.
	Spent time.Duration
	// Shown lets what the case prints through.
	Shown bool
}

// Watcher follows the work in a workspace.
type Watcher interface {
	// Begin announces an activity. A case that is nil or has no ID stands for the one announced before.
	Begin(c *Case, a Activity)
	// Progress says how far a long step has come. It may be called from many goroutines.
	Progress(label string, done, total int64)
	// Avoids returns the fault or the time-out with which a substitute ended an earlier worker, or nil.
	Avoids(c *Case, substitute string) error
}

type noWatcher struct{}

func (noWatcher) Begin(*Case, Activity)         {}
func (noWatcher) Progress(string, int64, int64) {}
func (noWatcher) Avoids(*Case, string) error    { return nil }

// SubstituteFault is the error of a launch on substituted inputs that killed the context.
type SubstituteFault struct{ error }

func (f SubstituteFault) Unwrap() error { return f.error }

// Launch runs a case once on the checked set of its buffers.
func (w *Workspace) Launch(c *Case, a Activity) error {
	return w.Do(c, a, func() error {
		at := w.Addresses(c.Buffers, 0)
		if c.Setup != nil {
			if err := w.Device.Run(c.Setup(at)...); err != nil {
				return err
			}
		}
		return w.Device.Run(slices.Concat(c.Steps(at), c.copiesBack(at))...)
	})
}

// copiesBack reverses the copies that a user's Setup makes of buffers that are not const. So a variable that
// holds a result is checked as its buffer.
func (c *Case) copiesBack(at Addresses) (steps []launch.Step) {
	for _, step := range c.SetupSteps(at) {
		if c.User != nil && slices.ContainsFunc(c.Buffers, func(b Buffer) bool { return !b.Const && at[b.Name] == step.Src }) {
			steps = append(steps, launch.Copy(step.Src, step.Dst, step.Bytes))
		}
	}
	return steps
}

// Do announces work for a case, and does it. After a fault nothing more is announced, so that the parent
// process knows which work to blame.
func (w *Workspace) Do(c *Case, a Activity, work func() error) error {
	w.Watcher.Begin(c, a)
	err := work()
	switch {
	case !launch.KillsContext(err):
		w.Watcher.Begin(c, Activity{Kind: Preparing})
	case a.Substitute != "":
		return SubstituteFault{err}
	}
	return err
}
