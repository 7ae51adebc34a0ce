package bind

import (
	"context"
	"io"
	"slices"
	"syscall"
	"time"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// hostReference is a function that runs on the CPU, as a verify.Spreader.
type hostReference struct {
	*binding
	// setUpWith is the argumentsKey of its own --setup, if it has one.
	setUpWith string
	// worthSpreading means that its latest call kept one core busy for longer than a fork and the copies take.
	worthSpreading bool
}

func (r *hostReference) Name() string { return r.Entry.Name }

// Arguments implements verify.Function.
func (r *hostReference) Arguments() string { return r.Digest + r.argumentsKey() + r.setUpWith }

// hostCall is one call, with the inputs copied to the host between guard bands of their own.
type hostCall struct {
	w       *workload.Workspace
	c       *workload.Case
	code    *Loaded
	outputs []workload.Buffer
	// results has the outputs' bytes, if the call runs in another process.
	results io.ReadCloser
}

func (r *hostReference) prepare(ctx context.Context, inputs []workload.Buffer) (*hostCall, error) {
	cpu, err := launch.CPU().Open(launch.Properties{})
	if err != nil {
		return nil, err
	}
	call := &hostCall{w: workload.NewWorkspace(cpu, workload.DefaultGuardBytes, nil)}
	// Find the copy of the code that was set up with this setting's arguments.
	call.code, err = r.Load(call.w)
	for err == nil && r.setUpWith != "" && call.code.setUpFor != nil && call.code.setUpWith != r.setUpWith {
		call.code, err = call.code.Next(call.w)
	}
	if err != nil {
		return nil, err
	}
	step := r.step()
	step.Function = call.code.Function(r.Entry, true)
	call.c = &workload.Case{Buffers: r.buffers(), Steps: r.steps(step)}
	for i := range call.c.Buffers {
		b := &call.c.Buffers[i]
		at := slices.IndexFunc(inputs, func(input workload.Buffer) bool { return input.Peer == b.Peer })
		if at < 0 {
			continue
		}
		input := inputs[at]
		if r.arrays[i].untyped {
			b.Type = input.Type
		}
		b.Shape = input.Shape
		b.Content = workload.Converted{Content: input.Content, From: input.Type}
		if !b.Const && !input.Const {
			call.outputs = append(call.outputs, *b)
		}
	}
	err = call.w.Add(call.c.Buffers)
	if err == nil {
		err = call.w.Reset(ctx, call.c.Buffers)
	}
	if err != nil {
		call.Close()
		return nil, err
	}
	return call, nil
}

// Call implements verify.Function.
func (r *hostReference) Call(ctx context.Context, inputs []workload.Buffer, keep func(workload.Buffer) error) error {
	const forkTime = 15 * time.Millisecond
	start := time.Now()
	call, err := r.prepare(ctx, inputs)
	if err != nil {
		return err
	}
	defer call.Close()
	copying, busyBefore := time.Since(start), processorTime()
	if err := call.w.Launch(call.c, workload.Activity{}); err != nil {
		return err
	}
	took := time.Since(start) - copying
	usesOneCore := processorTime()-busyBefore < took*3/2
	r.worthSpreading = usesOneCore && took > forkTime+copying
	return call.keepOutputs(keep)
}

// processorTime is that of all this process's threads so far.
func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// Start implements verify.Spreader.
func (r *hostReference) Start(ctx context.Context, inputs []workload.Buffer) (verify.Started, error) {
	if !r.worthSpreading {
		return nil, nil
	}
	call, err := r.prepare(ctx, inputs)
	if err != nil {
		return nil, err
	}
	args := call.c.Steps(call.w.Addresses(call.c.Buffers, 0))[0].Args
	if call.code.Fork != nil {
		call.results, _ = call.code.Fork(r.Entry, args, call.written()) // if it cannot, it is called here in turn
	}
	if call.results == nil {
		call.Close()
		return nil, nil
	}
	return call, nil
}

// written returns the memory that the function may have written, with the guard bands.
func (call *hostCall) written() (spans []launch.Range) {
	for _, b := range call.outputs {
		spans = append(spans, launch.Range{Address: call.w.Address(b).Offset(-workload.DefaultGuardBytes), Bytes: b.Bytes() + 2*workload.DefaultGuardBytes})
	}
	return spans
}

// Finish implements verify.Started.
func (call *hostCall) Finish(ctx context.Context, keep func(workload.Buffer) error) error {
	defer context.AfterFunc(ctx, func() { call.results.Close() })()
	part := make([]byte, 1<<20)
	for _, span := range call.written() {
		for done := int64(0); done < span.Bytes; done += int64(len(part)) {
			raw := part[:min(int64(len(part)), span.Bytes-done)]
			if _, err := io.ReadFull(call.results, raw); err != nil {
				return failure.Wrong.Errorf("it failed, crashed or did not finish")
			}
			if err := call.w.Device.Upload(span.Address.Offset(done), raw); err != nil {
				return err
			}
		}
	}
	return call.keepOutputs(keep)
}

func (call *hostCall) keepOutputs(keep func(workload.Buffer) error) error {
	if err := call.w.CheckGuards(call.c.Buffers); err != nil {
		return err
	}
	for _, b := range call.outputs {
		b.Content = call.w.Current(b)
		if err := keep(b); err != nil {
			return err
		}
	}
	return nil
}

// Close implements verify.Started.
func (call *hostCall) Close() {
	if call.results != nil {
		call.results.Close()
	}
	call.w.Close()
}
