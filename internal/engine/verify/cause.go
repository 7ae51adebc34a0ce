package verify

import (
	"context"
	"strings"
	"time"

	"cudakit/internal/engine/workload"
)

// cause is what a result was seen to depend on. Either may be empty.
type cause struct {
	line  string // the place whose delay changes it
	array string // the shared array whose old contents change it
}

func (c cause) String() string {
	var parts []string
	if c.line != "" {
		parts = append(parts, "when some warps are delayed "+c.line)
	}
	if c.array != "" {
		parts = append(parts, "with what the shared array "+c.array+" held before the kernel set it")
	}
	return strings.Join(parts, ", and ")
}

// failure words a difference between two launches.
func (c cause) failure(wrong *workload.WrongResult) error {
	kind, when, remedy := "race", c.String(), "look for a missing __syncthreads or atomic"
	switch {
	case c.line != "":
		remedy += " from there to the next barrier"
	case c.array != "":
		kind, remedy = "reads unset shared memory", "set every element that is read, with a __syncthreads in between"
	default:
		when = "from launch to launch"
	}
	m := wrong.Mismatch
	return rewordedAs(wrong, "%s: the result changes %s; %s[%d] was %s and then %s; %s", kind, when, m.Buffer, m.Index, m.Expected, m.Actual, remedy)
}

const (
	causeLaunches = 12 // for each question, as a race may not show every time
	causeTrial    = "the search for a race's line"
	// The search is short after a wrong result, which is seldom a race. A known race gets enough for a shared GPU.
	wrongResultTime, raceTime = 2 * time.Second, 15 * time.Second
)

// causeSearch finds a place by halving the selection.
type causeSearch struct {
	*scheduler
	deadline time.Time
	// noise is how many elements differ in causeLaunches undisturbed launches.
	noise int64
}

// findCause does what it can in its time. Trouble on the way costs only the answer.
func (s *scheduler) findCause(ctx context.Context, limit time.Duration) (found cause, err error) {
	if s.avoids(causeTrial) {
		return found, nil
	}
	s.trial = causeTrial
	search := causeSearch{scheduler: s, deadline: time.Now().Add(limit)}
	if search.noise, err = search.count(ctx, workload.Disturbance{}, -1); err != nil {
		return found, unlessRefused(err)
	}
	found.line, err = search.find(ctx, workload.Disturbance{Chance: 1. / 4})
	for _, fill := range []byte{fillNaN, fillHuge, fillNegative} {
		if found.array == "" && err == nil {
			found.array, err = search.find(ctx, workload.Disturbance{Fill: fill})
		}
	}
	return found, unlessRefused(err)
}

// count sums the differing elements of several launches, and stops early once they pass enough, unless
// that is negative.
func (c causeSearch) count(ctx context.Context, d workload.Disturbance, enough int64) (total int64, err error) {
	chances := []float64{d.Chance, d.Chance / 8}
	for i := range causeLaunches {
		d.Chance = chances[i%2]
		if err != nil || enough >= 0 && total > enough || time.Now().After(c.deadline) {
			break
		}
		var found int64
		found, err = c.countDifferences(ctx, d, true)
		total += found
	}
	return total, err
}

// find returns the name of a place at which the disturbance clearly changes the result, or "".
func (c causeSearch) find(ctx context.Context, d workload.Disturbance) (string, error) {
	var search func(first, count int) (string, error)
	search = func(first, count int) (string, error) {
		d.First, d.Count = first, count
		found, err := c.count(ctx, d, 3*c.noise)
		switch {
		case err != nil || found <= 3*c.noise || count == 0:
			return "", err
		case count == 1:
			if place := c.build.Places[first]; place.IsArray == (d.Chance == 0) {
				return place.Name, nil
			}
			return "", nil // the difference came by chance
		}
		if name, err := search(first, count/2); name != "" || err != nil {
			return name, err
		}
		return search(first+count/2, count-count/2)
	}
	return search(0, len(c.build.Places))
}
