package measure

import (
	"cmp"
	"math"
	"slices"

	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// Code that keeps state can be slow now and then: it flushes a batch, or rebuilds a table. A median of
// single calls would leave that work out. So a run of calls is searched for slow ones that recur, and if
// some do, each round is the mean of a whole period.

const (
	// A search takes fewestCalls, and more only to see whether a slow call comes again.
	fewestCalls, moreCalls, mostCalls = 51, 200, 600
	// Slow calls are a pattern once they have come this often.
	fewestRecurrences = 3
	// Slow calls that add less than this share to the total are not worth longer rounds.
	leastSlowShare = 0.02
	// A round of calls with no fixed period is long enough to expect this many slow ones.
	slowCallsPerRound = 4
)

// searchCalls returns the longest run of consecutive calls that it needed, or had time for. take makes that many
// calls, or fewer if the time for the whole search runs out.
func searchCalls(take func(calls int) ([]launch.Timing, error)) (longest []launch.Timing, err error) {
	for _, wanted := range []int{fewestCalls, moreCalls, mostCalls} {
		calls, err := take(wanted)
		if err != nil {
			return nil, err
		}
		if len(calls) > len(longest) {
			longest = calls
		}
		_, spells := slowCalls(timesOf(calls))
		if len(calls) < wanted || spells == 0 || wanted == moreCalls && spells != fewestRecurrences-1 {
			break
		}
	}
	return longest, nil
}

// noteSearch says what a search of so many calls found, or could not rule out.
func noteSearch(r *record.Result, calls []launch.Timing, period int) {
	_, spells := slowCalls(timesOf(calls))
	switch {
	case period > 0:
		r.Notes.Add(record.CodeRecurringWork.Notef("slow calls recur, so each round is the mean of %d calls in a row", period))
	case spells > 0 && spells < fewestRecurrences && len(calls) < moreCalls:
		r.Warnings.Add(record.CodeFewCalls.Notef("some calls were slow, and too few were made to see whether they recur; raise --max-time"))
	case len(calls) < fewestCalls:
		r.Notes.Add(record.CodeFewCalls.Notef("only %d calls in a row were timed, so work that recurs seldom may be left out", len(calls)))
	}
}

// periodOf returns how many consecutive calls a round needs for its mean to count the slow ones that recur, or 0
// if none do. isNoisy tells whether even the kernels' own times may have been disturbed.
func periodOf(calls []launch.Timing, isNoisy func() bool) int {
	times := timesOf(calls)
	if _, spells := slowCalls(times); spells < fewestRecurrences {
		return 0
	}
	if period := cmp.Or(fixedPeriod(times), periodDespiteNoise(times)); period > 0 {
		return period
	}
	// With no fixed period, only longer kernels tell work from noise.
	count, spells := slowCalls(busyTimesOf(calls))
	if spells < fewestRecurrences || isNoisy() {
		return 0
	}
	return min(slowCallsPerRound*len(calls)/min(count, spells*slowCallsPerRound), moreCalls)
}

func timesOf(calls []launch.Timing) []float64 {
	times := make([]float64, len(calls))
	for i, call := range calls {
		times[i] = call.Microseconds
	}
	return times
}

// busyTimesOf leaves out the gaps between each call's kernels.
func busyTimesOf(calls []launch.Timing) []float64 {
	times := make([]float64, len(calls))
	for i, call := range calls {
		if len(call.Spans) == 0 {
			times[i] = call.Microseconds
		}
		for _, span := range call.Spans {
			times[i] += span.Microseconds
		}
	}
	return times
}

// isSlower reports whether one call's time passes another's by more than single calls vary.
func isSlower(microseconds, than float64) bool { return microseconds > 1.2*than+3 }

// slowCalls counts the calls that are slower than the quick ones, and the unbroken spells that they form.
// It counts none if together they hardly add to the total.
func slowCalls(times []float64) (count, spells int) {
	quick := quickTime(times)
	var total, extra float64
	for i, t := range times {
		total += t
		if !isSlower(t, quick) {
			continue
		}
		count++
		extra += t - quick
		if i == 0 || !isSlower(times[i-1], quick) {
			spells++
		}
	}
	if extra < leastSlowShare*total {
		return 0, 0
	}
	return count, spells
}

// fixedPeriod returns the shortest shift that lays the times on themselves, or 0 if there is none.
func fixedPeriod(times []float64) int {
	best, least := 0, misfit(times, 1)/4
	// A multiple of the period fits as well as the period, so a longer shift must fit clearly better.
	slack := leastSlowShare * mean(times)
	for shift := 2; shift <= len(times)/fewestRecurrences; shift++ {
		if m := misfit(times, shift); m < least {
			best, least = shift, m-slack
		}
	}
	return best
}

// periodDespiteNoise returns the shortest period at some place of which every call is slow, or 0 if there is none
// that chance could not explain. Noise makes other calls slow too, but it makes no slow call quick.
func periodDespiteNoise(times []float64) int {
	const mostChance = 1e-5
	quick := quickTime(times)
	count, _ := slowCalls(times)
	slowShare := float64(count) / float64(len(times))
	for period := 2; math.Pow(slowShare, float64(len(times)/period)) < mostChance; period++ {
		for first := range period {
			i := first
			for i < len(times) && isSlower(times[i], quick) {
				i += period
			}
			if i >= len(times) {
				return period
			}
		}
	}
	return 0
}

func quickTime(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/10] }

// misfit is the mean difference between calls that are shift apart, where it is more than noise. One
// stray call makes two differences, so the two greatest are forgiven.
func misfit(times []float64, shift int) float64 {
	differences := make([]float64, len(times)-shift)
	for i := range differences {
		if a, b := times[i], times[i+shift]; isSlower(a, b) || isSlower(b, a) {
			differences[i] = math.Abs(a - b)
		}
	}
	slices.Sort(differences)
	return mean(differences[:len(differences)-2])
}

func mean(values []float64) float64 {
	total := 0.0
	for _, v := range values {
		total += v
	}
	return total / float64(len(values))
}
