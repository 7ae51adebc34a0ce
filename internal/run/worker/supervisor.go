// Package worker runs device work in a child process. A call that waits for a hung kernel cannot be
// cancelled, and after a fault only a new process gets a working context, so this is the one place
// that handles a hang or a crash.
//
//  1. The parent calls Run, which starts this program again and sends it a request.
//  2. The child calls Serve. Before each piece of work it announces a Step with a time limit.
//  3. Run passes on the child's messages. If a step outlasts its limit, it kills the child.
//  4. Run returns the last step, so that the caller knows what to blame.
//
// A Child does the same for one request after another, and so keeps its context between them.
package worker

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"syscall"
	"time"

	"cudakit/internal/base/failure"
	"cudakit/internal/base/lossless"
)

// Argument comes first on a worker's command line. The name of its task follows.
const Argument = "__worker"

const (
	// exitGrace is how long a child gets to end. One that is stuck in the driver outlasts even SIGKILL.
	exitGrace = 2 * time.Second
	// interruptGrace is how long it gets to remove its temporary files after Ctrl-C.
	interruptGrace = 500 * time.Millisecond
)

// Step is a piece of work in the child.
type Step struct {
	// Limit is how long the child may now stay silent; 0 is for ever.
	Limit time.Duration `json:",omitempty"`
	// Overdue is the message for a step that passes its limit.
	Overdue string `json:",omitempty"`
	// InDriver marks a DriverStep.
	InDriver bool `json:",omitempty"`
	// Tag is for the caller of Run.
	Tag json.RawMessage `json:",omitempty"`
}

// envelope is one line from the child.
type envelope[M any] struct {
	Step    *Step `json:",omitempty"`
	Message *M    `json:",omitempty"`
	// Done marks the last line for a request, and Err is then its outcome.
	Done bool            `json:",omitempty"`
	Err  *failure.Report `json:",omitempty"`
}

// Task is work for one child.
type Task struct {
	// Command starts the child. Command returns the usual one.
	Command []string
	Request any
	// First is the step until the child announces one.
	First Step
	// Output gets what the child prints, and Warn the news of one that could not be killed.
	Output io.Writer
	Warn   func(string)
	// Files are open in the child, where File returns them.
	Files []*os.File
	// Linger is how much longer Run waits for the command to end, as a profiler has a report to write.
	Linger time.Duration
	// Patience is how much longer a child that has crashed or been killed may take to end.
	Patience time.Duration
}

// Command returns the command line that starts this program as the worker for a task.
func Command(task string) []string {
	self, _ := os.Executable() // without /proc, the name that we were called by will do
	return []string{cmp.Or(self, os.Args[0]), Argument, task}
}

// Run gives receive each of the child's messages, and returns once the child has ended. The error is
// the task's own, a failure.Timeout, a *Crash, or that of ctx.
func Run[M any](ctx context.Context, task Task, receive func(M)) (last Step, err error) {
	var child Child[M]
	defer child.Close()
	last, err = child.Run(ctx, task, receive)
	if err == nil && task.Linger > 0 {
		child.process.requests.Close()
		select {
		case <-child.process.exited:
		case <-time.After(task.Linger):
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return last, err
}

// Child is a worker that stays between requests. The zero Child has no process yet.
type Child[M any] struct {
	process *process
	lines   chan envelope[M]
	stopped chan struct{}
	warn    func(string)
	// idle means that it has finished its latest request.
	idle bool
}

// Run is like the function Run, but it leaves a child whose task succeeded waiting for the next. Of a
// later task, only Request and First count.
func (c *Child[M]) Run(ctx context.Context, task Task, receive func(M)) (last Step, err error) {
	request, err := lossless.Marshal(task.Request)
	if err != nil {
		return task.First, err
	}
	if c.process == nil {
		if c.process, err = start(task); err != nil {
			return task.First, failure.WithRemedy(failure.Machine.Errorf("its process could not be started (%w)", err), "check the limits on processes and open files")
		}
		c.lines, c.stopped, c.warn = make(chan envelope[M]), make(chan struct{}), task.Warn
		c.process.grace = exitGrace + task.Patience
		go read(c.process.messages, c.lines, c.stopped)
	}
	c.idle = false
	go c.process.requests.Write(append(request, '\n')) //nolint:errcheck // a child that does not read it has crashed, which follow reports
	if last, err = c.follow(ctx, task.First, receive); err != nil {
		c.Close()
	}
	return last, err
}

func (c *Child[M]) follow(ctx context.Context, step Step, receive func(M)) (last Step, err error) {
	for {
		var deadline <-chan time.Time
		if step.Limit > 0 {
			deadline = time.After(step.Limit)
		}
		select {
		case line, more := <-c.lines:
			switch {
			case !more:
				return step, c.process.crash()
			case line.Done:
				c.idle = true
				return step, line.Err.Err()
			case line.Step != nil:
				step = *line.Step
			case line.Message != nil:
				receive(*line.Message)
			}
		case <-deadline:
			return step, failure.Timeout.Errorf("%s", step.Overdue)
		case <-ctx.Done():
			_ = c.process.Signal(syscall.SIGTERM) // it may have ended already
			c.process.awaitExit(interruptGrace)
			return step, ctx.Err()
		}
	}
}

// Close ends the child's process, if it has one.
func (c *Child[M]) Close() {
	if c.process == nil {
		return
	}
	if c.idle {
		c.process.requests.Close()
		c.process.awaitExit(exitGrace) // a profiler may still be collecting from it
	}
	close(c.stopped)
	c.process.stop(c.warn)
	c.process = nil
}

func read[M any](from io.Reader, lines chan<- envelope[M], stopped <-chan struct{}) {
	defer close(lines)
	messages := bufio.NewReader(from)
	for {
		var line envelope[M]
		if readLine(messages, &line) != nil {
			return
		}
		select {
		case lines <- line:
		case <-stopped:
			return
		}
	}
}
