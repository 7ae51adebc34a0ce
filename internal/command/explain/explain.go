// Package explain says how far a timed case is from its limit, why, and on which line.
//
//  1. The case is launched once more under Nsight Compute, which counts what each launch and each
//     instruction does (profile.go). Its report has the cubins, which give each instruction's line (lines.go).
//  2. The counts become bytes, operations and a share of each of the GPU's limits (kernel.go), and the flow
//     of values tells what each instruction is for (flow.go, mix.go).
//  3. Each rule looks for one kind of waste, and estimates what it costs (findings.go, *_rules.go).
//  4. Without counters, the timing, the launch and the machine code stand in (uncounted.go).
//  5. The result gets the three worst findings, and a description of each kernel (conclude.go).
//  6. The remedies that need no edit are checked and timed as further cases (remedies.go).
package explain

import (
	"context"

	"golang.org/x/sync/errgroup"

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

// explainer explains the cases of one run. Its zero value is ready.
type explainer struct {
	// noCounters is set once ncu has failed in a way that every later case would meet.
	noCounters error
}

// evidence is what the tools gave for one case, and why they gave no more.
type evidence struct {
	profiles                []*profile
	listings                []nvcc.Listing
	countersErr, listingErr error
}

// explain adds findings and an explanation to a timed result, and returns its kernels. Trouble with a tool
// only makes those say less, so the error is that of ctx.
func (x *explainer) explain(ctx context.Context, r *record.Result, s Subject, launch Launcher) ([]explained, error) {
	if !s.Device.GPU {
		r.Findings = []record.Finding{}
		r.Explanation = &record.Explanation{Unseen: []string{"the CPU backend has no limits or counters to explain; use a machine with a GPU"}}
		return nil, nil
	}
	var report ncu.Report
	seen := evidence{countersErr: x.noCounters}
	if x.noCounters == nil {
		report, seen.countersErr = collect(ctx, r, s, launch)
	}
	if ncu.Unavailable(seen.countersErr) {
		x.noCounters = seen.countersErr
	}
	seen.profiles = profilesOf(report.Launches)
	seen.listings, seen.listingErr = disassemble(ctx, report.Cubins, s.Code.Path)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return conclude(r, s, seen), nil
}

// disassemble lists the cubins that ncu saw or, without those, the file that cudakit built, if there is one.
func disassemble(ctx context.Context, cubins [][]byte, built string) ([]nvcc.Listing, error) {
	if len(cubins) == 0 && built != "" {
		listing, err := nvcc.Disassemble(ctx, built)
		return []nvcc.Listing{listing}, err
	}
	listings := make([]nvcc.Listing, len(cubins))
	var all errgroup.Group
	for i, cubin := range cubins {
		all.Go(func() (err error) {
			listings[i], err = nvcc.DisassembleLines(ctx, cubin)
			return err
		})
	}
	return listings, all.Wait()
}
