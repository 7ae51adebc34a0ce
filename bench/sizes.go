package bench

import (
	"fmt"

	"cudakit/internal/kernels"
	"cudakit/internal/quantity"
	"cudakit/internal/workload"
)

// sizeFlag lets the user replace an experiment's sizes.
func sizeFlag() kernels.Param {
	return kernels.Param{Name: "n", Kind: kernels.Count, Help: "elements; may be a sweep (default: to suit the device)"}
}

// sizes returns the user's --n, or else the defaults for this kind of device, each halved until
// buffers of that many bytes per element fit in half the free memory.
func (s *Setting) sizes(gpu, cpu []int64, bytesPerElement int64) ([]int64, error) {
	if text, given := s.Values["n"]; given {
		return parseSizes(text)
	}
	defaults := cpu
	if s.Properties.GPU {
		defaults = gpu
	}
	var sizes []int64
	for _, n := range defaults {
		for n > 1 && n*bytesPerElement > s.FreeBytes/2 {
			n /= 2
		}
		if len(sizes) == 0 || n > sizes[len(sizes)-1] {
			sizes = append(sizes, n)
		}
	}
	return sizes, nil
}

func parseSizes(text string) ([]int64, error) {
	items, err := quantity.Sweep(text)
	if err != nil {
		return nil, fmt.Errorf("--n: %w", err)
	}
	sizes := make([]int64, len(items))
	for i, item := range items {
		if sizes[i], err = quantity.Count(item); err != nil {
			return nil, fmt.Errorf("--n: %w", err)
		}
		if sizes[i] < 1 || sizes[i] > workload.MaxElements {
			return nil, fmt.Errorf("--n %s is out of range; give 1 to 2^48 elements", item)
		}
	}
	return sizes, nil
}
