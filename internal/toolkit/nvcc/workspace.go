package nvcc

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"cudakit/internal/base/failure"
	"cudakit/internal/base/tool"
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

// holds reports whether a path is within the workspace.
func (w workspace) holds(path string) bool { return strings.HasPrefix(path, w.path()+"/") }

// portable takes the workspace's random name out of a text, so that two builds can be compared.
func (w workspace) portable(text string) string {
	asIdentifier := notInIdentifier.ReplaceAllString(w.path(), "_") // as in nvcc's __NV_MODULE_ID
	return strings.ReplaceAll(strings.ReplaceAll(text, w.path(), "workspace"), asIdentifier, "workspace")
}

var notInIdentifier = regexp.MustCompile(`\W`)

func (w workspace) remove() { _ = os.RemoveAll(string(w)) }

// run executes a tool in the user's working folder, with its temporary files in the workspace.
func (w workspace) run(ctx context.Context, program string, args []string, env ...string) (tool.Output, error) {
	return w.runCommand(ctx, tool.Command{Path: program, Args: args, Env: env})
}

// runCommand gives an error if the machine is at fault. A tool that merely fails sets Failed.
func (w workspace) runCommand(ctx context.Context, command tool.Command) (tool.Output, error) {
	command.Env = append(command.Env, "TMPDIR="+string(w))
	output, err := command.Run(ctx)
	switch {
	case err != nil && ctx.Err() == nil:
		err = failure.Machine.Errorf("running %s: %w; check the CUDA toolkit's installation and the free memory", command.Path, err)
	case output.Failed && w.isFull(output.Stderr):
		err = failure.Machine.Errorf("%s has no room for the compiler's files; free some space, or set TMPDIR", filepath.Dir(string(w)))
	}
	return output, err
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
