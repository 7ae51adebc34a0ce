package runner

import (
	"errors"

	"cudakit/internal/base/failure"
	"cudakit/internal/base/lossless"
	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/run/worker"
)

// workerEnded lays a worker's error on the case that it was working on, and reports whether another
// worker should take the rest. An error that is no case's is returned.
func (l *ledger) workerEnded(err error) (again bool, _ error) {
	var tag stepTag
	_ = lossless.Unmarshal(l.last.Tag, &tag) // a step with no tag is no case's
	e := l.byID[tag.Case]
	if e == nil || failure.KindOf(err) == failure.Interrupted {
		return false, err
	}
	crashed := errors.As(err, new(*worker.Crash))
	err = blame(tag, err)
	if tag.Substitute != "" && l.stuck { // the work cannot go on, but the case has not failed
		return false, err
	}
	if tag.Substitute != "" && l.avoid[tag.Substitute] == nil {
		l.avoid[tag.Substitute] = failure.ReportOf(err)
		return true, nil
	}

	settledBefore := l.settled
	l.fail(e, err)
	if tag.Kind == workload.Referring {
		l.failOthersOfGroup(e, err) // which would meet the same reference
	}

	// A broken card would fail every case in turn. So would a worker that dies for a case it was not given.
	brokenCard := !crashed && failure.KindOf(err) == failure.Machine
	goesRound := l.settled == settledBefore && l.restarts >= 2*len(l.plan.Cases)
	if l.stuck || brokenCard || goesRound {
		return false, err
	}
	l.restarts++
	return l.settled < len(l.plan.Cases), nil
}

func (l *ledger) failOthersOfGroup(e *entry, err error) {
	for i := range l.plan.Cases {
		other := &l.plan.Cases[i]
		if other.Result.Group == e.Result.Group && other.Result.Role == e.Result.Role && other.Result.Status == record.NotRun {
			l.fail(other, err)
		}
	}
}

// blame says whose fault it is that a worker ended during a step.
func blame(tag stepTag, err error) error {
	crash, crashed := errors.AsType[*worker.Crash](err)
	if crashed && tag.HostCode != "" && !crash.InGo && !crash.Killed {
		remedy := "fix the cause, or give it other arguments"
		if crash.Segfault && tag.Kind == workload.Launching {
			remedy = "fix the cause, or if it reads a number through a pointer on the host, give that as --arg 'NAME=host(V)'"
		}
		kind := failure.Wrong
		if tag.Kind == workload.Referring {
			kind = failure.Input // never to be taken for the kernel's fault
		}
		err = hostCrash{kind.Errorf("%s ended the process (%s); %s", tag.HostCode, crash.How, remedy)}
	}
	if tag.Kind == workload.Referring {
		return verify.ReferenceError{Err: err}
	}
	return err
}

// hostCrash is the error of a user's host code that ended the worker.
type hostCrash struct{ error }

func (c hostCrash) Unwrap() error { return c.error }

func causeOf(err error) record.Cause {
	switch {
	case errors.As(err, &verify.ReferenceError{}):
		return causeReference
	case frontend.IsBuildError(err):
		return record.CauseCompile
	case errors.As(err, &measure.HeapLeak{}):
		return record.CauseLeak
	case errors.As(err, new(*workload.WrongResult)):
		return record.CauseWrong
	case failure.KindOf(err) == failure.Timeout:
		return record.CauseHang
	case launch.KillsContext(err), errors.As(err, &hostCrash{}), errors.As(err, new(*worker.Crash)):
		return record.CauseFault
	}
	return record.CauseLaunch
}
