package workload

import (
	"fmt"
	"math"
	"sort"

	"cudakit/internal/base/dtype"
)

// Distribution is what random values with no exact reference are tested against.
type Distribution struct {
	Mean, Stddev float64
	Low, High    float64 // no value lies outside
	quantile     func(p float64) float64
	cdf          func(x float64) float64
}

const (
	bins = 256
	// A right kernel fails one of the tests about once in 10^9 runs.
	falseAlarm = 1e-10
	sigmas     = 6.5
	// Below this many values the moments are too far from normal for that to hold.
	fewestForMoments = 1 << 12
	// NormalReach is the furthest from the mean, in deviations, that Box-Muller gets on 53 bits.
	NormalReach = 8.7
)

// Normal returns a normal distribution.
func Normal(mean, stddev float64) *Distribution {
	return &Distribution{
		Mean: mean, Stddev: stddev, Low: mean - NormalReach*stddev, High: mean + NormalReach*stddev,
		quantile: func(p float64) float64 { return mean + stddev*math.Sqrt2*math.Erfinv(2*p-1) },
		cdf:      func(x float64) float64 { return math.Erfc((mean-x)/stddev/math.Sqrt2) / 2 },
	}
}

// Uniform returns a uniform distribution.
func Uniform(low, high float64) *Distribution {
	span := high - low
	return &Distribution{
		Mean: low + span/2, Stddev: span / math.Sqrt(12), Low: low, High: high,
		quantile: func(p float64) float64 { return low + p*span },
		cdf:      func(x float64) float64 { return min(1, max(0, (x-low)/span)) },
	}
}

func (d *Distribution) checkRange(c Check, b Buffer, first int64, actual []byte, got []float64) error {
	slack := b.Type.ULP(max(-d.Low, d.High))
	for i, v := range got {
		if inside := v >= d.Low-slack && v <= d.High+slack; !inside {
			expected := fmt.Sprintf("a value from %g to %g", d.Low, d.High)
			return c.mismatch(b, first+int64(i), expected, actual[i*b.Type.Size():][:b.Type.Size()])
		}
	}
	return nil
}

// edges returns the upper edges of equally likely bins, but for the last.
func (d *Distribution) edges() []float64 {
	edges := make([]float64, bins-1)
	for i := range edges {
		edges[i] = d.quantile(float64(i+1) / bins)
	}
	return edges
}

type histogram [bins]int64

func (h *histogram) add(edges, values []float64) {
	for _, v := range values {
		h[sort.SearchFloat64s(edges, v)]++
	}
}

// judge applies the Kolmogorov-Smirnov test at the bins' edges, by the Dvoretzky-Kiefer-Wolfowitz
// bound, which holds for any count; then it tests the mean and the deviation. Each allows for
// rounding to the buffer's type.
func (d *Distribution) judge(name string, t dtype.Type, h *histogram, m moments) (map[string]float64, error) {
	n := float64(m.count)
	var distance, excess, below float64
	for i, edge := range d.edges() {
		below += float64(h[i])
		share, ulp := below/n, t.ULP(edge)
		distance = max(distance, math.Abs(share-d.cdf(edge)))
		excess = max(excess, share-d.cdf(edge+ulp), d.cdf(edge-ulp)-share)
	}
	limit := math.Sqrt(math.Log(2/falseAlarm) / (2 * n))
	metrics := map[string]float64{"mean": m.mean, "variance": m.stddev() * m.stddev(), "ks_distance": distance}
	rounding := t.ULP(math.Abs(d.Mean)+d.Stddev) / 2
	var problem string
	switch {
	case excess > limit:
		problem = fmt.Sprintf("its Kolmogorov-Smirnov distance is %.3g, and chance allows %.3g", distance, limit)
	case m.count < fewestForMoments:
	case math.Abs(m.mean-d.Mean) > sigmas*d.Stddev/math.Sqrt(n)+rounding:
		problem = fmt.Sprintf("its mean is %.6g, expected %g", m.mean, d.Mean)
	case math.Abs(m.stddev()-d.Stddev) > sigmas*d.Stddev/math.Sqrt(2*n)+rounding:
		problem = fmt.Sprintf("its standard deviation is %.6g, expected %.6g", m.stddev(), d.Stddev)
	}
	if problem != "" {
		return metrics, &WrongResult{Reason: fmt.Sprintf("wrong result: %s does not follow its distribution: %s", name, problem)}
	}
	return metrics, nil
}
