package telemetry

import (
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"cudakit/internal/result/record"
)

func waitFor(t *testing.T, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out")
		}
	}
}

func second(n int) time.Time { return time.Unix(int64(n), 0) }

func level(n float64, reasons ...string) record.Conditions {
	return record.Conditions{
		TemperatureC: &n, PowerW: &n, SMClockMHz: &n, MemoryClockMHz: &n, ThrottleReasons: append([]string{}, reasons...),
	}
}

func TestBetween(t *testing.T) {
	var h history
	h.add(reading{second(10), second(11), level(5)})
	h.add(reading{second(20), second(21), level(9, "thermal")})
	h.add(reading{second(30), second(31), level(2, "power_cap", "thermal")})
	h.add(reading{second(40), second(41), record.Conditions{}})
	for _, c := range []struct {
		from, to int
		want     string
	}{
		{0, 99, `[9, 9, 2, 2, ["thermal", "power_cap"]]`},
		{11, 20, `[9, 9, 5, 5, ["thermal"]]`},
		{25, 29, `[9, 9, 9, 9, ["thermal"]]`},
		{12, 13, `[5, 5, 5, 5, []]`},
		{0, 1, `[5, 5, 5, 5, []]`},
		{50, 60, `[null, null, null, null, null]`},
	} {
		got := h.between(second(c.from), second(c.to))
		wantJSON(t, []any{got.TemperatureC, got.PowerW, got.SMClockMHz, got.MemoryClockMHz, got.ThrottleReasons}, c.want)
		if got.PowerW != nil {
			*got.PowerW = -1 // must not reach the history
		}
	}
}

func TestHistoryIsBoundedAndKeepsExtremes(t *testing.T) {
	var h history
	const n = 5 * maxReadings
	h.add(reading{second(0), second(0), level(1e6, "power_brake")})
	for i := 1; i <= n; i++ {
		h.add(reading{second(i), second(i), level(float64(i))})
	}
	all, recent := h.between(second(0), second(n)), h.between(second(n-9), second(n-5))
	if len(h.readings) > maxReadings || *all.PowerW != 1e6 || *all.SMClockMHz != 1 || !slices.Equal(all.ThrottleReasons, []string{"power_brake"}) {
		t.Errorf("%d readings give %s", len(h.readings), asJSON(t, all))
	}
	if *recent.PowerW != n-5 || *recent.SMClockMHz != n-9 {
		t.Errorf("recent readings lost resolution: %s", asJSON(t, recent))
	}
}

func TestWatcherPollsAtOnceAndUntilStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var polls atomic.Int64
		start := time.Now()
		w := watch(time.Second, func() (record.Conditions, bool) { return level(float64(polls.Add(1))), true })
		synctest.Wait()
		wantJSON(t, w.Between(start, start).PowerW, "1")
		time.Sleep(3500 * time.Millisecond)
		w.Stop()
		w.Stop()
		time.Sleep(time.Minute)
		wantJSON(t, w.Between(start, time.Now()).PowerW, "4")
	})
}
