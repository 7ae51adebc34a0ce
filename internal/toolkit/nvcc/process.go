package nvcc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"cudakit/internal/base/failure"
)

// workspace is a private folder for the files of one build or disassembly, the tools' own included.
type workspace string

// newWorkspace avoids a temporary folder whose name nvcc's shell would mangle.
func newWorkspace() (workspace, error) {
	parent := os.TempDir()
	if !filepath.IsAbs(parent) || strings.ContainsAny(parent, shellCharacters+" ,") {
		parent = "/tmp"
	}
	dir, err := os.MkdirTemp(parent, "cudakit-build-")
	if err != nil {
		return "", failure.Machine.Errorf("no room for the compiler's files: %w; set TMPDIR to a writable folder", err)
	}
	return workspace(dir), nil
}

func (w workspace) path(names ...string) string {
	return filepath.Join(string(w), filepath.Join(names...))
}

func (w workspace) remove() { _ = os.RemoveAll(string(w)) }

// toolOutput is what a tool that ran to its end printed.
type toolOutput struct {
	stdout, stderr string
	failed         bool
}

func (o toolOutput) log() string { return o.stdout + o.stderr }

// run executes a tool. A non-zero exit status sets failed, and is not an error.
func (w workspace) run(ctx context.Context, tool string, args []string, env ...string) (toolOutput, error) {
	return w.runIn(ctx, "", tool, args, env...)
}

// runIn is run in a working folder other than the user's.
func (w workspace) runIn(ctx context.Context, dir, tool string, args []string, env ...string) (toolOutput, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, tool, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	// The messages are parsed, so they must not be translated.
	cmd.Env = append(append(os.Environ(), "TMPDIR="+string(w), "LC_ALL=C"), env...)
	// nvcc's phases are its grandchildren, and would outlive it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 2 * time.Second

	err := cmd.Run()
	var exit *exec.ExitError
	switch {
	case ctx.Err() != nil:
		return toolOutput{}, fmt.Errorf("%s was stopped: %w", filepath.Base(tool), ctx.Err())
	case err == nil, errors.As(err, &exit) && exit.Exited():
		output := toolOutput{stdout.String(), stderr.String(), err != nil}
		if output.failed && w.isFull(output.stderr) {
			return toolOutput{}, failure.Machine.Errorf("%s has no room for the compiler's files; free some space, or set TMPDIR", filepath.Dir(string(w)))
		}
		return output, nil
	}
	return toolOutput{}, failure.Machine.Errorf(
		"running %s: %w; check the CUDA toolkit's installation and the free memory", tool, err)
}

// roomProbe is the file that isFull tries to write.
const roomProbe = "room"

// isFull reports whether a tool failed for want of space. nvcc seldom says so: it blames the host
// compiler, or a file that was cut short. A write also meets a quota, which statfs would not show.
func (w workspace) isFull(log string) bool {
	if strings.Contains(log, "No space left on device") || strings.Contains(log, "Disk quota exceeded") {
		return true
	}
	defer os.Remove(w.path(roomProbe))
	err := os.WriteFile(w.path(roomProbe), make([]byte, 1<<20), 0o600)
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
