package telemetry

import (
	"context"
	"time"

	"cudakit/internal/result/record"
)

// Watcher polls a device's Conditions on its own goroutine, since a reading takes milliseconds.
type Watcher struct {
	history history
	cancel  context.CancelFunc
}

// Watch starts polling: at once, then every period (at least 1 ms) until Stop.
func (d *Device) Watch(period time.Duration) *Watcher {
	return watch(period, func() (record.Conditions, bool) {
		conditions := reader{d, map[string]error{}}.conditions()
		return conditions, d.Err() == nil
	})
}

// watch polls read until it is stopped, or read says that there will be no more.
func watch(period time.Duration, read func() (conditions record.Conditions, more bool)) *Watcher {
	ctx, cancel := context.WithCancel(context.Background())
	w := &Watcher{cancel: cancel}
	go func() {
		ticker := time.NewTicker(max(period, time.Millisecond))
		defer ticker.Stop()
		for {
			began := time.Now()
			conditions, more := read()
			w.history.add(reading{began, time.Now(), conditions})
			if !more {
				return
			}
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
		}
	}()
	return w
}

// Between returns the worst of the readings taken from one time to another: the highest temperature
// and power, the lowest clocks, and every throttle reason. If there is none it returns the nearest
// earlier reading, or else the first. It never waits, so all is unknown until one has been taken.
func (w *Watcher) Between(from, to time.Time) record.Conditions { return w.history.between(from, to) }

// Stop ends the polling, without waiting on a driver that may be stuck. Between still works.
func (w *Watcher) Stop() { w.cancel() }
