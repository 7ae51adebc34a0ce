package inject

/*
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>

static _Atomic int program, interrupted;
static _Atomic int early;  // a signal that came before the program's number was known

static void send_early(void) {
  const int number = program ? atomic_exchange(&early, 0) : 0;
  if (number) kill(program, number);
}

// This is C because Go does not say who sent a signal. The program is in our process group, so it
// already has those that the terminal sends, and a second Ctrl-C would cut its clean-up short.
static void forward(int number, siginfo_t* info, void* context) {
  const int saved = errno;
  const int from_terminal = info->si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
  if (number == SIGINT || number == SIGTERM) interrupted = 1;
  if (!program) {
    early = number;
    send_early();
  } else if (!from_terminal && info->si_pid != program) {
    kill(program, number);
  }
  errno = saved;
}

static void start_forwarding(int number, struct sigaction* old) {
  const struct sigaction action = {.sa_sigaction = forward, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
  sigaction(number, &action, old);
}

static void set_program(int pid) {
  program = pid;
  send_early();
}

// Returns whether a signal asked the program to end.
static int forget_program(void) {
  program = 0;
  early = 0;
  return atomic_exchange(&interrupted, 0);
}
*/
import "C"

import (
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
)

var forwarded = []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM}

// ignoredAtStart is read before main, which handles some of them.
var ignoredAtStart = slices.DeleteFunc(slices.Clone(forwarded), func(s syscall.Signal) bool { return !signal.Ignored(s) })

// runForwarding runs a command to its end, and sends it our signals meanwhile. It reports whether one asked it to end.
func runForwarding(cmd *exec.Cmd) (interrupted bool, err error) {
	old := map[syscall.Signal]*C.struct_sigaction{}
	forward := func(s syscall.Signal) {
		old[s] = new(C.struct_sigaction)
		C.start_forwarding(C.int(s), old[s])
	}
	for _, s := range forwarded {
		if slices.Contains(ignoredAtStart, s) {
			signal.Ignore(s) // until the program has inherited that, as nohup means it to
		} else {
			forward(s)
		}
	}
	err = cmd.Start()
	if err == nil {
		C.set_program(C.int(cmd.Process.Pid))
		for _, s := range ignoredAtStart {
			forward(s)
		}
		err = cmd.Wait()
	}
	for s, action := range old {
		C.sigaction(C.int(s), action, nil)
	}
	return C.forget_program() != 0, err
}
