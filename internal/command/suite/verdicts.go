package suite

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
	"cudakit/internal/result/compare"
	"cudakit/internal/result/record"
)

// verdicts words the outcome of each case, once all the measuring is done.
func (p *Plan) verdicts(g *compare.Gate) (cases []record.ComparedCase) {
	for _, t := range p.tasks {
		if t.rows == nil {
			r := t.unplanned()
			c := g.Judge(compare.Pair{New: &r}, p.Gate)
			c.Verdict, c.Reason = record.ChangeFailed, r.Reason
			cases = append(cases, c)
		}
		for _, r := range t.rows {
			if r.compared != nil {
				p.explain(g, t, r)
				cases = append(cases, *r.compared)
			}
		}
		if old := p.baseline.was[t.Case]; old != nil && old.Name != t.Name {
			g.Note(fmt.Sprintf("the case %s was named %s", t.Name, old.Name))
		}
	}
	return cases
}

// explain adds what the gate cannot see in one pair of results: the earlier measurements, and the commit.
func (p *Plan) explain(g *compare.Gate, t *task, r *row) {
	c, h, options := r.compared, r.history, p.gateOptions(t)
	limit := fmt.Sprintf("the limit of %.4g%%", 100*options.MaxSlowdown)
	if h.measurements > 1 {
		c.Measurements = h.measurements
	}
	if h.whyNotCompared != "" {
		c.Warnings = append(c.Warnings, h.whyNotCompared)
		c.OutputChanged = h.changeAllowed
	}
	switch {
	case r.differsFromOld():
		r.Reason += "; if the change is meant, pass --allow-changed-output"
		r.err = failure.Wrong.Errorf("%s", r.Reason)
		c.Reason, c.OutputChanged = r.Reason, true
	case r.Status != record.OK:
		c.Reason = r.Reason
	case r.pastLimit() && h.slow >= slowReadingsToFail:
		c.Reason = fmt.Sprintf("%.1f%% slower, and past %s in %d of %d measurements; %s", 100*(*c.Ratio-1), limit, h.slow, h.measurements, g.SlowdownRemedy())
	case r.pastLimit():
		options.Doubt(c, fmt.Sprintf("past %s in only 1 of %d measurements; measure again on an idle GPU", limit, h.measurements))
	case h.slow > 0 && !c.Wrong:
		c.Warnings = append(c.Warnings, fmt.Sprintf("1 of %d measurements was past %s, and the last was not", h.measurements, limit))
	case p.baseline.commit != nil && (r.old == nil || r.old.Status != record.OK):
		p.explainNoOldResult(t, r)
	case c.Verdict == record.ChangeNew && p.Shard.Count > 0 && p.baseline.was[t.Case] == nil:
		// The record's cases may all belong to other shards.
		c.Exempt = c.Exempt || slices.ContainsFunc(p.chosen, func(other *Case) bool { return p.baseline.was[other] != nil })
	}
	if t.request.Old == nil || r.old == nil || r.old.Status != record.OK || r.Status != record.OK {
		return
	}
	for _, note := range r.old.Notes {
		switch note.Code {
		case record.CodeOldDiffers:
			c.Reason = cmp.Or(c.Reason, note.Text)
		case record.CodeSharedFile:
			c.SharedFiles = append(c.SharedFiles, note.Subject)
		}
	}
	if c.SharedFiles != nil {
		c.Warnings = append(c.Warnings, sharedFilesWarning(c.SharedFiles))
	}
	given := t.request.Job.Source
	hasOwnReference := given.Reference != "" || given.Replay != "" || len(given.Expect) > 0
	c.OldIsReference = !hasOwnReference && h.whyNotCompared == "" && r.Verified != record.VerifiedNone
}

func sharedFilesWarning(files []string) string {
	const named = 5
	list := strings.Join(files[:min(named, len(files))], ", ")
	if len(files) > named {
		list += " and others"
	}
	return fmt.Sprintf("both versions were built with the present %s, which the commit does not have, so no change there can show; "+
		"use --against RECORD to cover it", list)
}

