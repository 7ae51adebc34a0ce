package measure

import (
	"math"
	"math/bits"
)

const (
	// A round lasts about this long, so that the 3 µs that two events add are 0.15% of it.
	roundMicroseconds = 2000
	// maxLaunches caps the buffer sets, and a graph's length but for rounding up to whole cycles.
	maxLaunches = 256
	// Data is taken to have left L2 once this many times its size has passed through.
	coldL2Multiple = 4
	// A launch that streams this many times L2 has evicted its own start by its end.
	streamingL2Multiple = 16
)

// layout is how a case's round is made up.
type layout struct {
	launches int
	sets     int // launch i uses set i % sets
	evicts   bool
	// short means that memory did not allow the sets that were wanted, and drifts that the round was
	// cut so that its buffers or variables can be restored.
	short, drifts bool
	// warmsCode means an untimed call on a second set, which brings the code back into L2 after an eviction.
	warmsCode bool
	// roughUS is the time of a launch from which the layout was chosen, or 0.
	roughUS float64
}

// layoutInput is what a layout is chosen from.
type layoutInput struct {
	microseconds float64 // of one launch, roughly
	touched      int64   // bytes of one set that a launch brings into L2
	l2           int64
	hot          bool
	repeats      int  // fixed by the case, or 0
	maxUses      int  // of one set in a round, before values drift; 0 is any number
	sets         int  // available
	single       bool // a round can have only one launch
}

// streams reports whether one launch is enough to flush L2.
func (d layoutInput) streams() bool { return d.touched >= streamingL2Multiple*d.l2 }

// plausibleAt reports whether a launch could really touch that much in its time, on memory with that
// peak. The rough time is taken hot, and L2 is several times faster.
func (d layoutInput) plausibleAt(peakGBPerS float64) bool {
	fastest := 1.5 * peakGBPerS
	if d.touched <= 2*d.l2 {
		fastest = 8 * peakGBPerS
	}
	return peakGBPerS == 0 || float64(d.touched)/d.microseconds/1e3 <= fastest
}

// setsToCycle is how many sets keep data cold without overwriting L2. It may be more than maxLaunches.
func (d layoutInput) setsToCycle() int64 {
	if d.hot || d.streams() {
		return 1
	}
	return 1 + (coldL2Multiple*d.l2-1)/max(d.touched, 1) + 1
}

// setsWanted is how many sets to allocate. A launch that fills a round by itself gets one, and L2 is
// overwritten before it, which beside so long a launch costs nothing.
func (d layoutInput) setsWanted() int {
	if d.single || d.microseconds >= roundMicroseconds && d.repeats == 0 {
		return 1
	}
	return int(min(d.setsToCycle(), maxLaunches))
}

// launchesForTime is a power of two, so that a rough time gives the same count in every process.
func (d layoutInput) launchesForTime() int {
	if d.single {
		return 1
	}
	if d.repeats != 0 {
		return d.repeats
	}
	needed := uint(min(math.Ceil(roundMicroseconds/d.microseconds), maxLaunches))
	return 1 << bits.Len(max(needed, 1)-1)
}

func (d layoutInput) layout() layout {
	l := layout{launches: d.launchesForTime(), sets: min(d.sets, d.setsWanted()), short: d.sets < d.setsWanted()}
	cycles := (l.launches-1)/l.sets + 1
	if d.maxUses != 0 {
		cycles = min(cycles, d.maxUses)
	}
	// Whole cycles end on the last set, so the next round starts on the one longest unused.
	whole := cycles * l.sets
	canCycle := int64(l.sets) >= d.setsToCycle()
	if canCycle && (whole == l.launches || d.repeats == 0 && whole <= 4*l.launches) {
		l.launches = whole
		return l
	}
	if d.hot || d.streams() {
		l.launches = min(l.launches, whole)
		return l
	}
	// Too few sets to cycle, or too slow to visit them all: each launch gets a set of its own, and L2
	// is overwritten between rounds.
	l.launches = min(l.launches, l.sets)
	l.sets, l.evicts = l.launches, true
	return l
}
