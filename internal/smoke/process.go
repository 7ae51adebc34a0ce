package smoke

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"cudakit/internal/failure"
)

// exitGrace is how long a child gets to end. One stuck in the driver outlasts even SIGKILL.
const exitGrace = 2 * time.Second

// process is a running child.
type process struct {
	cmd      *exec.Cmd
	reports  *os.File
	messages chan message // closed when the child has no more to say
	exited   chan struct{}
	stderr   opening // may be read once exited is closed
}

// startProcess must be called on a thread that outlives the child: Linux sends Pdeathsig when the
// thread ends, and not the process.
func startProcess(command Command, a assignment) (*process, error) {
	assigned, err := json.Marshal(a)
	if err != nil {
		return nil, err
	}
	reports, childEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childEnd.Close()
	p := &process{
		cmd: command(string(assigned)), reports: reports, exited: make(chan struct{}),
		messages: make(chan message, len(machineSteps())+len(a.Options.deviceSteps())),
	}
	// It shares no output with us, or a stuck child would keep whoever reads ours waiting. In a group
	// of its own it does not get the terminal's Ctrl-C, which would look like a crash.
	p.cmd.Stderr, p.cmd.ExtraFiles = &p.stderr, []*os.File{childEnd}
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	if err := p.cmd.Start(); err != nil {
		reports.Close()
		return nil, err
	}
	go p.read()
	go func() {
		_ = p.cmd.Wait() // ProcessState has the outcome
		close(p.exited)
	}()
	return p, nil
}

func (p *process) read() {
	defer close(p.messages)
	for decoder := json.NewDecoder(p.reports); ; {
		var m message
		if decoder.Decode(&m) != nil {
			return
		}
		p.messages <- m
	}
}

// next waits for the outcome of the check in progress.
func (p *process) next(ctx context.Context, limit time.Duration) (message, error) {
	select {
	case m, more := <-p.messages:
		if more {
			return m, nil
		}
		return message{}, failure.Machine.Errorf("its process died (%s); look in `dmesg` for Xid lines and the OOM killer", p.lastWords())
	case <-time.After(limit):
		return message{}, failure.Timeout.Errorf("no answer in %v; look for Xid lines in `dmesg`, "+
			"and reset the GPU or reboot; raise --timeout if the machine is only slow", limit)
	case <-ctx.Done():
		return message{}, failure.Interrupted.Errorf("interrupted")
	}
}

func (p *process) awaitExit() bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(exitGrace):
		return false
	}
}

func (p *process) lastWords() string {
	if !p.awaitExit() {
		return "it stopped reporting"
	}
	line, _, _ := strings.Cut(strings.TrimSpace(string(p.stderr)), "\n")
	return strings.TrimSuffix(fmt.Sprintf("%v: %s", p.cmd.ProcessState, strings.ReplaceAll(line, "; ", ", ")), ": ")
}

// stop ends the child, which has nothing to tidy: the driver frees what it held.
func (p *process) stop() error {
	defer p.reports.Close()
	if err := p.cmd.Process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) || !p.awaitExit() {
		return fmt.Errorf("process %d has not ended, so it may be stuck in the driver; reboot if it stays", p.cmd.Process.Pid)
	}
	return nil
}

// opening keeps the start of a stream, where a crash gives its cause.
type opening []byte

func (o *opening) Write(data []byte) (int, error) {
	const most = 300
	*o = append(*o, data[:min(len(data), most-len(*o))]...)
	return len(data), nil
}
