package bind

import (
	"context"
	"fmt"

	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// load implements workload.UserCode.Load.
func (b *binding) load(ctx context.Context, w *workload.Workspace, c *workload.Case) error {
	if b.Attach != nil {
		return b.Attach(ctx, w, c)
	}
	code, err := b.loadOwnCopy(w, b.setup)
	if err != nil {
		return err
	}
	c.User.WithHold = b.withHold(code)
	if b.LoadDelayed != nil {
		c.User.LoadDelayed = b.loadDelayed
	}
	if err := b.attach(ctx, w, code, c, workload.Activity{Kind: workload.SettingUp, Shown: true}); err != nil {
		return err
	}
	return b.setUpReference(ctx, w)
}

// attach makes a case run one copy of the entry's code.
func (b *binding) attach(ctx context.Context, w *workload.Workspace, code *Loaded, c *workload.Case, settingUp workload.Activity) (err error) {
	if err := b.setup.setUp(ctx, w, code, settingUp); err != nil {
		return fmt.Errorf("--setup: %w", err)
	}
	step := b.step()
	if b.isFunction() {
		step.Function = code.Function(b.Entry, false)
		if code.Queue != nil {
			step.Queue = code.Queue(b.Entry)
		}
	} else if step.Kernel.Handle, err = code.Kernel(b.Symbol); err != nil {
		return err
	}
	c.Steps = b.steps(step)
	if c.Setup, err = b.variableCopies(code); err != nil {
		return err
	}
	return b.findUnsetVariables(code, c.User)
}

// variableCopy gives a part of a variable the contents of a buffer.
type variableCopy struct {
	symbol, buffer string
	offset, bytes  int64
}

// variableCopies returns the steps that give the variables their values, or nil.
func (b *binding) variableCopies(module launch.Module) (func(workload.Addresses) []launch.Step, error) {
	copies, err := b.recordedVariables()
	for _, a := range b.arrays {
		if a.slot.variable != nil {
			copies = append(copies, variableCopy{a.slot.variable.Symbol, a.Name, a.slot.offset, a.Bytes()})
		}
	}
	if copies == nil || err != nil {
		return nil, err
	}
	places := make([]launch.Address, len(copies))
	for i, c := range copies {
		if places[i], err = module.Variable(c.symbol); err != nil {
			return nil, err
		}
	}
	return func(at workload.Addresses) (steps []launch.Step) {
		for i, c := range copies {
			steps = append(steps, launch.Copy(places[i].Offset(c.offset), at[c.buffer], c.bytes))
		}
		return steps
	}, nil
}
