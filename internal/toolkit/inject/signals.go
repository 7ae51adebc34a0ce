package inject

/*
#include <errno.h>
#include <signal.h>

static volatile sig_atomic_t program, interrupted;

// This is C because Go does not say who sent a signal. The program is in our process group, so it
// already has those that the terminal sends, and a second Ctrl-C would cut its clean-up short.
static void forward(int number, siginfo_t* info, void* context) {
  const int saved = errno;
  const int from_terminal = info->si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
  if (number == SIGINT || number == SIGTERM) interrupted = 1;
  if (!from_terminal && info->si_pid != program) kill(program, number);
  errno = saved;
}

static void start_forwarding(int number, int pid, struct sigaction* old) {
  const struct sigaction action = {.sa_sigaction = forward, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
  program = pid;
  sigaction(number, &action, old);
}

static int take_interrupted(void) {
  const int was = interrupted;
  interrupted = 0;
  return was;
}
*/
import "C"

import (
	"os/signal"
	"slices"
	"syscall"
)

var forwarded = []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM}

// ignoredAtStart is read before main, which handles some of them.
var ignoredAtStart = slices.DeleteFunc(slices.Clone(forwarded), func(s syscall.Signal) bool { return !signal.Ignored(s) })

// keepIgnoring lets the program inherit what nohup, or a shell's &, has set.
func keepIgnoring() {
	for _, s := range ignoredAtStart {
		signal.Ignore(s)
	}
}

// forwardSignals sends our signals to a process, until stop. That reports whether one asked it to end.
func forwardSignals(pid int) (stop func() (interrupted bool)) {
	old := make([]C.struct_sigaction, len(forwarded))
	for i, s := range forwarded {
		C.start_forwarding(C.int(s), C.int(pid), &old[i])
	}
	return func() bool {
		for i, s := range forwarded {
			C.sigaction(C.int(s), &old[i], nil)
		}
		return C.take_interrupted() != 0
	}
}
