// Package cli has the commands. Each turns its flags into a job, a record into a view, and an error
// into an exit code.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"cudakit/internal/base/failure"
	"cudakit/internal/command/inspect"
	"cudakit/internal/command/smoke"
	"cudakit/internal/launch"
	"cudakit/internal/result/report"
	"cudakit/internal/run/job"
	"cudakit/internal/run/runner"
	"cudakit/internal/run/worker"
	"cudakit/internal/toolkit/inject"
)

// app is what every command shares: the outside world and the common flags.
type app struct {
	ctx            context.Context
	stdout, stderr io.Writer
	selectBackend  launch.Selector

	// The flags that several commands share. addAs is the name that --add gives the job in the suite file.
	job         job.Job
	format      report.Format
	quiet       bool
	verbose     bool
	save, junit string
	addAs       string

	// helpErr is the mistake in a command line that asked for help.
	helpErr error

	files files
	// shownAsTable means that standard output has the command's results, and so its failures.
	shownAsTable atomic.Bool
}

// Main runs one command line, or the task of a worker, and returns its exit code.
func Main(args []string, selectBackend launch.Selector) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// Caught, a closed pipe is an error from Write. Otherwise it would kill us with files unfinished.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	a := &app{ctx: ctx, stdout: os.Stdout, stderr: os.Stderr, selectBackend: selectBackend}
	tasks := map[string]func(context.Context, launch.Selector) error{
		runner.Task: runner.Serve, smoke.Task: smoke.Serve, inspect.Task: inspect.Serve,
	}
	if len(args) == 2 && args[0] == worker.Argument && tasks[args[1]] != nil {
		return a.exit(tasks[args[1]](ctx, selectBackend))
	}
	return a.exit(a.execute(args))
}

// Commands returns the tree of commands, for tools that describe it.
func Commands() *cobra.Command {
	return (&app{stdout: os.Stdout, stderr: os.Stderr}).rootCommand()
}

// execute runs a command. After an interrupt the command gets a moment to save what it has, but a
// write to a full pipe cannot keep the process alive.
func (a *app) execute(args []string) error {
	const gracePeriod = 5 * time.Second
	defer a.files.discard()
	finished := make(chan error, 1)
	go func() { finished <- a.dispatch(args) }()
	select {
	case err := <-finished:
		return err
	case <-a.ctx.Done():
	}
	select {
	case err := <-finished:
		return failure.Worst(err, a.ctx.Err())
	case <-time.After(gracePeriod):
		return a.ctx.Err()
	}
}

func (a *app) dispatch(args []string) (err error) {
	defer failure.Recover(&err)
	root := a.rootCommand()
	root.SetArgs(args)
	err = root.Execute()
	return cmp.Or(err, a.helpErr)
}

func (a *app) exit(err error) int {
	if program, ok := errors.AsType[*inject.ExitError](err); ok {
		a.notice(err.Error())
		return program.Code
	}
	kind := failure.KindOf(err)
	switch {
	case kind == failure.None, kind == failure.BrokenPipe:
	case kind == failure.Interrupted:
		a.complain("interrupted")
	case !failure.IsReported(err) || !a.shownAsTable.Load():
		a.complain(err.Error())
	case !goTogether(a.stdout, a.stderr):
		a.complain("it did not pass; standard output says why")
	}
	return kind.ExitCode()
}

func (a *app) complain(text string) {
	fmt.Fprintln(a.stderr, report.AsError("cudakit:", takesColor(a.stderr)), text)
}

func (a *app) notice(text string) {
	if text != "" && !a.quiet {
		fmt.Fprintln(a.stderr, "cudakit: note:", text)
	}
}

func isTerminal(w io.Writer) bool {
	file, isFile := w.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func takesColor(w io.Writer) bool { return isTerminal(w) && os.Getenv("NO_COLOR") == "" }

// goTogether reports whether two streams lead to the same terminal, pipe or file.
func goTogether(a, b io.Writer) bool {
	identify := func(w io.Writer) (info os.FileInfo) {
		if file, isFile := w.(*os.File); isFile {
			info, _ = file.Stat() // nil is the same as no other
		}
		return info
	}
	return os.SameFile(identify(a), identify(b))
}
