package record

import (
	"fmt"
	"math"
)

// ChangeFrom says how the output differs from the old one. It is empty for a change within rounding.
func (f *Fingerprint) ChangeFrom(old *Fingerprint) string {
	stretches := len(f.Sums)
	switch {
	case f.Hash == old.Hash && f.Hash != "":
		return ""
	case f.Count != old.Count:
		return fmt.Sprintf("changed from %d elements to %d", old.Count, f.Count)
	case f.NonFinite != old.NonFinite:
		return fmt.Sprintf("changed from %d values that are not finite to %d", old.NonFinite, f.NonFinite)
	case stretches == 0 || len(old.Sums) != stretches || len(old.Slack) != stretches || len(f.Slack) != stretches:
		return "changed" // integers have no rounding
	}
	var moved []int
	for i := range stretches {
		slack := min(old.Slack[i], f.Slack[i])
		if f.DType != old.DType {
			slack = max(old.Slack[i], f.Slack[i]) // the narrower type rounds more
		}
		if within := math.Abs(f.Sums[i]-old.Sums[i]) <= 2*slack; !within { // NaN is not within
			moved = append(moved, i)
		}
	}
	switch len(moved) {
	case 0:
		return ""
	case stretches:
		return "changed beyond rounding throughout"
	}
	start := func(stretch int) int64 { return f.Count * int64(stretch) / int64(stretches) }
	return fmt.Sprintf("changed beyond rounding in %d of its %d stretches, between about elements %d and %d",
		len(moved), stretches, start(moved[0]), start(moved[len(moved)-1]+1)-1)
}
