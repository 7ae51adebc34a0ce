package runner

import (
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// baseline is what came of timing a group's reference. It stays empty if the reference is never called.
type baseline struct {
	result *record.Result
	err    error
}

// startBaseline has the group's reference timed when it is next called, if it is of the kind that can be.
func (s *server) startBaseline(g *group) *baseline {
	b := &baseline{}
	reference, canBeTimed := g.Reference.(frontend.Baseline)
	if !canBeTimed || s.CheckOnly || s.Request.Batch != nil {
		return b
	}
	reference.AfterNextCall(func(c *workload.Case, take launch.BatchTimer) {
		r, err := s.engine.Options.TimeInBatches(g.device.Device, c, take)
		r.Group = g.number
		b.result, b.err = &r, err
	})
	return b
}

// compareWith gives the results their speed-ups over a reference that was timed, and returns its own result.
func (s *server) compareWith(b *baseline, results []record.Result) (*entry, record.Notes) {
	if b.err != nil {
		return nil, record.Notes{record.CodeReferenceUntimed.Notef("the reference was not timed: %v", b.err)}
	}
	if b.result == nil {
		return nil, nil
	}
	for i := range results {
		results[i].Speedup = nil
		s.SetSpeedup(&results[i], b.result.RoundsUS)
	}
	return &entry{Result: *b.result}, nil
}