// explainNoOldResult is for a row that passed, and has no good result in the commit. It is in doubt if it should
// have had one, as the gate then has a hole.
func (p *Plan) explainNoOldResult(t *task, r *row) {
	c, options, was := r.compared, p.gateOptions(t), p.baseline.was[t.Case]
	mayBeOld := was != nil || p.baseline.commit.suiteUnreadable || p.baseline.commit.err != nil
	c.Verdict, c.Fails, c.InDoubt = record.ChangeNew, false, false
	c.Exempt = c.Exempt || !mayBeOld
	switch {
	case t.request.Job.Source == nil || len(t.request.Job.Source.Files) == 0:
		c.Verdict, c.Reason = record.ChangeSkipped, t.noOld
		c.Exempt = true
	case t.noOld != "" && mayBeOld:
		options.Doubt(c, t.noOld)
	case r.old == nil:
		c.Reason = cmp.Or(t.noOld, "the old case has no such kernel or setting")
	case r.old.Wrong():
		c.Reason = "the old version is wrong, so its time does not count: " + r.old.Reason
	case !mayBeOld:
		c.Reason = "the case is new, and the old sources cannot run it: " + r.old.Reason
	default:
		options.Doubt(c, "the old version cannot run: "+r.old.Reason)
		if was != nil && builtDifferently(was, t.Case) { // the change may be what mends it
			c.InDoubt = false
		}
	}
}

// builtDifferently reports whether two entries of the suite file differ in more than their sizes and checks.
func builtDifferently(a, b *Case) bool {
	x, y := a.Parts[0].Job.Source, b.Parts[0].Job.Source
	names := func(args []string) (all []string) {
		for _, arg := range args {
			name, _, _ := strings.Cut(arg, "=")
			all = append(all, name)
		}
		return slices.Sorted(slices.Values(all))
	}
	return x == nil || !reflect.DeepEqual(x.Build, y.Build) || !slices.Equal(names(x.Args), names(y.Args)) ||
		!reflect.DeepEqual([][]string{x.Setups, x.Blocks, x.Grids, x.Shareds}, [][]string{y.Setups, y.Blocks, y.Grids, y.Shareds})
}

// ownsRemovedCases is true of one run in a set of shards. A case that is gone is in no shard, and has no name
// to be chosen by.
func (p *Plan) ownsRemovedCases() bool { return len(p.Names) == 0 && p.Shard.Has(0) }

// removedCases returns those that only the commit has. Removing one shows in the commit's diff, and could
// never pass if it failed the gate.
func (p *Plan) removedCases(g *compare.Gate) (missing []record.ComparedCase) {
	if !p.ownsRemovedCases() {
		return nil
	}
	for _, old := range p.baseline.removed {
		r := (&task{Case: old, request: old.Parts[0].request()}).unplanned()
		c := g.Judge(compare.Pair{Old: &r}, p.Gate)
		c.Reason = "the case was removed from the suite file"
		c.Fails, c.Exempt = p.Gate.Strict, true
		missing = append(missing, c)
	}
	return missing
}

// pairWithRecord gives each row its result in the record, and returns those that only the record has.
func (p *Plan) pairWithRecord(g *compare.Gate) (missing []record.ComparedCase) {
	var present []record.Result
	rows := map[string]*row{}
	ran, unplanned := map[string]bool{}, map[string]bool{} // the results' CaseKeys, and the cases' names
	for _, t := range p.tasks {
		unplanned[t.Name] = unplanned[t.Name] || t.rows == nil
		for _, r := range t.rows {
			present = append(present, r.Result)
			rows[r.Key()] = r
			ran[r.CaseKey()] = true
		}
	}
	for _, pair := range g.Pair(p.baseline.recorded(present), present) {
		if pair.New != nil {
			rows[pair.New.Key()].old = pair.Old
			continue
		}
		old := pair.Old
		failedEarly, chosen := unplanned[old.Case]
		removed := !slices.ContainsFunc(p.file.Cases, func(c *Case) bool { return c.Name == old.Case })
		expected := chosen && !failedEarly || removed && p.ownsRemovedCases() && (old.Case != "" || p.Shard.Count == 0)
		if expected && old.Status == record.OK && old.Role != record.RoleReference && !ran[old.CaseKey()] {
			c := g.Judge(pair, p.Gate)
			c.Reason = "the record has it and the suite does not; restore it, or save the record again"
			missing = append(missing, c)
		}
	}
	return missing
}
