package launch

import (
	"encoding/binary"
	"fmt"
	"slices"

	"cudakit/internal/base/failure"
)

// StepKind is what a Step does.
type StepKind int

// The kinds of step, in the order of ck_step_kind.
const (
	LaunchKernel StepKind = iota
	CopyBytes
	FillBytes
	WaitDevice
	WaitStream
	WaitEvent // records an event on the stream and waits for it
	PrefetchToDevice
	PrefetchToHost
	HostCopy // the CPU copies, at once, whatever the streams are doing
	CallLibrary
	// UnpinL2 makes persisting lines of L2 ordinary ones, which other data can evict. It acts at once.
	UnpinL2
	// CallFunction calls Step.Function once the steps before it have finished. It never reaches C, so
	// only package activity can time it.
	CallFunction
)

// Streams is how many streams a device offers. Only the host's timers see past stream 0.
const Streams = 4

// Step is one thing to put on a stream.
type Step struct {
	Kind     StepKind
	Stream   int
	Kernel   *Kernel
	Geometry Geometry
	Args     [][]byte
	Dst, Src Address
	Bytes    int64
	FillByte byte
	Function Function
	// Queue is Function without the wait for the device. It may be nil.
	Queue Function
	// Remote, if not nil, times a Function that runs in another process.
	Remote Remote
}

// Remote is a function whose process has a tracer and a hold of its own.
type Remote interface {
	// Time is Function, with no more than a user's program would do around the call.
	Time(args [][]byte) (microseconds float64, err error)
	Trace(args [][]byte, hold bool) (Trace, error)
}

// Function is a user's host function. It returns when its work on the device is done, with the
// microseconds that this took.
type Function func(args [][]byte) (microseconds float64, err error)

// Launch returns the step that launches a kernel. Each argument is a value of fixed size with no
// implicit padding, or its bytes. The sizes are checked against the kernel's when the step is run.
func Launch(kernel *Kernel, geometry Geometry, args ...any) Step {
	step := Step{Kind: LaunchKernel, Kernel: kernel, Geometry: geometry}
	for _, arg := range args {
		// A value with no fixed size, such as an int, yields no bytes and so fails that check.
		raw, _ := binary.Append(nil, binary.LittleEndian, arg)
		step.Args = append(step.Args, raw)
	}
	return step
}

// Call returns the step that calls a ck_library_call, which queues another library's work.
func Call(name string, function uintptr, args ...any) Step {
	step := Launch(&Kernel{Instantiation: name, Handle: Handle(function)}, Geometry{}, args...)
	step.Kind = CallLibrary
	return step
}

// Copy returns the step that copies between any two kinds of memory.
func Copy(dst, src Address, bytes int64) Step {
	return Step{Kind: CopyBytes, Dst: dst, Src: src, Bytes: bytes}
}

// Fill returns the step that sets every byte of a range of device memory.
func Fill(dst Address, value byte, bytes int64) Step {
	return Step{Kind: FillBytes, Dst: dst, FillByte: value, Bytes: bytes}
}

// On returns the step moved to another stream.
func (s Step) On(stream int) Step {
	s.Stream = stream
	return s
}

// check keeps a mistaken step from reaching C, where it would read past an argument.
func (s Step) check() error {
	if s.Stream < 0 || s.Stream >= Streams {
		return failure.Internal.Errorf("there is no stream %d; use 0 to %d", s.Stream, Streams-1)
	}
	if s.Kind != LaunchKernel {
		return nil
	}
	if s.Kernel.Needs != "" {
		return fmt.Errorf("%s needs %s, which the CPU executor lacks", s.Kernel.Instantiation, s.Kernel.Needs)
	}
	sizes := make([]int, len(s.Args))
	for i, arg := range s.Args {
		sizes[i] = len(arg)
	}
	if !slices.Equal(sizes, s.Kernel.ParameterSizes) {
		return failure.Internal.Errorf("%s takes arguments of %v bytes but was given %v", s.Kernel.Instantiation, s.Kernel.ParameterSizes, sizes)
	}
	return nil
}

// Timer is a way to time steps. The CPU executor uses the host's clock for all of them.
type Timer int

// The timers, in the order of ck_timer.
const (
	HeldGraph   Timer = iota // events around a graph, queued behind a kernel that waits for the host
	Events                   // events around the steps as they are queued
	Host                     // the host's clock, until the steps have finished
	HostEnqueue              // the host's clock, until the steps are queued
	HostGraph                // the host's clock, until a graph of the steps has finished
	// The rest are no ck_timer: a device has them only when package activity wraps it.

	Activity     // CUPTI's records, from the first start to the last end
	HeldActivity // the same, with a function's work queued behind a kernel that waits for the host
)

func (t Timer) String() string {
	return [...]string{"held-graph", "events", "host", "host-enqueue", "host-graph", "activity", "held-activity"}[t]
}

// Timing is one sample.
type Timing struct {
	Microseconds float64
	// HoldBroken means that the holding kernel gave up, so the time may include the host's.
	HoldBroken bool
	// Spans come only from the activity timers.
	Spans []Span
}

// Span is some kernels, copies or fills of one name within a Timing.
type Span struct {
	Transfer     bool // copies or fills
	Count        int
	Name         string
	Microseconds float64
}

// Sampler times one list of steps again and again, running its set-up steps before each.
type Sampler interface {
	Sample() (Timing, error)
	Close()
}
