// Package measure is the engine, which takes a group of cases through these stages:
//
//  1. Load each case's code, and allocate its buffers.
//  2. Verify it (package verify), and export its output.
//  3. Time those that passed, interleaved (timing.go). C takes one sample; warm-up, turns and stopping are here.
//  4. Time a user's kernel again on fresh buffers if it is faster on used ones (fresh.go).
//  5. Verify it again.
//
// docs/measurement.md explains the method.
package measure

import (
	"time"

	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
)

// methodVersion changes when the engine would read the same kernel differently.
const methodVersion = 2

// MaxRounds bounds a record's size.
const MaxRounds = 1000

// Options say how cases are checked and timed.
type Options struct {
	Verify     verify.Options
	GuardBytes int64
	Hot        bool
	// MaxTime is the budget for warming up and sampling one case.
	MaxTime time.Duration
	// StretchForInterval lets a slow kernel pass MaxTime until it has rounds enough to be compared.
	StretchForInterval bool
	// Precision ends sampling once half the median's interval is that fraction of it.
	Precision float64
	// Rounds, if not 0, takes exactly that many whatever MaxTime and Precision say.
	Rounds int
	// Timeout, if not 0, is the limit that the Watcher puts on a case's rounds. The budget stays within it.
	Timeout time.Duration
	Energy  bool
	// Warm means that earlier work has kept the GPU busy, so one round of warm-up is enough.
	Warm bool
	// CheckOnly times nothing.
	CheckOnly bool
}

// DefaultOptions returns the defaults of `bench` on a GPU.
func DefaultOptions() Options {
	return Options{Verify: verify.Options{Depth: verify.Sample}, GuardBytes: workload.DefaultGuardBytes, MaxTime: 500 * time.Millisecond, Precision: 0.005}
}

// Method returns the options as a record keeps them.
func (o Options) Method() *record.Method {
	if o.CheckOnly {
		return nil
	}
	method := &record.Method{
		Version: methodVersion, Verify: string(o.Verify.Depth), MaxTimeS: o.MaxTime.Seconds(),
		Precision: o.Precision, Confidence: record.Confidence,
	}
	if o.Rounds != 0 {
		method.Rounds = &o.Rounds
	}
	return method
}
