package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// countBytes says what the kernel does to each buffer, and counts the bytes unless the user has.
func (k *candidate) countBytes(how string) {
	var moved int64
	var reads, writes, unused []string
	for _, b := range k.c.Buffers {
		if b.Uncounted {
			continue
		}
		if b.IsRead() {
			reads = append(reads, b.Name)
		}
		if b.IsWritten() {
			writes = append(writes, b.Name)
			b.Shape = []int64{k.written[b.Name]}
		} else if !b.IsRead() {
			unused = append(unused, b.Name)
		}
		moved += workload.BytesMoved([]workload.Buffer{b})
	}
	var parts []string
	for i, names := range [][]string{reads, writes, unused} {
		if len(names) > 0 {
			parts = append(parts, []string{"reads ", "writes ", "no effect of "}[i]+join(names))
		}
	}
	if len(parts) == 0 {
		return
	}
	// In terms of n, a sweep has one note for all its sizes.
	amount := fmt.Sprint(moved)
	if n := k.c.User.Size; n > 1 && moved >= n && moved/n <= 1<<10 && moved%n < min(n/2, 1<<12) {
		amount = fmt.Sprintf("%d*n", moved/n)
		if moved%n != 0 {
			amount += fmt.Sprintf(" + %d", moved%n)
		}
	}
	if !k.c.User.BytesGiven {
		k.found.Bytes = moved
		parts = append(parts, fmt.Sprintf("so %s bytes move, unless --bytes says otherwise", amount))
	}
	k.note(record.CodeTraffic, "%s: %s", how, strings.Join(parts, "; "))
}

// findPartialReads marks the bytes as an upper bound unless every input seems to be read whole.
func (k *candidate) findPartialReads(ctx context.Context) error {
	const tooSlowToProbe = 50 * time.Millisecond
	if k.Bytes == BytesUnused || !k.probed || k.c.User.BytesGiven || k.found.BytesAtMost {
		return nil
	}
	if k.Bytes == BytesAtMost {
		k.found.BytesAtMost = true
		return nil
	}
	inputs := slices.DeleteFunc(slices.Clone(k.c.Buffers), func(b workload.Buffer) bool { return b.Role != workload.Input || b.Count() == 1 })
	// Integers may be indexes, which pick some elements of the other inputs.
	gathers := len(inputs) > 1 && slices.ContainsFunc(inputs, func(b workload.Buffer) bool { return !b.Type.IsFloat() })
	for _, b := range inputs {
		whole, err := false, error(nil)
		if !gathers && !k.unstable && k.took < tooSlowToProbe {
			whole, err = k.readsWhole(ctx, b)
		}
		if !whole {
			k.found.BytesAtMost = true
			k.note(record.CodePartlyRead, "the kernel may read only part of %s, so the bandwidth is at most what is shown; --bytes gives the true count", b.Name)
			return err
		}
	}
	return nil
}

// readsWhole changes single elements of an input, at both ends and between, and reports whether each
// one changes the result. A float becomes a NaN, which even a long sum shows.
func (k *candidate) readsWhole(ctx context.Context, b workload.Buffer) (bool, error) {
	const probes = 8
	between, err := workload.ReadValues(workload.Random{High: float64(b.Count())}, dtype.I64, 0, probes-2)
	if err != nil {
		return false, err
	}
	for _, at := range append([]float64{float64(b.Count() - 1), 0}, between...) {
		ran, err := k.try(ctx, "one element of "+b.Name, func() error { return k.changeElement(b, int64(at)) })
		if !ran {
			return false, err
		}
		if changed, err := k.resultHasChanged(ctx); !changed || err != nil {
			return false, err
		}
	}
	return true, nil
}

func (k *candidate) changeElement(b workload.Buffer, index int64) error {
	address := k.w.Address(b).Offset(index * int64(b.Type.Size()))
	r, isRandom := b.Content.(workload.Random)
	if b.Type.IsFloat() || !isRandom {
		return k.w.Device.Run(launch.Fill(address, byte(workload.Poison), int64(b.Type.Size())))
	}
	was, err := workload.ReadValues(r, b.Type, index, 1)
	if err != nil {
		return err
	}
	other := r.Low
	if was[0] == other {
		other++
	}
	return k.w.Device.Upload(address, b.Type.Bytes(other))
}
