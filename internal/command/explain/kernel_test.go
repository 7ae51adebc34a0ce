package explain

import (
	"math"
	"testing"

	"cudakit/internal/launch"
)

func TestAWideMultiplicationTakesThreeIssueSlotsOnHopper(t *testing.T) {
	philox := []instruction{{text: "IMAD.WIDE.U32 R2, R3, 0x5, RZ", warps: 25}, {text: "IMAD R4, R3, 0x5, RZ", warps: 75}}
	for name, c := range map[string]struct {
		major int
		code  []instruction
		want  float64
	}{"Hopper": {9, philox, 0.9}, "another card": {8, philox, 0.6}, "no instruction counts": {9, nil, 0.6}} {
		counters := map[string]float64{metricIssue: 60, metricDuration: 1e5}
		k := kernel{profile: &profile{counters: counters, code: c.code}, device: launch.Properties{Major: c.major}, timeUS: 100}
		if k.measure(); !(math.Abs(k.used[limitIssue]-c.want) < 1e-9) {
			t.Errorf("%s: %v of the slots are used, want %v", name, k.used[limitIssue], c.want)
		}
	}
}
