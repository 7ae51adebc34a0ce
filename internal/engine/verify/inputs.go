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
	// name tells the set from all others, and text describes it to the user.
	name, text string
	// replace returns a buffer's contents in this set, or nil to leave them as given.
	replace func(workload.Buffer) workload.Content
	// last, if not 0, is put in the last element of each buffer whose contents are replaced.
	last float64
	// suits, if not nil, reports whether the set is worth trying on a candidate.
	suits func(*candidate) bool

	// delta, if not 0, multiplies each float by 1 + delta*r, where the draw picks each r in (-1, 1).
	delta float64
	draw  uint64
}

var (
	// given are the inputs that the user gave or cudakit guessed, which are the ones timed.
	given = inputSet{name: "given", replace: func(workload.Buffer) workload.Content { return nil }}
	// fresh has other random values from the same ranges.
	fresh = inputSet{name: "new", text: "new random inputs", replace: func(b workload.Buffer) workload.Content {
		return b.Redrawn(workload.Draw{Purpose: workload.ForRecheck})
	}}
	// signed shows what positive inputs hide: a lost sign, or a few terms missing from a long sum.
	signed = inputSet{name: "signed", text: "signed inputs, with floats from random(-1,1)", replace: func(b workload.Buffer) workload.Content {
		r, isRandom := b.Content.(workload.Random)
		if !isRandom || !takesSigns(b) {
			return nil
		}
		r.Low = -r.High
		return r.Redrawn(workload.Draw{Purpose: workload.ForInputSet})
	}}
)

func (s inputSet) is(other inputSet) bool { return s.name == other.name }

// floatsIn replaces the float buffers whose range cudakit chose.
func floatsIn(low, high float64) func(workload.Buffer) workload.Content {
	return func(b workload.Buffer) workload.Content {
		r, isRandom := b.Content.(workload.Random)
		if !isRandom || !b.DefaultRange || !b.Type.IsFloat() {
			return nil
		}
		r.Low, r.High = low, high
		return r
	}
}

func (s inputSet) content(b workload.Buffer) workload.Content {
	if content := s.replace(b); content != nil && !b.Fixed {
		return content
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
	if s.text == "" {
		return ""
	}
	return "on " + s.text + ": "
}

// fill gives the candidate's buffers the set's contents, and fresh guard bands.
func (k *candidate) fill(ctx context.Context, set inputSet) error {
	if err := k.w.Reset(ctx, k.c.Buffers); err != nil {
		return err
	}
	for i, b := range k.c.Buffers {
		if err := k.replaceContents(ctx, set, b); err != nil {
			return err
		}
		if set.delta != 0 && b.Type.IsFloat() && !b.Fixed && b.IsRead() {
			if err := k.w.Perturb(b, uint64(i), set.draw, set.delta); err != nil {
				return err
			}
		}
	}
	return nil
}

func (k *candidate) replaceContents(ctx context.Context, set inputSet, b workload.Buffer) error {
	content := set.content(b)
	if content == b.Content {
		return nil
	}
	if err := k.w.Refill(ctx, b, content, 0); err != nil || set.last == 0 {
		return err
	}
	return k.w.Device.Upload(k.w.Address(b).Offset(b.Bytes()-int64(b.Type.Size())), b.Type.Bytes(set.last))
}
