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

// leakMeter watches the device's free memory around each call of a host function.
type leakMeter struct {
	device launch.Device
	calls  int
	// losses is by size. Other programs change the free memory too, but not by one size again and again.
	losses    map[int64]*loss
	allowance int64 // what may be lost before the timing is cut short
}

type loss struct {
	count    int // less the calls that gave as much back
	lastCall int
}

// meterLeaks returns a copy of a host function's case whose calls go through a new meter.
func meterLeaks(c *workload.Case, device launch.Device) (*workload.Case, *leakMeter) {
	meter := &leakMeter{device: device, losses: map[int64]*loss{}}
	metered := *c
	metered.Steps = func(at workload.Addresses) []launch.Step {
		steps := slices.Clone(c.Steps(at))
		for i := range steps {
			steps[i].Function = meter.around(steps[i].Function)
			steps[i].Queue = meter.around(steps[i].Queue)
		}
		return steps
	}
	return &metered, meter
}

func (l *leakMeter) around(call launch.Function) launch.Function {
	if call == nil {
		return nil
	}
	return func(args [][]byte) (float64, error) {
		before, err := l.device.FreeBytes()
		if err != nil {
			return 0, err
		}
		if perCall := l.perCall(); perCall > 0 && before < 2*perCall+l.allowance/4 {
			return 0, failure.Wrong.Errorf("it leaks %s of device memory in each call, and only %s is left; free what it allocates",
				quantity.FormatBytes(perCall), quantity.FormatBytes(before))
		}
		microseconds, err := call(args)
		if err != nil {
			return 0, err
		}
		after, err := l.device.FreeBytes()
		l.add(before, after)
		return microseconds, err
	}
}

func (l *leakMeter) add(before, after int64) {
	l.calls++
	if l.calls == 1 { // which loads code, and may allocate for good
		l.allowance = after / 4
		return
	}
	size := max(before-after, after-before)
	if size == 0 {
		return
	}
	if l.losses[size] == nil {
		l.losses[size] = &loss{}
	}
	if after < before {
		l.losses[size].count++
		l.losses[size].lastCall = l.calls
	} else {
		l.losses[size].count--
	}
}

// total is the bytes leaked so far. A loss that stopped early on was a pool filling up. The meter may be nil.
func (l *leakMeter) total() (bytes int64) {
	if l == nil {
		return 0
	}
	for size, loss := range l.losses {
		if loss.count >= fewestRecurrences && loss.lastCall > l.calls/2 {
			bytes += size * int64(loss.count)
		}
	}
	return bytes
}

func (l *leakMeter) perCall() int64 {
	if l.total() == 0 {
		return 0
	}
	return l.total() / int64(l.calls-1)
}

// isLarge reports whether the function should be called no more than it must be.
func (l *leakMeter) isLarge() bool { return l.total() > 0 && l.total() > l.allowance }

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

// watchHeap follows each piece of work of a member whose kernels call malloc. A leak leaves later launches,
// its own or another's, with less heap than was verified, so it ends both the member and the process.
// workErr is the work's outcome, and the result takes its place.
func (g *groupRun) watchHeap(m *member, workErr error) error {
	if !m.User.UsesHeap || g.halted != nil || workErr != nil && failure.KindOf(workErr) != failure.Wrong || launch.KillsContext(workErr) {
		return workErr
	}
	free, size, err := g.target.Device.HeapBytes()
	if err != nil {
		return errors.Join(workErr, err)
	}
	used := size - free
	if used <= g.target.heapUsedBytes { // the most so far, since how much can be had varies a little
		return workErr
	}
	g.target.heapUsedBytes = used
	// The allocator keeps some of the heap for itself, and a kernel may keep some once.
	m.heapLosses++
	isKeptOnce := m.heapLosses == 1 && workErr == nil && g.isSingleCase
	isLow := used > size/2
	if m.heapLosses <= fewestRecurrences && (!isLow || isKeptOnce) {
		return workErr
	}
	g.halted = ErrSpent
	return HeapLeak{failure.Wrong.Errorf("its kernels leak the device heap, so that only %s of %s is left; free what they malloc",
		quantity.FormatBytes(free), quantity.FormatBytes(size))}
}

// HeapLeak is the error of a case that leaks the device heap. It stands in for any wrong result that followed.
type HeapLeak struct{ error }

func (l HeapLeak) Unwrap() error { return l.error }
