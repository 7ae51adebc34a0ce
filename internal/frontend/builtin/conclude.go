package builtin

import (
	"fmt"
	"slices"
	"time"

	"cudakit/bench"
	"cudakit/internal/result/record"
)

// Conclude gives each of a record's experiments one finding, however many devices ran it. budgetWithin
// returns the budget of a case, given its group's MaxTime. The record's method gets the longest.
func Conclude(r *record.Record, names []string, onGPU bool, budgetWithin func(time.Duration) time.Duration) {
	experiments, _ := bench.Find(names) // no error, since they have just run
	var longest float64
	for _, e := range experiments {
		var entry record.Experiment
		for i, device := range r.Devices {
			results := slices.DeleteFunc(slices.Clone(r.Results), func(r record.Result) bool { return r.Experiment != e.Name || r.Device != device.Index })
			if one := e.Conclude(results, onGPU); i == 0 {
				entry = one
			} else {
				entry.Finding += fmt.Sprintf(" On device %d: %s", device.Index, one.Finding)
			}
		}
		if r.Method != nil {
			entry.MaxTimeS = budgetWithin(e.MaxTime).Seconds()
			longest = max(longest, entry.MaxTimeS)
			r.Method.MaxTimeS = longest
		}
		r.Experiments = append(r.Experiments, entry)
	}
}
