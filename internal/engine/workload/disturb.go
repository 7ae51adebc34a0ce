package workload

import (
	"time"

	"cudakit/internal/launch"
)

// Delayed is a second build of a user's code, in which cudakit chooses when warps run and what shared
// memory holds at the start. It works on its case's buffers, and is never timed.
type Delayed struct {
	Setup, Steps func(Addresses) []launch.Step // as in Case
	// Places are the parts of the source that a Disturbance can be kept to.
	Places []Place
	// Disturb applies to the launches that follow.
	Disturb func(Disturbance) error
	// Unordered reports whether a launch since Disturb has run code that may rightly depend on the
	// schedule, as code with atomics may.
	Unordered func() (bool, error)
	// Sealed means that nothing but its arguments and the schedule can change the result: it keeps no
	// state, draws no random numbers, and runs no kernels from outside the build.
	Sealed bool
}

// Place is a point at which warps can be delayed, or a shared array.
type Place struct {
	Name    string // "after the barrier at sum.cu:12", or the array's
	IsArray bool
}

// Disturbance is what a Delayed build does in a launch. The zero value delays nothing, and starts
// shared memory with zeros.
type Disturbance struct {
	Chance float64 // that a warp is delayed at a place; less than 1
	Fill   byte    // for shared memory
	// First and Count select among the Places.
	First, Count int
}

// Hold keeps some streams waiting while a function is called with a stream that waits for no other.
type Hold struct {
	// With Own, the function's stream waits, and Copies are queued on it before the call. Without, all
	// other streams wait, and Copies run as soon as the function's stream is done.
	Own    bool
	For    time.Duration
	Copies []launch.Step
}
