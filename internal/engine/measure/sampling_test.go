package measure

import (
	"errors"
	"slices"
	"testing"
	"time"

	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// stage plays scripted timings against a clock that only they advance.
type stage struct {
	clock time.Time
	order []byte
}

func (s *stage) policy(o Options) policy { return o.policy(func() time.Time { return s.clock }) }

// series takes script(i) microseconds for its i-th round, warm-up included.
func (s *stage) series(name byte, script func(i int) float64) *series {
	taken := 0
	return &series{launches: 1, take: func() (launch.Timing, error) {
		microseconds := script(taken)
		taken++
		s.clock, s.order = s.clock.Add(time.Duration(microseconds*1e3)), append(s.order, name)
		return launch.Timing{Microseconds: microseconds}, nil
	}}
}

func steady(microseconds float64) func(int) float64 { return func(int) float64 { return microseconds } }

func noisy(i int) float64 { return 4000 + 800*float64(i*7%11) }

func TestStoppingRules(t *testing.T) {
	fixed := DefaultOptions()
	fixed.Rounds = 150
	stretching := DefaultOptions()
	stretching.StretchForInterval = true
	impatient := DefaultOptions()
	impatient.Timeout = 100 * time.Millisecond
	for name, c := range map[string]struct {
		options         Options
		script          func(int) float64
		warmups, rounds int
		stoppedBy       string
	}{
		"steady stops at the fewest rounds":         {DefaultOptions(), steady(2000), 10, fewestRounds, stoppedByPrecision},
		"slow rounds need only settle":              {DefaultOptions(), steady(10_000), 6, fewestRounds, stoppedByPrecision},
		"slower than the budget still gets a round": {DefaultOptions(), steady(700_000), 1, 1, stoppedByMaxTime},
		"by default it gets an interval":            {stretching, steady(700_000), 1, record.MinRounds, stoppedByMaxTime},
		"a fixed count ignores budget and noise":    {fixed, steady(10_000), 6, 150, stoppedByRounds},
		"sampling leaves half the time-out":         {impatient, steady(10_000), 2, 3, stoppedByMaxTime},
	} {
		var s stage
		one := s.series('a', c.script)
		s.policy(c.options).sample([]*series{one})
		if len(one.warmups) != c.warmups || len(one.rounds) != c.rounds || one.stoppedBy != c.stoppedBy {
			t.Errorf("%s: %d warm-ups and %d rounds, stopped by %s", name, len(one.warmups), len(one.rounds), one.stoppedBy)
		}
	}
}

func TestNoiseUsesTheBudgetAndNoMore(t *testing.T) {
	var s stage
	one := s.series('a', noisy)
	s.policy(DefaultOptions()).sample([]*series{one})
	if one.stoppedBy != stoppedByMaxTime || one.spent < 500*time.Millisecond || one.spent > 512*time.Millisecond {
		t.Errorf("stopped by %s after %v", one.stoppedBy, one.spent)
	}
}

func TestWarmupOutlastsRisingClocks(t *testing.T) {
	var s stage
	one := s.series('a', func(i int) float64 { return max(2000, 4000-100*float64(i)) })
	s.policy(DefaultOptions()).sample([]*series{one})
	if slowest := slices.Max(one.rounds); slowest != 2000 {
		t.Errorf("a round of %v µs was kept", slowest)
	}
}

func TestAnOutlierMovesNeitherMedianNorStop(t *testing.T) {
	var s stage
	one := s.series('a', func(i int) float64 { return map[bool]float64{true: 9000, false: 2000}[i == 12] })
	s.policy(DefaultOptions()).sample([]*series{one})
	if median, _ := record.Median(one.rounds); median != 2000 || len(one.rounds) != fewestRounds || !slices.Contains(one.rounds, 9000) {
		t.Errorf("rounds %v", one.rounds)
	}
}

func TestVariantsTakeTurnsUntilAllArePrecise(t *testing.T) {
	var s stage
	a, b := s.series('a', steady(1000)), s.series('b', func(i int) float64 { return map[bool]float64{true: noisy(i), false: 5000}[i < 14] })
	s.policy(DefaultOptions()).sample([]*series{a, b})
	if len(a.rounds) != len(b.rounds) || len(a.rounds) <= fewestRounds || string(s.order[:8]) != "abbaabba" {
		t.Errorf("%d and %d rounds, in the order %s", len(a.rounds), len(b.rounds), s.order)
	}
}

func TestAFailedVariantLeavesTheOthers(t *testing.T) {
	var s stage
	good, bad := s.series('a', steady(2000)), &series{launches: 1, take: func() (launch.Timing, error) { return launch.Timing{}, errors.New("no") }}
	s.policy(DefaultOptions()).sample([]*series{bad, good})
	if !bad.failed || len(bad.rounds) != 0 || good.stoppedBy != stoppedByPrecision {
		t.Errorf("bad %+v, good %+v", bad, good)
	}
}

func TestARoundWhoseHoldBrokeIsRetaken(t *testing.T) {
	var s stage
	one, taken := s.series('a', steady(2000)), 0
	take := one.take
	one.take = func() (launch.Timing, error) {
		taken++
		if taken%3 == 0 {
			return launch.Timing{Microseconds: 1e5, HoldBroken: true}, nil
		}
		return take()
	}
	s.policy(DefaultOptions()).sample([]*series{one})
	if slices.Max(one.rounds) != 2000 {
		t.Errorf("rounds %v", one.rounds)
	}
}

func TestOnlyKeptRoundsCountAsStalled(t *testing.T) {
	var s stage
	one := s.series('a', steady(2000))
	take := one.take
	one.take = func() (launch.Timing, error) {
		timing, err := take()
		timing.HoldBroken = true
		return timing, err
	}
	s.policy(DefaultOptions()).sample([]*series{one})
	if len(one.warmups) == 0 || one.unheld != len(one.rounds) {
		t.Errorf("%d stalled of %d rounds, after %d warm-ups", one.unheld, len(one.rounds), len(one.warmups))
	}
}
