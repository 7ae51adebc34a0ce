package worker

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"syscall"

	"cudakit/internal/base/failure"
)

// Crash is the error of a child that ended before its task did.
type Crash struct {
	// How is its exit status or signal, and its last words.
	How string
	// Killed means SIGKILL, which comes from outside: most often from the kernel, for lack of memory.
	Killed bool
	// InGo means a panic or a fatal error in cudakit's own code.
	InGo bool
	// Segfault means a bad address in C code.
	Segfault bool
}

func (c *Crash) Error() string {
	if c.Killed {
		return fmt.Sprintf("the worker process was killed (%s); look in `dmesg` for the OOM killer, and use a smaller size", c.How)
	}
	return fmt.Sprintf("internal error: the worker process died (%s); please report it", c.How)
}

// FailureKind implements failure.Classified. A caller that knows of a user's code to blame does so itself.
func (c *Crash) FailureKind() failure.Kind {
	if c.Killed {
		return failure.Machine
	}
	return failure.Internal
}

// goReport matches the first line of what Go prints as a process dies.
var goReport = regexp.MustCompile(`(?m)^(SIG[A-Z]+: .*|(?:panic|fatal error): .*)\n`)

func (p *process) crash() *Crash {
	if !p.awaitExit(p.grace) || p.state == nil {
		return &Crash{How: "it stopped reporting"}
	}
	status, _ := p.state.Sys().(syscall.WaitStatus)
	c := &Crash{How: p.state.String(), Killed: status.Signaled() && status.Signal() == syscall.SIGKILL}
	if report := p.output.report; report != "" {
		c.How = report // Go's exit status says nothing
		c.InGo = !p.output.isSignal()
		c.Segfault = strings.HasPrefix(report, "SIGSEGV")
	}
	printed := strings.TrimSpace(string(p.output.tail))
	lastLine := strings.TrimSpace(printed[strings.LastIndexByte(printed, '\n')+1:])
	if lastLine != "" && !c.Segfault { // whose cause is never what was printed before it
		c.How += fmt.Sprintf(": %.300s", lastLine)
	}
	return c
}

// outputTail passes on a child's output and keeps its end, where a crash gives its cause.
type outputTail struct {
	next io.Writer
	tail []byte
	// report is the first line of Go's report of a crash. The tail then ends before it.
	report string
}

func (o *outputTail) Write(data []byte) (int, error) {
	const most = 4096
	shown := data
	if o.report == "" {
		o.tail = append(o.tail, data...)
		if at := goReport.FindSubmatchIndex(o.tail); at != nil {
			o.report = string(o.tail[at[2]:at[3]])
			if o.isSignal() {
				shown = data[:max(0, len(data)-len(o.tail)+at[0])]
			}
			o.tail = o.tail[:at[0]]
		}
		o.tail = o.tail[max(0, len(o.tail)-most):]
	} else if o.isSignal() {
		shown = nil
	}
	if o.next != nil {
		_, _ = o.next.Write(shown) // a closed standard error is no reason to stop the work
	}
	return len(data), nil
}

// isSignal is true of a crash in C, where our goroutines' stacks would only bury the user's own output.
func (o *outputTail) isSignal() bool { return strings.HasPrefix(o.report, "SIG") }
