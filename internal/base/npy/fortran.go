package npy

import (
	"slices"
	"sync"
)

// A band is the part of a Fortran-order array that is reordered ahead of a reader. Each column costs
// a system call however few rows are wanted, so many rows have to be fetched together.
const bandBytes = 32 << 20

// transposer reads a Fortran-order array in row-major order.
type transposer struct {
	shape      []int64 // two or more lengths, all above 1
	size       int64   // of an element
	count      int64
	readStored func(first int64, dst []byte) error

	bandElements      int64
	mutex             sync.Mutex
	band              []byte
	loaded, requested int64 // the index of the band in memory, or -1, and of the one last asked for
}

// newTransposer returns nil if the shape is laid out the same in both orders.
func newTransposer(shape []int64, size int, readStored func(int64, []byte) error) *transposer {
	shape = slices.DeleteFunc(slices.Clone(shape), func(n int64) bool { return n == 1 })
	if len(shape) < 2 {
		return nil
	}
	return &transposer{
		shape: shape, size: int64(size), count: product(shape), readStored: readStored,
		bandElements: bandBytes / int64(size), loaded: -1,
	}
}

func (t *transposer) read(first int64, dst []byte) error {
	for len(dst) > 0 {
		n := min(int64(len(dst))/t.size, t.bandElements-first%t.bandElements)
		piece := dst[:n*t.size]
		served, err := t.fromBand(first, piece)
		if err == nil && !served {
			err = t.gather(first, piece)
		}
		if err != nil {
			return err
		}
		first, dst = first+n, dst[len(piece):]
	}
	return nil
}

// fromBand serves a read that lies within one band, unless the reads are not sequential: a band would
// then be loaded for each of them, and thrown away unread.
func (t *transposer) fromBand(first int64, dst []byte) (served bool, err error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	index := first / t.bandElements
	start := index * t.bandElements
	sequential := index == t.requested || (index == t.requested+1 && t.requested == t.loaded && first == start)
	t.requested = index
	if index != t.loaded {
		if !sequential {
			return false, nil
		}
		if t.band == nil {
			t.band = make([]byte, min(t.bandElements, t.count)*t.size)
		}
		t.loaded = -1
		if err := t.gather(start, t.band[:min(t.bandElements, t.count-start)*t.size]); err != nil {
			return false, err
		}
		t.loaded = index
	}
	copy(dst, t.band[(first-start)*t.size:])
	return true, nil
}

// gather cuts a row-major range into the fewest slabs, and reads each.
func (t *transposer) gather(first int64, dst []byte) error {
	for len(dst) > 0 {
		s := largestSlab(t.shape, first, int64(len(dst))/t.size)
		if err := s.read(dst, t.size, t.readStored); err != nil {
			return err
		}
		n := s.rows * s.columns
		first, dst = first+n, dst[n*t.size:]
	}
	return nil
}

func product(lengths []int64) int64 {
	n := int64(1)
	for _, length := range lengths {
		n *= length
	}
	return n
}
