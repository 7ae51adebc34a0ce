package measure

import (
	"slices"
	"time"

	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

const (
	// minWarmup lets clocks rise from idle, which flat times alone would not show.
	minWarmup = 20 * time.Millisecond
	// Times have settled when the last rounds are no faster than those before, by this fraction.
	settledWithin = 0.01
	settleWindow  = 3
	// fewestRounds is more than an interval needs, so that a lucky few cannot end the sampling.
	fewestRounds = 10
	mostRounds   = 200
	// stretchFactor bounds how far past its budget a slow kernel goes to get an interval.
	stretchFactor = 20
	// holdRetries is how often a round is retaken because the host stalled while queueing it.
	holdRetries = 2
)

// Why sampling ended.
const (
	stoppedByPrecision = "precision"
	stoppedByMaxTime   = "max-time"
	stoppedByRounds    = "rounds"
	stoppedByLeak      = "leak"
	stoppedByScreening = "screening"
)

// series is the rounds of one case.
type series struct {
	take     func() (launch.Timing, error)
	launches int
	leak     *leakMeter // nil for a kernel

	warmups, rounds []float64 // microseconds per launch
	spans           [][2]time.Time
	timings         []launch.Timing // of the rounds
	spent           time.Duration
	unheld          int // rounds kept although their hold broke every time
	failed          bool
	stoppedBy       string
}

// takeHeld takes a round, and takes it again if the host stalled while queueing it.
func (s *series) takeHeld() (launch.Timing, error) {
	timing, err := s.take()
	for retry := 0; err == nil && timing.HoldBroken && retry < holdRetries; retry++ {
		timing, err = s.take()
	}
	return timing, err
}

func (s *series) addWarmup(timing launch.Timing, _ [2]time.Time) {
	s.warmups = append(s.warmups, timing.Microseconds/float64(s.launches))
}

// addRound keeps a round that was taken between two moments.
func (s *series) addRound(timing launch.Timing, span [2]time.Time) {
	s.rounds = append(s.rounds, timing.Microseconds/float64(s.launches))
	s.timings = append(s.timings, timing)
	s.spans = append(s.spans, span)
}

// policy holds the rules for warming up and stopping.
type policy struct {
	budget    time.Duration // for each series
	stretched time.Duration // for one that is still short of an interval
	precision float64
	rounds    int
	now       func() time.Time
	// isWarm is Options.Warm.
	isWarm bool
}

func (o Options) policy(now func() time.Time) policy {
	p := policy{o.MaxTime, o.MaxTime, o.Precision, o.Rounds, now, o.Warm}
	if o.StretchForInterval {
		p.stretched *= stretchFactor
	}
	if o.Timeout > 0 {
		// The budget alone must not make a healthy kernel time out.
		p.budget = min(p.budget, o.Timeout/2)
		p.stretched = min(p.stretched, o.Timeout/2)
	}
	return p
}

// sample warms the series up and then samples them, taking turns so that drift in the device's speed
// falls on all alike.
func (p policy) sample(all []*series) {
	start := p.now()
	mayWarm := func(s *series) bool { return s.spent < p.budget/4 && !s.leak.isLarge() }
	isCold := func(s *series) bool {
		return len(s.warmups) == 0 || !p.isWarm && !settled(s.warmups) || p.now().Sub(start) < minWarmup
	}
	p.takeTurns(all, mayWarm, isCold, (*series).addWarmup)
	for _, s := range all {
		s.unheld = 0 // a stall while warming up is in no reported time
	}
	isImprecise := func(s *series) bool { return !p.precise(s.rounds) }
	p.takeTurns(all, p.mayContinue, isImprecise, (*series).addRound)
	for _, s := range all {
		switch {
		case p.precise(s.rounds):
			s.stoppedBy = stoppedByPrecision
		case s.leak.isLarge():
			s.stoppedBy = stoppedByLeak
		case p.rounds != 0 || len(s.rounds) >= mostRounds:
			s.stoppedBy = stoppedByRounds
		default:
			s.stoppedBy = stoppedByMaxTime
		}
	}
}

// takeTurns gives a round to every series that may have one, for as long as any of those needs it.
// The order reverses each time, so that no series always follows the same other.
func (p policy) takeTurns(all []*series, may, needs func(*series) bool, keep func(*series, launch.Timing, [2]time.Time)) {
	for order := slices.Clone(all); ; slices.Reverse(order) {
		turn := slices.DeleteFunc(slices.Clone(order), func(s *series) bool { return s.failed || !may(s) })
		if !slices.ContainsFunc(turn, needs) {
			return
		}
		for _, s := range turn {
			start := p.now()
			timing, err := s.takeHeld()
			end := p.now()
			s.spent += end.Sub(start)
			if err != nil {
				s.failed = true
				continue
			}
			if timing.HoldBroken {
				s.unheld++
			}
			keep(s, timing, [2]time.Time{start, end})
		}
	}
}

func settled(times []float64) bool {
	if len(times) < 2*settleWindow {
		return false
	}
	last, _ := record.Median(times[len(times)-settleWindow:])
	before, _ := record.Median(times[len(times)-2*settleWindow : len(times)-settleWindow])
	return last >= before*(1-settledWithin)
}

func (p policy) mayContinue(s *series) bool {
	if s.leak.isLarge() {
		return len(s.rounds) == 0
	}
	if p.rounds != 0 {
		return len(s.rounds) < p.rounds
	}
	if len(s.rounds) < record.MinRounds {
		return len(s.rounds) == 0 || s.spent < p.stretched
	}
	return s.spent < p.budget && len(s.rounds) < mostRounds
}

func (p policy) precise(rounds []float64) bool {
	return p.rounds == 0 && len(rounds) >= fewestRounds && spread(rounds) <= p.precision
}

// spread is half the median's interval as a fraction of it. It needs record.MinRounds.
func spread(rounds []float64) float64 {
	median, interval := record.Median(rounds)
	return (interval.High - interval.Low) / 2 / median
}
