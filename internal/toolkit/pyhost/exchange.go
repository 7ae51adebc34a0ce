package pyhost

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"cudakit/internal/launch"
)

type fields = map[string]any

// request is one message to server.py.
type request struct {
	Op     string
	Fields fields
	// Shown lets through what Python prints meanwhile.
	Shown bool
	// send, if not nil, writes the bytes that follow the request. payload is for those that follow the reply.
	send    func(io.Writer) error
	payload []byte
	// places are the memory that it names, which Python may have yet to open.
	places []*Place
}

// Error is a failure in Python. Its text has the user's own frames.
type Error struct {
	Text string
	// IsMachines means that memory, the driver or a tool is lacking, and Hung that time ran out.
	IsMachines, Hung bool
	// Lost, if not nil, is why no later call can work. launch.KillsContext is true of it.
	Lost error
}

func (e *Error) Error() string { return e.Text }
func (e *Error) Unwrap() error { return e.Lost }

// errPipe is a failure to talk to Python, which has then exited or is about to.
var errPipe = errors.New("the pipe to Python closed")

// exchange sends a request and decodes its reply. If that stops part-way, it ends the process.
func (p *Process) exchange(r request, reply any) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	opens, err := p.share(r.places)
	if err != nil {
		return err
	}
	message := fields{"op": r.Op, "shown": r.Shown, "opens": opens}
	for name, value := range r.Fields {
		message[name] = value
	}
	inTime := p.startClock()
	err = p.talk(message, r, reply)
	switch failed, isPythons := errors.AsType[*Error](err); {
	case !inTime():
		p.Close()
		return &Error{Text: p.lastStack(), Hung: true, Lost: launch.ErrLost}
	case err == nil, isPythons && failed.Lost == nil:
		return err
	case !errors.Is(err, errPipe):
		p.kill()
	}
	p.Close()
	switch {
	case p.interrupted() != nil:
		return p.interrupted()
	case errors.Is(err, errPipe):
		return &Error{Text: fmt.Sprintf("Python ended (%v); check what it printed%s", p.state, p.lastStack()), Lost: launch.ErrLost}
	}
	return err
}

func (p *Process) talk(message fields, r request, reply any) error {
	text, err := json.Marshal(message)
	if err != nil {
		return err
	}
	pipe := pipeWriter{p.requests}
	if _, err := pipe.Write(append(text, '\n')); err != nil {
		return err
	}
	if r.send != nil {
		if err := r.send(pipe); err != nil {
			return err
		}
	}
	var problem struct {
		Error      *string
		IsMachines bool `json:"is_machines"`
		CUDA       int
	}
	line, err := p.reader.ReadBytes('\n')
	if err != nil || json.Unmarshal(line, &problem) != nil {
		return errPipe
	}
	if problem.Error != nil {
		failed := &Error{Text: *problem.Error, IsMachines: problem.IsMachines}
		if cuda := (&launch.Error{Code: problem.CUDA}); launch.KillsContext(cuda) {
			failed.Lost, failed.IsMachines = cuda, false
		}
		return failed
	}
	if _, err := io.ReadFull(p.reader, r.payload); err != nil {
		return errPipe
	}
	return json.Unmarshal(line, reply)
}

// pipeWriter tells Python's failures from those of what is being written.
type pipeWriter struct{ io.Writer }

func (w pipeWriter) Write(data []byte) (int, error) {
	if _, err := w.Writer.Write(data); err != nil {
		return 0, errPipe
	}
	return len(data), nil
}

// startClock has Python write its stack and die just before the time is up, when this process would be
// killed with it. inTime stops the clock.
func (p *Process) startClock() (inTime func() bool) {
	var left time.Duration
	if p.TimeLeft != nil {
		left = p.TimeLeft()
	}
	if left == 0 {
		return func() bool { return true }
	}
	const toWrite, toReport = 50 * time.Millisecond, 250 * time.Millisecond
	return time.AfterFunc(max(left/2, left-toReport), func() {
		_ = p.child.Signal(syscall.SIGUSR1)
		time.Sleep(toWrite)
		p.kill()
	}).Stop
}

var framePattern = regexp.MustCompile(`(?m)^  File "(.*)", line \d+ in .*$`)

// lastStack returns the user's frames at which Python crashed or hung, as lines to follow a message.
func (p *Process) lastStack() string {
	text, _ := io.ReadAll(io.NewSectionReader(p.stack, 0, 1<<20))
	var frames []string
	for _, frame := range framePattern.FindAllStringSubmatch(string(text), -1) {
		isLibrary := func(folder string) bool { return strings.HasPrefix(frame[1], folder) }
		if !slices.ContainsFunc(p.libraries, isLibrary) && !strings.Contains(frame[1], "-packages/") {
			frames = slices.Insert(frames, 0, frame[0])
		}
	}
	if frames == nil {
		return ""
	}
	return "\nTraceback (most recent call last):\n" + strings.Join(frames, "\n")
}
