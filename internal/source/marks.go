package source

import (
	"bytes"
	"math"

	"cudakit/internal/dtype"
	"cudakit/internal/launch"
	"cudakit/internal/workload"
)

// markChunk marks are fetched at a time.
const markChunk = 1 << 18

// marks is a byte on the device for each element of a buffer, so that only the few stretches which
// matter have to come to the host.
type marks struct {
	w       *workload.Workspace
	buffer  workload.Buffer
	address launch.Address
}

func newMarks(w *workload.Workspace, b workload.Buffer) (marks, error) {
	address, err := w.Alloc(launch.DeviceMemory, b.Count())
	if err == nil {
		err = w.Device.Run(launch.Fill(address, 0, b.Count()))
	}
	return marks{w, b, address}, err
}

// add marks the elements in which the buffer now differs from before.
func (m marks) add(before workload.Snapshot) error {
	return m.w.MarkChanges(m.buffer, before, m.address)
}

func (m marks) count() (int64, error) {
	return m.w.CountFilled(m.address, dtype.U8, m.buffer.Count(), 1)
}

func (m marks) chunk(first int64) ([]byte, error) {
	raw := make([]byte, min(markChunk, m.buffer.Count()-first))
	return raw, m.w.Device.Download(raw, m.address.Offset(first))
}

func (m marks) firstUnmarked() (int64, error) {
	for first := int64(0); first < m.buffer.Count(); first += markChunk {
		raw, err := m.chunk(first)
		if at := bytes.IndexByte(raw, 0); at >= 0 || err != nil {
			return first + int64(at), err
		}
	}
	return -1, nil
}

// ifChanged calls look with the marks of the elements that differ from before, if any do.
func ifChanged(w *workload.Workspace, b workload.Buffer, before workload.Snapshot, look func(marks) error) error {
	changed, err := newMarks(w, b)
	if err == nil {
		err = changed.add(before)
	}
	if err != nil {
		return err
	}
	count, err := changed.count()
	if err == nil && count > 0 {
		err = look(changed)
	}
	if err != nil {
		return err
	}
	return w.Release(changed.address)
}

// difference is an element that came out otherwise than before.
type difference struct {
	buffer  string
	index   int64
	was, is float64
}

// firstBeyond returns the first element that both sets mark and that has moved from before by more than
// the tolerance, or nil. Where rounding changes every element it gives up after a few million.
func (m marks) firstBeyond(among marks, before workload.Snapshot, tolerance workload.Tolerance) (*difference, error) {
	b, chunksLeft := m.buffer, 16
	for first := int64(0); first < b.Count() && chunksLeft > 0; first += markChunk {
		both, err := m.shared(among, first)
		if err != nil {
			return nil, err
		}
		if both == nil {
			continue
		}
		chunksLeft--
		was, err := readValues(before, b.Type, first, int64(len(both)))
		if err != nil {
			return nil, err
		}
		is, err := readValues(m.w.Current(b), b.Type, first, int64(len(both)))
		if err != nil {
			return nil, err
		}
		for i, marked := range both {
			if marked != 0 && (!b.Type.IsFloat() || !near(was[i], is[i], tolerance)) {
				return &difference{b.Name, first + int64(i), was[i], is[i]}, nil
			}
		}
	}
	return nil, nil
}

// shared returns a chunk of the marks that both sets have, or nil if there are none.
func (m marks) shared(other marks, first int64) ([]byte, error) {
	theirs, err := other.chunk(first)
	if err != nil || bytes.IndexByte(theirs, 1) < 0 {
		return nil, err
	}
	both, err := m.chunk(first)
	if err != nil || bytes.IndexByte(both, 1) < 0 {
		return nil, err
	}
	for i := range both {
		both[i] &= theirs[i]
	}
	if bytes.IndexByte(both, 1) < 0 {
		return nil, nil
	}
	return both, nil
}

// near asks whether a result is the same and not whether it is right, so one NaN is as good as another.
func near(was, is float64, tolerance workload.Tolerance) bool {
	return was == is || math.IsNaN(was) && math.IsNaN(is) ||
		math.Abs(was-is) <= tolerance.Abs+tolerance.Rel*min(math.Abs(was), math.Abs(is))
}
