package record

import (
	"math"
	"slices"

	"golang.org/x/perf/benchmath"
)

// Confidence is the level of every interval in a record.
const Confidence = 0.95

// MinRounds is the fewest rounds that give a median an interval at that level.
const MinRounds = 6

// Finite returns a pointer to v, or nil for the values that JSON cannot hold.
func Finite(v float64) *float64 {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return nil
	}
	return &v
}

func newSample(rounds []float64) *benchmath.Sample {
	// NewSample sorts in place, and the order of rounds shows drift.
	return benchmath.NewSample(slices.Clone(rounds), &benchmath.DefaultThresholds)
}

// Median returns the median of rounds, which must not be empty, and its distribution-free interval.
func Median(rounds []float64) (float64, *Interval) {
	summary := benchmath.AssumeNothing.Summary(newSample(rounds), Confidence)
	if Finite(summary.Lo) == nil || Finite(summary.Hi) == nil {
		return summary.Center, nil
	}
	return summary.Center, &Interval{summary.Lo, summary.Hi}
}

// RatioOf divides one median by another. Its interval spans the extremes of theirs, so it errs wide.
func RatioOf(numerator, denominator []float64) Ratio {
	top, topRange := Median(numerator)
	bottom, bottomRange := Median(denominator)
	ratio := Ratio{Ratio: quotient(top, bottom)}
	if topRange != nil && bottomRange != nil {
		ratio.Interval = &Interval{quotient(topRange.Low, bottomRange.High), quotient(topRange.High, bottomRange.Low)}
	}
	return ratio
}

// PairedRatio is the median of each numerator over the denominator of its turn. It is for rounds that were
// taken in turns, where a change of clock that falls on both cancels out.
func PairedRatio(numerator, denominator []float64) Ratio {
	ratios := make([]float64, min(len(numerator), len(denominator)))
	for i := range ratios {
		ratios[i] = quotient(numerator[i], denominator[i])
	}
	median, interval := Median(ratios)
	return Ratio{median, interval}
}

// Differ reports whether a Mann-Whitney U test tells two sets of rounds apart.
func Differ(a, b []float64) bool {
	test := benchmath.AssumeNothing.Compare(newSample(a), newSample(b))
	return test.P < test.Alpha
}

// quotient divides two times. It is always finite, so that JSON can hold it.
func quotient(a, b float64) float64 {
	if a == b {
		return 1
	}
	return min(a/b, math.MaxFloat64)
}
