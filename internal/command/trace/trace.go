// Package trace runs a user's program, and adds up the time of its kernels, copies and fills.
package trace

import (
	"context"
	"time"

	"cudakit/internal/result/record"
	"cudakit/internal/toolkit/inject"
)

// Run puts the program's Trace in r, with its devices and warnings, unless the program could not be started.
// The error is not about how the program ended.
func Run(ctx context.Context, program inject.Program, r *record.Record) (inject.Exit, error) {
	if err := program.Validate(); err != nil {
		return inject.Exit{}, err
	}
	library, err := inject.Compile(ctx, "trace/trace.cpp", "tracing a program")
	if err != nil {
		return inject.Exit{}, err
	}
	totals := newTotals()
	started := time.Now()
	exit, err := program.Run(ctx, library, func(message []byte, _ *inject.Connection) { totals.read(message) })
	seconds := time.Since(started).Seconds()
	if err != nil {
		return exit, err
	}
	r.Backend = record.BackendCUDA
	r.Trace = &record.Trace{Program: program.Args, ExitCode: exit.Code, Seconds: seconds}
	return exit, totals.conclude(r)
}
