// Package spawn starts a child that a profiler can follow.
package spawn

/*
#include <spawn.h>
#include <stdlib.h>

extern char** environ;

// The child gets fds as its descriptors, but for those that are -1, and a process group of its own.
static int spawn(pid_t* pid, char** argv, const int* fds, int count) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  int error = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  for (int i = 0; i < count && !error; i++) {
    if (fds[i] >= 0) error = posix_spawn_file_actions_adddup2(&actions, fds[i], i);
  }
  if (!error) error = posix_spawn(pid, argv[0], &actions, &attributes, argv, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}
*/
import "C"

import (
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// CloseAll closes the ends of pipes, of which some may be nil.
func CloseAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}

// Start starts a program with files as its descriptors, or ours where one is nil. It goes through libc, where
// ncu and compute-sanitizer watch for children: they would miss one that os/exec starts with system calls.
//
// In a process group of its own the child does not get the terminal's Ctrl-C, which would look like a crash.
func Start(command []string, files ...*os.File) (*os.Process, error) {
	argv := make([]*C.char, len(command)+1)
	for i, argument := range command {
		argv[i] = C.CString(argument)
		defer C.free(unsafe.Pointer(argv[i]))
	}
	fds := make([]C.int, len(files))
	for i, file := range files {
		fds[i] = -1
		if file == nil {
			continue
		}
		// A copy above all the targets cannot be overwritten before its turn.
		fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, len(files))
		if err != nil {
			return nil, err
		}
		defer unix.Close(fd) //nolint:errcheck // nothing was written through it
		fds[i] = C.int(fd)
	}
	var pid C.pid_t
	if code := C.spawn(&pid, &argv[0], &fds[0], C.int(len(fds))); code != 0 {
		return nil, &os.PathError{Op: "starting", Path: command[0], Err: syscall.Errno(code)}
	}
	return os.FindProcess(int(pid))
}
