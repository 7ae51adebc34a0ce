package hostcall

/*
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "run.h"

typedef struct {
  unsigned long long address, bytes;
} stretch;

static void write_all(int fd, const char* data, unsigned long long bytes) {
  while (bytes > 0) {
    const ssize_t written = write(fd, data, bytes);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) _exit(1);
    data += written;
    bytes -= written;
  }
}

// The child never returns: it has none of Go's threads, so no Go code can run in it.
static pid_t run_in_child(void* entry, void* thunk, int count, void* const* values,
                          const unsigned long* sizes, const stretch* results, int fd) {
  const pid_t parent = getpid(), child = fork();
  if (child != 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  // A crash must end it quietly, and not run Go's handler or leave a core file.
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
  const struct rlimit no_core = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  const int null = open("/dev/null", O_WRONLY);
  dup2(null, STDOUT_FILENO);
  dup2(null, STDERR_FILENO);

  outcome result = {0};
  run(entry, thunk, -1, count, values, sizes, 0, &result);
  if (result.message[0] != 0) _exit(1);
  for (; results->bytes > 0; ++results) write_all(fd, (const char*)results->address, results->bytes);
  _exit(0);
}
*/
import "C"

import (
	"io"
	"os"
	"sync"
	"syscall"
)

// Range is a stretch of this process's memory.
type Range struct{ Address, Bytes uint64 }

// Fork calls a function for the CPU in a copy of this process, so that several calls can run at once whatever
// variables it has. The reader gives what the ranges hold after the call, and ends early if the call fails
// or crashes. Closing it ends the copy.
func (l *Library) Fork(symbol string, args [][]byte, results []Range) (io.ReadCloser, error) {
	thunk, err := l.lookUp(symbol)
	if err != nil {
		return nil, err
	}
	values, sizes := copyToC(args)
	defer free(values)
	ranges := make([]C.stretch, len(results)+1) // the last is empty, and ends the list
	for i, r := range results {
		ranges[i] = C.stretch{C.ulonglong(r.Address), C.ulonglong(r.Bytes)}
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	pid, err := C.run_in_child(l.run, thunk, C.int(len(args)), &values[0], &sizes[0], &ranges[0], C.int(writer.Fd()))
	if pid < 0 {
		reader.Close()
		return nil, err
	}
	return &child{File: reader, pid: int(pid)}, nil
}

// child is the output of a forked call.
type child struct {
	*os.File
	pid  int
	once sync.Once
}

func (c *child) Close() (err error) {
	c.once.Do(func() {
		_ = syscall.Kill(c.pid, syscall.SIGKILL) // it has not been waited for, so the number is still its own
		for {
			if _, err := syscall.Wait4(c.pid, nil, 0, nil); err != syscall.EINTR { //nolint:errorlint // an Errno is never wrapped
				break
			}
		}
		err = c.File.Close()
	})
	return err
}
