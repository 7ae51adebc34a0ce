package trace

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
)

// durations sums up any number of times, in nanoseconds.
type durations struct {
	count, total, least, most uint64
	// rounded counts the times by their first 11 bits, which gives the median to 0.1%.
	rounded map[uint64]uint64
}

func (d *durations) add(time uint64) {
	if d.count == 0 {
		d.least = time
		d.rounded = map[uint64]uint64{}
	}
	d.count++
	d.total += time
	d.least, d.most = min(d.least, time), max(d.most, time)
	dropped := max(0, bits.Len64(time)-11)
	d.rounded[time>>dropped<<dropped]++
}

// median is the mean of the middle two, for an even count.
func (d *durations) median() float64 {
	var seen, sum uint64
	for _, time := range slices.Sorted(maps.Keys(d.rounded)) {
		for _, middle := range []uint64{(d.count - 1) / 2, d.count / 2} {
			if seen <= middle && middle < seen+d.rounded[time] {
				sum += max(time, d.least)
			}
		}
		seen += d.rounded[time]
	}
	return float64(sum) / 2
}

type interval struct{ start, end uint64 }

// window is how many of the latest busy intervals a timeline keeps, for work that is reported late to overlap with.
const window = 1 << 17

// timeline finds how long a GPU was busy, from intervals that overlap and come in any order.
type timeline struct {
	recent  []interval
	earlier uint64   // the length of those that have left recent
	whole   interval // from the first start to the last end
}

func (t *timeline) add(next interval) {
	t.widen(next)
	t.recent = append(t.recent, next)
	if len(t.recent) >= 2*window {
		t.retire(window)
	}
}

func (t *timeline) widen(to interval) {
	if t.whole.end == 0 {
		t.whole = to
	}
	t.whole = interval{min(t.whole.start, to.start), max(t.whole.end, to.end)}
}

func (t *timeline) absorb(other *timeline) {
	if other.whole.end == 0 {
		return
	}
	t.widen(other.whole)
	t.earlier += other.earlier
	t.recent = append(t.recent, other.recent...)
}

// retire joins the intervals that overlap, and keeps only the latest of them.
func (t *timeline) retire(keep int) {
	slices.SortFunc(t.recent, func(a, b interval) int { return cmp.Compare(a.start, b.start) })
	joined := t.recent[:0]
	for _, next := range t.recent {
		if last := len(joined) - 1; last >= 0 && next.start <= joined[last].end {
			joined[last].end = max(joined[last].end, next.end)
		} else {
			joined = append(joined, next)
		}
	}
	old := max(0, len(joined)-keep)
	for _, one := range joined[:old] {
		t.earlier += one.end - one.start
	}
	t.recent = slices.Delete(joined, 0, old)
}

// busyAndIdle ends the timeline.
func (t *timeline) busyAndIdle() (busy, idle uint64) {
	t.retire(0)
	length := t.whole.end - t.whole.start
	busy = min(t.earlier, length)
	return busy, length - busy
}
