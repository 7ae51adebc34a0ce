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
	// kind is one word for it, as in "also compared on wide inputs".
	kind string
	// replace returns a buffer's contents in this set, or nil to leave them as given.
	replace func(workload.Buffer) workload.Content
	// last, if not 0, is put in the last element of each buffer whose contents are replaced.
	last float64
	// positive, if not nil, is tried as well where the reference has no value for negative inputs.
	positive *inputSet

	look closeness
	// crowded means that its values differ only in their last digits, and onThresholds that they lie
	// exactly on thresholds by design.
	crowded, onThresholds bool
	// masked means that it holds -inf, and integers that it leaves the floats as given.
	masked, integers bool

	// delta, if not 0, multiplies each float by 1 + delta*r, where the draw picks each r in (-1, 1).
	delta float64
	draw  uint64
	// scalars applies delta to the float parameters too.
	scalars bool
	// otherGuards gives the guard bands other contents.
	otherGuards bool
	// inF64 is for a reference that is a Widener.
	inF64 bool
}

var (
	// given are the inputs that the user gave or cudakit guessed, which are the ones timed.
	given = inputSet{name: "given", replace: func(workload.Buffer) workload.Content { return nil }}
	// fresh has other random values from the same ranges.
	fresh = inputSet{name: "new", text: "new random inputs", replace: func(b workload.Buffer) workload.Content {
		return b.Redrawn(workload.Draw{Purpose: workload.ForRecheck})
	}}
	// signed shows what positive inputs hide: a lost sign, or a few terms missing from a long sum.
	signed = inputSet{
		name: "signed", kind: "signed", text: "signed inputs, with floats from random(-1,1)",
		replace: changeRandom(func(b workload.Buffer, r *workload.Random) {
			if takesSigns(b) {
				r.Low = -r.High
				r.Draw = workload.Draw{Purpose: workload.ForInputSet}
			}
		}),
	}
)

func (s inputSet) is(other inputSet) bool { return s.name == other.name }

func (s inputSet) orElse(positive inputSet) inputSet {
	s.positive = &positive
	return s
}

// changeRandom replaces the contents of random buffers. They keep their draw unless change gives another,
// so that --arg can give the very same values.
func changeRandom(change func(workload.Buffer, *workload.Random)) func(workload.Buffer) workload.Content {
	return func(b workload.Buffer) workload.Content {
		r, isRandom := b.Content.(workload.Random)
		if !isRandom {
			return nil
		}
		change(b, &r)
		return r
	}
}

// floatsIn replaces the float buffers whose range cudakit chose.
func floatsIn(low, high, step float64) func(workload.Buffer) workload.Content {
	return changeRandom(func(b workload.Buffer, r *workload.Random) {
		if b.DefaultRange && b.Type.IsFloat() {
			r.Low, r.High, r.Step = low, high, step
		}
	})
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

// changed returns the buffers that may be read, and in which the set differs from the given one.
func (s inputSet) changed(buffers []workload.Buffer) []workload.Buffer {
	return slices.DeleteFunc(slices.Clone(buffers), func(b workload.Buffer) bool {
		return b.Role == workload.Written || s.content(b) == b.Content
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
	if set.otherGuards && k.w.HasGuards() {
		return k.fillGuards(0x7b, k.allGuards())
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
