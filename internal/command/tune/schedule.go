package tune

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"cudakit/internal/base/expr"
	"cudakit/internal/base/quantity"
	"cudakit/internal/command/tune/search"
	"cudakit/internal/frontend"
)

const (
	// MaxExhaustive is the most settings that are all tried when no budget is given.
	MaxExhaustive = 500
	// DefaultBudget is how many settings of a larger space are then tried.
	DefaultBudget = 200
)

// Budget limits a search to a number of settings, or to a time. The zero Budget is the default.
type Budget struct {
	Settings int
	Time     time.Duration
	// All asks for the whole space, whatever its size.
	All bool
}

// ParseBudget reads "200", "60s" or "all".
func ParseBudget(text string) (Budget, error) {
	if strings.EqualFold(strings.TrimSpace(text), "all") {
		return Budget{All: true}, nil
	}
	if count, err := expr.Count(text); err == nil && count >= 1 && count <= mostResults {
		return Budget{Settings: int(count)}, nil
	} else if limit, timeErr := quantity.Duration(text); err != nil && timeErr == nil && limit > 0 {
		return Budget{Time: limit}, nil
	}
	return Budget{}, fmt.Errorf("%q is not a budget; give 1 to %d settings, a time such as 60s, or all", text, mostResults)
}

// schedule chooses the settings to try.
type schedule struct {
	*Search
	// planned has the settings of a search that tries all, until next has given them out.
	planned []*entry
	total   int // how many settings the search means to try

	// The rest are for a guided search.
	searcher *search.Searcher
	first    []int
	inFlight [][]*entry // batches, oldest first
	given    int
}

func newSchedule(s *Search) (*schedule, error) {
	space := search.Space{Valid: s.space.Allows()}
	for _, axis := range s.space.Parameters {
		space.Sizes, space.Values = append(space.Sizes, len(axis.Values)), append(space.Values, axis.Values)
	}
	perRecord, most := mostResults/len(s.sizes), MaxExhaustive
	exhaustive := s.Budget.All || s.Shard.Count > 0
	switch {
	case s.Shard.Count > 0 && s.Budget != (Budget{}) && !s.Budget.All:
		return nil, errors.New("--shard splits a whole search, and a budget ends one early; leave out one of them")
	case exhaustive:
		most = perRecord * min(max(1, s.Shard.Count), 10) // the shards' results must fit in one merged record
	case s.Budget.Settings > 0:
		most = s.Budget.Settings
	}
	points, complete := search.Enumerate(space, min(most, perRecord*max(1, s.Shard.Count)))
	c := &schedule{Search: s, total: min(DefaultBudget, perRecord)}
	switch {
	case complete && len(points) == 0:
		return nil, frontend.ErrNoSetting
	case !complete && exhaustive:
		return nil, fmt.Errorf("a whole search is limited to %d settings here, among %d combinations; "+
			"give fewer values, use more shards, or let --budget choose among them", most, search.MaxChecks)
	case complete:
		s.tuning.Settings = new(len(points))
	}
	if complete && s.Budget.Time == 0 {
		for order, point := range points {
			if s.Shard.Has(order) {
				c.planned = append(c.planned, s.newEntry(point, order))
			}
		}
		c.total = len(c.planned)
		return c, nil
	}
	if s.Budget.Time > 0 {
		c.total = perRecord
	} else if s.Budget.Settings > 0 {
		c.total = min(s.Budget.Settings, perRecord)
	}
	if len(points) > 0 {
		c.first = points[0]
	}
	seed, err := s.space.Seed()
	s.tuning.Guided, c.searcher = true, search.New(space, seed)
	return c, err
}

// next returns the settings that may now be compiled, which may be none until more results are in.
func (c *schedule) next() (entries []*entry) {
	if c.searcher == nil {
		if len(c.planned) > 0 {
			tried := map[string]bool{}
			for _, e := range c.entries {
				tried[keyOf(e.point)] = true
			}
			entries, c.planned = slices.DeleteFunc(c.planned, func(e *entry) bool { return tried[keyOf(e.point)] }), nil
		}
		return entries
	}
	for _, e := range c.entries {
		c.given = max(c.given, e.order+1) // after a resume
	}
	// Two batches are in flight. The model gets the results of one only when it is complete, so that its choices do
	// not depend on which compile ended first.
	isPending := func(e *entry) bool { return !slices.Contains(c.entries, e) }
	for len(c.inFlight) < 2 || !slices.ContainsFunc(c.inFlight[0], isPending) {
		if len(c.inFlight) == 2 {
			c.inFlight = c.inFlight[1:]
		}
		batch := c.choose()
		if len(batch) == 0 {
			break
		}
		c.inFlight, entries = append(c.inFlight, batch), append(entries, batch...)
	}
	return entries
}

func (c *schedule) choose() (batch []*entry) {
	pending := slices.Concat(c.inFlight...)
	count := len(pending)
	for _, e := range c.entries {
		if slices.Contains(pending, e) {
			continue
		}
		time := e.timeAt(allSizes)
		count++
		if !c.isCandidate(e) {
			time = math.NaN()
		}
		c.searcher.Tell(e.point, time)
	}
	var points [][]int
	if count == 0 && c.first != nil { // always try the first setting, since the winner's gain is measured from it
		points = append(points, c.first)
		c.searcher.Tell(c.first, math.NaN())
	}
	for _, point := range append(points, c.searcher.Next(min(search.Batch, c.total-count)-len(points))...) {
		batch = append(batch, c.newEntry(point, c.given))
		c.given++
	}
	return batch
}

func (c *schedule) elapsed() time.Duration {
	return time.Duration(c.tuning.Seconds*float64(time.Second)) + time.Since(c.started)
}

// outOfTime lets a search go on until it has something to show.
func (c *schedule) outOfTime() bool {
	return c.Budget.Time > 0 && c.elapsed() >= c.Budget.Time && len(c.entries) > 0
}

// share is how far the search has come, from 0 to 1.
func (c *schedule) share() float64 {
	if c.Budget.Time > 0 {
		return min(1, c.elapsed().Seconds()/c.Budget.Time.Seconds())
	}
	return min(1, float64(len(c.entries))/float64(max(1, c.total)))
}
