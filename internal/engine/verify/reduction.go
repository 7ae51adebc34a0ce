package verify

import (
	"context"
	"slices"

	"cudakit/internal/engine/workload"
)

// The maximum of many random values is the top of their range, whichever of them a kernel looks at,
// and it is never negative. So a reduction also gets inputs whose extreme is their last element.

// extreme describes such inputs: random values from low to high, and then last.
type extreme struct {
	low, high, last float64
	text            string
}

var (
	// The negative ones keep a wide range, as a narrow one would make a right variance cancel.
	greatestLast = inputSet{name: "negative", extreme: extreme{-1, -0x1p-3, -0x1p-6, "negative inputs whose last is the greatest"}}
	leastLast    = inputSet{name: "least last", extreme: extreme{-0.5, 0.5, -1, "signed inputs whose last is the least"}}
)

// reducesBy is how many times longer than an output an input must be for the kernel to count as a reduction.
const reducesBy = 16

func (k *candidate) judgeExtremes(ctx context.Context) error {
	if usable, err := k.canCompareOn(ctx, signed); !usable || !k.reduces() || !k.hasLengthsOfFirstKernel() {
		return err
	}
	for _, set := range []inputSet{greatestLast, leastLast} {
		usable, err := k.canCompareOn(ctx, set)
		if usable {
			k.noteInputs(set.extreme.text)
			err = k.judgeOn(ctx, set)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (k *candidate) reduces() bool {
	return slices.ContainsFunc(k.c.Buffers, func(input workload.Buffer) bool {
		for name := range k.compared {
			if takesSigns(input) && input.IsRead() && reducesBy*k.written[name] <= input.Count() {
				return true
			}
		}
		return false
	})
}

// hasLengthsOfFirstKernel reports whether "the last element" means the same to both kernels.
func (k *candidate) hasLengthsOfFirstKernel() bool {
	return k.firstKernel == nil || !slices.ContainsFunc(k.c.Buffers, func(ours workload.Buffer) bool {
		return takesSigns(ours) && slices.ContainsFunc(k.firstKernel.kernel.c.Buffers, func(theirs workload.Buffer) bool {
			return theirs.Peer == ours.Peer && theirs.Count() != ours.Count()
		})
	})
}

func (s inputSet) putsExtremeIn(b workload.Buffer) bool {
	return s.extreme != extreme{} && takesSigns(b) && b.Type.IsFloat()
}

func (k *candidate) setLast(b workload.Buffer, value float64) error {
	return k.w.Device.Upload(k.w.Address(b).Offset(b.Bytes()-int64(b.Type.Size())), b.Type.Bytes(value))
}
