package measure

import (
	"errors"

	"cudakit/internal/base/failure"
	"cudakit/internal/base/quantity"
	"cudakit/internal/launch"
)

// watchHeap follows each piece of work of a member whose kernels call malloc. A leak leaves later launches,
// its own or another's, with less heap than was verified, so it ends both the member and the process.
// workErr is the work's outcome, and the result takes its place.
func (g *groupRun) watchHeap(m *member, workErr error) error {
	if !m.User.UsesHeap || g.halted != nil || workErr != nil && failure.KindOf(workErr) != failure.Wrong || launch.KillsContext(workErr) {
		return workErr
	}
	free, size, err := g.target.Device.HeapBytes()
	if err != nil {
		return errors.Join(workErr, err)
	}
	used := size - free
	if used <= g.target.heapUsedBytes { // the most so far, since how much can be had varies a little
		return workErr
	}
	g.target.heapUsedBytes = used
	// The allocator keeps some of the heap for itself, and a kernel may keep some once.
	m.heapLosses++
	isKeptOnce := m.heapLosses == 1 && workErr == nil && g.isSingleCase
	isLow := used > size/2
	if m.heapLosses <= fewestRecurrences && (!isLow || isKeptOnce) {
		return workErr
	}
	g.halted = ErrSpent
	return HeapLeak{failure.Wrong.Errorf("its kernels leak the device heap, so that only %s of %s is left; free what they malloc",
		quantity.FormatBytes(free), quantity.FormatBytes(size))}
}

// HeapLeak is the error of a case that leaks the device heap. It stands in for any wrong result that followed.
type HeapLeak struct{ error }

func (l HeapLeak) Unwrap() error { return l.error }
