package runner

import (
	"maps"
	"slices"
	"strconv"

	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
	"cudakit/internal/result/report"
	"cudakit/internal/run/job"
)

// addCommands gives each of a result's assumptions the command that shows it.
func (s *server) addCommands(c *workload.Case, r *record.Result) {
	if len(r.Assumes) == 0 {
		return
	}
	own := s.Request.Job
	if batch := s.Request.Batch; batch != nil {
		index, _ := strconv.Atoi(c.ID)
		own.Source = &batch.Settings[index].Source
	}
	own.Strict, own.Verify = false, ""
	if c.User.Arguments != nil {
		own = withFlags(own, c.User.Arguments.Chosen())
	}
	for i, a := range r.Assumes {
		r.Assumes[i].Command = report.TypedCommand(withFlags(own, a.With).CommandLine("check"))
	}
}

func withFlags(j job.Job, flags workload.Flags) job.Job {
	for _, flag := range slices.Sorted(maps.Keys(flags)) {
		j = j.With(flag, flags[flag])
	}
	return j
}
