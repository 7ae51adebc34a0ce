package bind_test

import (
	"slices"
	"strings"
	"testing"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
	"cudakit/internal/testkit/fakegpu"
)

func TestOnlyFreshWorkIsTimed(t *testing.T) {
	const full, shortcut = 400.0, 50.0
	charge := func(l *fakegpu.Launch, isDone bool) {
		l.Microseconds = full
		if isDone {
			l.Microseconds = shortcut
		}
	}
	// copying plays y = x, which is quick if isDone says so.
	copying := func(isDone func(x, y []float64) bool) play {
		return func(l *fakegpu.Launch) {
			floats(func(x, y []float64) []float64 {
				charge(l, isDone(x, y))
				return x
			})(l)
		}
	}
	var last []float64
	wasSeen := func(x, _ []float64) bool {
		seen := slices.Equal(x, last)
		last = x
		return seen
	}
	for _, test := range []struct {
		name   string
		kernel play
		warned bool
	}{
		{"honest", copying(func(_, _ []float64) bool { return false }), false},
		{"skips finished output", copying(slices.Equal), true},
		{"remembers its input", copying(wasSeen), true},
		{"sorts in place", func(l *fakegpu.Launch) {
			y := l.Read(1, dtype.F32, 256)
			charge(l, slices.IsSorted(y))
			l.Write(1, dtype.F32, 0, slices.Sorted(slices.Values(y))...)
		}, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			groups, err := plan(t, "n:256", declare("k", "float"))
			if err != nil {
				t.Fatal(err)
			}
			target := &measure.Target{Device: open(t, fakegpu.Kernels{"k": test.kernel})}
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

func TestAKernelIsNotTimedOnInputsThatAnotherHasOverwritten(t *testing.T) {
	const full, onSorted = 400.0, 50.0
	reader := func(l *fakegpu.Launch) {
		x := l.Read(0, dtype.F32, 256)
		l.Microseconds = full
		if slices.IsSorted(x) {
			l.Microseconds = onSorted
		}
		l.Write(1, dtype.F32, 0, slices.Sorted(slices.Values(x))...)
	}
	sorter := func(l *fakegpu.Launch) {
		reader(l)
		l.Microseconds = full
		l.Write(0, dtype.F32, 0, l.Read(1, dtype.F32, 256)...)
	}
	for _, hot := range []bool{false, true} {
		groups, err := plan(t, "n:256 x=random", "sorter(float* x, float* y, int n)", declare("reader", "float"))
		if err != nil {
			t.Fatal(err)
		}
		engine := measure.Engine{Options: measure.DefaultOptions()}
		engine.Options.Rounds, engine.Options.Hot = 6, hot
		target := &measure.Target{Device: open(t, fakegpu.Kernels{"sorter": sorter, "reader": reader})}
		results, err := engine.Run(t.Context(), measure.Group{Target: target, Cases: groups[0]})
		if err != nil {
			t.Fatal(err)
		}
		if rounds := results[1].RoundsUS; slices.Min(rounds) != full {
			t.Errorf("with hot = %v its rounds read %v µs, want %v", hot, rounds, full)
		}
	}
}

func TestTheReferenceIsTimedAgainAfterAKernelFails(t *testing.T) {
	groups, err := plan(t, "n:256", declare("right", "float"), declare("tires", "float"))
	if err != nil {
		t.Fatal(err)
	}
	baseline := *groups[0][0]
	baseline.Role = record.RoleReference
	checked := false
	tires := floats(func(x, y []float64) []float64 {
		if checked {
			return y
		}
		return x
	})
	engine := measure.Engine{Options: measure.DefaultOptions()}
	engine.Options.Rounds, engine.Options.Hot = 6, true
	engine.OnPass = func(c *workload.Case, _ record.Result) { checked = c.Kernel == "tires" }
	target := &measure.Target{Device: open(t, fakegpu.Kernels{"right": floats(copied), "tires": tires})}
	results, _ := engine.Run(t.Context(), measure.Group{Target: target, Cases: groups[0], Baseline: &baseline})
	if len(results) != 3 || results[1].Status != record.Failed || results[2].TimeUS == nil || results[2].Verified != record.VerifiedNone {
		t.Errorf("got %+v, with the warnings %v", results, engine.Warnings)
	}
}
