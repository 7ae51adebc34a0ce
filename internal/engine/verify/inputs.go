package verify

import (
	"context"
	"slices"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
)

// inputSet is one choice of contents for a group's buffers. Every kernel of the group gets the same
// values from it.
type inputSet struct {
	name string
	// delta, if not 0, multiplies each float by 1 + delta*r, where the draw picks each r in (-1, 1).
	delta float64
	draw  uint64
	// extreme is set only in the sets for a reduction.
	extreme extreme
}

var (
	// given are the inputs that the user gave or cudakit guessed, which are the ones timed.
	given = inputSet{name: "given"}
	// signed has values between -1 and 1 wherever cudakit chose the range.
	signed = inputSet{name: "signed"}
	// fresh has other random values from the same ranges.
	fresh = inputSet{name: "new"}
)

// Draws of workload.Random that serve one purpose each.
const (
	probeDraw = 1 + iota
	signedDraw
	freshDraw
	extremeDraw
	firstInPlaceDraw // and all after it
)

func (s inputSet) content(b workload.Buffer) workload.Content {
	r, isRandom := b.Content.(workload.Random)
	switch {
	case b.Fixed:
	case isRandom && s.name == fresh.name:
		return r.Redrawn(freshDraw)
	case s.name == signed.name && takesSigns(b):
		r.Low = -r.High
		return r.Redrawn(signedDraw)
	case s.putsExtremeIn(b):
		r.Low, r.High = s.extreme.low, s.extreme.high
		return r.Redrawn(extremeDraw)
	}
	return b.Content
}

// takesSigns leaves integers alone, as they may be indexes. An int8_t is a quantised value.
func takesSigns(b workload.Buffer) bool {
	return b.DefaultRange && (b.Type.IsFloat() || b.Type == dtype.I8)
}

// changes reports whether the set differs from the given one in a buffer that may be read.
func (s inputSet) changes(buffers []workload.Buffer) bool {
	return slices.ContainsFunc(buffers, func(b workload.Buffer) bool {
		return b.Role != workload.Written && s.content(b) != b.Content
	})
}

// describe says in a failure which inputs show it.
func (s inputSet) describe() string {
	if s.extreme.text != "" {
		return "on " + s.extreme.text + ": "
	}
	return map[string]string{
		signed.name: "on signed inputs, with floats from random(-1,1): ",
		fresh.name:  "on new random inputs: ",
	}[s.name]
}

// fill gives the candidate's buffers the set's contents, and fresh guard bands.
func (k *candidate) fill(ctx context.Context, set inputSet) error {
	if err := k.w.Reset(ctx, k.c.Buffers); err != nil {
		return err
	}
	for i, b := range k.c.Buffers {
		if content := set.content(b); content != b.Content {
			if err := k.w.Refill(ctx, b, content, 0); err != nil {
				return err
			}
		}
		if set.putsExtremeIn(b) {
			if err := k.setLast(b, set.extreme.last); err != nil {
				return err
			}
		}
		if set.delta != 0 && b.Type.IsFloat() && !b.Fixed && b.IsRead() {
			key := set.draw<<32 | uint64(i)
			if err := k.w.RunSupport("perturb", b.Count(), workload.AnyArrayAt(k.w.Address(b), b.Type), b.Count(), key, set.delta); err != nil {
				return err
			}
		}
	}
	return nil
}
