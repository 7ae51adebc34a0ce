package measure

import (
	"math/rand/v2"
	"slices"
	"testing"

	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// scriptedCalls is a function whose n-th call has kernels and gaps of given lengths, with 2% of noise.
type scriptedCalls struct {
	busy, gaps func(n int) float64
	made       int
	random     *rand.Rand
}

func (s *scriptedCalls) take(wanted int) (calls []launch.Timing, _ error) {
	for range wanted {
		s.made++
		busy := s.busy(s.made) * (1 + 0.02*s.random.Float64())
		calls = append(calls, launch.Timing{Microseconds: busy + s.gaps(s.made), Spans: []launch.Span{{Name: "k", Count: 1, Microseconds: busy}}})
	}
	return calls, nil
}

func every(period int, usual, slow float64) func(int) float64 {
	return func(n int) float64 {
		if n%period == 0 {
			return slow
		}
		return usual
	}
}

func at(usual, slow float64, calls ...int) func(int) float64 {
	return func(n int) float64 {
		if slices.Contains(calls, n) {
			return slow
		}
		return usual
	}
}

func TestOnlySlowCallsThatRecurMakeAPeriod(t *testing.T) {
	const irregular = -1
	source := rand.NewPCG(0, 0)
	random := rand.New(source)
	byChance := func(usual, slow float64) func(int) float64 {
		return func(int) float64 { return every(20, usual, slow)(random.IntN(20)) }
	}
	for name, test := range map[string]struct {
		busy, gaps func(int) float64
		shared     bool
		period     int
	}{
		"steady":                       {busy: at(10, 0)},
		"one stray call":               {busy: at(10, 2000, 30)},
		"a few stray calls":            {busy: at(10, 2000, 30, 90, 130)},
		"slow at first":                {busy: at(10, 50, 1, 2, 3, 4)},
		"too little to matter":         {busy: every(50, 100, 150)},
		"a noisy host":                 {busy: at(10, 0), gaps: byChance(20, 300)},
		"another program":              {busy: byChance(100, 2000), shared: true},
		"every other call":             {busy: every(2, 10, 100), period: 2},
		"two calls in three":           {busy: every(3, 100, 10), period: 3},
		"one in 15":                    {busy: every(15, 5, 4430), period: 15},
		"one in 50":                    {busy: every(50, 5, 500), period: 50},
		"one in 50, on a shared GPU":   {busy: every(50, 5, 500), shared: true, period: 50},
		"one in 12, among time slices": {busy: every(12, 10, 1090), gaps: byChance(0, 8000), shared: true, period: 12},
		"one in 15, and a stray":       {busy: every(15, 5, 400), gaps: at(0, 3000, 100), period: 15},
		"gaps in one of 10":            {busy: at(10, 0), gaps: every(10, 5, 500), period: 10},
		"one in 2, and one in 50":      {busy: every(2, 10, 20), gaps: every(50, 0, 2000), period: 50},
		"one in 20 by chance":          {busy: byChance(10, 1000), period: irregular},
	} {
		source.Seed(1, 2) // for each, as a map has no fixed order
		calls := scriptedCalls{busy: test.busy, gaps: test.gaps, random: random}
		if calls.gaps == nil {
			calls.gaps = at(0, 0)
		}
		run, err := searchCalls(calls.take)
		period := periodOf(run, func() bool { return test.shared })
		if isLong := period >= 40; err != nil || period != test.period && (test.period != irregular || !isLong) {
			t.Errorf("%s: got a period of %d, and %v", name, period, err)
		}
		if name == "steady" && calls.made != fewestCalls {
			t.Errorf("a steady function was called %d times", calls.made)
		}
	}
}

// In 7% of searches, none of the first 51 calls is slow.
func TestWorkThatComesByChanceIsMostlyFound(t *testing.T) {
	found := 0
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 2))
		calls := scriptedCalls{busy: func(int) float64 { return every(20, 10, 1000)(random.IntN(20)) }, gaps: at(0, 0), random: random}
		run, _ := searchCalls(calls.take)
		if periodOf(run, func() bool { return false }) >= 40 {
			found++
		}
	}
	if found < 175 {
		t.Errorf("it was found in %d of 200 searches", found)
	}
}

func TestASearchThatIsCutShortSaysSo(t *testing.T) {
	calls := scriptedCalls{busy: every(50, 100, 5000), gaps: at(0, 0), random: rand.New(rand.NewPCG(1, 2))}
	run, err := searchCalls(func(wanted int) ([]launch.Timing, error) { return calls.take(min(wanted, 60-calls.made)) })
	var r record.Result
	noteSearch(&r, run, periodOf(run, nil))
	if err != nil || len(run) != fewestCalls || !r.Warnings.Has(record.CodeFewCalls) {
		t.Errorf("got %d calls, the warnings %q and %v", len(run), r.Warnings.Texts(), err)
	}
}

func TestAStallingHostIsNotTakenForAFunctionThatWaits(t *testing.T) {
	for _, test := range []struct {
		calls, broken, period int
		waits                 bool
	}{{4, 4, 0, true}, {1, 1, 0, true}, {51, 25, 0, true}, {4, 3, 0, false}, {200, 10, 0, false}, {200, 13, 15, true}, {200, 5, 15, false}} {
		calls := make([]launch.Timing, test.calls)
		for i := range test.broken {
			calls[i].HoldBroken = true
		}
		if waits(calls, test.period) != test.waits {
			t.Errorf("%+v: got the opposite", test)
		}
	}
}
