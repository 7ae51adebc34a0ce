// Package tool runs the programs whose output cudakit reads, such as nvcc, ncu and git.
package tool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Command is one run of a program.
type Command struct {
	Path  string
	Args  []string
	Dir   string   // the working folder, or "" for ours
	Env   []string // "NAME=VALUE", on top of our environment
	Unset []string // variables of ours that the program must not see
	Stdin io.Reader
	// MayPrompt lets the program ask for a password on the terminal. It then stays in our process group,
	// so cancelling does not kill its children.
	MayPrompt bool
}

// Output is what a program that ran to its end printed.
type Output struct {
	Stdout, Stderr string
	Failed         bool // its exit status was not 0
}

// Log is all that the program printed.
func (o Output) Log() string { return o.Stdout + o.Stderr }

// Run waits for the program. The error says that it did not start, died of a signal or was cancelled.
func (c Command) Run(ctx context.Context) (Output, error) {
	var stdout, stderr strings.Builder
	cmd := c.Prepare(ctx)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if ctx.Err() != nil {
		return Output{}, fmt.Errorf("%s was stopped: %w", filepath.Base(c.Path), ctx.Err())
	}
	if errors.Is(err, exec.ErrWaitDelay) { // it succeeded, and left a daemon that holds its output open
		err = nil
	}
	output := Output{Stdout: stdout.String(), Stderr: stderr.String(), Failed: err != nil}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return output, nil
	}
	return output, err
}

// Prepare is for a caller that reads the output as it comes. The program is killed when ctx ends.
func (c Command) Prepare(ctx context.Context) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.Path, c.Args...)
	cmd.Dir, cmd.Stdin = c.Dir, c.Stdin
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(c.Unset, name)
	})
	// The output is parsed, so it must not be translated.
	cmd.Env = slices.Concat(inherited, []string{"LC_ALL=C"}, c.Env)
	cmd.WaitDelay = 2 * time.Second
	if !c.MayPrompt {
		// nvcc and ncu do their work in child processes, which would outlive them.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	}
	return cmd
}
