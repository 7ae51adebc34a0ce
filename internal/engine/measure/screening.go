package measure

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// Screening checks and times many settings of one kernel quickly, one at a time, on the same buffers.
// Its times only choose which settings are worth a proper measurement.
type Screening struct {
	run       *groupRun
	lastRound time.Time
}

// NewScreening takes a group with no cases.
func (e *Engine) NewScreening(group Group) *Screening {
	g := e.newGroupRun(group)
	g.verify = (*verify.Group).Screen
	return &Screening{run: g}
}

// Close frees the buffers, and the code of all the settings.
func (s *Screening) Close() error { return s.run.release() }

// Run returns one setting's result, which has no verdict. The engine's OnFailure hears of an error.
// reference may be nil. bestUS is the time to beat, or 0.
func (s *Screening) Run(ctx context.Context, c *workload.Case, reference verify.Function, bestUS float64) record.Result {
	g := s.run
	g.verifiers[0].Function = reference
	g.members = nil
	g.hopelessUS = farBehind * bestUS
	m := g.add(ctx, c)
	defer m.closeSampler()
	g.prepareRounds(ctx, false)
	if len(g.pending()) > 0 && s.sample(ctx, m, cmp.Or(bestUS, math.Inf(1))) {
		g.conclude(m, func(time.Time, time.Time) record.Conditions { return record.Conditions{} })
		m.result.Conditions = nil
	}
	g.reportLeaks()
	m.result.Notes, m.result.Warnings = nil, nil // the leaders get theirs when they are timed again
	return m.result
}

// sample takes fewer rounds the further a setting is behind, and reports whether all went well.
func (s *Screening) sample(ctx context.Context, m *member, bestUS float64) bool {
	const idle = 200 * time.Millisecond // after which the clocks may have dropped
	warmFrom := time.Time{}
	if time.Since(s.lastRound) > idle {
		warmFrom = time.Now().Add(minWarmup)
	}
	m.series = s.run.newSeries(ctx, m)
	series := &m.series
	series.stoppedBy = stoppedByScreening
	// A launch that fills a round by itself was timed as well by plan as a round would time it.
	if rough := m.layout.roughUS; rough >= roundMicroseconds && warmFrom.IsZero() {
		s.lastRound = time.Now()
		series.addRound(launch.Timing{Microseconds: rough * float64(series.launches)}, [2]time.Time{s.lastRound, s.lastRound})
	}
	for len(series.rounds) == 0 || len(series.rounds) < roundsFor(slices.Min(series.rounds)/bestUS) {
		start := time.Now()
		timing, err := series.takeHeld()
		s.lastRound = time.Now()
		if err != nil {
			return false
		}
		keep := series.addRound
		if s.lastRound.Before(warmFrom) {
			keep = series.addWarmup
		}
		keep(timing, [2]time.Time{start, s.lastRound})
	}
	return true
}

// A setting that takes this many times as long as the best cannot win.
const farBehind = 1.3

// roundsFor returns how many rounds a setting deserves, given its time divided by the best so far.
func roundsFor(slowdown float64) int {
	switch {
	case slowdown > farBehind:
		return 1
	case slowdown > 1.1:
		return 2
	}
	return 3
}
