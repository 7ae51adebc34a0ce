// Package bind gives the parameters of a user's kernels and functions their values, whatever language they
// are in. docs/your-kernels.md is the reference.
//
//  1. NewSweep expands the flags' lists and ranges (sweep.go).
//  2. A frontend builds the code, and describes it as a Program (this file).
//  3. Plan matches the parameters of the entries with each other (slot.go), and gives each a value (binding.go).
//  4. When a case's turn comes, its Load puts the code on the device (load.go).
package bind

import (
	"context"
	"io"

	"cudakit/internal/base/abi"
	"cudakit/internal/engine/peaks"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// Program is what a frontend has built for a Sweep.
type Program struct {
	Sweep *Sweep
	// Entries are to be compared, in this order. At least one has no Err.
	Entries []*Entry
	// References are the builds of a function for the CPU that gives the right outputs. A case gets the first with
	// its own Macros, or else the first of all. One has a Setup if a case may need it before any case has set up its build.
	References []*Entry
	// UsesName, if not nil, tells of an --arg that something else needs, although no entry has it.
	UsesName func(name string) bool
	// OtherNames are those that it is known to accept, such as parameters that keep their defaults.
	OtherNames []string
	// Inputs, if not nil, supplies some of the arguments.
	Inputs Inputs
}

// Entry is a kernel, or a function that launches its own.
type Entry struct {
	// File is as the user typed it, and so is Typed, the name. Name is how the compiler spells that.
	File, Typed, Name string
	// Variant is the file, and the macros that set this build apart from others of it.
	Variant string
	Macros  []string
	// Notes are for each of its cases.
	Notes record.Notes
	// Err is why it did not compile. Only the fields above, and Kernel, are then set.
	Err error

	// Symbol is what Loaded knows it by, and Signature is for messages.
	Symbol, Signature string
	Params            []abi.Param
	// Digest is equal for builds of a function that surely do the same.
	Digest string
	// Required counts the Params that have no default.
	Required int
	// Kernel is nil for a function.
	Kernel *Kernel
	// StartsWork is launch.Kernel's.
	StartsWork bool
	// Variables are those of its file, which --arg may set. OnlyReads has the symbols of those that it reads and
	// never writes. A function has those of any kernel that it might launch.
	Variables []abi.Variable
	OnlyReads []string
	// Recording, if not nil, gives a kernel its arguments and its launch.
	Recording *Recording
	// Setup is the function to call before it, or nil.
	Setup *Entry

	// Load puts its code on a workspace's device.
	Load func(*workload.Workspace) (*Loaded, error)
	// Attach takes the place of Load for a function that takes tensors. It is the case's own Load, and finds
	// the encoded arguments in its Steps.
	Attach func(context.Context, *workload.Workspace, *workload.Case) error
	// Origin is for one frontend to tell another of the entry.
	Origin any
	// LoadDelayed, if not nil, does the same for its delayed build, which may be nil. It announces any of the
	// user's code that this runs with the activity.
	LoadDelayed func(*workload.Workspace, workload.Activity) (*Delayed, error)
	// Unit and Built are copied to each of its cases.
	Unit  peaks.Unit
	Built workload.UserCode
}

// Kernel is what a kernel demands of its launch.
type Kernel struct {
	MaxThreads                     int      // in a block; 0 if there is no bound
	Cluster                        [3]int64 // zero if it has none
	UsesDynamicShared, Cooperative bool
}

// Loaded is code on a device. A frontend returns the same one for as long as that copy of the code lasts.
type Loaded struct {
	launch.Module
	// Function returns an entry that is a function. It is nil if there is no host code. A reference is called onCPU.
	Function func(e *Entry, onCPU bool) launch.Function
	// Queue is Function for the device, without the wait for it. It may be nil.
	Queue func(e *Entry) launch.Function
	// Held, if not nil, is Function for an entry that takes a stream, under a hold.
	Held func(*Entry, workload.Hold) launch.Function

	// Fork, if not nil, calls a reference in a copy of the process. The reader has what some ranges of memory
	// then hold, and ends early if the call fails. Closing it ends the copy.
	Fork func(e *Entry, args [][]byte, results []launch.Range) (io.ReadCloser, error)
	// Next returns a further copy of host code, with variables of its own. It is the same one each time.
	Next func(*workload.Workspace) (*Loaded, error)

	// setUpFor is the workspace in which its --setup function last ran, or nil. setUpWith has that call's arguments.
	setUpFor  *workload.Workspace
	setUpWith string
}
