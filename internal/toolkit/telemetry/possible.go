package telemetry

import (
	"errors"
	"math"

	"cudakit/internal/base/failure"
)

// ErrImpossible marks a reading that no GPU can have. NVML reports success with all ones, or with other
// rubbish, when a sensor or the card's firmware has stopped answering.
var ErrImpossible = errors.New("an impossible value")

// errZero is for a 0 where a working GPU cannot have one. Some virtual machines give it for all that
// they hide, so it tells of no damage.
var errZero = errors.New("NVML gave 0")

// bounds are the raw values that a kind of reading can have, with ample room for future cards.
type bounds struct {
	most    uint64
	nonZero bool
}

var (
	degrees     = bounds{most: 150}
	milliwatts  = bounds{most: 20e6}
	powerLimit  = bounds{most: 20e6, nonZero: true}
	megahertz   = bounds{most: 100e3, nonZero: true}
	percentage  = bounds{most: 100}
	memoryBytes = bounds{most: 1 << 48}
	lanes       = bounds{most: 32, nonZero: true}
	generation  = bounds{most: 15, nonZero: true}
	counter32   = bounds{most: math.MaxUint32 - 1}
	counter64   = bounds{most: math.MaxInt64 / 64} // so that the sum over all links fits
	reasonBits  = bounds{most: math.MaxUint64 - 1}
)

// within passes on what NVML returned, and adds an error if the value is out of bounds.
func within[T int | uint32 | uint64](b bounds, value T, err error) (T, error) {
	switch {
	case err != nil:
		return 0, err
	case uint64(value) > b.most:
		return 0, failure.WithRemedy(failure.Machine.Errorf("NVML gave %w, %d", ErrImpossible, uint64(value)),
			"look for ERR! in `nvidia-smi -q` and for Xid lines in `dmesg`, and reset the GPU")
	case value == 0 && b.nonZero:
		return 0, errZero
	}
	return value, nil
}
