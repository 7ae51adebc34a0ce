// Package activity times a call by CUPTI's records of its work on the GPU, whichever streams that is on.
package activity

import (
	"cmp"
	"context"
	"time"

	"cudakit/internal/base/failure"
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

// Start builds and loads the tracer, once.
func (t *Timer) Start(ctx context.Context, gpu nvcc.GPU) error {
	if t.OnHost || t.tracer != nil {
		return nil
	}
	compiler, err := nvcc.FindFor(gpu)
	if err != nil {
		return err
	}
	path, err := compiler.CompileTracer(ctx)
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
	if timer != launch.Activity {
		return d.Device.NewSampler(setup, timed, timer)
	}
	return activitySampler{d.Device, d.timer.tracer, setup, timed[0]}, nil
}

// activitySampler times one launch or call. Without a tracer, as on the CPU, it takes the host's time.
type activitySampler struct {
	device launch.Device
	tracer *hostcall.Tracer
	setup  []launch.Step
	timed  launch.Step
}

func (activitySampler) Close() {}

// startTrace also launches an empty kernel, as a trace's first launch costs the host far more than the rest.
func (s activitySampler) startTrace() error {
	empty, err := s.device.Table().Get(launch.Key{Kernel: "support", Variant: "empty"})
	if err == nil {
		err = s.tracer.Start()
	}
	if err != nil {
		return err
	}
	if err = s.device.Run(launch.Launch(empty, launch.Covering(1, 1))); err != nil {
		_, _ = s.tracer.Stop() // the launch's error is the one to report
	}
	return err
}

func (s activitySampler) Sample() (timing launch.Timing, err error) {
	if err := s.device.Run(s.setup...); err != nil {
		return timing, err
	}
	if s.tracer != nil {
		if err := s.startTrace(); err != nil {
			return timing, err
		}
	}
	start := time.Now()
	if s.timed.Kind == launch.CallFunction {
		timing.HostMicroseconds, err = s.timed.Function(s.timed.Args)
	} else {
		err = s.device.Run(s.timed)
	}
	if s.tracer == nil {
		timing.Microseconds = float64(time.Since(start).Nanoseconds()) / 1e3
		return timing, err
	}
	activities, traceErr := s.tracer.Stop()
	if err = cmp.Or(err, traceErr); err != nil {
		return timing, err
	}
	if len(activities) <= 1 {
		return timing, failure.Wrong.Errorf("%s ran nothing on the GPU; check its arguments, or give a function for the CPU to --reference", s.timed.Kernel.Instantiation)
	}
	activities = activities[1:] // the first is startTrace's
	var end uint64
	for _, a := range activities {
		end = max(end, a.End)
		timing.Spans = append(timing.Spans, launch.Span{Name: a.Name, Transfer: a.Transfer, Count: 1, Microseconds: float64(a.End-a.Start) / 1e3})
	}
	timing.Microseconds = float64(max(1, end-activities[0].Start)) / 1e3
	return s.withUntracedHostTime(timing)
}

// withUntracedHostTime calls a short function once more, as tracing adds hundreds of µs to the host's time.
func (s activitySampler) withUntracedHostTime(timing launch.Timing) (_ launch.Timing, err error) {
	const long = 20_000 // µs
	if timing.HostMicroseconds == 0 || timing.HostMicroseconds > long {
		return timing, nil
	}
	err = s.device.Run(s.setup...)
	if err == nil {
		timing.HostMicroseconds, err = s.timed.Function(s.timed.Args)
	}
	timing.HostMicroseconds = max(timing.HostMicroseconds, timing.Microseconds)
	return timing, err
}
