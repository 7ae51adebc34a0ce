package workload

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"cudakit/internal/record"
)

// DefaultGuardBytes catches an overrun of a whole block of 16-byte accesses, or a long row.
const DefaultGuardBytes = 64 << 10

// band is the guard on one side of a buffer.
type band struct {
	offset  int64 // from the buffer's first byte
	pattern []byte
}

// bands returns a buffer's two guards. Every buffer has its own pattern, so that an overrun which
// copies one guard to another shows. Read as floats the patterns are ordinary numbers near 1, so
// that arithmetic on them changes them, as it would not change a NaN.
func (w *Workspace) bands(b Buffer) [2]band {
	pattern := make([]byte, 0, 2*w.guard+8)
	for state := splitMix(w.regions[keyOf(b)].id); int64(len(pattern)) < 2*w.guard; {
		state += goldenGamma
		pattern = binary.LittleEndian.AppendUint64(pattern, splitMix(state)&0x00ff00ff00ff00ff|0x3f003f003f003f00)
	}
	return [2]band{{-w.guard, pattern[:w.guard]}, {b.Bytes(), pattern[w.guard : 2*w.guard]}}
}

func (w *Workspace) writeGuards(b Buffer) error {
	if w.guard == 0 {
		return nil
	}
	for _, guard := range w.bands(b) {
		if err := w.Device.Upload(w.Address(b).Offset(guard.offset), guard.pattern); err != nil {
			return err
		}
	}
	return nil
}

// CheckGuards returns a *WrongResult if anything was written just outside one of the buffers.
func (w *Workspace) CheckGuards(buffers []Buffer) error {
	if w.guard == 0 {
		return nil
	}
	found := make([]byte, w.guard)
	for _, b := range buffers {
		for _, guard := range w.bands(b) {
			if err := w.Device.Download(found, w.Address(b).Offset(guard.offset)); err != nil {
				return err
			}
			if !bytes.Equal(found, guard.pattern) {
				return overrun(b, guard, found)
			}
		}
	}
	return nil
}

// overrun reports the stray write that is nearest to the buffer.
func overrun(b Buffer, guard band, found []byte) error {
	size := int64(b.Type.Size())
	at, step, where := int64(0), int64(1), "past the end"
	if guard.offset < 0 {
		at, step, where = int64(len(found))-1, -1, "before the start"
	}
	for found[at] == guard.pattern[at] {
		at += step
	}
	offset := guard.offset + at
	index := (offset - (offset%size+size)%size) / size
	return &WrongResult{
		Reason: fmt.Sprintf("wrote %s of %s: element %d (byte offset %d) of a buffer of %d; check the kernel's bounds and the buffer's length",
			where, b.Name, index, index*size, b.Count()),
		Mismatch: &record.Mismatch{Buffer: b.Name, Index: index, Expected: "guard band", Actual: "overwritten"},
	}
}
