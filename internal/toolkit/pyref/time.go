package pyref

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
	"cudakit/internal/launch"
)

// event is one of CUPTI's records, with times in microseconds.
type event struct {
	Name       string
	Stream     int64
	Start, End float64
}

// timedCall is what Python itself saw of a call.
type timedCall struct {
	Microseconds float64 // on the host, until the work was done
	Broken       bool    // the hold had ended when the function returned
}

// ErrNoDeviceWork says that there is nothing to time, as with a NumPy function.
var ErrNoDeviceWork = errors.New("it does no work on the GPU")

// Time runs the function again and again on the inputs of the last Call, which must have succeeded. Arrays
// that it changes are restored before each call.
func (p *Process) Time(ctx context.Context, batch launch.Batch) ([]launch.Timing, error) {
	switch {
	case !p.Torch || p.device < 0:
		return nil, p.notTimed(ErrNoDeviceWork)
	case !p.called || batch.Calls < 1:
		return nil, p.notTimed(errors.New("there is no call to repeat"))
	}
	isTraced, isHeld := batch.Timer != launch.Host, batch.Timer == launch.HeldActivity
	request := map[string]any{
		"calls": batch.Calls, "seconds": batch.Limit.Seconds(), "cold": batch.Cold, "traced": isTraced, "held": isHeld,
	}
	var reply struct {
		Events []event
		Calls  []timedCall
	}
	err := p.exchange(ctx, func() error {
		if err := p.send(request); err != nil {
			return err
		}
		return p.receive(&reply)
	})
	if err != nil {
		return nil, err
	}
	timings := make([]launch.Timing, len(reply.Calls))
	if !isTraced {
		for i, call := range reply.Calls {
			timings[i].Microseconds = call.Microseconds
		}
		return timings, nil
	}
	byCall, err := splitCalls(reply.Events, len(reply.Calls))
	if err != nil {
		return nil, p.notTimed(err)
	}
	for i, events := range byCall {
		timings[i], err = summarize(events, isHeld, reply.Calls[i].Broken)
		if err != nil {
			return nil, p.notTimed(err)
		}
	}
	return timings, nil
}

func (p *Process) notTimed(err error) error {
	return fmt.Errorf("the reference %s cannot be timed: %w", p.name, err)
}

func (e event) isSpin() bool { return strings.Contains(e.Name, "spin_kernel") }

// splitCalls finds each call's events between a pair of markers, after one pair for the warm-up. A
// marker is PyTorch's spin kernel on a stream of its own, so the function may use that kernel too.
func splitCalls(events []event, calls int) ([][]event, error) {
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.Start, b.Start) })
	var markers []int
	for i, e := range events {
		if e.isSpin() && (markers == nil || e.Stream == events[markers[0]].Stream) {
			markers = append(markers, i)
		}
	}
	if want := 2 * (1 + calls); len(markers) != want {
		return nil, failure.Machine.Errorf("PyTorch's profiler recorded %d of the %d kernels that mark the calls; "+
			"stop any other profiler, and try again", len(markers), want)
	}
	byCall := make([][]event, calls)
	for i := range byCall {
		byCall[i] = events[markers[2*i+2]+1 : markers[2*i+3]]
	}
	return byCall, nil
}

// summarize times one call. If it was held, its first spin kernel is the hold, and the last on that stream
// was queued after its work.
func summarize(events []event, isHeld, isBroken bool) (launch.Timing, error) {
	hold, marker := -1, -1
	for i, e := range events {
		if isHeld && e.isSpin() && hold < 0 {
			hold = i
		} else if isHeld && e.isSpin() && e.Stream == events[hold].Stream {
			marker = i
		}
	}
	var work []launch.Traced
	for i, e := range events {
		if i != hold && i != marker {
			work = append(work, launch.Traced{Name: e.Name, Start: e.Start, End: e.End})
		}
	}
	var held *launch.Bracket
	if marker >= 0 && !isBroken {
		held = &launch.Bracket{From: events[hold].End, To: events[marker].Start}
	}
	timing, worked := launch.TimeOf(work, held)
	if !worked {
		return timing, ErrNoDeviceWork
	}
	timing.HoldBroken = timing.HoldBroken || isHeld && held == nil
	return timing, nil
}
