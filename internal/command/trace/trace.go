// Package trace runs a user's program, and adds up the time of its kernels, copies and fills.
package trace

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"cudakit/internal/base/failure"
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
	socket, stop, err := listen(totals.read)
	if err != nil {
		return inject.Exit{}, failure.Machine.Errorf("cannot make a socket for the trace: %w; set TMPDIR to a writable folder", err)
	}
	started := time.Now()
	exit, err := program.Run(ctx, library, "CUDAKIT_TRACE_SOCKET="+socket)
	seconds := time.Since(started).Seconds()
	stop()
	if err != nil {
		return exit, err
	}
	r.Backend = record.BackendCUDA
	r.Trace = &record.Trace{Program: program.Args, ExitCode: exit.Code, Seconds: seconds}
	return exit, totals.conclude(r)
}

// Costliest runs the program, and returns the kernel with the longest total time.
func Costliest(ctx context.Context, program inject.Program) (record.Traced, error) {
	var r record.Record
	exit, err := Run(ctx, program, &r)
	switch {
	case err != nil:
		return record.Traced{}, err
	case exit.Interrupted:
		return record.Traced{}, context.Canceled
	case len(r.Trace.Kernels) > 0: // even if it failed, as a program that is being debugged does
		return r.Trace.Kernels[0], nil
	case exit.Code != 0:
		return record.Traced{}, fmt.Errorf("%w, and launched no kernel", exit.Err())
	}
	return record.Traced{}, failure.Input.Errorf("the program launched no kernel; give it arguments that make it use the GPU")
}

// listen gives each message to read, one at a time. stop returns once all that were sent before it have been read.
func listen(read func(message []byte)) (path string, stop func(), err error) {
	const longestParent = 64 // a socket's path has at most 107 bytes
	parent := os.TempDir()
	if !filepath.IsAbs(parent) || len(parent) > longestParent {
		parent = "/tmp"
	}
	folder, err := os.MkdirTemp(parent, "cudakit-trace-")
	if err != nil {
		return "", nil, err
	}
	address := &net.UnixAddr{Net: "unixgram", Name: filepath.Join(folder, "socket")}
	socket, err := net.ListenUnixgram(address.Net, address)
	if err != nil {
		_ = os.RemoveAll(folder)
		return "", nil, err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		message := make([]byte, 256<<10)
		for {
			n, err := socket.Read(message)
			if err != nil || string(message[:n]) == lastMessage {
				return
			}
			read(message[:n])
		}
	}()
	return address.Name, func() {
		if _, err := socket.WriteToUnix([]byte(lastMessage), address); err != nil { // the program removed the folder
			_ = socket.Close()
		}
		<-done
		_ = socket.Close()
		_ = os.RemoveAll(folder)
	}, nil
}

const lastMessage = "end"
