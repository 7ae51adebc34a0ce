package search

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	maxExplored = 64 // pending points that the model counts as explored
	climbers    = 4  // candidates with the best predictions, whose neighbours become candidates too

	// Only the candidates with the best predictions are considered, which keeps a young search from
	// wandering. The list grows, or it would fill with variants that differ only in idle parameters.
	shortlist, shortlistPerResult = 100, 6

	// A candidate is judged as if it beat its prediction by some standard deviations. The points of
	// a batch run from the least optimism to the most, so a batch both refines and explores.
	leastOptimism, mostOptimism = 1.5, 3.5
	// awkwardCost is how much worse an awkward value is expected to score, in standard deviations,
	// before any time is known. It is half that after awkwardFade results, so the times take over.
	awkwardCost, awkwardFade = 0.6, 20
)

// candidate is a point with what the model says of it.
type candidate struct {
	point  []int
	score  float64   // predicted; lower is faster
	solved []float64 // its covariances with the model's points, then divided by the Cholesky factor
}

// update fits the model to the results, which come fastest first, and to the pending points.
func (s *Searcher) update(results []result, pending [][]int) {
	s.model.awkwardCost = awkwardCost * awkwardFade / float64(awkwardFade+len(results))
	results = thin(results)
	points, scores, steps := pointsOf(results), scoresOf(results), 0
	if standardise(scores) {
		steps = 2 // the weights are kept, so the steps of many calls add up
		for i, point := range points {
			scores[i] -= s.model.expected(point)
		}
	}
	s.model.learn(points, scores, steps, 1.2)
	for _, point := range pending[:min(len(pending), maxExplored)] {
		s.model.add(point)
	}
}

// choose returns the n candidates that are most worth measuring. The told points come fastest first.
func (s *Searcher) choose(set *candidateSet, told [][]int, n int) (chosen [][]int) {
	m := s.model
	candidates := m.rank(nil, set.points)
	var best [][]int
	for _, c := range candidates[:min(len(candidates), climbers)] {
		best = append(best, c.point)
	}
	if len(s.told) > 0 {
		s.addNeighbours(set, best)
		candidates = m.rank(candidates, set.points[len(candidates):])
	}
	probing := len(told) >= probeAfter
	listed := min(len(candidates), max(shortlist, shortlistPerResult*len(told)))
	probes := slices.DeleteFunc(candidates[listed:], func(c candidate) bool { return !probing || stepped(told[0], c.point) < 0 })
	candidates = candidates[:listed+len(probes)]
	for _, c := range candidates {
		m.solve(c.solved)
	}
	for len(chosen) < n && len(candidates) > 0 {
		// Counting all the points given lets a caller that asks for one at a time explore too.
		const levels = 3
		given := len(told) + len(s.pending) + len(chosen)
		level := float64(given%levels) / (levels - 1)
		i := m.mostPromising(candidates, leastOptimism+(mostOptimism-leastOptimism)*level)
		if probing && given%probeEvery == probeEvery-1 {
			if probe := m.bestProbe(told[0], candidates); probe >= 0 {
				i = probe
			}
		}
		point := candidates[i].point
		chosen, candidates = append(chosen, point), slices.Delete(candidates, i, i+1)
		m.explore(point, candidates)
	}
	return chosen
}

// expected is a point's score going by its values alone.
func (m *model) expected(point []int) (score float64) {
	for i, value := range point {
		if m.params[i].isAwkward(value) {
			score += m.awkwardCost
		}
	}
	return score
}

// rank adds points to the candidates, and sorts them all by predicted score.
func (m *model) rank(candidates []candidate, points [][]int) []candidate {
	for _, point := range points {
		covariances := m.covariances(point)
		candidates = append(candidates, candidate{point, m.expected(point) + m.predict(covariances), covariances})
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.score, b.score) })
	return candidates
}

// mostPromising returns the index of the candidate that is best if each beats its prediction by so
// many standard deviations: the lower confidence bound.
func (m *model) mostPromising(candidates []candidate, deviations float64) int {
	bounds := make([]float64, len(candidates))
	for i, c := range candidates {
		bounds[i] = c.score - deviations*math.Sqrt(m.variance*unexplained(c.solved))
	}
	return floats.MinIdx(bounds)
}

// explore adds a point to the model, and brings the candidates up to date with it.
func (m *model) explore(point []int, candidates []candidate) {
	m.add(point)
	last := len(m.factor) - 1
	row := m.factor[last]
	for i := range candidates {
		c := &candidates[i]
		c.solved = append(c.solved, (m.covariance(point, c.point)-floats.Dot(row[:last], c.solved))/row[last])
	}
}

// scoresOf scores results, fastest first, by minus their speed. Speeds tell fast settings apart, and
// make a very slow one look like a slow one.
//
// A failure counts as the median. The fastest setting is often the last that fits in some resource,
// and a worse score would drive the search away from that edge. While the median is also the
// fastest, a failure has no speed at all.
func scoresOf(results []result) []float64 {
	scores, timed := make([]float64, len(results)), 0
	for ; timed < len(results) && isTime(results[timed].time); timed++ {
		scores[timed] = -results[0].time / results[timed].time
	}
	for i := timed; i < len(scores) && scores[timed/2] > scores[0]; i++ {
		scores[i] = scores[timed/2]
	}
	return scores
}

func pointsOf(results []result) [][]int {
	points := make([][]int, len(results))
	for i, r := range results {
		points[i] = r.point
	}
	return points
}

// thin cuts results down to maxModelled: half from the fastest, and half spread over the rest.
func thin(results []result) []result {
	if len(results) <= maxModelled {
		return results
	}
	const half = maxModelled / 2
	kept, rest := slices.Clone(results[:half]), results[half:]
	for i := range half {
		kept = append(kept, rest[i*len(rest)/half])
	}
	return kept
}
