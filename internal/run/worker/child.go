package worker

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"cudakit/internal/base/failure"
	"cudakit/internal/base/lossless"
)

// The child's descriptors. Standard output will not do for messages, because kernels print there.
const (
	requestsFD = 3 + iota
	messagesFD
	firstFileFD
)

// Parent is the child's line to the process that started it. Any goroutine may use it.
type Parent[M any] struct {
	mutex sync.Mutex
	pipe  *os.File
	// step is the latest, and wrote is when its limit last started afresh.
	step  Step
	wrote time.Time
}

// Serve is the life of a child: for each request it calls work, and reports how that ended.
func Serve[R, M any](ctx context.Context, work func(context.Context, R, *Parent[M]) error) error {
	syscall.CloseOnExec(requestsFD)
	syscall.CloseOnExec(messagesFD) // or a program that we start would hide our end from the parent
	requests := bufio.NewReader(os.NewFile(requestsFD, "the pipe from the parent"))
	var request R
	if readLine(requests, &request) != nil {
		return fmt.Errorf("%s is for cudakit's own use; see `cudakit --help`", Argument)
	}
	p := &Parent[M]{pipe: os.NewFile(messagesFD, "the pipe to the parent")}
	for more := true; more && ctx.Err() == nil; {
		var next R
		var finished atomic.Bool
		decoded := make(chan bool)
		go func() {
			// The pipe closes when the parent ends, however it does.
			err := readLine(requests, &next)
			if err != nil && !finished.Load() {
				os.Exit(failure.Interrupted.ExitCode())
			}
			decoded <- err == nil
		}()
		err := func() (err error) {
			defer failure.Recover(&err)
			return work(ctx, request, p)
		}()
		finished.Store(true)
		p.write(envelope[M]{Done: true, Err: failure.ReportOf(err)})
		if err != nil {
			break
		}
		more = <-decoded
		request = next
	}
	return nil //nolint:nilerr // the parent has been told
}

// File returns one of Task.Files.
func File(index int, name string) *os.File { return os.NewFile(uintptr(firstFileFD+index), name) }

// Begin announces the next step.
func (p *Parent[M]) Begin(step Step) { p.write(envelope[M]{Step: &step}) }

// TimeLimit returns what is left of the step's limit, or 0 if it has none, and the message for passing it.
func (p *Parent[M]) TimeLimit() (left time.Duration, overdue string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.step.Limit == 0 {
		return 0, ""
	}
	return max(p.step.Limit-time.Since(p.wrote), time.Millisecond), p.step.Overdue
}

// Send gives the parent a message. It also starts the step's limit afresh.
func (p *Parent[M]) Send(message M) { p.write(envelope[M]{Message: &message}) }

func (p *Parent[M]) write(line envelope[M]) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.wrote = time.Now()
	if line.Step != nil {
		p.step = *line.Step
	}
	data, err := lossless.Marshal(line)
	if err != nil {
		panic(err) // a message that JSON cannot hold is our bug
	}
	_, _ = p.pipe.Write(append(data, '\n')) // it fails only if the parent has gone
}

func readLine(from *bufio.Reader, into any) error {
	line, err := from.ReadBytes('\n')
	if err != nil {
		return err
	}
	return lossless.Unmarshal(line, into)
}

// DriverStep is for calls into the driver, which on a broken GPU may never return. A short timeout is
// meant for kernels, so the driver always gets the time that a healthy one may need.
func DriverStep(timeout time.Duration) Step {
	const healthyStart = 10 * time.Second
	if timeout == 0 {
		return Step{}
	}
	limit := max(timeout, healthyStart)
	return Step{Limit: limit, InDriver: true, Overdue: fmt.Sprintf("the driver did not answer in %v; run `cudakit smoke`, and look for Xid lines in `dmesg`", limit)}
}
