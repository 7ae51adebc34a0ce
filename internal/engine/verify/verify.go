// Package verify decides whether a case's result is right. docs/verdicts.md says what each verdict
// proves.
//
// One of our own kernels declares its buffers' roles and its reference, and Builtin applies them. A
// user's kernel declares neither, so Group.Check takes it through these stages:
//
//  1. Launch it once, and keep its outputs (candidate.go).
//  2. Infer what it reads and writes, by launching it on other contents (roles.go).
//  3. Look for reads outside its buffers (guards.go).
//  4. Get the reference's outputs: from a file, a function or the group's first kernel (reference.go).
//  5. Compare several launches with them (judge.go, tolerance.go).
//  6. Hold back streams (stream.go), delay warps and poison shared memory (schedule.go).
//  7. Change one thing at a time, such as the inputs, and compare again (variation.go).
//  8. Give the verdict, unless the comparison could not have failed (verdict.go, update.go).
//
// After timing, Group.Recheck launches it once more.
package verify

import (
	"context"
	"slices"

	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
)

// Options say how cases are judged.
type Options struct {
	Depth Depth
	// RTol and ATol are nil for their defaults.
	RTol, ATol *float64
	EqualNaN   bool
	// Strict fails a kernel that has an assumption.
	Strict bool
	// Once launches a user's kernel only once, as a profiler needs.
	Once  bool
	Bytes ByteCount
	// NoFingerprints saves the launches that only serve a fingerprint.
	NoFingerprints bool
}

// ByteCount says how much work goes into finding the bytes that a kernel moves.
type ByteCount int

// The values of Options.Bytes.
const (
	BytesExact  ByteCount = iota // more launches show whether each input is read whole
	BytesAtMost                  // those are saved, and the count is marked as an upper bound
	BytesUnused                  // nothing is timed, so no bandwidth will be shown
)

// Outcome is what checking a case found.
type Outcome struct {
	// Buffers are the case's, with their roles.
	Buffers     []workload.Buffer
	Bytes       int64
	BytesAtMost bool

	Verdict      record.Verdict
	Unchecked    []string
	Assumes      []record.Assumption
	Inconclusive bool
	Error        *record.WorstError
	Summary      *record.Summary
	Metrics      map[string]float64
	Fingerprints []record.Fingerprint

	Notes, Warnings record.Notes

	candidate *candidate
}

// Group checks the cases that share their inputs, one after another. The first of a user's kernels
// to pass becomes the reference for what no file or function covers.
type Group struct {
	Options
	Workspace *workload.Workspace
	// Function is the user's --reference for the next case, or nil.
	Function Function
	// Leader is the label of the kernel that the user put first, which may have failed earlier.
	Leader string
	// SavedAs, if not empty, starts the names of files that keep a slow Function's outputs on these
	// inputs, for other groups and other workers.
	SavedAs string

	hasOneCase bool // so no kernel is another's reference

	screened    *screenMemory // nil until Screen is used
	firstKernel *reference
	// functions are by candidate.functionKey.
	functions map[string]*reference
	files     map[fileKey]*array
	// nearby has a group for each other choice of arguments. In those, within names that choice, and
	// trial is the activity of the trial at work.
	nearby map[string]*Group
	within string
	trial  workload.Activity
}

// Prepare starts the compiles that checking these cases will need, so that they run side by side.
func (g *Group) Prepare(cases []*workload.Case) {
	g.hasOneCase = len(cases) == 1
	if g.Depth == Off || g.Once {
		return
	}
	for _, c := range cases {
		if c.User != nil && c.User.StartDelayed != nil && c.Err == nil {
			c.User.StartDelayed()
		}
	}
}

// Check returns what it has found even with an error, which is a *workload.WrongResult for a kernel
// that is wrong. After a pass the buffers hold the inputs and outputs of the case's first launch.
func (g *Group) Check(ctx context.Context, c *workload.Case) (Outcome, error) {
	if c.User == nil {
		depth := g.Depth
		if c.Incomplete && depth == Off {
			depth = Sample // the check is its whole point
		}
		return Builtin(ctx, g.Workspace, c, depth)
	}
	k := newCandidate(g, c)
	k.makeRoom()
	err := k.check(ctx)
	if err == nil && g.firstKernel == nil && g.Depth != Off {
		g.firstKernel = k.self
		err = k.saveFromLaterKernels()
	} else {
		k.self.release()
	}
	return k.outcome(), err
}

func (k *candidate) check(ctx context.Context) error {
	if err := k.inferRoles(ctx); err != nil {
		return err
	}
	if k.Depth != Off {
		for _, stage := range []func(context.Context) error{
			k.findStrayReads, k.judgeOrExplain, k.tryStreams, k.trySchedules, k.tryVariations, k.conclude, k.failIfStrict, k.fingerprint,
		} {
			if err := stage(ctx); err != nil {
				return err
			}
		}
	}
	if err := k.findPartialReads(ctx); err != nil {
		return err
	}
	if err := k.restoreFirstLaunch(ctx); err != nil {
		return err
	}
	var err error
	k.found.Summary, err = summarise(ctx, k.w, k.c, k.Depth == Full)
	return err
}

func (k *candidate) outcome() Outcome {
	o := k.found
	o.Buffers = k.c.Buffers
	o.candidate = k
	o.Notes, o.Warnings = slices.Clip(o.Notes), slices.Clip(o.Warnings)
	if o.Verdict == record.VerifiedNone {
		o.Error = nil // a comparison that proves nothing has no error worth showing
	}
	return o
}

// Recheck launches a user's kernel once more after it was timed, on poisoned output and, if the
// reference can follow, on new inputs. It returns the outcome brought up to date.
func (g *Group) Recheck(ctx context.Context, o Outcome) (Outcome, error) {
	k := o.candidate
	if k == nil || g.Depth == Off {
		return o, nil
	}
	k.makeRoom()
	err := k.judgeAfterTiming(ctx)
	switch {
	case k.self != g.firstKernel:
		k.self.release()
	case err != nil:
		k.self.run = nil // what it gave before still stands, but it can be asked for no more
	}
	return k.outcome(), err
}
