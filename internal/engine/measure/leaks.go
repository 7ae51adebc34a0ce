package measure

import (
	"errors"
	"slices"

	"cudakit/internal/base/failure"
	"cudakit/internal/base/quantity"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// Only the end of the process gives leaked memory back. Until then it would fail or slow other cases.

// ErrSpent halts an engine whose process has lost so much memory that other cases need a new one. It is no
// failure of any case.
var ErrSpent = errors.New("leaks have used up this process")

// leakMeter watches the device's free memory around each call of a host function. Other programs change the free
// memory too, so only a loss of one size that comes at a steady pace counts.
type leakMeter struct {
	device launch.Device
	calls  int
	// losses has, for each size, the calls that lost that much. gains counts those that gave it back.
	losses map[int64][]int
	gains  map[int64]int
	// seen is the sum of all the changes.
	seen      int64
	allowance int64 // what may be lost before the timing is cut short
}

// meterLeaks returns a copy of a host function's case whose calls go through a new meter.
func meterLeaks(c *workload.Case, device launch.Device) (*workload.Case, *leakMeter) {
	meter := &leakMeter{device: device, losses: map[int64][]int{}, gains: map[int64]int{}}
	metered := *c
	metered.Steps = func(at workload.Addresses) []launch.Step {
		steps := slices.Clone(c.Steps(at))
		for i, step := range steps {
			if step.Function == nil {
				continue
			}
			steps[i].Function = func(args [][]byte) (microseconds float64, err error) {
				err = meter.around(func() (err error) {
					microseconds, err = step.Function(args)
					return err
				})
				return microseconds, err
			}
		}
		return steps
	}
	return &metered, meter
}

// meteredSampler meters a held call from outside the hold, as on a busy machine the driver is slow to answer.
type meteredSampler struct {
	launch.Sampler
	meter *leakMeter
}

func (s meteredSampler) Sample() (timing launch.Timing, err error) {
	err = s.meter.around(func() (err error) {
		timing, err = s.Sampler.Sample()
		return err
	})
	return timing, err
}

// samplerOf returns a sampler of a member's steps.
func (g *groupRun) samplerOf(m *member, setup, timed []launch.Step, timer launch.Timer) (launch.Sampler, error) {
	sampler, err := g.target.Device.NewSampler(setup, timed, timer)
	if err != nil || m.leak == nil || timer != launch.HeldActivity {
		return sampler, err
	}
	return meteredSampler{sampler, m.leak}, nil
}

// around meters one call. Calls that are metered within it are counted apart.
func (l *leakMeter) around(call func() error) error {
	before, err := l.device.FreeBytes()
	if err != nil {
		return err
	}
	if perCall := l.perCall(); perCall > 0 && before < 2*perCall+l.allowance/4 {
		return failure.Wrong.Errorf("it leaks %s of device memory in each call, and only %s is left; free what it allocates",
			quantity.FormatBytes(perCall), quantity.FormatBytes(before))
	}
	seenBefore := l.seen
	if err := call(); err != nil {
		return err
	}
	after, err := l.device.FreeBytes()
	if err != nil {
		return err
	}
	lost := before - after - (l.seen - seenBefore)
	l.seen += lost
	l.calls++
	switch {
	case l.calls == 1: // which loads code, and may allocate for good
		l.allowance = after / 4
	case lost > 0:
		l.losses[lost] = append(l.losses[lost], l.calls)
	case lost < 0:
		l.gains[-lost]++
	}
	return nil
}

// perCall is the bytes that a call leaks, on average. The meter may be nil.
func (l *leakMeter) perCall() (bytes int64) {
	if l == nil {
		return 0
	}
	for size, calls := range l.losses {
		span := calls[len(calls)-1] - calls[0]
		// A huge loss leaves no room to wait for more evidence than a second one.
		isHuge := size > l.allowance/8 && span > 0 && span == len(calls)-1
		// A loss that stopped early on was a pool filling up.
		goesOn := 2*(span+1) >= l.calls
		if (isSteady(calls) || isHuge) && goesOn && 2*l.gains[size] < len(calls) {
			bytes += size * int64(len(calls)-1) / int64(span)
		}
	}
	return bytes
}

// isSteady reports whether nearly all of some calls follow each other at one distance, give or take a call. A leak
// of less than a page shows at such a distance.
func isSteady(calls []int) bool {
	const fewest = 5
	if len(calls) < fewest {
		return false
	}
	distances := map[int]int{}
	for i := 1; i < len(calls); i++ {
		distances[calls[i]-calls[i-1]]++
	}
	most := 0
	for distance, count := range distances {
		most = max(most, count+distances[distance+1])
	}
	return 10*most >= 9*(len(calls)-1)
}

// total is the bytes leaked so far.
func (l *leakMeter) total() int64 {
	if l == nil {
		return 0
	}
	return l.perCall() * int64(l.calls)
}

// isLarge reports whether the function should be called no more than it must be.
func (l *leakMeter) isLarge() bool { return l != nil && l.total() > l.allowance }

// reportLeaks names each function's leak, and halts the engine once the leaks could crowd out another case.
func (g *groupRun) reportLeaks() {
	const tolerableShare = 32
	for _, m := range g.members {
		if perCall := m.leak.perCall(); perCall > 0 {
			m.warn(record.CodeLeak, "it leaks %s of device memory in each call; free what it allocates", quantity.FormatBytes(perCall))
			m.setMetric(LeakMetric, float64(perCall))
			g.target.leakedBytes += m.leak.total()
		}
	}
	if g.halted == nil && g.target.leakedBytes > g.target.Device.Properties().MemoryBytes/tolerableShare {
		g.halted = ErrSpent
	}
}

// LeakMetric is the device memory that a host function loses in each call.
const LeakMetric = "leaked_bytes_per_call"
