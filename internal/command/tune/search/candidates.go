package search

import (
	"math/bits"
	"slices"
)

// These limits keep Next quick in a space of any size.
const (
	poolSize       = 150     // random candidates
	poolDraws      = 10_000  // draws spent on finding them
	walkSteps      = 20_000  // steps spent on making up their number
	rareDraws      = 100_000 // draws spent on filling a batch, once it has a point
	leaders        = 8       // fastest points whose neighbours are candidates
	maxNeighbours  = 400     // candidates one change away from a leader
	maxMixtures    = 150     // candidates several changes away
	valuesPerParam = 32      // values of one parameter that are tried around a leader
)

// candidateSet collects points that are valid and new to the search, once each.
type candidateSet struct {
	searcher *Searcher
	keys     map[string]bool
	points   [][]int
}

// offer adds a copy of point if it belongs, and says whether it is valid.
func (c *candidateSet) offer(point []int) bool {
	if !c.searcher.space.allows(point) {
		return false
	}
	if k := key(point); !c.keys[k] && c.searcher.isNew(k) {
		c.keys[k] = true
		c.points = append(c.points, slices.Clone(point))
	}
	return true
}

// candidates returns the points to choose among, for a batch of n. The told points come fastest first.
func (s *Searcher) candidates(told, pending [][]int, n int) *candidateSet {
	set := &candidateSet{searcher: s, keys: map[string]bool{}}
	s.addRandom(set)
	s.addWalks(set, slices.Concat(set.points, s.pool, told, pending))
	random := len(set.points)
	if len(told) > 0 && len(s.space.Sizes) > 0 {
		best := told[:min(len(told), leaders)]
		s.addNeighbours(set, best)
		s.addMixtures(set, best)
	}
	if len(set.points) < n {
		s.addRare(set, n)
		s.addWalks(set, slices.Clone(set.points))
		random = len(set.points)
	}
	s.pool = slices.Clone(set.points[:random])
	return set
}

func (s *Searcher) addRandom(set *candidateSet) {
	point := make([]int, len(s.space.Sizes))
	for draws := 0; draws < poolDraws && len(set.points) < poolSize; draws++ {
		for i, size := range s.space.Sizes {
			point[i] = s.random.IntN(size)
		}
		set.offer(point)
	}
}

// addWalks makes up the number of random points where valid ones are rare. It changes a few
// parameters of a point that is known to be valid, which leaves most conditions as they were, and
// goes on from the points that it finds. Last come the earlier finds that are still new.
func (s *Searcher) addWalks(set *candidateSet, starts [][]int) {
	point := make([]int, len(s.space.Sizes))
	for step := 0; step < walkSteps && len(set.points) < poolSize && len(starts) > 0 && len(point) > 0; step++ {
		copy(point, starts[s.random.IntN(len(starts))])
		for range 2 + s.random.IntN(4) {
			if i := s.random.IntN(len(point)); step%2 == 0 {
				point[i] = s.random.IntN(s.space.Sizes[i])
			} else {
				point[i] = s.nearby(i, point[i])
			}
		}
		before := len(set.points)
		set.offer(point)
		starts = append(starts, set.points[before:]...)
	}
	for i := 0; i < len(s.pool) && len(set.points) < poolSize; i++ {
		set.offer(s.pool[i])
	}
}

// addNeighbours adds points that differ from a leader in one parameter.
func (s *Searcher) addNeighbours(set *candidateSet, best [][]int) {
	limit := len(set.points) + maxNeighbours
	for _, leader := range best {
		point := slices.Clone(leader)
		for _, i := range s.random.Perm(len(point)) {
			if len(set.points) >= limit {
				return
			}
			for try := range min(s.space.Sizes[i], valuesPerParam) {
				point[i] = s.valueToTry(i, leader[i], try)
				set.offer(point)
			}
			point[i] = leader[i]
		}
	}
}

// addMixtures adds leaders with several parameters changed, at random or to another leader's values.
// A condition such as BX == BY*TY forbids every single change to the parameters in it, so an
// invalid mixture gets a second chance: one more parameter runs through its values.
func (s *Searcher) addMixtures(set *candidateSet, best [][]int) {
	point := make([]int, len(s.space.Sizes))
	limit := len(set.points) + maxMixtures
	for tries := 0; tries < 3*maxMixtures && len(set.points) < limit; tries++ {
		copy(point, best[s.random.IntN(len(best))])
		other := best[s.random.IntN(len(best))]
		for i := range point {
			if s.random.IntN(len(point)) < 2 {
				point[i] = s.nearby(i, point[i])
			} else if s.random.IntN(2) == 0 {
				point[i] = other[i]
			}
		}
		i := s.random.IntN(len(point))
		size, from := s.space.Sizes[i], point[i]
		for try := 0; !set.offer(point) && try < min(size, valuesPerParam); try++ {
			point[i] = s.valueToTry(i, from, try)
		}
	}
}

// addRare looks much harder, when too few points were found. A scan in order misses nothing in a
// small space. In a large one, draws do the work, and half of them favour each parameter's first
// values, where limits such as BX*BY <= 1024 and equations hold most often.
func (s *Searcher) addRare(set *candidateSet, want int) {
	point := make([]int, len(s.space.Sizes))
	count := s.space.countUpTo(MaxChecks + 1)
	for try := 0; try < count && len(set.points) < want; try++ {
		if try >= rareDraws && len(set.points) > 0 {
			return
		}
		if count <= MaxChecks {
			set.offer(s.cursor)
			s.space.advance(s.cursor)
			continue
		}
		for i, size := range s.space.Sizes {
			if try%2 == 0 {
				point[i] = s.random.IntN(size)
			} else {
				point[i] = s.mostlySmall(size)
			}
		}
		set.offer(point)
	}
}

// valueToTry runs through all of a parameter's values after from, or samples them if there are many.
func (s *Searcher) valueToTry(param, from, try int) int {
	if size := s.space.Sizes[param]; size <= valuesPerParam {
		return (from + 1 + try) % size
	}
	return s.nearby(param, from)
}

// nearby draws another of a parameter's values, more often a near one than a far one.
func (s *Searcher) nearby(param, from int) int {
	above := s.space.Sizes[param] - 1 - from
	switch {
	case from > 0 && (above == 0 || s.random.IntN(2) == 0):
		return from - 1 - s.mostlySmall(from)
	case above > 0:
		return from + 1 + s.mostlySmall(above)
	}
	return from
}

// mostlySmall draws a number below n, from a range that is halved a random number of times.
func (s *Searcher) mostlySmall(n int) int {
	return s.random.IntN(max(n>>s.random.IntN(bits.Len(uint(n))), 1))
}
