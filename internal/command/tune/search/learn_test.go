package search

import (
	"math"
	"testing"
)

func TestSlopesMatchTheLikelihood(t *testing.T) {
	space := Space{Sizes: []int{8, 2, 3}, Values: [][]string{multiplesOf(1, 8)}}
	points, _ := Enumerate(space, 40)
	var scores []float64
	for _, p := range points {
		scores = append(scores, math.Sin(float64(p[0]*p[2]+p[1])))
	}
	m := newModel(space)
	likelihood := func(weight int, factor float64) float64 {
		m.weights[weight] = m.usual[weight] * factor
		m.fit(points, scores)
		sum := -float64(len(points)) / 2 * math.Log(m.variance)
		for i, row := range m.factor {
			sum -= math.Log(row[i])
		}
		return sum
	}
	for i := range m.weights {
		const step = 1e-5
		want := (likelihood(i, 1+step) - likelihood(i, 1-step)) / (2 * step)
		likelihood(i, 1)
		if got := m.slopes()[i]; math.Abs(got-want) > 1e-4 {
			t.Errorf("weight %d has the slope %g, want %g", i, got, want)
		}
	}
}
