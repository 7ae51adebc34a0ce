package search

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

func TestShares(t *testing.T) {
	all := func(valid func([]int) bool, sizes ...int) [][]int {
		points, _ := Enumerate(Space{Sizes: sizes, Valid: valid}, 10_000)
		return points
	}
	random := rand.New(rand.NewPCG(1, 2))
	noise := func([]int) float64 { return timingNoise * random.NormFloat64() }
	// A log time of 2a + b has four fifths of its variance from a.
	twoToOne := func(p []int) float64 { return 0.2*float64(p[0]) + 0.1*float64(p[1]) }
	guided := drive(t, Space{Sizes: []int{8, 8, 8, 8}}, 1, 80, func(p []int) float64 { return math.Exp(twoToOne(p)) })
	for _, c := range []struct {
		name    string
		sizes   []int
		points  [][]int
		logTime func([]int) float64
		want    []float64
	}{
		{"whole", []int{8, 8, 8, 1}, all(nil, 8, 8, 8, 1), twoToOne, []float64{0.8, 0.2, 0, 0}},
		{"guided", []int{8, 8, 8, 8}, guided, twoToOne, []float64{0.8, 0.2, 0, 0}},
		{"two settings", []int{2}, all(nil, 2), func(p []int) float64 { return float64(p[0]) }, []float64{1}},
		{"five settings", []int{5}, all(nil, 5), func(p []int) float64 { return math.Abs(float64(p[0] - 2)) }, []float64{1}},
		{"eight settings", []int{4, 2}, all(nil, 4, 2), func(p []int) float64 { return float64(p[0] * 3 % 4) }, []float64{1, 0}},
		{"only together", []int{2, 2, 6}, all(nil, 2, 2, 6), func(p []int) float64 { return float64(p[0] ^ p[1]) }, []float64{0.5, 0.5, 0}},
		{"idle but tied", []int{8, 8}, all(func(p []int) bool { return p[1] == p[0] || p[1] == p[0]+1 }, 8, 8),
			func(p []int) float64 { return float64(p[0]) }, []float64{1, 0}},
		{"an equation", []int{16, 16, 16}, all(func(p []int) bool { return p[0]+1 == (p[1]+1)*(p[2]+1) }, 16, 16, 16),
			func(p []int) float64 { return math.Log(float64(p[2] + 1)) }, []float64{0, 0, 1}},
		{"always equal", []int{6, 6}, all(func(p []int) bool { return p[0] == p[1] }, 6, 6), twoToOne, []float64{0.5, 0.5}},
		{"half noise", []int{2, 100}, all(nil, 2, 100), func(p []int) float64 { return 0.02*float64(p[0]) + noise(p) }, []float64{0.5, 0}},
		{"all noise", []int{4, 4, 2}, all(nil, 4, 4, 2), noise, []float64{0, 0, 0}},
		{"no variation", []int{3, 3}, all(nil, 3, 3), func([]int) float64 { return 0.1 }, []float64{0, 0}},
		{"no points", []int{3}, nil, nil, []float64{0}},
	} {
		var times []float64
		for _, point := range c.points {
			times = append(times, math.Exp(c.logTime(point)))
		}
		for i, effect := range Effects(c.sizes, c.points, times) {
			if !(math.Abs(effect.Share-c.want[i]) <= 0.1) {
				t.Errorf("%s: parameter %d has the share %.3f, want %.3f", c.name, i, effect.Share, c.want[i])
			}
		}
	}
}

func TestBestTimes(t *testing.T) {
	effects := Effects([]int{4, 2}, [][]int{{0, 0}, {0, 1}, {1, 0}, {1, 1}, {2, 0}, {9, 0}}, []float64{5, 3, math.NaN(), 4, math.NaN(), 1})
	if got := fmt.Sprint(effects[0].Best, effects[1].Best); got != "[3 4 NaN NaN] [5 3]" {
		t.Errorf("got %s", got)
	}
}
