package workload

import (
	"math"

	"cudakit/internal/result/record"
)

// moments summarises the finite values of a stretch, in a form that merges without losing digits.
type moments struct {
	count, nonFinite int64
	min, max         float64
	mean, squares    float64 // squares is the sum of squared distances from the mean
}

func momentsOf(values []float64) moments {
	m := moments{min: math.Inf(1), max: math.Inf(-1)}
	var sum float64
	for _, v := range values {
		if !finite(v) {
			m.nonFinite++
			continue
		}
		sum += v
		// Plain comparisons: the built-in min and max pay for a NaN that cannot be here.
		if v < m.min {
			m.min = v
		}
		if v > m.max {
			m.max = v
		}
	}
	m.count = int64(len(values)) - m.nonFinite
	if m.count == 0 {
		return m
	}
	mean, squares := sum/float64(m.count), 0.0
	for _, v := range values {
		if finite(v) {
			squares += (v - mean) * (v - mean)
		}
	}
	m.mean, m.squares = mean, squares
	return m
}

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

func (m *moments) merge(o moments) {
	nonFinite := m.nonFinite + o.nonFinite
	switch {
	case m.count == 0:
		*m = o
	case o.count != 0:
		total, gap := float64(m.count+o.count), o.mean-m.mean
		m.squares += o.squares + gap*gap*float64(m.count)*float64(o.count)/total
		m.mean += gap * float64(o.count) / total
		m.count += o.count
		m.min, m.max = min(m.min, o.min), max(m.max, o.max)
	}
	m.nonFinite = nonFinite
}

func (m *moments) stddev() float64 { return math.Sqrt(m.squares / float64(m.count)) }

func (m *moments) summary(buffer string) *record.Summary {
	s := &record.Summary{Buffer: buffer, Count: m.count + m.nonFinite, NonFinite: m.nonFinite}
	if m.count > 0 {
		s.Min, s.Max, s.Mean, s.Stddev = record.Finite(m.min), record.Finite(m.max), record.Finite(m.mean), record.Finite(m.stddev())
	}
	return s
}
