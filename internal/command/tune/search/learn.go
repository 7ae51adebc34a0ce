package search

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

const (
	firstStep = 0.4  // in the logarithm of a weight
	minWeight = 1e-6 // some noise must be left, or the covariance of close points has no factor
)

// learn moves the weights some steps towards those that best explain the scores, and then fits.
// spread is how far a weight is expected to be from the usual one, in its logarithm.
// It follows only the sign of each slope, and halves a weight's step when the sign turns.
func (m *model) learn(points [][]int, scores []float64, steps int, spread float64) {
	step := slices.Repeat([]float64{firstStep}, len(m.weights))
	for range steps {
		m.fit(points, scores)
		for i, slope := range m.slopes() {
			slope -= math.Log(m.weights[i]/m.usual[i]) / (spread * spread)
			if slope*step[i] < 0 {
				step[i] /= -2
			}
			m.weights[i] = max(m.weights[i]*math.Exp(step[i]), minWeight)
		}
		m.weights[len(m.weights)-1] = max(m.noise(), m.leastNoise/m.variance)
	}
	m.fit(points, scores)
}

// slopes returns the derivative of the scores' log likelihood by the logarithm of each weight.
func (m *model) slopes() []float64 {
	slopes := make([]float64, len(m.weights))
	inverse := make([][]float64, len(m.points)) // the columns of the factor's inverse
	for j, point := range m.points {
		column := make([]float64, len(m.points))
		column[j] = 1
		for i := j; i < len(column); i++ {
			column[i] = (column[i] - floats.Dot(m.factor[i][j:i], column[j:i])) / m.factor[i][i]
		}
		inverse[j] = column
		// surprise is the derivative by the covariance of points j and k.
		surprise := func(k int) float64 {
			return m.pull[j]*m.pull[k]/m.variance - floats.Dot(column[j:], inverse[k][j:])
		}
		slopes[len(slopes)-1] += surprise(j) / 2
		for k, distance := range m.distances(point)[:j] {
			byDistance := -surprise(k) * similarityFall(distance)
			for i, other := range m.points[k] {
				if other == point[i] {
					continue
				}
				sums := weightsOf(i, slopes)
				for kind, gap := range m.params[i].gaps(point[i], other) {
					sums[kind] += byDistance * gap
				}
			}
		}
	}
	floats.Mul(slopes, m.weights)
	return slopes
}

// standardise gives scores the mean 0 and the deviation 1, and says whether they differ at all.
func standardise(scores []float64) bool {
	if len(scores) == 0 || floats.Min(scores) == floats.Max(scores) {
		clear(scores)
		return false
	}
	mean, deviation := stat.MeanStdDev(scores, nil)
	floats.AddConst(-mean, scores)
	floats.Scale(1/deviation, scores)
	return true
}
