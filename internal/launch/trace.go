package launch

import (
	"math"
	"time"
)

// Trace is a tracer's records of one call, with the two kernels of Device.Hold before or around it.
type Trace struct {
	Activities []Recorded // by start
	// Held means that all the work was queued behind the hold. AfterRelease is how long the host then waited.
	Held         bool
	AfterRelease time.Duration
}

// Recorded is a piece of work that a GPU did.
type Recorded struct {
	Name       string // a kernel's, demangled and without parameters, or "copy" or "fill"
	Start, End uint64 // in nanoseconds
	Transfer   bool   // a copy or a fill, and no kernel
}

// Traced is a kernel, a copy or a fill in a tracer's records. Its times are microseconds from any one moment.
type Traced struct {
	Name       string
	Transfer   bool
	Start, End float64
}

// Bracket is when a holding kernel ended, and when a kernel that was queued after the held work started.
type Bracket struct{ From, To float64 }

// UntracedName is the Span of the work that a tracer did not record, but a Bracket shows.
const UntracedName = "(not traced)"

const (
	// Work on a non-blocking stream starts as soon as an SM is free, a little before the hold has ended.
	mostEarlyMicroseconds = 5
	// Held work starts within 3 µs of the hold's end, and ends within 2 µs of the next kernel's start.
	mostIdleMicroseconds = 10
)

// TimeOf times one call from the first start to the last end of its work, which is sorted by start. held is
// nil unless all the work was queued behind a hold. It reports false if the GPU did nothing.
func TimeOf(work []Traced, held *Bracket) (timing Timing, worked bool) {
	var start, end float64
	switch {
	case len(work) > 0:
		start, end = work[0].Start, work[0].End
	case held != nil:
		start, end = held.From, held.From
	}
	for _, w := range work {
		end = max(end, w.End)
		timing.Spans = append(timing.Spans, Span{Name: w.Name, Transfer: w.Transfer, Count: 1, Microseconds: toNanosecond(w.End - w.Start)})
	}
	timing.Microseconds = max(toNanosecond(end-start), 0.001)
	if held == nil {
		return timing, len(work) > 0
	}
	if held.From-start > mostEarlyMicroseconds {
		timing.HoldBroken = true
		return timing, true
	}
	// With everything queued the GPU is never idle, so a gap at either end is work that was not recorded:
	// the turns of a graph's loop, or what a kernel launched.
	for _, gap := range []float64{start - held.From, held.To - end} {
		if gap > mostIdleMicroseconds {
			timing.Microseconds = toNanosecond(timing.Microseconds + gap)
			timing.Spans = append(timing.Spans, Span{Name: UntracedName, Transfer: true, Count: 1, Microseconds: toNanosecond(gap)})
		}
	}
	return timing, len(timing.Spans) > 0
}

// toNanosecond drops the error that subtracting two moments leaves.
func toNanosecond(microseconds float64) float64 { return math.Round(microseconds*1e3) / 1e3 }
