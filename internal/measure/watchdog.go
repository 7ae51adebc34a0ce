package measure

import (
	"context"
	"time"

	"cudakit/internal/failure"
)

// interruptGrace is how long work gets to notice an interrupt, so that its memory can be freed.
const interruptGrace = 500 * time.Millisecond

// watched runs work for a member on another goroutine, and gives up on it when the member's time is
// spent or the user interrupts: a call that waits for a hung kernel cannot be cancelled. Work that
// was given up on may still be running, so it must hand over its findings by its return value alone.
func watched[T any](ctx context.Context, e *Engine, m *member, work func(context.Context) (T, error)) (value T, err error) {
	if err := ctx.Err(); err != nil {
		return value, err
	}
	type outcome struct {
		value T
		err   error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	finished, start := make(chan outcome, 1), time.Now()
	go func() {
		value, err := work(ctx)
		finished <- outcome{value, err}
	}()
	var deadline <-chan time.Time
	if e.Options.Timeout > 0 {
		deadline = time.After(e.Options.Timeout - m.spent)
	}
	select {
	case o := <-finished:
		m.spent += time.Since(start)
		return o.value, o.err
	case <-deadline:
		err = failure.Timeout.Errorf("%s did not finish in %v; look for an endless loop, or raise --timeout", m.result.Kernel, e.Options.Timeout)
		cancel()
	case <-ctx.Done():
		err = ctx.Err()
	}
	select {
	case <-finished:
	case <-time.After(interruptGrace):
		e.abandoned = true
	}
	return value, err
}
