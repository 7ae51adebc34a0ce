package suite

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"cudakit/internal/base/failure"
	"cudakit/internal/result/compare"
	"cudakit/internal/result/record"
	"cudakit/internal/run/runner"
)

// A case fails on its time when two measurements say so, out of at most three. Each has a worker of its
// own, so that what one process happened to do to the code or the buffers is not repeated.
const (
	slowReadingsToFail = 2
	mostMeasurements   = 3
)

// history is what earlier measurements found of a row.
type history struct {
	measurements, slow int
	// whyNotCompared is set once the old output has ceased to be the reference, and changeAllowed if that is
	// because of --allow-changed-output.
	whyNotCompared string
	changeAllowed  bool
}

// gate compares every row with its old self, and measures again those that are in doubt. fellBack means that
// the run is on the CPU for want of a GPU. The comparison is nil if the baseline is from other hardware.
func (p *Plan) gate(
	ctx context.Context, rec *record.Record, fellBack bool, runAgain func([]runner.Request) ([]runner.Finished, error),
) (*record.Comparison, error) {
	lostGPU := fellBack && p.baseline.record != nil && p.baseline.record.Backend == record.BackendCUDA
	options := p.Gate
	if len(p.tasks) > 0 { // as by the suite file's [defaults]
		options.Strict = !slices.ContainsFunc(p.tasks, func(t *task) bool { return !t.request.Job.Strict })
	}
	options.AllowDifferentDevices = options.AllowDifferentDevices || lostGPU
	g, err := compare.New(p.baseline.record, rec, options)
	if err != nil {
		return nil, fmt.Errorf("--against: %w", err)
	}
	if lostGPU {
		g.DoubtAll("the old record is of a GPU, and this run fell back to the CPU; run `cudakit smoke` to see why")
	}
	var missing []record.ComparedCase
	if p.baseline.record != nil {
		missing = p.pairWithRecord(g)
	} else {
		missing = p.removedCases(g)
	}
	for _, t := range p.tasks {
		p.judge(g, t, t.rows)
	}
	// A row's first measurement may go to finding that its output changed.
	for pass := 0; pass < mostMeasurements && err == nil && !p.halted(); pass++ {
		var tasks []*task
		var requests []runner.Request
		for _, t := range p.tasks {
			for _, request := range p.retries(t) {
				tasks = append(tasks, t)
				requests = append(requests, request)
			}
		}
		if tasks == nil {
			break
		}
		var finished []runner.Finished
		finished, err = runAgain(requests)
		for i, f := range finished {
			p.judge(g, tasks[i], tasks[i].replace(f))
		}
	}
	comparison, gateErr := g.Conclude(append(p.verdicts(g), missing...), p.baseline.warnings)
	return comparison, failure.Worst(cmp.Or(ctx.Err(), err), gateErr)
}

// halted reports whether the user or the machine has ended the work.
func (p *Plan) halted() bool {
	return slices.ContainsFunc(p.tasks, func(t *task) bool { return !t.begun || failure.KindOf(t.err) == failure.Interrupted })
}

// judge compares rows that were just measured.
func (p *Plan) judge(g *compare.Gate, t *task, rows []*row) {
	for _, r := range rows {
		if r.Role == record.RoleReference { // its time is not the user's doing
			continue
		}
		options := p.gateOptions(t)
		options.NoOutputWarnings = r.history.whyNotCompared != ""
		r.compared = new(g.Judge(compare.Pair{Old: r.old, New: &r.Result}, options))
		r.history.measurements++
		if r.pastLimit() {
			r.history.slow++
		}
	}
}

func (r *row) pastLimit() bool { return r.compared.Verdict == record.ChangeSlower && r.compared.Fails }

// differsFromOld reports whether the row failed because its output is not that of its old version.
func (r *row) differsFromOld() bool { return r.Mismatch != nil && r.Mismatch.From == record.RoleOld }

// retries returns the requests that measure a task's doubtful rows again, each with the rest of its group.
func (p *Plan) retries(t *task) (requests []runner.Request) {
	if t.err != nil {
		return nil
	}
	// These are sets of groups. One that is apart is checked without its old output.
	retried, apart := map[int]bool{}, map[int]bool{}
	for _, r := range t.rows {
		if p.excuseDifference(r) || r.needsRetry(p.gateOptions(t).MaxSlowdown) {
			retried[r.Group] = true
		}
		if r.history.whyNotCompared != "" {
			apart[r.Group] = true
		}
	}
	for _, separately := range []bool{false, true} {
		request := t.request
		request.Only = map[string]bool{}
		for _, r := range t.rows {
			// No other failure gets a second chance.
			onlyDiffers := r.history.whyNotCompared != "" && r.differsFromOld()
			if retried[r.Group] && apart[r.Group] == separately && (r.Status != record.Failed || onlyDiffers) {
				old := r.Result
				old.Role = record.RoleOld
				request.Only[runner.KeyOf(r.Result)] = true
				request.Only[runner.KeyOf(old)] = true
			}
		}
		if len(request.Only) == 0 {
			continue
		}
		if separately {
			request.Old = new(*request.Old)
			request.Old.Apart = true
		}
		requests = append(requests, request)
	}
	return requests
}

func (r *row) needsRetry(limit float64) bool {
	c := r.compared
	if c == nil || c.Ratio == nil || r.history.measurements >= mostMeasurements || r.history.slow >= slowReadingsToFail {
		return false
	}
	highest := cmp.Or(c.Interval, &record.Interval{High: *c.Ratio}).High
	return (c.Verdict == record.ChangeSlower || c.Verdict == record.ChangeInconclusive) && highest > 1+limit
}

// excuseDifference reports whether a row that differs from its old output is to be checked again without it.
func (p *Plan) excuseDifference(r *row) bool {
	h, m := &r.history, r.Mismatch
	switch {
	case !r.differsFromOld() || h.whyNotCompared != "":
		return false
	case r.old != nil && r.old.Status == record.OK && r.old.Warnings.Has(record.CodePossibleRace):
		h.whyNotCompared = fmt.Sprintf("whether %s changed is unknown, as the old version's output differs from launch to launch; "+
			"give the case a reference", m.Buffer)
	case p.Gate.AllowChangedOutput:
		h.whyNotCompared = fmt.Sprintf("the output changed: %s[%d] is %s, and was %s; --allow-changed-output lets it pass",
			m.Buffer, m.Index, m.Actual, m.Expected)
		h.changeAllowed = true
	default:
		return false
	}
	h.measurements = 0
	return true
}

// replace puts the rows of another measurement in place of the earlier, and returns them.
func (t *task) replace(f runner.Finished) (replaced []*row) {
	byKey := map[string]*row{}
	for _, r := range rowsOf(t.Case, f) {
		byKey[r.Key()] = r
	}
	for _, r := range t.rows {
		again := byKey[r.Key()]
		if again == nil || again.Status == record.NotRun || r.history.slow >= slowReadingsToFail && again.Status == record.OK {
			continue // a regression stands when its group runs once more for another row
		}
		again.Group = r.Group
		r.Result, r.err = again.Result, again.err
		if t.request.Old != nil { // a record's result stays
			r.old = again.old
		}
		replaced = append(replaced, r)
	}
	t.begun, t.err = f.Begun, failure.Worst(t.err, f.Err)
	return replaced
}
