// Package cli has the commands. Each turns its flags into a job, a record into a view, and an error
// into an exit code.
package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"cudakit/internal/base/atomicfile"
	"cudakit/internal/base/failure"
	"cudakit/internal/base/npy"
	"cudakit/internal/command/inspect"
	"cudakit/internal/command/smoke"
	"cudakit/internal/launch"
	"cudakit/internal/result/report"
	"cudakit/internal/run/job"
	"cudakit/internal/run/runner"
	"cudakit/internal/run/worker"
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
	save, junit string
	addAs       string

	// helpErr is the mistake in a command line that asked for help.
	helpErr error

	claimed []string
	mutex   sync.Mutex
	pending []*atomicfile.File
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
	defer a.discardFiles()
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
	kind := failure.KindOf(err)
	switch kind {
	case failure.None, failure.BrokenPipe:
	case failure.Interrupted:
		fmt.Fprintln(a.stderr, "cudakit: interrupted")
	default:
		fmt.Fprintln(a.stderr, "cudakit:", err)
	}
	return kind.ExitCode()
}

func (a *app) notice(text string) {
	if text != "" && !a.quiet {
		fmt.Fprintln(a.stderr, "cudakit: note:", text)
	}
}

// createFile starts an output file that appears only on Commit. It returns nil for an empty path.
// Commands call it before their work, so that a bad path costs no time.
func (a *app) createFile(flag, path string) (*atomicfile.File, error) {
	if path == "" {
		return nil, nil
	}
	if err := a.claim(flag, path); err != nil {
		return nil, err
	}
	file, err := atomicfile.Create(path)
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", flag, err)
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.pending = append(a.pending, file)
	return file, nil
}

// claim refuses an output path that would lose something: one that another output has, or for a
// record or report, one whose name says that it is an array or a source file.
func (a *app) claim(flag, path string) error {
	if path == "-" {
		return fmt.Errorf("--%s takes a file, and - is none; use --format for standard output", flag)
	}
	extension := strings.ToLower(filepath.Ext(path))
	if flag != "out" && (npy.NamesArray(path) || slices.Contains([]string{".cu", ".cuh", ".h", ".cc", ".cpp", ".py", ".toml", ".md", ".html"}, extension)) {
		return fmt.Errorf("--%s does not write %s files; give another name, and use --format for other formats or --out for an array", flag, extension)
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if slices.Contains(a.claimed, absolute) && absolute != os.DevNull {
		return fmt.Errorf("--%s: %s is named for two outputs; give each its own file", flag, path)
	}
	a.claimed = append(a.claimed, absolute)
	return nil
}

func (a *app) discardFiles() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, file := range a.pending {
		file.Discard()
	}
}

func isTerminal(w io.Writer) bool {
	file, isFile := w.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}
