// Package workload describes work for a device, whatever its origin, and keeps its buffers.
// A built-in kernel, an experiment's variant and a user's kernel each become a Case.
package workload

import (
	"context"
	"fmt"
	"slices"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/peaks"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// MaxElements is the most elements in a buffer. It keeps every byte count far from overflow.
const MaxElements = 1 << 48

// Case is one thing to check and time.
type Case struct {
	// ID is how the runner knows the case, in every copy of it.
	ID                          string
	Experiment, Kernel, Variant string
	Params                      record.Params
	// File, Macros and Role are only copied to its result. An empty Role is a candidate's.
	File   string
	Macros []string
	Role   record.Role
	// Family parts a group: a case is only ever the reference of those with the same number.
	Family int

	Buffers []Buffer
	// Steps is the work. It is called for each set of buffers, and with none to learn the launch.
	Steps func(Addresses) []launch.Step
	// Setup, if not nil, runs before the check and before each round, untimed.
	Setup  func(Addresses) []launch.Step
	Checks []Check

	// Bytes and Flops are per launch. A zero Bytes leaves the bandwidth unknown.
	Bytes, Flops int64
	// Unit does most of the Flops. It is empty if that is not known before the case has run.
	Unit  peaks.Unit
	Timer launch.Timer
	// Repeats fixes how often a round runs Steps. With 0 the engine chooses.
	Repeats int
	// Hot keeps the case on one set of buffers whatever --cache says, where L2 is beside the point.
	Hot bool

	// OnChip means that Bytes come from a cache or shared memory, to which the memory's peak does not apply.
	OnChip bool

	// Skip, if not empty, is why the case cannot run here.
	Skip string
	// Incomplete marks a deliberate example that must leave output unwritten. It is never timed.
	Incomplete bool

	// Assumes, if not nil, is what an earlier worker found. Those trials may end a worker, and are not made again.
	Assumes []record.Assumption
	// Untimed marks a case that is there only as the reference of the others.
	Untimed bool

	// Err, if not nil, is why the case has failed before it starts: its setting does not compile, or
	// cannot be launched.
	Err error
	// User is nil for our own kernels, whose roles and Checks are known beforehand.
	User *UserCode

	Notes, Warnings record.Notes
	Metrics         map[string]float64
}

// UserCode is what is known of a user's kernel or function before it has run.
type UserCode struct {
	// Label names it among the others of its group.
	Label  string
	Size   int64 // n, or 0
	Source record.Source
	// Scalars are the values of its numeric parameters, for a reference: int64, uint64, float64 or bool.
	Scalars map[string]any
	// FloatArgs says where its floating-point parameters lie in a step's Args.
	FloatArgs []FloatArg
	// Arguments is nil if the case cannot be given others.
	Arguments Arguments
	// Recorded means that its inputs, and any Expected outputs, are those of one launch in a real program.
	// MadeRecording means that this code made that launch.
	Recorded, MadeRecording bool
	// BytesGiven means that Case.Bytes is the user's figure.
	BytesGiven bool
	// Units has, for a host function, the unit of each kernel in its file, by name.
	Units map[string]peaks.Unit
	// These mean that its kernels may store to a __device__ variable, call malloc, and ask L2 to keep lines.
	WritesVariables, UsesHeap, PinsL2 bool
	// Code is where its machine code is.
	Code Code
	// Compiles means that a call may compile code for its arguments, and KeepsData that it reads tensors of its own.
	Compiles, KeepsData bool
	// Origin is for the frontend, which may have to tell a reference more than the buffers do.
	Origin any
	// Load puts the code on the device, and gives c the Steps and the Setup that reach it. A function that
	// returns its results gets buffers for them now, and so is called. Trial is then the substitute to
	// announce, if cudakit chose the arguments.
	Trial string
	Load  func(ctx context.Context, w *Workspace, c *Case) error
	// StartDelayed, if not nil, begins to compile what LoadDelayed will load, and returns at once.
	StartDelayed func()
	// LoadDelayed and WithHold are nil until Load, and stay so where the frontend or the code has no such thing.
	// LoadDelayed may return nil. Any of the user's code that it runs is announced as the substitute trial.
	LoadDelayed func(ctx context.Context, w *Workspace, trial string) (*Delayed, error)
	// WithHold is Steps under a hold, for a function that takes a stream.
	WithHold func(Hold, Addresses) []launch.Step
	// Profile is set by Load if the code runs in another process. That process then has a profiler count
	// the next call of the user's function, and nothing around it.
	Profile func() error
	// Unset names the variables that the code reads and nothing has set. Load fills it in.
	Unset []string
	// MaybeUnset takes its place where there is host code, which may set a variable, and may launch any kernel.
	MaybeUnset []Variable
}

// Load returns a copy of a user's case whose code is on the device.
func (c *Case) Load(ctx context.Context, w *Workspace) (*Case, error) {
	loaded := *c
	loaded.User = new(*c.User)
	loaded.Buffers = slices.Clone(c.Buffers)
	return &loaded, c.User.Load(ctx, w, &loaded)
}

// FloatArg is a floating-point parameter, or such a member of a struct that is passed by value.
type FloatArg struct {
	Param  int
	Offset int64
	Type   dtype.Type
}

// Variable is a __constant__ or __device__ variable.
type Variable struct {
	Name    string
	Address launch.Address
	Bytes   int64
}

// Code is a user's compiled code.
type Code struct {
	Path   string // of a cubin, or of a library that has several
	Symbol string // empty for a host function
	// Spills has the bytes that each kernel of the file spills from its registers, by symbol.
	Spills map[string]int64
	// Synchronization has each kernel's PTX opcodes for barriers and asynchronous work, by symbol.
	Synchronization map[string][]string
	Library         string // the shared library of a host function
	// InChild means that a child of the worker runs it, as Python does.
	InChild bool
}

// Pointer is what a user's signature and flags say of a buffer.
type Pointer struct {
	// Peer is the same for the buffers that mean the same in all the kernels compared.
	Peer           string
	Const, Scratch bool
	// Fixed means that no other contents will do: its elements are not numbers of one type, or a
	// --setup function has seen them.
	Fixed bool
	// Guessed means that the user said nothing of its contents, and DefaultRange that its random
	// values lie in a range that cudakit chose.
	Guessed, DefaultRange bool
	Expected              *Expected
	// Extent, if not 0, is how many of its elements are known to be its own. The rest may be other arrays of a pool.
	Extent int64
	// Unordered means that its elements may come in any order.
	Unordered bool
	// Stride is the size of what the pointer points to, or 0 if a caller could not offset it.
	Stride int64
	// Spec is the user's --arg for it, and Length is the part of that after the colon. Both may be empty.
	Spec, Length string

	// IsTensor means that the function is told its shape and strides, and Strided that it is not to be contiguous.
	IsTensor, Strided bool
	// Supplied is its name among the values of --inputs, and Returned its place in what the function returns.
	Supplied, Returned string
	// Uncounted keeps an argument that a function returns from counting twice among the bytes that move.
	Uncounted bool
	// LeftAloneBy is the reference, if that is why it is Const.
	LeftAloneBy string
}

// Expected is an --expect file.
type Expected struct {
	Content Content
	Type    dtype.Type
	Path    string
}

// Addresses gives the address of each buffer by its name.
type Addresses map[string]launch.Address

// Role is what a kernel does to a buffer.
type Role int

// The roles.
const (
	Input   Role = iota
	Output       // starts poisoned, and every element must be written
	InOut        // read and written, so it is restored before each round
	Written      // written, perhaps in part, and never read
	Unused
)

// Buffer is an array that a case works on.
type Buffer struct {
	Name    string
	Type    dtype.Type
	Shape   []int64
	Role    Role
	Content Content // what it holds at the start; nil is Poison
	Memory  launch.Memory
	View    View
	Pointer // zero for our own kernels
}

// Count is the number of elements.
func (b Buffer) Count() int64 {
	count := int64(1)
	for _, extent := range b.Shape {
		count *= extent
	}
	return count
}

// Bytes is the buffer's size.
func (b Buffer) Bytes() int64 { return b.Count() * int64(b.Type.Size()) }

// IsWritten reports whether the kernel changes the buffer.
func (b Buffer) IsWritten() bool { return b.Role == Output || b.Role == InOut || b.Role == Written }

// IsRead reports whether the result depends on what the buffer holds.
func (b Buffer) IsRead() bool { return b.Role == Input || b.Role == InOut }

func (b Buffer) content() Content {
	if b.Content == nil {
		return Poison
	}
	return b.Content
}

// ContentKey is equal, even between processes, for buffers that start with the same values. An array that
// cudakit does not generate is known by its Spec.
func (b Buffer) ContentKey() string {
	key := fmt.Sprintf("%v %v %s", b.Type, b.Shape, b.Spec)
	switch b.Content.(type) {
	case Filled, Repeated, Random, Ramp:
		key += fmt.Sprintf(" %#v", b.Content)
	}
	return key
}

// BytesMoved is the least traffic that the roles imply: every buffer read once and written once.
func BytesMoved(buffers []Buffer) int64 {
	var total int64
	for _, b := range buffers {
		if b.IsRead() {
			total += b.Bytes()
		}
		if b.IsWritten() {
			total += b.Bytes()
		}
	}
	return total
}

// Buffer returns the case's buffer of that name.
func (c *Case) Buffer(name string) (Buffer, bool) {
	for _, b := range c.Buffers {
		if b.Name == name {
			return b, true
		}
	}
	return Buffer{}, false
}

// Result returns the buffer that stands for the case's output: the first checked, else the first
// written.
func (c *Case) Result() (Buffer, bool) {
	if len(c.Checks) > 0 {
		return c.Buffer(c.Checks[0].Buffer)
	}
	for _, b := range c.Buffers {
		if b.IsWritten() && b.Expected != nil {
			return b, true
		}
	}
	for _, b := range c.Buffers {
		if b.IsWritten() && !b.Scratch {
			return b, true
		}
	}
	return Buffer{}, false
}

// MainLaunch returns the case's first launch, if it has one.
func (c *Case) MainLaunch() (launch.Step, bool) {
	if c.Steps != nil {
		for _, step := range c.Steps(nil) {
			if step.Kernel != nil {
				return step, true
			}
		}
	}
	return launch.Step{}, false
}

// SetupSteps returns Setup's steps, if any.
func (c *Case) SetupSteps(at Addresses) []launch.Step {
	if c.Setup == nil {
		return nil
	}
	return c.Setup(at)
}

// SkipReason says why the case cannot run on the executor that it was planned for, or is empty.
func (c *Case) SkipReason() string {
	if step, launches := c.MainLaunch(); c.Skip == "" && launches && step.Kernel.Needs != "" {
		return "needs " + step.Kernel.Needs + ", which the CPU executor lacks"
	}
	return c.Skip
}
