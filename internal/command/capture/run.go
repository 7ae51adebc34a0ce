package capture

import (
	"context"
	"crypto/rand"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"cudakit/internal/base/failure"
	"cudakit/internal/toolkit/inject"
)

// socketVariable tells the library where to connect.
const socketVariable = "CUDAKIT_CAPTURE_SOCKET"

// run runs the program with the library in it, and returns the launch that was saved.
func (r *recorder) run(ctx context.Context, library string) (*saved, error) {
	// An abstract name leaves nothing behind, and is short whatever TMPDIR is.
	name := "cudakit-" + rand.Text()
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: "@" + name})
	if err != nil {
		return nil, failure.Machine.Errorf("cannot make a socket for the program to reach cudakit: %w; allow Unix sockets", err)
	}
	inherited := childrenByParent()[os.Getpid()] // a shell leaves us its `2> >(tee log)`
	var serving sync.WaitGroup
	var stopped bool
	serving.Go(func() { stopped = r.serve(ctx, listener, inherited) })
	exit, err := r.Program.Run(ctx, library, socketVariable+"="+name)
	listener.Close()
	serving.Wait()
	if err != nil {
		return nil, err
	}
	if stopped {
		exit = inject.Exit{}
	}
	s, err := r.outcome(exit)
	if err == nil && exit.Code != 0 {
		r.Notice("after the launch, " + exit.Err().Error())
	}
	return s, err
}

// serve takes one connection at a time, so other processes wait at their next new kernel. It reports whether it
// stopped the program.
func (r *recorder) serve(ctx context.Context, listener *net.UnixListener, inherited []int) (stopped bool) {
	defer listener.Close() // so that no process waits for an answer
	for !stopped {
		connection, err := listener.AcceptUnix()
		if err != nil {
			return false
		}
		release := context.AfterFunc(ctx, func() { connection.Close() })
		p := &process{ReadWriter: connection}
		stopped = isSameUser(connection) && r.handleSafely(p)
		if stopped {
			p.stop()
			killProgram(inherited)
		}
		release()
		connection.Close()
	}
	return true
}

// handleSafely is handle for a goroutine of its own, where a panic would end cudakit with the wrong exit code.
func (r *recorder) handleSafely(p *process) (stop bool) {
	defer failure.Recover(&r.err)
	return r.handle(p)
}

// isSameUser is needed because anyone can connect to an abstract name.
func isSameUser(connection *net.UnixConn) (same bool) {
	raw, err := connection.SyscallConn()
	if err != nil {
		return false
	}
	_ = raw.Control(func(fd uintptr) { // if it fails, same stays false
		peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
		same = err == nil && int(peer.Uid) == os.Geteuid()
	})
	return same
}

// killProgram kills our children, but for those that we had before the program, and all their descendants.
// Parents go first, so that a script does not start its next command.
func killProgram(inherited []int) {
	children := childrenByParent()
	queue := slices.DeleteFunc(children[os.Getpid()], func(pid int) bool { return slices.Contains(inherited, pid) })
	for len(queue) > 0 {
		_ = unix.Kill(queue[0], unix.SIGKILL) // it may have ended
		queue = append(queue[1:], children[queue[0]]...)
	}
}

func childrenByParent() map[int][]int {
	children := map[int][]int{}
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		stat, _ := os.ReadFile(path) // the process may have ended
		// "PID (NAME) STATE PARENT ...", where NAME may hold anything
		fields := strings.Fields(string(stat)[strings.LastIndexByte(string(stat), ')')+1:])
		if len(fields) > 1 {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			parent, _ := strconv.Atoi(fields[1])
			children[parent] = append(children[parent], pid)
		}
	}
	return children
}
