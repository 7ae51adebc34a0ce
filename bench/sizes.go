package bench

import (
	"fmt"
	"math/bits"
	"slices"

	"cudakit/internal/base/expr"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend/sweep"
	"cudakit/internal/kernels"
)

// sizeFlag lets the user replace an experiment's sizes.
func sizeFlag() kernels.Param {
	return kernels.Param{Name: "n", Kind: kernels.Count, Help: "elements; may be a sweep (default: to suit the device)"}
}

// sizes returns the user's --n, or else the defaults for this kind of device, each halved until
// buffers of that many bytes per element fit in half the free memory.
func (d *planBuilder) sizes(gpu, cpu []int64, bytesPerElement int64) (sizes []int64) {
	if text, given := d.Values["n"]; given {
		sizes, err := parseSizes(text)
		d.fail(err)
		return sizes
	}
	defaults := cpu
	if d.Properties.GPU {
		defaults = gpu
	}
	for _, n := range defaults {
		for n > 1 && n*bytesPerElement > d.FreeBytes/2 {
			n /= 2
		}
		if len(sizes) == 0 || n > sizes[len(sizes)-1] {
			sizes = append(sizes, n)
		}
	}
	return sizes
}

// smallSize is enough for the CPU executor to show that an experiment's kernels are right.
const smallSize = 1 << 16

// powersOfTwo is sizes for an experiment that maps one f32 array to another, and folds n into shapes
// and strides. The limits keep those whole and within a grid's height.
func (d *planBuilder) powersOfTwo(gpu int64) []int64 {
	sizes := d.sizes([]int64{gpu}, []int64{smallSize}, 2*4)
	for _, n := range sizes {
		if bits.OnesCount64(uint64(n)) != 1 || n < 1<<10 || n > 1<<32 {
			d.fail(fmt.Errorf("--n %d does not fold into this experiment's shapes; give a power of two from 2^10 to 2^32", n))
			return nil
		}
	}
	return sizes
}

func powerOfTwoFlag() kernels.Param {
	flag := sizeFlag()
	flag.Help = "a power of two of " + flag.Help
	return flag
}

func log2(n int64) int { return bits.TrailingZeros64(uint64(n)) }

// folded returns the most even shape of that many dimensions for a power of two of elements.
func folded(n int64, dimensions int) kernels.Shape {
	shape := make(kernels.Shape, dimensions)
	for i := range shape {
		shape[i] = 1 << (log2(n) / (dimensions - i))
		n /= shape[i]
	}
	return shape
}

func parseSizes(text string) ([]int64, error) {
	axis, err := sweep.NewAxis("--n", text)
	if err != nil {
		return nil, err
	}
	sizes := make([]int64, len(axis.Values))
	for i, item := range axis.Values {
		if sizes[i], err = expr.Count(item); err != nil {
			return nil, fmt.Errorf("--n: %w", err)
		}
		if sizes[i] < 1 || sizes[i] > workload.MaxElements {
			return nil, fmt.Errorf("--n %s is out of range; give 1 to 2^48 elements", item)
		}
	}
	// A size spelled twice would give two rows that no comparison could tell apart.
	slices.Sort(sizes)
	return slices.Compact(sizes), nil
}
