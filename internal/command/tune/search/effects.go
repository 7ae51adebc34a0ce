package search

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// timingNoise is how much two timings of one setting are taken to differ. No parameter gets credit for it.
const timingNoise = 0.01

// Effect is what one parameter does to the time.
type Effect struct {
	Share float64   // of the variation in log time, from 0 to 1; what the shares leave is noise
	Best  []float64 // for each value, the best time seen with it, or NaN
}

// Effects returns an Effect for each parameter. A failed point has the time NaN, and counts for nothing.
//
// The times cannot simply be grouped by value: a search measures good values together, and a
// condition ties parameters, so an idle parameter would get credit for another's work. Effects fits
// a model to all the parameters at once, and divides up the model's variation with each parameter
// running evenly and on its own over the values that were timed. What parameters do only together is
// shared equally among them, as is the effect of two that always move together.
func Effects(sizes []int, points [][]int, times []float64) []Effect {
	effects := make([]Effect, len(sizes))
	for i, size := range sizes {
		effects[i].Best = slices.Repeat([]float64{math.NaN()}, max(size, 0))
	}
	var results []result
	for j, point := range points[:min(len(points), len(times))] {
		if !inRange(point, sizes) || !isTime(times[j]) {
			continue
		}
		results = append(results, result{point, times[j]})
		for i, value := range point {
			if best := &effects[i].Best[value]; math.IsNaN(*best) || times[j] < *best {
				*best = times[j]
			}
		}
	}

	slices.SortFunc(results, fasterFirst) // so that the order given does not matter
	results = spreadOut(results)
	logs := make([]float64, len(results))
	for j, r := range results {
		logs[j] = math.Log(r.time)
	}
	variance := stat.Variance(logs, nil)
	if !standardise(logs) {
		return effects
	}
	m := newModel(Space{Sizes: sizes})
	m.leastNoise = timingNoise * timingNoise / variance
	m.learn(pointsOf(results), logs, 20, 3)
	variances := m.varianceByParameter()
	total := floats.Sum(variances) + m.noise()*m.variance
	for i := range effects {
		effects[i].Share = variances[i] / total
	}
	return effects
}

// spreadOut cuts sorted results down to maxModelled, evenly from the first to the last.
func spreadOut(results []result) []result {
	if len(results) <= maxModelled {
		return results
	}
	kept := make([]result, maxModelled)
	for i := range kept {
		kept[i] = results[i*(len(results)-1)/(maxModelled-1)]
	}
	return kept
}

// varianceByParameter divides the variance of the predictions into Shapley values. It walks from
// one random point to the next, a parameter at a time in random order. Each step earns its part of
// half the squared difference between the walk's ends, which on average is the variance.
func (m *model) varianceByParameter() []float64 {
	seen := make([][]int, len(m.params))
	var varying []int
	for i := range seen {
		for _, point := range m.points {
			seen[i] = append(seen[i], point[i])
		}
		slices.Sort(seen[i])
		seen[i] = slices.Compact(seen[i])
		if len(seen[i]) > 1 {
			varying = append(varying, i)
		}
	}
	const steps = 20_000
	walks := steps / max(len(varying), 1)
	random := rand.New(rand.NewPCG(1, 0))
	variances := make([]float64, len(seen))
	point := slices.Clone(m.points[0])
	score := m.predict(m.covariances(point))
	for range walks {
		start := score
		random.Shuffle(len(varying), func(a, b int) { varying[a], varying[b] = varying[b], varying[a] })
		for _, i := range varying {
			point[i] = seen[i][random.IntN(len(seen[i]))]
			next := m.predict(m.covariances(point))
			variances[i] += (start - (score+next)/2) * (score - next) / float64(walks)
			score = next
		}
	}
	for i := range variances {
		variances[i] = max(variances[i], 0)
	}
	return variances
}
