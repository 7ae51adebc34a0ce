// Package search chooses which settings to measure next, when there are too many to measure all.
// It knows nothing of GPUs: a setting is a point in a grid, and its result is a time.
//
// Each call of Next takes four steps:
//
//  1. Turn the times into speeds, so that a very slow setting weighs little more than a slow one.
//  2. Fit a Gaussian process to them (model.go), which learns how much each parameter matters and
//     in what way (distance.go, learn.go).
//  3. Gather candidates: random valid points, and neighbours of the fastest (candidates.go).
//  4. Take the candidates that could plausibly be fastest, one by one. A point that is taken or is
//     still being measured counts as explored, which spreads a batch out (choose.go). Some are
//     instead untried steps from the fastest point, whatever the model predicts (probe.go).
//
// Effects uses the same kind of model to say afterwards which parameters mattered.
package search

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
)

// Batch is the most that Next gives, and how many points to ask for. Keep two batches in flight:
// more would be chosen with too little knowledge of the results.
const Batch = 8

// Early on, each result changes the model a lot, and a point that is chosen without it is often
// wasted. So batches start small, and grow by a point for every so many results.
const (
	firstBatch      = 3
	resultsPerPoint = 12
)

// Searcher is one search in progress. It is not safe for concurrent use.
type Searcher struct {
	space   Space
	random  *rand.Rand
	model   *model
	pending map[string][]int  // given by Next and not yet told
	told    map[string]result // by key
	pool    [][]int           // the last call's random valid points
	cursor  []int             // where the scan for rare valid points has got to
}

// result is a measured point. A failure has an infinite time.
type result struct {
	point []int
	time  float64
}

// New starts a search. The same seed, with the same results told between the same calls of Next,
// gives the same points. The order of the Tells between two calls does not matter.
func New(space Space, seed uint64) *Searcher {
	return &Searcher{
		space:   space,
		random:  rand.New(rand.NewPCG(seed, 0)),
		model:   newModel(space),
		pending: map[string][]int{},
		told:    map[string]result{},
		cursor:  make([]int, len(space.Sizes)),
	}
}

// Next returns up to n valid points that were never given or told before. It gives fewer than Batch
// until about a hundred results are told, and none only when it can find none. In a space of up to
// MaxChecks points, none is then left.
func (s *Searcher) Next(n int) [][]int {
	n = min(n, Batch, max(firstBatch, len(s.told)/resultsPerPoint))
	if n <= 0 || s.space.countUpTo(1) == 0 {
		return nil
	}
	results := slices.SortedFunc(maps.Values(s.told), fasterFirst)
	pending := slices.SortedFunc(maps.Values(s.pending), slices.Compare)
	s.update(results, pending)
	told := pointsOf(results)
	points := s.choose(s.candidates(told, pending, n), told, n)
	for i, point := range points {
		s.pending[key(point)] = point
		points[i] = slices.Clone(point)
	}
	return points
}

// Tell records the time of a point, or NaN if it failed. The point need not have come from Next.
// Telling it again replaces its time, and a point outside the space is ignored.
func (s *Searcher) Tell(point []int, time float64) {
	if !inRange(point, s.space.Sizes) {
		return
	}
	if !isTime(time) {
		time = math.Inf(1)
	}
	delete(s.pending, key(point))
	s.told[key(point)] = result{slices.Clone(point), time}
}

func isTime(time float64) bool { return time > 0 && !math.IsInf(time, 1) }

func (s *Searcher) isNew(key string) bool {
	_, pending := s.pending[key]
	_, told := s.told[key]
	return !pending && !told
}

func fasterFirst(a, b result) int {
	return cmp.Or(cmp.Compare(a.time, b.time), slices.Compare(a.point, b.point))
}
