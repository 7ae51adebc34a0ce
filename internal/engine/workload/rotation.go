package workload

import (
	"context"
	"slices"

	"cudakit/internal/launch"
)

// SetBytes is the memory that one more set of the buffers takes.
func SetBytes(buffers []Buffer) int64 {
	var total int64
	for _, b := range onePerBlock(buffers) {
		if b.Memory == launch.DeviceMemory {
			total += roundUp(b.blockBytes())
		}
	}
	return total
}

// Sets returns how many sets every device buffer among these has.
func (w *Workspace) Sets(buffers []Buffer) int {
	sets := 0
	for _, b := range buffers {
		if have := len(w.regions[keyOf(b)].sets); b.Memory == launch.DeviceMemory && (sets == 0 || have < sets) {
			sets = have
		}
	}
	return max(sets, 1)
}

// CanRotate reports whether the buffers may lie anywhere, so that a copy of them can serve.
func CanRotate(buffers []Buffer) bool {
	return !slices.ContainsFunc(buffers, func(b Buffer) bool { return b.View.Address != 0 })
}

// Rotate gives each device buffer that many sets, all copies of the first as it is now.
func (w *Workspace) Rotate(buffers []Buffer, sets int) error {
	for _, b := range onePerBlock(buffers) {
		r := w.regions[keyOf(b)]
		more := int64(sets - len(r.sets))
		if more <= 0 || b.Memory != launch.DeviceMemory {
			continue
		}
		// The margins let a kernel that reads a little outside its buffer do so in every set.
		stride, margin := roundUp(b.blockBytes()), roundUp(w.guard)
		base, err := w.Alloc(b.Memory, more*stride+2*margin)
		if err != nil {
			return err
		}
		var copies []launch.Step
		for i := range more {
			address := base.Offset(margin + i*stride)
			copies = append(copies, launch.Copy(address, r.sets[0], b.blockBytes()))
			r.sets = append(r.sets, address)
		}
		if err := w.Device.Run(copies...); err != nil {
			return err
		}
	}
	return nil
}

// RestoreSteps returns the steps that give the InOut buffers their first contents again, in that
// many sets.
func (w *Workspace) RestoreSteps(ctx context.Context, buffers []Buffer, sets int) ([]launch.Step, error) {
	var steps []launch.Step
	for _, b := range buffers {
		if b.Role != InOut {
			continue
		}
		if err := w.Stage(ctx, b); err != nil {
			return nil, err
		}
		r := w.regions[keyOf(b)]
		for set := range min(sets, len(r.sets)) {
			step, onDevice := w.fillStep(b, r.address(set))
			if !onDevice {
				step = launch.Copy(r.address(set), r.pristine, b.Bytes())
			}
			steps = append(steps, step)
		}
	}
	return steps, nil
}
