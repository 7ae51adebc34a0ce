package verify

import (
	"context"
	"slices"

	"cudakit/internal/engine/workload"
)

// A sort or a clamp in place leaves some elements as they were, which looks like a missed tail. Other
// contents tell the two apart, as an element that the kernel never writes changes on none of them.

// mostInPlaceTrials is enough for a kernel that changes each of 2^32 elements half of the time.
const mostInPlaceTrials = 48

// markInPlaceWrites launches a kernel that works in place on further contents, while they change elements
// that none has changed yet. It affects only the warning of unwritten elements: no role, byte count or verdict.
func (p *prober) markInPlaceWrites(ctx context.Context) error {
	updated := p.updatedInPlace()
	left, err := countUnmarked(updated)
	if left == 0 || err != nil {
		return err
	}
	// A kernel that differs from launch to launch could reach every element by chance.
	if exact, err := p.isExact(ctx); !exact {
		return err
	}
	// The more trials have found something, the likelier it is that one found nothing by bad luck.
	for trial, patience := 0, 2; left > 0 && patience > 0 && trial < mostInPlaceTrials; trial++ {
		if ran, err := p.tryInPlace(ctx, updated, trial); !ran || err != nil {
			return err
		}
		before := left
		if left, err = countUnmarked(updated); err != nil {
			return err
		}
		if left < before {
			patience++
		} else {
			patience--
		}
	}
	return nil
}

// updatedInPlace returns the guessed buffers that are read and written. It returns none if the kernel has
// an input of its own, as the others may then be outputs that it skips because of what they held.
func (p *prober) updatedInPlace() []*probedBuffer {
	hasInput := slices.ContainsFunc(p.c.Buffers, func(b workload.Buffer) bool { return b.Role == workload.Input })
	if hasInput || p.screened != nil { // tune's screening shows no warnings, so the trials would be wasted
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.writable), func(b *probedBuffer) bool {
		_, isRandom := b.Content.(workload.Random)
		return !b.Guessed || !b.read || !isRandom
	})
}

func countUnmarked(buffers []*probedBuffer) (total int64, err error) {
	for _, b := range buffers {
		marked, err := b.everChanged.count()
		if err != nil {
			return 0, err
		}
		total += b.Count() - marked
	}
	return total, nil
}

// tryInPlace draws signed values from each end of their range in turn, where a clamp changes them all.
func (p *prober) tryInPlace(ctx context.Context, buffers []*probedBuffer, trial int) (ran bool, err error) {
	ran, err = p.try(ctx, "further values in the buffers that it updates", func() error {
		for _, b := range buffers {
			r := b.Content.(workload.Random).Redrawn(workload.Draw{Purpose: workload.ForInPlace, Number: uint64(trial)})
			if takesSigns(b.Buffer) {
				r.Low = r.High * 7 / 8
				if trial%2 == 0 {
					r.Low, r.High = -r.High, -r.Low
				}
			}
			if err := p.w.Refill(ctx, b.Buffer, r, 0); err != nil {
				return err
			}
		}
		return p.keepStart()
	})
	for i := 0; i < len(buffers) && ran && err == nil; i++ {
		err = buffers[i].markChanges(p.w, buffers[i].everChanged)
	}
	return ran, err
}
