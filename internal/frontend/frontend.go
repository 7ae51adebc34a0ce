// Package frontend says what a frontend is: something that turns what a user has into cases for the engine.
// The frontends are in the folders below. docs/architecture.md says how to add one.
package frontend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"cudakit/internal/base/npy"
	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend/activity"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// Frontend makes cases for one device. It lasts as long as its process, and so may keep what it has loaded.
type Frontend interface {
	// Validate refuses what is wrong with a request, as far as that shows without a device or a compiler.
	Validate(Request) error
	// Build compiles what Plan will need, and returns a hash of the sources. It makes no CUDA call, and
	// may be called from many goroutines.
	Build(context.Context, Request) (sha256 string, err error)
	// Prepare starts what the cases will need beside their code. Plan does so too, if it has not been done.
	Prepare(context.Context, Request) error
	// Plan returns the cases. It launches nothing, so that a mistake in a sweep shows before any of it runs.
	Plan(context.Context, Request) ([]Group, error)
	Close()
}

// Request is what to make cases of: a built-in, experiments, or a user's Source.
type Request struct {
	Builtin     string
	Experiments []string
	Params      map[string]string

	Source *Source
	// Search is set if Source is one setting of many.
	Search *Search
	// Old, if not nil, puts each case's earlier version in its group.
	Old *Version

	// Backend is the one that the user asked for, if any.
	Backend string
	// Hot means that the cases are to find their data in L2.
	Hot bool
	// One refuses a sweep.
	One bool
	// Timed and Checked say what will be done with the cases, so that nothing is started in vain.
	Timed, Checked bool
	// ForCheck means that the command is one that times nothing. Unlike Timed, it is the same in all its workers.
	ForCheck bool
}

// ErrSeveral is the error of a sweep where Request.One is set.
var ErrSeveral = errors.New("run takes one file, one kernel and one value for each flag; use `cudakit bench` to sweep or compare")

// ErrNoSetting is the error of conditions that nothing meets.
var ErrNoSetting = errors.New("--where leaves no case to run; loosen it, or give the flags more values")

// Setting is one case of a search.
type Setting struct {
	Source
	Search
	// Params, if not nil, are those of a built-in, and Source is empty.
	Params map[string]string
}

// Label is the file, and the macros that set the setting apart.
func (s Setting) Label() string { return strings.Join(slices.Concat(s.Subjects()[:1], s.Swept), " ") }

// ChangesReference reports whether it has a reference in C++, and macros that other settings define differently.
func (s Setting) ChangesReference() bool {
	_, _, isPython := PythonReference(s.Reference)
	return s.Reference != "" && !isPython && slices.ContainsFunc(s.Swept, func(swept string) bool { return !strings.HasPrefix(swept, "-") })
}

// Search is what a setting must know of the others.
type Search struct {
	// Swept are its flags from --try-flag, and then its macros that others define differently, as NAME=VALUE.
	Swept []string
	// TunedArgs are the names of the --arg that the search chooses.
	TunedArgs []string
	// ReferenceDefines and ReferenceFlags are the same for all settings, so that one which spoils the
	// reference too cannot pass.
	ReferenceDefines, ReferenceFlags []string
	// OwnReference puts the setting's own macros in place of ReferenceDefines.
	OwnReference bool
}

// Group is cases that get the same inputs, and are compared with the first.
type Group struct {
	Cases []*workload.Case
	// Reference is the user's --reference for those inputs, or nil.
	Reference verify.Function
	// Baseline is the Reference as a case, if its time is worth showing beside the others'.
	Baseline *workload.Case
	// MaxTime, if not 0, shortens the default budget of each case.
	MaxTime time.Duration

	byMacros map[string]verify.Function
}

// AddReference gives the cases with those macros a reference of their own. The first becomes the Reference.
func (g *Group) AddReference(macros []string, f verify.Function) {
	if g.byMacros == nil {
		g.Reference, g.byMacros = f, map[string]verify.Function{}
	}
	g.byMacros[fmt.Sprintf("%q", macros)] = f
}

// ReferenceOf returns a case's reference, or nil. An old version gets that of the present one.
func (g *Group) ReferenceOf(c *workload.Case) verify.Function {
	if c.Role == record.RoleOld {
		present := slices.IndexFunc(g.Cases, func(other *workload.Case) bool { return other.Role != record.RoleOld && other.Variant == c.Variant })
		c = g.Cases[max(0, present)]
	}
	return cmp.Or(g.byMacros[fmt.Sprintf("%q", c.Macros)], g.Reference)
}

// UseTimer gives all the cases one timer.
func UseTimer(groups []Group, timer launch.Timer) {
	for _, g := range groups {
		for _, c := range g.Cases {
			c.Timer = timer
		}
	}
}

// Target is what a compiler must know of a device.
type Target struct {
	Device launch.Properties
	Driver launch.Version
}

// Host is what the runner lends a frontend. Validate needs none of it, and Build only the first three.
type Host struct {
	Target
	Pool *Pool
	// Notice tells the user at once, and Warn through the record.
	Notice func(string)
	Warn   func(record.Note)
	// Read, if not nil, is told of the files that the cases depend on, such as headers.
	Read func(paths ...string)

	Table launch.Table
	// Open returns the device. StartContext starts to make its context, which takes as long as a small compile.
	Open         func() (launch.Device, error)
	StartContext func()
	Arrays       *npy.Files
	// Timer times the cases whose work is not just launches that cudakit makes itself.
	Timer *activity.Timer

	// Memory is the device's, once it is open.
	Memory *launch.Allocations
	// Importing puts a time limit on user's code that belongs to no case, until the function is called.
	Importing func(what string) (done func())
	// TimeLimit returns what is left of the present limit, or 0, and the message for passing it.
	TimeLimit func() (left time.Duration, overdue string)
	// Log takes what a process that the frontend starts prints.
	Log io.Writer
	// Helpers, if the frontend sets it, returns the PIDs of its processes that also use the device.
	Helpers func() []int
}

// Ordinal is the device as a user's code knows it. It is -1 where the device's memory is the host's, as in tests.
func (h *Host) Ordinal() int {
	if !h.Table.OnGPU() {
		return -1
	}
	return h.Device.Index
}
