package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"cudakit/bench"
	"cudakit/internal/base/failure"
	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
	"cudakit/internal/run/worker"
	"cudakit/internal/toolkit/nvcc"
)

// ledger is the parent's account of a run: how each case stands, whichever worker it went to.
type ledger struct {
	*Runner
	Request
	record  *record.Record
	outcome Outcome
	trial   *trial // nil outside a search

	plan               *planned
	byID               map[string]*entry
	finished, restarts int
	// baselines are by group.
	baselines map[int]record.Result
	avoid     map[string]bool
	broken    map[string]*nvcc.CompileError
	// stuck means that a worker could not be killed, and may still hold the device.
	stuck bool
}

func newLedger(r *Runner, request Request, rec *record.Record) *ledger {
	return &ledger{
		Runner: r, Request: request, record: rec, byID: map[string]*entry{},
		baselines: map[int]record.Result{}, avoid: map[string]bool{}, broken: map[string]*nvcc.CompileError{},
	}
}

func (l *ledger) order() order {
	if l.outcome.Exported {
		l.Exports, l.Preview = nil, false
	}
	o := order{Request: l.Request, Settled: map[string]record.Status{}, Avoid: l.avoid, Broken: l.broken, Trial: l.trial}
	for id, e := range l.byID {
		if e.Result.Status != record.NotRun {
			o.Settled[id] = e.Result.Status
		}
	}
	return o
}

// work gives the request to one worker after another, until every case is settled or none can be.
func (l *ledger) work(ctx context.Context, child *worker.Child[message]) (err error) {
	for again := true; again; {
		task := worker.Task{Command: worker.Command(Task), Request: l.order(), First: l.firstStep(), Output: l.Output, Warn: l.giveUp}
		for _, export := range l.Exports {
			task.Files = append(task.Files, export.File)
		}
		var last worker.Step
		last, err = child.Run(ctx, task, l.receive)
		again, err = l.workerEnded(last, err)
	}
	return err
}

func (l *ledger) firstStep() worker.Step {
	o, _ := readOptions(l.Request, true) // the request is valid
	return worker.DriverStep(o.Timeout)
}

func (l *ledger) giveUp(warning string) {
	l.stuck = true
	l.record.Warnings.Add(record.CodeStuckWorker.Notef("%s", warning))
}

func (l *ledger) receive(m message) {
	if m.Notice != "" && l.plan == nil { // a later worker would only repeat it
		l.Notice(m.Notice)
	}
	if m.Plan != nil && l.plan == nil {
		l.plan, l.record.Backend, l.record.Devices, l.outcome.BackendNotice = m.Plan, m.Plan.Backend, m.Plan.Devices, m.Plan.BackendNotice
		for i := range l.plan.Cases {
			l.byID[l.plan.Cases[i].ID] = &l.plan.Cases[i]
		}
	}
	if m.Arch != "" {
		l.trial.onArch(m.Arch, m.CompilesFor)
	}
	for _, e := range m.Results {
		l.settle(e)
	}
	if b := m.Baseline; b != nil && l.baselines[b.Group].Kernel == "" {
		l.baselines[b.Group] = *b
	}
	if m.Devices != nil {
		l.record.Devices = m.Devices
	}
	l.record.Warnings.Add(m.Warnings...)
	maps.Copy(l.broken, m.Broken)
	if m.Exported {
		l.outcome.Exported, l.outcome.Preview = true, m.Preview
	}
	if p := m.Progress; p != nil && l.plan != nil {
		if total := len(l.plan.Cases); total > 1 {
			p.Label, p.Share = fmt.Sprintf("%d/%d %s", l.finished, total, p.Label), float64(l.finished)/float64(total)
		}
		l.Progress(p.Label, p.Share)
	}
}

// settle keeps a case's first result, unless a later one is a failure.
func (l *ledger) settle(e entry) {
	old := l.byID[e.ID]
	if old == nil || old.Result.Status == record.Failed || old.Result.Status != record.NotRun && e.Result.Status != record.Failed {
		return
	}
	if old.Result.Status == record.NotRun {
		l.finished++
	}
	e.Result.Group = old.Result.Group
	*old = e
}

