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
	"cudakit/internal/base/spawn"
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
	child             *os.Process
	state             *os.ProcessState // once it has exited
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
	if err := p.spawn(filepath.Join(folder, "main.py")); err != nil {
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

func (p *Process) spawn(script string) error {
	python, pathErr := exec.LookPath(tool.Python())
	nothing, openErr := os.Open(os.DevNull)
	childReads, requests, requestErr := os.Pipe()
	replies, childWrites, replyErr := os.Pipe()
	output, childOutput, outputErr := os.Pipe()
	defer spawn.CloseAll(nothing, childReads, childWrites, childOutput)
	err := cmp.Or(pathErr, openErr, requestErr, replyErr, outputErr)
	if err == nil {
		p.requests, p.replies, p.reader = requests, replies, bufio.NewReaderSize(replies, 1<<20)
		for _, pipe := range []*os.File{childReads, childWrites} {
			_, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, 1<<20) // the default is only slower
		}
		started := make(chan error)
		go func() {
			// Python asks to be killed when the thread that started it ends, so that thread must stay.
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			command := []string{python, "-u", script, strconv.Itoa(p.Ordinal), p.Cache}
			child, err := spawn.Start(command, nothing, childOutput, childOutput, childReads, childWrites, p.stack)
			p.child = child
			started <- err
			if err == nil {
				p.wait(output)
			}
		}()
		err = <-started
	}
	if err != nil {
		spawn.CloseAll(requests, replies, output)
	}
	return err
}

// wait passes on what Python prints until it ends, and then kills what it has started.
func (p *Process) wait(output *os.File) {
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(&untilAssertion{to: cmp.Or(p.Log, io.Discard)}, output) })
	// Until Python is reaped its number cannot be reused, so the group is still its own.
	for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
		err = unix.Waitid(unix.P_PID, p.child.Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil)
	}
	_ = syscall.Kill(-p.child.Pid, syscall.SIGKILL)
	p.state, _ = p.child.Wait()
	_ = output.SetReadDeadline(time.Now().Add(exitGrace)) // a process that left the group may hold it open
	copying.Wait()
	output.Close()
	close(p.exited)
}

// kill also closes the pipes, in case a process that left the group holds their other ends.
func (p *Process) kill() {
	_ = p.child.Kill()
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
func (p *Process) PID() int { return p.child.Pid }

// Close ends the process, and may be called again.
func (p *Process) Close() {
	p.requests.Close()
	timer := time.AfterFunc(exitGrace, p.kill)
	defer timer.Stop()
	<-p.exited
	p.replies.Close()
	p.stopWatching()
}
