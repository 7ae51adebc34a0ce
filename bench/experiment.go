// Package bench holds the experiments. Each is one file that states a question, plans checked
// variants to run side by side, and computes a finding from their results.
package bench

import (
	"fmt"
	"slices"
	"time"

	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/result/record"
)

// All returns every experiment, in the order of `bench all`.
func All() []*Experiment {
	return []*Experiment{
		GridStride(), Bounds(), Dispatch(), RNG(), Coalescing(), SharedMemory(), Occupancy(), Divergence(), Launch(), Transfer(),
		Ceilings(),
	}
}

// Find returns the experiments of these names.
func Find(names []string) (found []*Experiment, err error) {
	all := All()
	for _, name := range names {
		i := slices.IndexFunc(all, func(e *Experiment) bool { return e.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no experiment %q; `cudakit list` shows them", name)
		}
		found = append(found, all[i])
	}
	return found, nil
}

// Experiment answers one question about the user's own GPU.
type Experiment struct {
	Name, Question string
	Flags          []kernels.Param
	Charts         []record.Chart
	// MaxTime, if not 0, replaces the default of --max-time, to keep an experiment of many cases short.
	MaxTime time.Duration

	plan func(*planBuilder)
	// finding is called only for a GPU, and only when every case ended as it should.
	finding func(results) string
}

// shortBudget is the MaxTime that keeps an experiment of twenty cases to a few seconds.
const shortBudget = 200 * time.Millisecond

// Setting is the device that an experiment is planned for, and the flags that it was given.
type Setting struct {
	*kernels.Planner
	FreeBytes int64
	Values    kernels.Values
}

// Plan returns the experiment's groups. Each is timed interleaved and compared with its first.
func (e *Experiment) Plan(s *Setting) ([][]*workload.Case, error) {
	d := &planBuilder{Setting: s}
	e.plan(d)
	if d.err != nil {
		return nil, d.err
	}
	for _, group := range d.groups {
		for _, c := range group {
			c.Experiment = e.Name
		}
	}
	return d.groups, nil
}

// Conclude returns the record's entry for the experiment's results on one device.
func (e *Experiment) Conclude(all []record.Result, onGPU bool) record.Experiment {
	entry := record.Experiment{Name: e.Name, Question: e.Question, Charts: e.Charts}
	rs := results(all)
	passed, skipped := len(rs.withStatus(record.OK)), len(rs.withStatus(record.Skipped))
	switch unfinished := len(rs.withStatus(record.Failed)) + len(rs.withStatus(record.NotRun)); {
	case unfinished > 0:
		entry.Finding = fmt.Sprintf("No finding: %d of the %d cases failed or did not run.", unfinished, len(rs))
	case !onGPU:
		entry.Finding = fmt.Sprintf("On the CPU executor %d of the %d cases ran to completion", passed, len(rs))
		if incomplete := len(rs.withStatus(record.ExpectedIncomplete)); incomplete > 0 {
			entry.Finding += fmt.Sprintf(" and %d left work undone, as expected", incomplete)
		}
		if skipped > 0 {
			entry.Finding += fmt.Sprintf("; %d need a GPU", skipped)
		}
		entry.Finding += ". These times are a CPU's, and only a GPU can answer the question."
	case len(rs.timed()) < passed || passed == 0:
		entry.Finding = "No finding: nothing was timed."
	default:
		entry.Finding = e.finding(rs)
	}
	return entry
}
