// Package inject runs a user's program with a library of ours in it. The driver loads the library that
// CUDA_INJECTION64_PATH names when a process first uses CUDA, and calls its InitializeInjection.
package inject

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"cudakit/internal/base/failure"
	"cudakit/internal/toolkit/nvcc"
)

const libraryVariable = "CUDA_INJECTION64_PATH"

// Compile builds a library from a source in nvcc's folder cxx, with a toolkit that suits the driver.
// Errors say that purpose, such as "tracing", needs it.
func Compile(ctx context.Context, source, purpose string) (library string, err error) {
	compiler, err := nvcc.FindFor(nvcc.GPU{Driver: driverVersion()})
	if err != nil {
		return "", err
	}
	return compiler.CompileWithCUPTI(ctx, source, purpose)
}

// Program is a user's command line. Streams that are files are handed over as they are, so a terminal
// stays a terminal. A nil stream is /dev/null.
type Program struct {
	Args           []string // the program, and then its arguments
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Validate refuses a program that could not be started.
func (p Program) Validate() error {
	_, err := p.path()
	if other := os.Getenv(libraryVariable); err == nil && other != "" {
		return failure.Input.Errorf("%s already names %s, and the driver loads only one such library; unset it", libraryVariable, other)
	}
	return err
}

func (p Program) path() (string, error) {
	if len(p.Args) == 0 {
		return "", failure.Input.Errorf("no program is given; put its command line after --")
	}
	name := p.Args[0]
	path, err := exec.LookPath(name)
	if err == nil || errors.Is(err, exec.ErrDot) { // a shell would run that too
		return path, nil
	}
	info, statErr := os.Stat(name)
	switch {
	case statErr != nil || !info.Mode().IsRegular():
		return "", failure.Input.Errorf("there is no program %q; give its path, or a name on PATH", name)
	case info.Mode()&0o111 == 0 || errors.Is(err, fs.ErrPermission):
		return "", failure.Input.Errorf("%s is not executable; give the command that runs it, as in `-- python3 train.py`", name)
	}
	return "", failure.Input.Errorf("%s is not on PATH; write ./%[1]s", name)
}

// Exit is how a program ended.
type Exit struct {
	Code   int            // as a shell gives it, so 128 + Signal after a signal
	Signal syscall.Signal // the one that killed it, or 0
	// Interrupted means that the user asked it to stop, as with Ctrl-C, whatever it did about that.
	Interrupted bool
}

// Err is nil if the program succeeded. Otherwise it is an *ExitError, whose code cudakit exits with.
func (e Exit) Err() error {
	if e.Code == 0 {
		return nil
	}
	return &ExitError{e}
}

// ExitError is a program's own failure.
type ExitError struct{ Exit }

func (e *ExitError) Error() string {
	if e.Signal != 0 {
		return fmt.Sprintf("the program died of signal %d (%v)", e.Signal, e.Signal)
	}
	return fmt.Sprintf("the program exited with code %d", e.Code)
}

// Run waits for the program, whose processes all get the library, and for handle to finish with what they sent.
// Meanwhile our signals go to the program, and do not cancel any context. It is killed if ctx ends, or we do.
// The error is not about how the program ended. Only one program can run at a time.
func (p Program) Run(ctx context.Context, library string, handle Handler) (Exit, error) {
	path, err := p.path()
	if err != nil {
		return Exit{}, err
	}
	socket, stopListening, err := listen(ctx, handle)
	if err != nil {
		return Exit{}, err
	}
	cmd := exec.CommandContext(ctx, path)
	cmd.Args = p.Args
	cmd.Err = nil // ErrDot
	cmd.Stdin, cmd.Stdout, cmd.Stderr = p.Stdin, p.Stdout, p.Stderr
	cmd.Env = append(os.Environ(), libraryVariable+"="+library, socketVariable+"="+socket)
	// This signal comes when the thread that started the program ends.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	interrupted, err := runForwarding(cmd)
	socketErr := stopListening()
	exit := Exit{Interrupted: interrupted}
	if cmd.ProcessState == nil {
		return exit, cmp.Or(ctx.Err(), failure.Input.Errorf("cannot start the program: %w; give a binary for this machine, or a script whose #! line works", err))
	}
	status := cmd.ProcessState.Sys().(syscall.WaitStatus)
	exit.Code = status.ExitStatus()
	if status.Signaled() {
		exit.Signal = status.Signal()
		exit.Code = 128 + int(exit.Signal)
	}
	return exit, cmp.Or(ctx.Err(), socketErr)
}
