// Package pyhost runs functions in the user's own Python. The other half is the package cudakit_host, whose
// server.py takes the requests.
//
// Arrays on a GPU stay there: Python opens this process's allocations by CUDA IPC (memory.go). Others go
// through the pipe.
package pyhost

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"cudakit/internal/base/failure"
	"cudakit/internal/base/tool"
	"cudakit/internal/launch"
)

// exitGrace is how long Python gets to tidy up and exit by itself.
const exitGrace = 2 * time.Second

// Options say how to run Python.
type Options struct {
	// Ordinal is the CUDA device, or negative for none.
	Ordinal int
	// Cache is a folder for what is worth keeping.
	Cache string
	// Memory has the allocations that arrays may lie in.
	Memory *launch.Allocations
	// Log gets what Python prints, from another goroutine, until Close returns.
	Log io.Writer
	// TimeLeft, if not nil, limits each request. 0 is no limit.
	TimeLeft func() time.Duration
	// With a Snapshot, the modules that Python finds under Root are taken from there.
	Root, Snapshot string
}

// Process is a running Python. It takes one request at a time, from any goroutine.
type Process struct {
	Options
	cmd               *exec.Cmd
	requests, replies *os.File
	reader            *bufio.Reader
	// stack gets the Python stack at a crash or a hang, and libraries are the folders whose frames are left out of it.
	stack        *os.File
	libraries    []string
	exited       chan struct{}
	interrupted  func() error
	stopWatching func() bool

	mutex sync.Mutex
	// hasContext means that it uses the GPU, and opened has the allocations that it has mapped.
	hasContext bool
	opened     map[launch.Address]bool
}

// Start starts Python, which is killed when ctx ends.
func Start(ctx context.Context, o Options) (*Process, error) {
	folder, err := install(o.Cache)
	if err != nil {
		return nil, err
	}
	fd, err := unix.MemfdCreate("stack", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	p := &Process{
		Options: o, stack: os.NewFile(uintptr(fd), "stack"), exited: make(chan struct{}), interrupted: ctx.Err, opened: map[launch.Address]bool{},
	}
	p.cmd = exec.Command(tool.Python(), "-u", filepath.Join(folder, "main.py"), strconv.Itoa(o.Ordinal), o.Cache)
	if o.Log != nil {
		log := &untilAssertion{to: o.Log}
		p.cmd.Stdout, p.cmd.Stderr = log, log
	}
	if err := p.spawn(); err != nil {
		return nil, failure.Input.Errorf("%q does not start: %w; install Python 3, or set CUDAKIT_PYTHON to its path", tool.Python(), cmp.Or(errors.Unwrap(err), err))
	}
	p.stopWatching = context.AfterFunc(ctx, p.kill)
	var reply struct{ Libraries []string }
	if err := p.exchange(request{Op: "hello", Shown: true, Fields: fields{"root": o.Root, "snapshot": o.Snapshot}}, &reply); err != nil {
		p.Close()
		return nil, failure.Input.Errorf("%s is no Python that cudakit can use: %v; set CUDAKIT_PYTHON to Python 3.10 or later", tool.Python(), err)
	}
	p.libraries = reply.Libraries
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
	p.cmd.ExtraFiles = []*os.File{childReads, childWrites, p.stack}
	for _, pipe := range p.cmd.ExtraFiles[:2] {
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

// kill also closes the pipes, in case a process that left the group holds their other ends.
func (p *Process) kill() {
	_ = p.cmd.Process.Kill()
	p.requests.Close()
	p.replies.Close()
}

// Alive reports whether the process can take a call. An exception leaves it alive; a crash, a hang
// or a fault on the GPU does not.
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

// Close ends the process, and may be called again.
func (p *Process) Close() {
	p.requests.Close()
	timer := time.AfterFunc(exitGrace, p.kill)
	defer timer.Stop()
	<-p.exited
	p.replies.Close()
	p.stopWatching()
}
