package capture

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cudakit/internal/toolkit/inject"
)

// run runs the program with the library in it, and returns the launch that was saved. While one process is
// being dealt with, the others wait at their next new kernel.
func (r *recorder) run(ctx context.Context, library string) (*saved, error) {
	inherited := childrenByParent()[os.Getpid()] // a shell leaves us its `2> >(tee log)`
	var stopped bool
	exit, err := r.Program.Run(ctx, library, func(event []byte, from *inject.Connection) {
		if p := (process{from}); !stopped && r.handle(p, string(event)) {
			stopped = true
			p.stop()
			killProgram(inherited)
		}
	})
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
