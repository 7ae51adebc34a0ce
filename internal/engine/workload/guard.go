package workload

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"sync/atomic"

	"cudakit/internal/base/failure"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// DefaultGuardBytes catches an overrun of a whole block of 16-byte accesses, or a long row.
const DefaultGuardBytes = 64 << 10

// band is the guard on one side of a buffer.
type band struct {
	offset  int64 // from the buffer's first byte
	pattern []byte
}

// bands returns a buffer's two guards. Each ends early where another view of the allocation lies.
func (w *Workspace) bands(b Buffer) [2]band {
	r := w.regions[keyOf(b)]
	start, end := r.offset, r.offset+r.bytes
	before, after := min(w.guard, start-r.from), min(w.guard, r.to-end)
	for _, other := range r.regions {
		otherEnd := other.offset + other.bytes
		if other.offset < start {
			before = min(before, max(0, start-otherEnd))
		}
		if otherEnd > end {
			after = min(after, max(0, other.offset-end))
		}
	}
	return [2]band{{-before, w.patternAt(r.block, start-before, before)}, {r.bytes, w.patternAt(r.block, end, after)}}
}

// patternsMade numbers the patterns of this process.
var patternsMade atomic.Uint64

// patternAt returns the guard bytes for a stretch of a block. They depend on the position, so two bands
// that cover one gap between views agree.
//
// Every block has its own pattern, so that an overrun which copies one guard to another shows. Read as
// floats the patterns are ordinary numbers near 1, which arithmetic changes as it would not change a NaN.
func (w *Workspace) patternAt(b *block, position, bytes int64) []byte {
	period := roundUp(w.guard)
	if b.pattern == nil {
		state := splitMix(patternsMade.Add(1))
		for int64(len(b.pattern)) < period {
			state += goldenGamma
			b.pattern = binary.LittleEndian.AppendUint64(b.pattern, splitMix(state)&0x00ff00ff00ff00ff|0x3f003f003f003f00)
		}
		b.pattern = append(b.pattern, b.pattern...)
	}
	return b.pattern[(position+period)%period:][:bytes]
}

// Side is an end of a buffer.
type Side int

// The sides, in the order of their addresses.
const (
	Before Side = iota
	After
)

func (s Side) String() string { return [...]string{"before the start", "past the end"}[s] }

// HasGuards reports whether the buffers have guard bands.
func (w *Workspace) HasGuards() bool { return w.guard > 0 }

// FillGuard replaces the pattern in one of a buffer's guard bands, until the next Reset.
func (w *Workspace) FillGuard(b Buffer, side Side, value Filled) error {
	guard := w.bands(b)[side]
	return w.Device.Run(launch.Fill(w.Address(b).Offset(guard.offset), byte(value), int64(len(guard.pattern))))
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
	space := make([]byte, w.guard)
	for _, b := range buffers {
		for _, guard := range w.bands(b) {
			found := space[:len(guard.pattern)]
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
	at, step, where := int64(0), int64(1), After
	if guard.offset < 0 {
		at, step, where = int64(len(found))-1, -1, Before
	}
	for found[at] == guard.pattern[at] {
		at += step
	}
	offset := guard.offset + at
	index := (offset - (offset%size+size)%size) / size
	wrong := &WrongResult{
		Reason: fmt.Sprintf("wrote %s of %s: element %d (byte offset %d) of a buffer of %d",
			where, b.Name, index, index*size, b.Count()),
		Mismatch: &record.Mismatch{Buffer: b.Name, Index: index, Expected: "guard band", Actual: "overwritten"},
	}
	return failure.WithRemedy(wrong, "check the kernel's bounds and the buffer's length")
}
