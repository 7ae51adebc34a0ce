package verify

import (
	"context"

	"cudakit/internal/engine/workload"
)

// An optimiser's step may change each weight by less than the tolerance. A kernel that took the step
// backwards, or not at all, would then agree with the reference.

// checkUpdateSize finds out whether a buffer that is updated in place would have passed as it started.
// One input set on which it would not is enough.
func (k *candidate) checkUpdateSize(ctx context.Context, set inputSet, b workload.Buffer, e *expected, r rule) error {
	// An input that only the reference's type has changed is no update.
	mayBeUpdated := b.IsRead() && b.Type.IsFloat() && (b.IsWritten() || e.Type == b.Type)
	if !k.probed || !mayBeUpdated || !set.is(given) && (!set.is(signed) || !k.tooSmall[b.Name]) || !hasRoom(k.w, b.Bytes()) {
		return nil
	}
	if _, checked := k.tooSmall[b.Name]; checked && set.is(given) {
		return nil
	}
	start := &array{Buffer: b}
	start.Content = set.content(b)
	if err := start.upload(ctx, k.w); err != nil {
		return err
	}
	defer arrays{"": start}.release(k.w)
	// Sensitivities take launches to find, and hardly ever widen a tolerance this many times.
	const plainlyVisible = 100
	found, err := compare(ctx, k.w, start, e.array, r)
	if err == nil && found.Wrong > 0 && found.Share < plainlyVisible {
		found, err = k.measure(ctx, set, start, e, r)
	}
	k.tooSmall[b.Name] = found.Wrong == 0 && (found.Absolute > 0 || !set.is(given))
	return err
}

// smallUpdates names the buffers that would have passed as they started.
func (k *candidate) smallUpdates() (names []string) {
	for _, b := range k.results() {
		if k.tooSmall[b.Name] {
			names = append(names, b.Name)
		}
	}
	return names
}
