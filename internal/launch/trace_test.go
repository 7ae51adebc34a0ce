package launch_test

import (
	"testing"

	"cudakit/internal/launch"
)

func TestACallLastsAsLongAsTheGPUWasBusyWithIt(t *testing.T) {
	from := func(start float64) []launch.Traced {
		return []launch.Traced{{Name: "long", Start: start, End: start + 50}, {Name: "short", Start: start + 10, End: start + 20}}
	}
	for name, test := range map[string]struct {
		work         []launch.Traced
		held         *launch.Bracket
		microseconds float64 // 0 if it did nothing
		broken       bool
	}{
		"not held":                 {from(1000), nil, 50, false},
		"held":                     {from(101), &launch.Bracket{From: 100, To: 152}, 50, false},
		"on a non-blocking stream": {from(98), &launch.Bracket{From: 100, To: 101}, 50, false},
		"past the hold":            {from(20), &launch.Bracket{From: 100, To: 101}, 50, true},
		"unseen work before":       {from(300), &launch.Bracket{From: 100, To: 351}, 250, false},
		"unseen work after":        {from(101), &launch.Bracket{From: 100, To: 351}, 250, false},
		"only unseen work":         {nil, &launch.Bracket{From: 100, To: 300}, 200, false},
		"nothing":                  {nil, &launch.Bracket{From: 100, To: 101}, 0, false},
	} {
		timing, worked := launch.TimeOf(test.work, test.held)
		if worked != (test.microseconds > 0) || timing.HoldBroken != test.broken || worked && int(timing.Microseconds) != int(test.microseconds) {
			t.Errorf("%s: got %+v, %v", name, timing, worked)
		}
	}
}
