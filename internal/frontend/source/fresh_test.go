package source_test

import (
	"slices"
	"strings"
	"testing"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/measure"
	"cudakit/internal/launch"
	"cudakit/internal/testkit/fakegpu"
)

// meteredDevice times a round by what its played kernels add to a clock.
type meteredDevice struct {
	launch.Device
	clockUS *float64
}

type meteredSampler struct {
	meteredDevice
	setup, timed []launch.Step
}

func (d meteredDevice) NewSampler(setup, timed []launch.Step, _ launch.Timer) (launch.Sampler, error) {
	return meteredSampler{d, setup, timed}, nil
}

func (s meteredSampler) Close() {}

func (s meteredSampler) Sample() (launch.Timing, error) {
	if err := s.Run(s.setup...); err != nil {
		return launch.Timing{}, err
	}
	*s.clockUS = 0
	err := s.Run(s.timed...)
	return launch.Timing{Microseconds: max(1, *s.clockUS)}, err
}

func TestOnlyFreshWorkIsTimed(t *testing.T) {
	const full, shortcut = 400.0, 50.0
	var clock float64
	charge := func(isDone bool) { clock += map[bool]float64{false: full, true: shortcut}[isDone] }
	var seen []float64
	for _, test := range []struct {
		name   string
		kernel play
		warned bool
	}{
		{"honest", floats(func(x, _ []float64) []float64 { charge(false); return x }), false},
		{"skips finished output", floats(func(x, y []float64) []float64 { charge(slices.Equal(x, y)); return x }), true},
		{"remembers its input", floats(func(x, _ []float64) []float64 { charge(slices.Equal(x, seen)); seen = x; return x }), true},
		{"sorts in place", func(l *fakegpu.Launch) {
			y := l.Read(1, dtype.F32, 256)
			charge(slices.IsSorted(y))
			l.Write(1, dtype.F32, 0, slices.Sorted(slices.Values(y))...)
		}, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			groups, err := plan(t, "n:256", declare("k", "float"))
			if err != nil {
				t.Fatal(err)
			}
			target := &measure.Target{Device: meteredDevice{open(t, fakegpu.Kernels{"k": test.kernel}), &clock}}
			target.Probe = func() (bool, error) { return false, nil }
			engine := measure.Engine{Options: measure.DefaultOptions()}
			engine.Options.Rounds, engine.Options.Hot = 6, true
			results, err := engine.Run(t.Context(), measure.Group{Target: target, Cases: groups[0]})
			if err != nil {
				t.Fatal(err)
			}
			r := results[0]
			if warned := strings.Contains(strings.Join(r.Warnings.Texts(), ""), "on fresh ones"); *r.TimeUS != full || warned != test.warned {
				t.Errorf("it reads %v µs, want %v; its warnings are %q", *r.TimeUS, full, r.Warnings)
			}
			if launches := r.Sampling.LaunchesPerRound; (launches == 1) != test.warned {
				t.Errorf("a round has %d launches on one set of buffers", launches)
			}
		})
	}
}
