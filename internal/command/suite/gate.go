package suite

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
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
	// apart says why the old output has ceased to be the reference, and changed that it was allowed to differ.
	apart   string
	changed bool
}

// gate compares every row with its old self, and measures again those that are in doubt. The comparison is
// nil if the baseline is from other hardware.
func (p *Plan) gate(ctx context.Context, rec *record.Record, runAgain func([]runner.Request) ([]runner.Finished, error)) (*record.Comparison, error) {
	whole, err := p.newComparison(rec)
	if err != nil {
		return nil, err
	}
	for _, t := range p.tasks {
		p.judge(whole, rec, t, t.rows)
	}
	// A row's first measurement may go to finding that its output changed.
	for pass := 0; pass < mostMeasurements && err == nil && !p.halted(); pass++ {
		var tasks []*task
		var requests []runner.Request
		for _, t := range p.tasks {
			for _, request := range p.retries(t) {
				tasks, requests = append(tasks, t), append(requests, request)
			}
		}
		if tasks == nil {
			break
		}
		var finished []runner.Finished
		finished, err = runAgain(requests)
		for i, f := range finished {
			p.judge(whole, rec, tasks[i], tasks[i].replace(f))
		}
	}
	p.conclude(whole)
	return whole, failure.Worst(cmp.Or(ctx.Err(), err), gateErr(whole))
}

// halted reports whether the user or the machine has ended the work.
func (p *Plan) halted() bool {
	return slices.ContainsFunc(p.tasks, func(t *task) bool { return !t.begun || failure.KindOf(t.err) == failure.Interrupted })
}

// newComparison has the origins of both sides, and no case yet.
func (p *Plan) newComparison(rec *record.Record) (*record.Comparison, error) {
	old, now := *cmp.Or(p.baseline.record, rec), *rec
	old.Results, now.Results, old.Warnings, now.Warnings = placeholders(&old), placeholders(&now), nil, nil
	c, err := record.Compare(&old, &now, p.Gate)
	if err != nil {
		return nil, fmt.Errorf("--against: %w", err)
	}
	c.Cases, c.Warnings = nil, p.baseline.warnings
	return c, nil
}

// placeholders has a result for each device, so that the devices of two records are compared.
func placeholders(r *record.Record) (results []record.Result) {
	for _, d := range r.Devices {
		results = append(results, record.Result{Device: d.Index, Status: record.Skipped})
	}
	if results == nil {
		return []record.Result{{Status: record.Skipped}}
	}
	return results
}

// judge compares rows that were just measured.
func (p *Plan) judge(whole *record.Comparison, rec *record.Record, t *task, rows []*row) {
	options := p.Gate
	options.MaxSlowdown, options.Interleaved = p.limitOf(t.Case), p.baseline.record == nil
	before, after := *cmp.Or(p.baseline.record, rec), *rec
	before.Results, after.Results = nil, nil
	byKey := map[string]*row{}
	for _, r := range slices.DeleteFunc(slices.Clone(rows), func(r *row) bool { return isReference(r.Result) }) {
		if after.Results, byKey[r.Key()] = append(after.Results, r.Result), r; r.old != nil {
			before.Results = append(before.Results, *r.old)
		}
	}
	if len(byKey) == 0 {
		return
	}
	if !options.Interleaved {
		before.Results = p.baseline.recorded(t.Case, after.Results)
	}
	options.AllowDifferentDevices = true // newComparison has seen to that
	c, _ := record.Compare(&before, &after, options)
	for _, note := range c.Notes {
		if !slices.Contains(whole.Notes, note) && !strings.HasPrefix(note, "the method's") { // which differs from case to case
			whole.Notes = append(whole.Notes, note)
		}
	}
	for i := range c.Cases {
		if r := byKey[c.Cases[i].Key()]; r != nil {
			r.compared = &c.Cases[i]
			if r.history.measurements++; r.compared.Verdict == record.ChangeSlower && r.compared.Fails {
				r.history.slow++
			}
		}
	}
}

// retries returns the requests that measure a task's doubtful rows again, each with the rest of its group.
func (p *Plan) retries(t *task) (requests []runner.Request) {
	if t.err != nil {
		return nil
	}
	retried, apart := map[int]bool{}, map[int]bool{}
	for _, r := range t.rows {
		if why := p.whyApart(r); why != "" && r.history.apart == "" {
			r.history.apart, r.history.measurements, retried[r.Group] = why, 0, true
		}
		apart[r.Group] = apart[r.Group] || r.history.apart != ""
		retried[r.Group] = retried[r.Group] || r.needsRetry(p.limitOf(t.Case))
	}
	for _, separately := range []bool{false, true} {
		request := t.request
		request.Only = map[string]bool{}
		for _, r := range t.rows {
			// No other failure gets a second chance.
			onlyDiffers := r.history.apart != "" && r.Mismatch != nil && r.Mismatch.From == record.RoleOld
			if retried[r.Group] && apart[r.Group] == separately && (r.Status != record.Failed || onlyDiffers) {
				old := r.Result
				old.Role = record.RoleOld
				request.Only[runner.KeyOf(r.Result)], request.Only[runner.KeyOf(old)] = true, true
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

// whyApart says why a row that differs from its old output should be checked without it, or is empty.
func (p *Plan) whyApart(r *row) string {
	m := r.Mismatch
	switch {
	case m == nil || m.From != record.RoleOld:
		return ""
	case r.old != nil && r.old.Status == record.OK && r.old.Warnings.Has(record.CodePossibleRace):
		return fmt.Sprintf("whether %s changed is unknown, as the old version's output differs from launch to launch; give the case a reference", m.Buffer)
	case p.Gate.AllowChangedOutput:
		r.history.changed = true
		return fmt.Sprintf("the output changed: %s[%d] is %s, and was %s; --allow-changed-output lets it pass", m.Buffer, m.Index, m.Actual, m.Expected)
	}
	return ""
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
		r.Result, r.err, r.old, replaced = again.Result, again.err, again.old, append(replaced, r)
	}
	t.begun, t.err = f.Begun, failure.Worst(t.err, f.Err)
	return replaced
}

// gateErr names the first case that fails the gate, or the first with a wrong result.
func gateErr(c *record.Comparison) (err error) {
	failing := map[string]bool{}
	var first record.ComparedCase
	for _, one := range c.Cases {
		if one.Fails && (len(failing) == 0 || one.Wrong && !first.Wrong) {
			first = one
		}
		if one.Fails {
			failing[one.Case] = true
		}
	}
	kind := failure.Threshold
	if first.Wrong {
		kind = failure.Wrong
	}
	if len(failing) == 0 {
		return nil
	}
	return kind.Errorf("%s%s: %s", first.Label, among(len(failing)), first.Reason)
}
