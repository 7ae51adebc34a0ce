package verify

import (
	"bytes"
	"fmt"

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

func (m marks) firstUnmarked() (int64, error) {
	const stretch = 1 << 20
	for first := int64(0); first < m.elements; first += stretch {
		raw := make([]byte, min(stretch, m.elements-first))
		err := m.w.Device.Download(raw, m.address.Offset(first))
		if at := bytes.IndexByte(raw, 0); at >= 0 || err != nil {
			return first + int64(at), err
		}
	}
	return -1, nil
}
