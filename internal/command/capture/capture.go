// Package capture saves one launch from an unchanged program, and proves the file by replaying it.
package capture

import (
	"context"
	"fmt"
	"io"

	"cudakit/internal/base/atomicfile"
	"cudakit/internal/base/capturefile"
	"cudakit/internal/base/failure"
	"cudakit/internal/command/trace"
	"cudakit/internal/result/record"
	"cudakit/internal/run/runner"
	"cudakit/internal/toolkit/inject"
	"cudakit/internal/toolkit/nvcc"
)

// Options say what to capture.
type Options struct {
	Program inject.Program
	Kernel  string // a part of its name, or empty for the costliest
	// Launch counts that kernel's launches from 1. With 0, it is the first of 1, 2, 4, 8 and so on that changes memory.
	Launch   int64
	Stop     bool // kill the program once the launch is saved
	MaxBytes int64
	Out      *atomicfile.File
	Notice   func(string)
	Runner   *runner.Runner // for the replay

	kernelIsSymbol bool // since the trace chose it
}

// Result describes a capture that was saved.
type Result struct {
	Kernel      string             `json:"kernel"`
	Symbol      string             `json:"symbol"`
	Launch      int64              `json:"launch"`
	Device      capturefile.Device `json:"device"`
	Grid        [3]int64           `json:"grid"`
	Block       [3]int64           `json:"block"`
	MemoryBytes int64              `json:"memory_bytes"`
	FileBytes   int64              `json:"file_bytes"`
	Replay
}

// Run runs the program. If it succeeds the file is in place, though perhaps not proved.
func Run(ctx context.Context, o Options) (*Result, error) {
	if o.Out.IsStream() {
		return nil, failure.Input.Errorf("--out is not a plain file, and a capture is read back to prove it; give a file's name")
	}
	o.Out.MakePrivate()
	library, err := inject.Compile(ctx, "capture/capture.cpp", "capturing a launch")
	if err != nil {
		return nil, err
	}
	if o.Kernel == "" {
		o.kernelIsSymbol = true
		if o.Kernel, err = costliest(ctx, o); err != nil {
			return nil, err
		}
	}
	s, err := newRecorder(o).run(ctx, library)
	if err != nil {
		return nil, err
	}
	replayed, err := newProver(ctx, o, s).prove()
	if err != nil {
		return nil, err
	}
	info, err := o.Out.OS().Stat()
	if err == nil {
		err = o.Out.Commit()
	}
	if err != nil {
		return nil, err
	}
	return &Result{
		Kernel: nvcc.KernelName(s.Symbol), Symbol: s.Symbol, Launch: s.Launch, Device: s.Device, Grid: s.Grid, Block: s.Block,
		MemoryBytes: s.Bytes(), FileBytes: info.Size(), Replay: replayed,
	}, nil
}

// costliest runs the program once, and returns a kernel's symbol.
func costliest(ctx context.Context, o Options) (string, error) {
	o.Notice("with no --kernel the program runs twice: first to find its costliest kernel, and then to capture it")
	if input, ok := o.Program.Stdin.(io.Seeker); ok {
		if start, err := input.Seek(0, io.SeekCurrent); err == nil { // not a pipe or a terminal
			defer func() { _, _ = input.Seek(start, io.SeekStart) }()
		}
	}
	var r record.Record
	exit, err := trace.Run(ctx, o.Program, &r)
	switch {
	case err != nil:
		return "", err
	case exit.Interrupted:
		return "", context.Canceled
	case len(r.Trace.Kernels) == 0:
		return "", noKernel(exit)
	}
	kernel := r.Trace.Kernels[0] // even if the program failed, as one that is being debugged does
	o.Notice(fmt.Sprintf("the costliest kernel is %s, with %.0f%% of the time on the GPU", kernel.Name, 100*kernel.Share))
	return kernel.Symbol, nil
}
