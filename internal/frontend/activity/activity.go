// Package activity times a call by CUPTI's records of its work on the GPU, whichever streams that is on.
package activity

import (
	"context"

	"cudakit/internal/launch"
	"cudakit/internal/toolkit/hostcall"
	"cudakit/internal/toolkit/nvcc"
)

// Timer adds launch.Activity to a device's timers. Until it is started, it takes the host's time.
type Timer struct {
	// OnHost means that the device's work is the host's, as in tests, so that there is nothing to trace.
	OnHost bool
	tracer *hostcall.Tracer
}

// Start loads the toolkit's CUPTI, once.
func (t *Timer) Start(ctx context.Context, gpu nvcc.GPU) error {
	if t.OnHost || t.tracer != nil {
		return nil
	}
	compiler, err := nvcc.FindFor(gpu)
	if err != nil {
		return err
	}
	path, err := compiler.FindCUPTI(ctx)
	if err != nil {
		return err
	}
	t.tracer, err = hostcall.OpenTracer(path)
	return err
}

// Wrap returns the device with this timer.
func (t *Timer) Wrap(device launch.Device) launch.Device { return tracedDevice{device, t} }

type tracedDevice struct {
	launch.Device
	timer *Timer
}

func (d tracedDevice) NewSampler(setup, timed []launch.Step, timer launch.Timer) (launch.Sampler, error) {
	isCall := len(timed) == 1 && timed[0].Kind == launch.CallFunction
	if !isCall && timer != launch.Activity {
		return d.Device.NewSampler(setup, timed, timer)
	}
	s := sampler{device: d.Device, tracer: d.timer.tracer, timed: unchecked(timed[0]), holds: timer == launch.HeldActivity}
	s.traces = timer != launch.Host && !d.timer.OnHost && (s.tracer != nil || s.timed.Remote != nil)
	for _, step := range setup {
		s.setup = append(s.setup, unchecked(step))
	}
	return s, nil
}

// unchecked leaves out what a remote function's process does for a check.
func unchecked(step launch.Step) launch.Step {
	if step.Remote != nil {
		step.Function = step.Remote.Time
	}
	return step
}
