package search

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// maxModelled is the most results that a model gets, since its cost grows with their cube.
	maxModelled = 256
	// offsetVariance is added to every covariance. It lets the model find the space's average score,
	// which is not that of the points: a search measures mostly good ones.
	offsetVariance = 1
	usualNoise     = 0.01
)

// model is a Gaussian process: it predicts a point's score from the scores of similar points, and
// says how unsure it is.
type model struct {
	params     []parameter
	weights    []float64 // of each parameter's gaps, and last the noise: what similarity cannot explain
	usual      []float64 // the weights that are assumed until the scores say otherwise
	leastNoise float64   // the variance of the scores that is known to be noise

	awkwardCost float64 // what each awkward value is expected to add to a score

	points   [][]int
	columns  []map[int][]float64 // by parameter and value, its distance to each point; filled on demand
	factor   [][]float64         // the rows of the Cholesky factor of the points' covariance
	pull     []float64           // how much each point adds to a prediction
	variance float64             // of the scores; covariances are in units of it
}

func newModel(space Space) *model {
	varying := 0.0
	for _, size := range space.Sizes {
		if size > 1 {
			varying++
		}
	}
	m := &model{}
	for i, size := range space.Sizes {
		var values []string
		if i < len(space.Values) {
			values = space.Values[i]
		}
		m.params, m.columns = append(m.params, newParameter(size, values)), append(m.columns, map[int][]float64{})
		for _, weight := range usualWeights {
			m.usual = append(m.usual, weight/max(varying, 1))
		}
	}
	m.usual = append(m.usual, usualNoise)
	m.weights = slices.Clone(m.usual)
	return m
}

func (m *model) noise() float64 { return m.weights[len(m.weights)-1] }

// distances returns how far point is from each of the model's points.
func (m *model) distances(point []int) []float64 {
	sum := make([]float64, len(m.points), len(m.points)+Batch)
	for i, value := range point {
		column := m.columns[i][value]
		if len(column) < len(m.points) {
			column = slices.Grow(column, len(m.points)-len(column))
			for _, other := range m.points[len(column):] {
				column = append(column, m.distance(i, value, other[i]))
			}
			m.columns[i][value] = column
		}
		floats.Add(sum, column)
	}
	return sum
}

// covariances returns the covariance of point with each of the model's points.
func (m *model) covariances(point []int) []float64 {
	row := m.distances(point)
	for j, distance := range row {
		row[j] = similarity(distance) + offsetVariance
	}
	return row
}

func (m *model) covariance(a, b []int) float64 { return m.likeness(a, b) + offsetVariance }

// likeness is the similarity of two points.
func (m *model) likeness(a, b []int) float64 {
	distance := 0.0
	for i := range a {
		distance += m.distance(i, a[i], b[i])
	}
	return similarity(distance)
}

// solve divides a vector by the Cholesky factor, in place.
func (m *model) solve(vector []float64) []float64 {
	for i, row := range m.factor[:len(vector)] {
		vector[i] = (vector[i] - floats.Dot(row[:i], vector[:i])) / row[i]
	}
	return vector
}

// add makes the model surer around a point. It leaves the predictions as they are.
func (m *model) add(point []int) {
	row := m.solve(m.covariances(point))
	row = append(row, math.Sqrt(unexplained(row)+m.noise()))
	m.points, m.factor = append(m.points, point), append(m.factor, row)
}

// unexplained returns the share of the variance that is left at a point, given its solved covariances.
func unexplained(solved []float64) float64 {
	return max(1+offsetVariance-floats.Dot(solved, solved), 0)
}

// fit makes the model predict these scores, with the weights that it has.
func (m *model) fit(points [][]int, scores []float64) {
	m.points, m.factor = nil, nil
	for _, columns := range m.columns {
		clear(columns)
	}
	for _, point := range points {
		m.add(point)
	}
	m.pull, m.variance = m.solve(slices.Clone(scores)), 1
	if sum := floats.Dot(m.pull, m.pull); sum > 0 {
		m.variance = sum / float64(len(points))
	}
	for i := len(points) - 1; i >= 0; i-- {
		m.pull[i] /= m.factor[i][i]
		floats.AddScaled(m.pull[:i], -m.pull[i], m.factor[i][:i])
	}
}

// predict returns the expected score of a point, given its covariances.
func (m *model) predict(covariances []float64) float64 {
	return floats.Dot(m.pull, covariances[:len(m.pull)])
}
