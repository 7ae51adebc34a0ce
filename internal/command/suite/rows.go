package suite

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/measure"
	"cudakit/internal/result/compare"
	"cudakit/internal/result/record"
	"cudakit/internal/run/runner"
)

// row is one result, with its old version's: from the same worker, or from the record of --against.
type row struct {
	record.Result
	err error
	old *record.Result
	// compared is nil without --against, and for a reference's own time.
	compared *record.ComparedCase
	history  history
}

func rowsOf(c *Case, f runner.Finished) (rows []*row) {
	old := map[string]*record.Result{}
	for _, r := range f.Results {
		if r.Role == record.RoleOld {
			r.Role = record.RoleCandidate // so that it has the same key
			old[r.Key()] = &r
		}
	}
	for _, r := range f.Results {
		if key := r.Key(); r.Role != record.RoleOld {
			r.Case = c.Name
			rows = append(rows, &row{Result: r, err: f.Errs[key], old: old[key]})
		}
	}
	return rows
}

// dropRepeats leaves one result for a size that a case has twice, and of several failures with one cause.
func (p *Plan) dropRepeats() {
	seen, causes := map[string]bool{}, map[[2]string]bool{}
	p.tasks = slices.DeleteFunc(p.tasks, func(t *task) bool {
		if t.rows == nil {
			cause := [2]string{t.Name, fmt.Sprint(t.err)}
			repeated := causes[cause]
			causes[cause] = true
			return repeated
		}
		t.rows = slices.DeleteFunc(t.rows, func(r *row) bool {
			repeated := seen[r.Key()]
			seen[r.Key()] = true
			return repeated && r.Status != record.Failed
		})
		return false
	})
}

// results returns the rows as the record has them, with each speed-up over the first of the present versions.
func (t *task) results() (results []record.Result) {
	if t.rows == nil {
		return []record.Result{t.unplanned()}
	}
	first := map[[2]int]*row{}
	for _, r := range t.rows {
		group := [2]int{r.Device, r.Group}
		if t.request.Old != nil && len(r.RoundsUS) > 0 {
			r.Speedup = nil
			if first[group] == nil {
				first[group] = r
			} else {
				measure.Options{}.SetSpeedup(&r.Result, first[group].RoundsUS)
			}
		}
		results = append(results, r.Result)
	}
	// An error that is no row's, as from compute-sanitizer, must still show as a failure.
	if t.err != nil && !slices.ContainsFunc(results, func(r record.Result) bool { return r.Status == record.Failed || r.Status == record.NotRun }) {
		results = append(results, t.unplanned())
	}
	return results
}

// unplanned stands for all the results of a job that did not get as far as having any.
func (t *task) unplanned() record.Result {
	j := t.request.Job
	r := record.Result{Case: t.Name, Kernel: cmp.Or(j.Builtin, t.Name), Cache: cmp.Or(j.Cache, "cold"), Role: record.RoleCandidate, Status: record.NotRun, Verified: record.VerifiedNone}
	if j.Source != nil {
		r.Variant = strings.Join(j.Source.Subjects(), " ")
	}
	r.Reason = measure.NotRunReason(t.err)
	if t.begun && t.err != nil && failure.KindOf(t.err) != failure.Interrupted {
		measure.MarkFailed(&r, t.err)
	}
	return r
}

// worstCase names the case whose error decides the exit code.
func (p *Plan) worstCase() (worst error) {
	var name string
	var isInRow bool
	failed := map[string]bool{}
	consider := func(t *task, err error, inRow bool) {
		if err == nil {
			return
		}
		failed[t.Name] = true
		if worst == nil || failure.KindOf(failure.Worst(worst, err)) != failure.KindOf(worst) {
			worst, name, isInRow = err, t.Name, inRow
		}
	}
	for _, t := range p.tasks {
		for _, r := range t.rows {
			consider(t, r.err, r.Status == record.Failed)
		}
		if t.begun || worst == nil {
			consider(t, t.err, t.begun && t.rows == nil)
		}
	}
	if worst == nil {
		return nil
	}
	worst = fmt.Errorf("%s%s: %w", name, compare.Among(len(failed)), worst)
	if isInRow {
		return failure.Reported(worst)
	}
	return worst
}
