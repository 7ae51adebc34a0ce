package bind

import (
	"context"
	"slices"

	"cudakit/internal/base/abi"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// Delayed is an entry's delayed build, on the device. Binding fills in its Setup and Steps.
type Delayed struct {
	workload.Delayed
	Code *Loaded
}

// loadDelayed implements workload.UserCode.LoadDelayed. The second copy of the code has variables of its
// own, so --setup is called in it too.
func (b *binding) loadDelayed(ctx context.Context, w *workload.Workspace, trial string) (*workload.Delayed, error) {
	activity := workload.Activity{Kind: workload.SettingUp, Substitute: trial}
	delayed, err := b.LoadDelayed(w, activity)
	if delayed == nil || err != nil {
		return nil, err
	}
	c := &workload.Case{User: &workload.UserCode{}}
	if err := b.attach(ctx, w, delayed.Code, c, activity); err != nil {
		return nil, err
	}
	delayed.Setup, delayed.Steps = c.Setup, c.Steps
	return &delayed.Delayed, nil
}

// withHold returns workload.UserCode.WithHold for a copy of the code. A stream that has a default is
// passed too, unless it follows another parameter that is left to its default.
func (b *binding) withHold(code *Loaded) func(workload.Hold, workload.Addresses) []launch.Step {
	count := b.passed
	for count < len(b.Params) && b.Params[count].Type.Kind == abi.Stream {
		count++
	}
	isStream := func(p abi.Param) bool { return p.Type.Kind == abi.Stream }
	if code.Held == nil || !b.isFunction() || !slices.ContainsFunc(b.Params[:count], isStream) {
		return nil
	}
	return func(hold workload.Hold, at workload.Addresses) []launch.Step {
		step := b.step()
		step.Function = code.Held(b.Entry, hold)
		steps := b.steps(step)(at)
		steps[0].Args = append(steps[0].Args, make([][]byte, count-b.passed)...) // the frontend supplies streams
		return steps
	}
}
