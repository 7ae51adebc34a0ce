package record

// This file compares rounds that were taken in turn. Each is divided by its neighbour in time, so a
// change of clock that falls on both cancels out.

// leastPairedEffect is leastEffect within one process, where the same code reads differently only by
// where it was loaded.
func leastPairedEffect(timeUS float64) float64 {
	if timeUS > 50 {
		return 0.005
	}
	return 0.015
}

// pairedRatio is the median of each new round over the old round of its turn.
func pairedRatio(before, after []float64) Ratio {
	ratios := make([]float64, min(len(before), len(after)))
	for i := range ratios {
		ratios[i] = quotient(after[i], before[i])
	}
	median, interval := Median(ratios)
	return Ratio{median, interval}
}

func pairsDiffer(before, after []float64) bool {
	interval := pairedRatio(before, after).Interval
	return interval != nil && (interval.Low > 1 || interval.High < 1)
}
