package pyref

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
)

// Timing is one call of the function.
type Timing struct {
	Microseconds     float64  // from the first start to the last end of its device work, on all streams
	HostMicroseconds float64  // until that work was done, with the profiler's overhead
	Launches         []Launch // in the order in which each first started
}

// Launch sums the kernels, copies or fills of one name within a call.
type Launch struct {
	Name         string
	Count        int
	Microseconds float64
}

// event is one of CUPTI's records, with times in microseconds.
type event struct {
	Name       string
	Stream     int64
	Start, End float64
}

// ErrNoDeviceWork says that there is nothing to time, as with a NumPy function.
var ErrNoDeviceWork = errors.New("it does no work on the GPU")

// Time runs the function so many times on the inputs of the last Call, which must have succeeded. Arrays
// that it changes are restored before each call, and L2 is overwritten if cold. Starting the profiler
// is slow, so ask for many calls at once.
func (p *Process) Time(ctx context.Context, cold bool, calls int) ([]Timing, error) {
	var reply struct {
		Events []event
		Host   []float64
	}
	switch {
	case !p.Torch || p.device < 0:
		return nil, p.notTimed(ErrNoDeviceWork)
	case !p.called || calls < 1:
		return nil, p.notTimed(errors.New("there is no call to repeat"))
	}
	err := p.exchange(ctx, func() error {
		if err := p.send(map[string]any{"cold": cold, "calls": calls}); err != nil {
			return err
		}
		return p.receive(&reply)
	})
	if err != nil {
		return nil, err
	}
	timings, err := splitCalls(reply.Events, reply.Host)
	if err != nil {
		return nil, p.notTimed(err)
	}
	return timings, nil
}

func (p *Process) notTimed(err error) error {
	return fmt.Errorf("the reference %s cannot be timed: %w", p.name, err)
}

// splitCalls finds each call's events between a pair of markers, after one pair for the warm-up. A
// marker is PyTorch's spin kernel on a stream of its own, so the function may use that kernel too.
func splitCalls(events []event, host []float64) ([]Timing, error) {
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.Start, b.Start) })
	var markers []int
	for i, e := range events {
		if strings.Contains(e.Name, "spin_kernel") && (markers == nil || e.Stream == events[markers[0]].Stream) {
			markers = append(markers, i)
		}
	}
	if want := 2 * (1 + len(host)); len(markers) != want {
		return nil, failure.Machine.Errorf("PyTorch's profiler recorded %d of the %d kernels that mark the calls; "+
			"stop any other profiler, and try again", len(markers), want)
	}
	timings := make([]Timing, len(host))
	for i := range timings {
		work := events[markers[2*i+2]+1 : markers[2*i+3]]
		if len(work) == 0 {
			return nil, ErrNoDeviceWork
		}
		timings[i] = summarize(work)
		timings[i].HostMicroseconds = host[i]
	}
	return timings, nil
}

func summarize(work []event) (t Timing) {
	index := map[string]int{}
	for _, e := range work {
		t.Microseconds = max(t.Microseconds, e.End-work[0].Start)
		i, seen := index[e.Name]
		if !seen {
			i, index[e.Name] = len(t.Launches), len(t.Launches)
			t.Launches = append(t.Launches, Launch{Name: e.Name})
		}
		t.Launches[i].Count++
		t.Launches[i].Microseconds += e.End - e.Start
	}
	return t
}
