package runner

import (
	"cmp"
	"fmt"
	"os"
	"runtime/debug"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"cudakit/internal/base/lossless"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/run/worker"
)

// watcher is a worker's workload.Watcher. It turns each activity into a step with a time limit, and
// keeps all but one launch of a user's code from printing.
type watcher struct {
	*server
	current *workload.Case
	// stderr is where the worker's output goes when it is not muted.
	stderr, null *os.File
	muted        bool
	lastProgress atomic.Int64
}

func newWatcher(s *server) (*watcher, error) {
	fd, err := unix.FcntlInt(os.Stderr.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	return &watcher{server: s, stderr: os.NewFile(uintptr(fd), "standard error"), null: null}, err
}

// reset is for the end of a request.
func (w *watcher) reset() {
	w.mute(false)
	w.current = nil
}

func (w *watcher) Begin(c *workload.Case, a workload.Activity) {
	if c != nil && c.ID != "" {
		if w.current == nil || w.current.ID != c.ID {
			w.Progress("", 0, 1)
		}
		w.current = c
	}
	c, tag := w.current, stepTag{Case: w.current.ID, Kind: a.Kind}
	step := worker.DriverStep(w.Timeout)
	switch a.Kind {
	case workload.Launching:
		step.Overdue = fmt.Sprintf("%s did not finish in %v; look for an endless loop, or raise --timeout", c.Kernel, w.Timeout)
		if w.Timeout > 0 {
			step.Limit = max(w.Timeout-a.Spent, time.Millisecond)
		}
		if launched, _ := c.MainLaunch(); c.User != nil && launched.Kind == launch.CallFunction {
			tag.HostCode = c.Kernel
		}
	case workload.Preparing:
		step.Overdue = fmt.Sprintf("filling, checking or saving the buffers of %s stalled for %v; raise --timeout, or run `cudakit smoke`", c.Kernel, step.Limit)
	case workload.SettingUp:
		tag.HostCode = "the set-up of " + c.Variant
		step.Overdue = fmt.Sprintf("%s did not finish in %v; look for an endless loop, or raise --timeout", tag.HostCode, step.Limit)
	case workload.Referring:
		tag.HostCode = "the reference " + w.Request.Job.Source.Reference
		step = w.referenceStep(tag.HostCode)
	case workload.FirstCall:
		step = worker.Step{Limit: w.firstCallTimeout, Overdue: fmt.Sprintf(
			"the first call of %s did not finish in %v; look for an endless loop, or raise --timeout if it takes that long to compile", c.Kernel, w.firstCallTimeout)}
	}
	if a.Substitute != "" {
		tag.Substitute = substituteKey(c, a.Substitute)
	}
	if a.Limit > 0 && (step.Limit == 0 || a.Limit < step.Limit) {
		step.Limit = a.Limit
		step.Overdue = fmt.Sprintf("%s did not finish in %v, on inputs that cudakit chose", cmp.Or(tag.HostCode, c.Kernel), a.Limit.Round(time.Second))
	}
	step.Tag, _ = lossless.Marshal(tag) // which has only strings and an integer
	w.mute(!a.Shown && a.Kind != workload.Preparing)
	w.parent.Begin(step)
}

func (w *watcher) referenceStep(what string) worker.Step {
	return worker.Step{Limit: w.referenceTimeout, Overdue: fmt.Sprintf(
		"%s did not finish in %v; use a smaller size, or raise --reference-timeout", what, w.referenceTimeout)}
}

// substituteKey leaves out the case's size, so that the same bad inputs end only one worker in a sweep.
func substituteKey(c *workload.Case, substitute string) string {
	return fmt.Sprintf("%s %s in %s: %s", c.Role, c.Kernel, c.Variant, substitute)
}

func (w *watcher) Avoids(c *workload.Case, substitute string) error {
	return w.Avoid[substituteKey(c, substitute)].Err()
}

// Progress also tells the parent that a long step has not stalled.
func (w *watcher) Progress(label string, done, total int64) {
	const every = 50 * time.Millisecond
	if now, last := time.Now().UnixNano(), w.lastProgress.Load(); now-last < int64(every) || !w.lastProgress.CompareAndSwap(last, now) || w.current == nil {
		return
	}
	p := progress{w.current.Kernel, float64(done) / float64(total)}
	if label != "" {
		p.Label += ": " + label
	}
	w.parent.Send(message{Progress: &p})
}

// mute points standard output and error at /dev/null, or back. A failure only lets more be printed.
func (w *watcher) mute(muted bool) {
	if w.current == nil || w.current.User == nil { // our own kernels print nothing
		return
	}
	launch.FlushOutput()
	if muted == w.muted {
		return
	}
	to, crashes := w.stderr, (*os.File)(nil)
	w.muted = muted
	if muted {
		to, crashes = w.null, w.stderr
	}
	_ = unix.Dup2(int(to.Fd()), unix.Stdout)
	_ = unix.Dup2(int(to.Fd()), unix.Stderr)
	_ = debug.SetCrashOutput(crashes, debug.CrashOptions{})
}
