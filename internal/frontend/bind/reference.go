package bind

import (
	"context"
	"slices"

	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// hostReference is a function that runs on the CPU, as a verify.Function.
type hostReference struct{ *binding }

func (r hostReference) Name() string { return r.Entry.Name }

// Call copies the inputs to the host, between guard bands of their own.
func (r hostReference) Call(ctx context.Context, inputs []workload.Buffer, keep func(workload.Buffer) error) error {
	cpu, err := launch.CPU().Open(launch.Properties{})
	if err != nil {
		return err
	}
	w := workload.NewWorkspace(cpu, workload.DefaultGuardBytes, nil)
	defer w.Close()
	step := r.step()
	code, err := r.Load(w)
	if err != nil {
		return err
	}
	step.Function = code.Function(r.Entry, true)
	c := &workload.Case{Buffers: r.buffers(), Steps: r.steps(step)}
	var outputs []workload.Buffer
	for i := range c.Buffers {
		b := &c.Buffers[i]
		at := slices.IndexFunc(inputs, func(input workload.Buffer) bool { return input.Peer == b.Peer })
		if at < 0 {
			continue
		}
		input := inputs[at]
		if r.arrays[i].untyped {
			b.Type = input.Type
		}
		b.Shape, b.Content = input.Shape, (workload.Converted{Content: input.Content, From: input.Type})
		if !b.Const && !input.Const {
			outputs = append(outputs, *b)
		}
	}
	err = w.Add(c.Buffers)
	if err == nil {
		err = w.Reset(ctx, c.Buffers)
	}
	if err == nil {
		err = w.Launch(c, workload.Activity{})
	}
	if err == nil {
		err = w.CheckGuards(c.Buffers)
	}
	for _, b := range outputs {
		if err == nil {
			b.Content = w.Current(b)
			err = keep(b)
		}
	}
	return err
}
