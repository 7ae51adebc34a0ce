package verify

import (
	"slices"

	"cudakit/internal/engine/workload"
)

// The maximum of many random values is the top of their range, whichever of them a kernel looks at,
// and it is never negative. So a reduction also gets inputs whose extreme is their last element.

var (
	// The negative ones keep a wide range, as a narrow one would make a right variance cancel.
	greatestLast = inputSet{
		name: "negative", kind: "extreme", text: "negative inputs whose last is the greatest",
		replace: floatsIn(-1, -0x1p-3, 0), last: -0x1p-6,
	}
	leastLast = inputSet{
		name: "least last", kind: "extreme", text: "signed inputs whose last is the least",
		replace: floatsIn(-0.5, 0.5, 0), last: -1,
	}
)

// reducesBy is how many times longer than an output an input must be for the kernel to count as a reduction.
const reducesBy = 16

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
