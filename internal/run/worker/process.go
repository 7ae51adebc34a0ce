package worker

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"cudakit/internal/base/spawn"
)

// process is a running child.
type process struct {
	*os.Process
	requests, messages *os.File
	exited             chan struct{}
	// grace is how long it gets to end, once it has crashed or been killed.
	grace time.Duration
	// These may be read once exited is closed.
	state  *os.ProcessState
	output outputTail
}

func start(task Task) (*process, error) {
	childRequests, requests, requestErr := os.Pipe()
	messages, childMessages, messageErr := os.Pipe()
	// The child shares no output with us, or a stuck one would keep whoever reads ours waiting.
	output, childOutput, outputErr := os.Pipe()
	defer spawn.CloseAll(childRequests, childMessages, childOutput)
	p := &process{requests: requests, messages: messages, exited: make(chan struct{}), output: outputTail{next: task.Output}}
	err := cmp.Or(requestErr, messageErr, outputErr)
	if err == nil {
		p.Process, err = spawn.Start(task.Command, append([]*os.File{nil, childOutput, childOutput, childRequests, childMessages}, task.Files...)...)
	}
	if err != nil {
		spawn.CloseAll(requests, messages, output)
		return nil, err
	}
	go func() {
		defer close(p.exited)
		defer output.Close()
		_, _ = io.Copy(&p.output, output)
		p.state, _ = p.Wait()
	}()
	return p, nil
}

func (p *process) awaitExit(limit time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

// stop kills the child and whatever it started. The driver frees what they held.
func (p *process) stop(warn func(string)) {
	defer spawn.CloseAll(p.messages, p.requests)
	pid := p.Pid
	if err := syscall.Kill(-pid, syscall.SIGKILL); (err != nil && !errors.Is(err, syscall.ESRCH) || !p.awaitExit(p.grace)) && warn != nil {
		warn(fmt.Sprintf("process %d has not ended, so it may be stuck in the driver; reboot if it stays", pid))
	}
}
