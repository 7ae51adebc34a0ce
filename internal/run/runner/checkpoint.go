package runner

import (
	"context"

	"cudakit/internal/result/record"
)

// Checkpoint is offered a record whenever it has grown. If it wants to save it, it calls soFar, which may be
// slow. If it returns false it is asked again soon.
type Checkpoint func(soFar func() *record.Record) (done bool)

// offerCheckpoint is called after each of the worker's messages.
func (s *session) offerCheckpoint() {
	if s.unsaved && s.soFar != nil && s.Checkpoint != nil {
		s.unsaved = !s.Checkpoint(s.soFar)
	}
}

// saveAsTheyFinish gives RunAll its checkpoints. It fills in ledgers and errs as it goes.
func (s *session) saveAsTheyFinish(ledgers []*ledger, errs []error) {
	if s.Assemble == nil {
		return
	}
	s.soFar = func() *record.Record {
		finished := make([]Finished, len(ledgers))
		for i, l := range ledgers {
			switch {
			case l == nil:
				finished[i].Err = context.Canceled
			case l.plan != nil && l.settled < len(l.plan.Cases) && errs[i] == nil:
				finished[i] = l.standing(context.Canceled)
			default:
				finished[i] = l.standing(errs[i])
			}
		}
		return s.Assemble(finished)
	}
}
