package activity

import (
	"cmp"
	"time"

	"cudakit/internal/base/failure"
	"cudakit/internal/launch"
	"cudakit/internal/toolkit/hostcall"
)

// sampler times one launch or call. Unless it traces, it takes the host's time.
type sampler struct {
	device launch.Device
	tracer *hostcall.Tracer
	setup  []launch.Step
	timed  launch.Step

	traces, holds bool
}

func (sampler) Close() {}

func (s sampler) Sample() (launch.Timing, error) {
	if err := s.device.Run(s.setup...); err != nil {
		return launch.Timing{}, err
	}
	if !s.traces {
		return s.onHost()
	}
	trace, err := s.trace()
	if err != nil {
		return launch.Timing{}, err
	}
	work, bracket, err := splitTrace(trace.Activities)
	if err != nil {
		return launch.Timing{}, err
	}
	isHeld := trace.Held
	if isHeld && s.timed.Kernel.StartsWork {
		isHeld = isWithin(bracket, work, trace.AfterRelease)
	}
	var held *launch.Bracket
	if isHeld {
		held = &bracket
	}
	timing, worked := launch.TimeOf(work, held)
	timing.HoldBroken = timing.HoldBroken || s.holds && !isHeld
	if mayBeUnseen := s.timed.Kernel.StartsWork && !isHeld; !worked && !mayBeUnseen {
		return timing, failure.Wrong.Errorf("%s ran nothing on the GPU; check its arguments, or give a function for the CPU to --reference", s.timed.Kernel.Instantiation)
	}
	return timing, nil
}

// isWithin reports whether all the work, recorded or not, seems to lie in the bracket. Work on a
// non-blocking stream need not.
func isWithin(bracket launch.Bracket, work []launch.Traced, afterRelease time.Duration) bool {
	const hostsShare = 50 // µs, in which it releases the hold and hears of the end
	startsEarly := len(work) > 0 && work[0].Start < bracket.From
	return !startsEarly && float64(afterRelease.Microseconds()) < bracket.To-bracket.From+hostsShare
}

func (s sampler) onHost() (timing launch.Timing, err error) {
	timing.HoldBroken = s.holds
	if s.timed.Kind == launch.CallFunction {
		timing.Microseconds, err = s.timed.Function(s.timed.Args)
		return timing, err
	}
	start := time.Now()
	err = s.device.Run(s.timed)
	timing.Microseconds = float64(time.Since(start).Nanoseconds()) / 1e3
	return timing, err
}

func (s sampler) trace() (trace launch.Trace, err error) {
	if s.timed.Remote != nil {
		return s.timed.Remote.Trace(s.timed.Args, s.holds)
	}
	if err := s.tracer.Start(); err != nil {
		return trace, err
	}
	var runErr error
	trace.Held, trace.AfterRelease, runErr = s.run()
	trace.Activities, err = s.tracer.Stop()
	return trace, cmp.Or(runErr, err)
}

// run reports whether all the work was queued behind the hold, and how long the host waited after that.
func (s sampler) run() (isHeld bool, afterRelease time.Duration, err error) {
	if !s.holds || s.timed.Queue == nil {
		// An empty hold takes the cost of a trace's first launch, which is far more than that of the rest.
		if _, err := s.device.Hold(func() error { return nil }); err != nil {
			return false, 0, err
		}
		return false, 0, s.device.Run(s.timed)
	}
	var queued time.Time
	broken, err := s.device.Hold(func() error {
		_, err := s.timed.Queue(s.timed.Args)
		queued = time.Now()
		return err
	})
	return !broken, time.Since(queued), err
}