func (l *ledger) fail(e *entry, err error) {
	failed := failedEntry(e.ID, e.Result, err)
	measure.MarkFailed(&failed.Result, err)
	l.settle(failed)
}

// workerEnded lays a worker's error on the case that it was working on, and reports whether another
// worker should take the rest. An error that is no case's is returned.
func (l *ledger) workerEnded(last worker.Step, err error) (again bool, _ error) {
	var tag stepTag
	_ = json.Unmarshal(last.Tag, &tag) // a step with no tag is no case's
	e := l.byID[tag.Case]
	if err == nil || e == nil || failure.KindOf(err) == failure.Interrupted {
		return false, err
	}
	if tag.Substitute != "" && !l.avoid[tag.Substitute] && !l.stuck {
		l.avoid[tag.Substitute] = true
		return true, nil
	}
	crash, crashed := errors.AsType[*worker.Crash](err)
	if crashed && tag.HostCode != "" && !crash.InGo && !crash.Killed {
		remedy := "fix the cause, or give it other arguments"
		if strings.HasPrefix(crash.How, "SIGSEGV") && tag.Kind != workload.Referring && tag.Kind != workload.SettingUp {
			remedy = "fix the cause, or if it reads a number through a pointer on the host, give that as --arg 'NAME=host(V)'"
		}
		err = hostCrash{failure.Wrong.Errorf("%s ended the process (%s); %s", tag.HostCode, crash.How, remedy)}
		if tag.Kind == workload.Referring {
			err = failure.Input.Errorf("%v", err) // never to be taken for the kernel's fault
		}
	}
	if tag.Kind == workload.Referring {
		err = verify.ReferenceError{Err: err}
	}
	finished := l.finished
	if l.fail(e, err); tag.Kind == workload.Referring {
		for i := range l.plan.Cases { // the others of its group would meet the same reference
			if other := &l.plan.Cases[i]; other.Result.Group == e.Result.Group && other.Result.Role == e.Result.Role && other.Result.Status == record.NotRun {
				l.fail(other, err)
			}
		}
	}
	// A broken card would fail every case in turn. So would a worker that dies for a case it was not given.
	brokenCard := !crashed && failure.KindOf(err) == failure.Machine
	if l.stuck || brokenCard || l.finished == finished && l.restarts >= 2*len(l.plan.Cases) {
		return false, err
	}
	l.restarts++
	return l.finished < len(l.plan.Cases), nil
}

// complete fills in the record. halted is the error that ended the work, if one did.
func (l *ledger) complete(halted error) (worst error) {
	if l.plan == nil {
		return halted
	}
	r := l.record
	for _, e := range l.plan.Cases {
		if baseline, found := l.baselines[e.Result.Group]; found {
			r.Results = append(r.Results, baseline)
			delete(l.baselines, e.Result.Group)
		}
		if e.Result.Status == record.NotRun {
			e.Result.Reason = measure.NotRunReason(halted)
		}
		r.Results, worst = append(r.Results, e.Result), failure.Worst(worst, e.Err.Err())
	}
	r.Seed = commonSeed(r.Results)
	o, _ := readOptions(l.Request, l.plan.OnGPU)
	experiments, _ := bench.Find(l.Job.Experiments)
	if r.Method = o.Method(); len(experiments) > 0 {
		conclude(r, experiments, o, l.plan.OnGPU)
	}
	return failure.Worst(worst, halted)
}

// conclude gives each experiment one finding, however many devices ran it. The record's method has
// the longest of their budgets.
func conclude(r *record.Record, experiments []*bench.Experiment, o options, onGPU bool) {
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
			entry.MaxTimeS = o.forExperiment(e).MaxTime.Seconds()
			longest = max(longest, entry.MaxTimeS)
			r.Method.MaxTimeS = longest
		}
		r.Experiments = append(r.Experiments, entry)
	}
}

// commonSeed returns the seed of the results, unless they have several or none.
func commonSeed(results []record.Result) (common *uint64) {
	for _, r := range results {
		seed, err := strconv.ParseUint(r.Params.Text("seed"), 10, 64)
		if err == nil && common != nil && seed != *common {
			return nil
		} else if err == nil {
			common = &seed
		}
	}
	return common
}
