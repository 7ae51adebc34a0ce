// Package explain says how far a timed case is from its limit, why, and on which line.
//
//  1. The case is launched once more under Nsight Compute, which counts what each launch and each
//     instruction does (profile.go). Meanwhile nvdisasm gives each instruction's line (lines.go).
//  2. The counts become bytes, operations and a share of each of the GPU's limits (kernel.go).
//  3. Each rule looks for one kind of waste, and estimates what it costs (findings.go, *_rules.go).
//  4. Without counters, the timing, the launch and the machine code stand in (uncounted.go).
//  5. The result gets the three worst findings, and a description of each kernel (conclude.go).
package explain

import (
	"context"
	"sync"

	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/toolkit/ncu"
	"cudakit/internal/toolkit/nvcc"
)

// Subject is what must be known of a case, beside its result.
type Subject struct {
	Device launch.Properties
	// Code is zero for a built-in, and Files are the user's as they were typed.
	Code  workload.Code
	Files []string
}

// Explainer explains the cases of one run. Its zero value is ready.
type Explainer struct {
	listings map[string]func() (nvcc.Listing, error)
	// noCounters is set once ncu has failed in a way that every later case would meet.
	noCounters error
}

// evidence is what the tools gave for one case, and why they gave no more.
type evidence struct {
	profiles                []*profile
	listing                 nvcc.Listing
	countersErr, listingErr error
}

// Explain adds findings and an explanation to a timed result. Trouble with a tool only makes those
// say less, so the error is that of ctx.
func (x *Explainer) Explain(ctx context.Context, r *record.Result, s Subject, launch Launcher) error {
	if !s.Device.GPU {
		r.Findings = []record.Finding{}
		r.Explanation = &record.Explanation{Unseen: []string{"the CPU backend has no limits or counters to explain; use a machine with a GPU"}}
		return nil
	}
	disassembled := x.disassemble(ctx, s.Code.Path)
	seen := evidence{countersErr: x.noCounters}
	if x.noCounters == nil {
		seen.profiles, seen.countersErr = collect(ctx, r, s, launch)
	}
	if ncu.Unavailable(seen.countersErr) {
		x.noCounters = seen.countersErr
	}
	seen.listing, seen.listingErr = disassembled()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	conclude(r, s, seen)
	return nil
}

// disassemble starts on a file, once, and returns the function that waits for it.
func (x *Explainer) disassemble(ctx context.Context, path string) func() (nvcc.Listing, error) {
	if path == "" {
		return func() (nvcc.Listing, error) { return nil, nil }
	}
	if x.listings == nil {
		x.listings = map[string]func() (nvcc.Listing, error){}
	}
	if x.listings[path] == nil {
		x.listings[path] = sync.OnceValues(func() (nvcc.Listing, error) { return nvcc.Disassemble(ctx, path) })
		go x.listings[path]() //nolint:errcheck // whoever waits gets the error
	}
	return x.listings[path]
}
