// Package pyref runs a user's Python function as the reference for a kernel.
//
//  1. Start runs host.py in the user's Python. It imports the file and reports the function's parameters.
//  2. Call streams the inputs to it through a pipe, and the outputs back into temporary files.
//  3. Time runs a PyTorch function again under PyTorch's profiler.
//
// Whatever goes wrong in Python is an error that names the reference, and never failure.Wrong.
package pyref

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"cudakit/internal/base/failure"
)

//go:embed host.py
var hostScript string

// Python looks for modules in the current folder first, where a stray json.py would break the script.
const ignoreCurrentFolder = "import sys; sys.path[:] = filter(None, sys.path); "

// exitGrace is how long Python gets to tidy up and exit by itself.
const exitGrace = 2 * time.Second

// Param is a named parameter of the function.
type Param struct {
	Name     string
	Optional bool // it has a default
}

// Process is a Python that has imported the reference. It is not safe for concurrent use.
type Process struct {
	Params []Param
	Kwargs bool // the function takes **kwargs, and so gets every input
	Torch  bool // the file imports torch, so arrays arrive as tensors
	// Imports are the modules that the file imported from its own folder or below.
	Imports []string

	name              string // FILE:FUNCTION
	device            int
	cmd               *exec.Cmd
	requests, replies *os.File
	reader            *bufio.Reader
	exited            chan struct{}
	called            bool
}

// Start imports file in python3 or $CUDAKIT_PYTHON. ctx limits only that. Tensors will be on the CUDA
// device of that ordinal, or on the CPU if it is negative. What Python prints goes to log, from another
// goroutine, until Close returns.
func Start(ctx context.Context, file, function string, device int, log io.Writer) (*Process, error) {
	p := &Process{name: file + ":" + function, device: device, exited: make(chan struct{})}
	path, err := filepath.Abs(file)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err != nil {
		return nil, failure.Input.Errorf("cannot read the reference %s: %w; check the path", file, errors.Unwrap(err))
	} else if !info.Mode().IsRegular() {
		return nil, failure.Input.Errorf("the reference %s is not a file; name a .py file", file)
	}
	python := cmp.Or(os.Getenv("CUDAKIT_PYTHON"), "python3")
	p.cmd = exec.Command(python, "-u", "-", path, function, strconv.Itoa(device))
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = strings.NewReader(ignoreCurrentFolder+hostScript), log, log
	if err := p.spawn(); err != nil {
		return nil, failure.Input.Errorf("the reference %s needs Python, and %q does not start: %w; "+
			"install Python 3 with NumPy, or set CUDAKIT_PYTHON to its path", p.name, python, cmp.Or(errors.Unwrap(err), err))
	}
	if err := p.exchange(ctx, func() error { return p.receive(p) }); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Process) spawn() error {
	childReads, requests, err := os.Pipe()
	if err != nil {
		return err
	}
	defer childReads.Close()
	replies, childWrites, err := os.Pipe()
	if err != nil {
		requests.Close()
		return err
	}
	defer childWrites.Close()
	p.requests, p.replies, p.reader = requests, replies, bufio.NewReaderSize(replies, 1<<20)
	p.cmd.ExtraFiles = []*os.File{childReads, childWrites}
	for _, pipe := range p.cmd.ExtraFiles {
		_, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, 1<<20) // the default is only slower
	}
	// In a group of its own, Python does not see Ctrl-C, and what it starts can be killed with it.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	p.cmd.WaitDelay = exitGrace
	started := make(chan error)
	go func() {
		// Pdeathsig fires when the thread that started the child ends, so that thread must stay.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := p.cmd.Start()
		started <- err
		if err != nil {
			return
		}
		// Until Python is reaped its number cannot be reused, so the group is still its own.
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			err = unix.Waitid(unix.P_PID, p.cmd.Process.Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil)
		}
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL)
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	if err = <-started; err != nil {
		requests.Close()
		replies.Close()
	}
	return err
}

// raised is an error that Python reported. The process can take another request.
type raised string

func (r raised) Error() string { return string(r) }

// errPipe is a failure to talk to Python, which has then exited or is about to.
var errPipe = errors.New("the pipe to Python closed")

// exchange runs one request and its reply. If that stops part-way, it ends the process.
func (p *Process) exchange(ctx context.Context, talk func() error) error {
	stop := context.AfterFunc(ctx, p.kill)
	err := talk()
	if !stop() {
		p.Close()
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return failure.Timeout.Errorf("the reference %s passed its time limit; raise the limit, or use smaller inputs", p.name)
		}
		return fmt.Errorf("the reference %s was stopped: %w", p.name, ctx.Err())
	}
	if _, ok := errors.AsType[raised](err); ok {
		return p.failed("%w", err)
	} else if err == nil {
		return nil
	}
	if !errors.Is(err, errPipe) {
		p.kill()
	}
	p.Close()
	if errors.Is(err, errPipe) {
		return p.failed("%s ended without a result (%v); check what it printed, and that it is Python 3.9 or later with enough memory",
			p.cmd.Args[0], p.cmd.ProcessState)
	}
	return err
}

func (p *Process) failed(format string, args ...any) error {
	return failure.Input.Errorf("the reference %s failed: %w", p.name, fmt.Errorf(format, args...))
}

func (p *Process) send(request any) error {
	if json.NewEncoder(p.requests).Encode(request) != nil {
		return errPipe
	}
	return nil
}

func (p *Process) receive(reply any) error {
	line, err := p.reader.ReadBytes('\n')
	var problem struct {
		Error raised
		Lost  bool // its CUDA context
	}
	switch {
	case err != nil, json.Unmarshal(line, &problem) != nil:
		return errPipe
	case problem.Error != "":
		if problem.Lost {
			p.kill()
			p.Close()
		}
		return problem.Error
	}
	return json.Unmarshal(line, reply)
}

// kill also closes the pipes, in case a process that left the group holds their other ends.
func (p *Process) kill() {
	_ = p.cmd.Process.Kill()
	p.requests.Close()
	p.replies.Close()
}

// Alive reports whether the process can take a call. An exception leaves it alive; a crash, a
// fault on the GPU or a cancelled context does not.
func (p *Process) Alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// PID is the process's ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Close ends the process, and may be called again. Outputs stay readable.
func (p *Process) Close() {
	p.requests.Close()
	timer := time.AfterFunc(exitGrace, p.kill)
	defer timer.Stop()
	<-p.exited
	p.replies.Close()
}
