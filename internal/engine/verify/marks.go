package verify

import (
	"bytes"
	"fmt"
	"slices"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// marks is a byte on the device for each element of a buffer, set for those that a launch changed.
type marks struct {
	w        *workload.Workspace
	address  launch.Address
	elements int64
}

// markChanges adds the elements that the latest launch changed to each set of marks.
func (b *probedBuffer) markChanges(w *workload.Workspace, sets ...marks) error {
	for _, m := range sets {
		if err := w.RunSupport(fmt.Sprint("mark-changes-", b.Type.Size()), b.Count(), b.before, w.Address(b.Buffer), b.Count(), m.address); err != nil {
			return err
		}
	}
	return nil
}

func (m marks) count() (int64, error) { return m.w.CountFilled(m.address, dtype.U8, m.elements, 1) }

// unmarked counts the runs of so many elements in which none is marked, and gives the first's number.
func (m marks) unmarked(run int64) (count, first int64, err error) {
	stretch := max(1, 1<<20/run) * run
	for start := int64(0); start < m.elements && err == nil; start += stretch {
		raw := make([]byte, min(stretch, m.elements-start))
		err = m.w.Device.Download(raw, m.address.Offset(start))
		if run > 1 {
			raw = anyInEach(raw, int(run))
		}
		if at := bytes.IndexByte(raw, 0); at >= 0 && count == 0 {
			first = start/run + int64(at)
		}
		count += int64(bytes.Count(raw, []byte{0}))
	}
	return count, first, err
}

func anyInEach(marked []byte, run int) (folded []byte) {
	for part := range slices.Chunk(marked, run) {
		folded = append(folded, slices.Max(part))
	}
	return folded
}
