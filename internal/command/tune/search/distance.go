package search

import (
	"math"
	"math/bits"
	"strconv"
)

// gaps are the ways in which two values of a parameter differ. The model learns a weight for each.
type gaps [4]float64

// usualWeights are assumed until the times say otherwise. They are divided among the parameters.
var usualWeights = gaps{
	0.3, // whether they differ at all, which suits choices such as an algorithm's number
	1.3, // how far apart they are, which suits sizes with sudden effects
	4.5, // the square of that, which suits smooth trends
	0.4, // whether just one of them is awkward
}

// parameter is what the model knows of a parameter before any time is told.
type parameter struct {
	size    int
	awkward []bool // for each value, or nil
}

// newParameter marks the numbers that are not powers of two as awkward: warps, memory transactions
// and most arrays are powers of two, so other sizes tend to leave some part idle. Where they are the
// exception in a list, they are taken to be there for a reason.
func newParameter(size int, values []string) parameter {
	if len(values) != size {
		return parameter{size: size}
	}
	awkward, count := make([]bool, size), 0
	for i, text := range values {
		if number, err := strconv.ParseUint(text, 10, 64); err == nil && bits.OnesCount64(number) > 1 {
			awkward[i] = true
			count++
		}
	}
	if 2*count < size {
		awkward = nil
	}
	return parameter{size, awkward}
}

func (p *parameter) isAwkward(value int) bool { return p.awkward != nil && p.awkward[value] }

func (p *parameter) gaps(a, b int) (g gaps) {
	if a == b {
		return g
	}
	apart := math.Abs(float64(a-b)) / float64(p.size)
	g = gaps{1, apart, apart * apart, 0}
	if p.isAwkward(a) != p.isAwkward(b) {
		g[3] = 1
	}
	return g
}

// distance is what two values of a parameter add to the distance between two points.
func (m *model) distance(param, a, b int) float64 {
	g, w := m.params[param].gaps(a, b), weightsOf(param, m.weights)
	return g[0]*w[0] + g[1]*w[1] + g[2]*w[2] + g[3]*w[3]
}

// weightsOf returns one parameter's part of the weights, or of a list that is laid out like them.
func weightsOf(param int, all []float64) *gaps {
	return (*gaps)(all[param*len(gaps{}):])
}

// similarity falls from 1 to 0 with distance. It falls more slowly than exp(-distance), so that far
// points still say something of a trend.
func similarity(distance float64) float64 { return 4 / ((2 + distance) * (2 + distance)) }

// similarityFall is minus the derivative of similarity.
func similarityFall(distance float64) float64 { return similarity(distance) * 2 / (2 + distance) }
