package runner

import (
	"context"
	"fmt"
	"maps"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/measure"
	"cudakit/internal/result/record"
)

// ledger is the parent's account of one request: how each case stands, whichever worker it went to.
type ledger struct {
	*session
	request       Request
	progress      func(label string, share float64)
	wantsReadings bool

	plan    *planned
	refusal error
	byID    map[string]*entry
	assumes map[string][]record.Assumption
	// savedAs is as in an order.
	savedAs string
	// baselines are by group.
	baselines         map[int]record.Result
	settled, restarts int

	exported bool
	preview  string
}

func (s *session) newLedger(request Request) *ledger {
	return &ledger{
		session: s, request: request, progress: s.Progress, byID: map[string]*entry{}, baselines: map[int]record.Result{},
		assumes: map[string][]record.Assumption{}, savedAs: s.referenceFiles(request),
	}
}

func (l *ledger) options() options {
	o, _ := readOptions(l.request, l.onGPU()) // the request is valid
	return o
}

// work gives the request to one worker after another, until every case is settled or none can be.
func (l *ledger) work(ctx context.Context) error {
	for {
		o := l.order()
		err := untilPlaced(l.receive, func(receive func(message)) error { return l.send(ctx, o, l.options().Timeout, receive) })
		if err == nil && l.refusal == nil && !l.running && l.settled < len(l.plan.Cases) {
			continue // the worker was spent, by a case that is now settled
		}
		if err == nil {
			return l.refusal
		}
		if again, err := l.workerEnded(err); !again {
			return err
		}
	}
}

func (l *ledger) order() order {
	o := order{Request: new(l.request), Settled: map[string]record.Status{}, Assumes: l.assumes, SavedAs: l.savedAs, Readings: l.wantsReadings}
	if l.exported {
		o.Request.Exports, o.Request.Preview = nil, false
	}
	for id, e := range l.byID {
		if e.Result.Status != record.NotRun {
			o.Settled[id] = e.Result.Status
		}
	}
	return o
}

func (l *ledger) receive(m message) {
	if m.Refusal != nil {
		l.refusal = m.Refusal.Err()
	}
	if m.Plan != nil && l.plan == nil {
		l.plan = m.Plan
		for i := range l.plan.Cases {
			l.byID[l.plan.Cases[i].ID] = &l.plan.Cases[i]
		}
	}
	for _, e := range m.Results {
		l.settle(e)
	}
	maps.Copy(l.assumes, m.Assumes)
	if m.Baseline != nil {
		if _, known := l.baselines[m.Baseline.Result.Group]; !known {
			l.baselines[m.Baseline.Result.Group] = m.Baseline.Result
		}
	}
	if m.Exported {
		l.exported, l.preview = true, m.Preview
	}
	if m.Progress != nil && l.plan != nil {
		l.showProgress(*m.Progress)
	}
}

func (l *ledger) showProgress(p progress) {
	if total := len(l.plan.Cases); total > 1 {
		p = progress{fmt.Sprintf("%d/%d %s", l.settled, total, p.Label), float64(l.settled) / float64(total)}
	}
	l.progress(p.Label, p.Share)
}

// settle keeps a case's first result, unless a later one is its first failure.
func (l *ledger) settle(e entry) {
	known := l.byID[e.ID]
	switch {
	case known == nil, known.Result.Status == record.Failed:
		return
	case known.Result.Status == record.NotRun:
		l.settled++
	case e.Result.Status != record.Failed:
		return
	}
	e.Result.Group = known.Result.Group
	*known = e
	l.unsaved = true
}

func (l *ledger) fail(e *entry, err error) {
	failed := failedEntry(e.ID, e.Result, err)
	measure.MarkFailed(&failed.Result, err)
	l.settle(failed)
}

// finish runs the sanitizer if that was asked for. halted is the error that ended the work, if one did.
func (l *ledger) finish(ctx context.Context, halted error) Finished {
	if l.request.Sanitize && halted == nil {
		halted = l.sanitize(ctx)
	}
	return l.standing(halted)
}

// standing returns the cases as they stand, and changes nothing.
func (l *ledger) standing(halted error) Finished {
	f := Finished{Err: halted, Begun: true, Errs: map[string]error{}}
	if l.plan == nil {
		return f
	}
	f.Method = l.options().Method()
	baselines := maps.Clone(l.baselines)
	for _, e := range l.plan.Cases {
		if baseline, found := baselines[e.Result.Group]; found {
			f.Results = append(f.Results, baseline)
			delete(baselines, e.Result.Group)
		}
		if e.Result.Status == record.NotRun {
			e.Result.Reason = measure.NotRunReason(halted)
		}
		f.Results = append(f.Results, e.Result)
		if e.Err != nil {
			f.Errs[e.Result.Key()] = e.Err.Err()
		} else if e.Result.Inconclusive && e.Result.Role != record.RoleOld && !l.request.Job.AllowInconclusive {
			f.Errs[e.Result.Key()] = failure.Inconclusive.Errorf(
				"%s is not verified, as a check that was asked for could prove nothing; see its warning, or give --allow-inconclusive", e.Result.Kernel)
		}
	}
	return f
}
