package suite

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
	"cudakit/internal/result/record"
)

// This file words the outcome of each case, once all the measuring is done.

func (p *Plan) conclude(whole *record.Comparison) {
	for _, t := range p.tasks {
		if t.rows == nil {
			r := t.unplanned()
			whole.Cases = append(whole.Cases, uncompared(r, record.ChangeFailed, r.Reason, true))
		}
		for _, r := range t.rows {
			if r.compared != nil {
				p.explain(t, r)
				whole.Cases = append(whole.Cases, *r.compared)
			}
		}
		if old := p.baseline.was[t.Case]; old != nil && old.Name != t.Name {
			if note := fmt.Sprintf("the case %s was named %s", t.Name, old.Name); !slices.Contains(whole.Notes, note) {
				whole.Notes = append(whole.Notes, note)
			}
		}
	}
	whole.Cases = append(whole.Cases, p.missing()...)
	whole.Passed = gateErr(whole) == nil
	whole.Judged = slices.ContainsFunc(whole.Cases, func(c record.ComparedCase) bool {
		return c.OutputChanged || slices.Contains([]record.Change{record.ChangeFaster, record.ChangeSlower, record.ChangeSame}, c.Verdict)
	})
}

func uncompared(r record.Result, verdict record.Change, reason string, fails bool) record.ComparedCase {
	return record.ComparedCase{
		Label: r.Label(), Case: r.Case, Kernel: r.Kernel, Variant: r.Variant, Params: r.Params, Cache: r.Cache, Device: r.Device,
		Verdict: verdict, Reason: reason, Fails: fails,
	}
}

// explain rewords what `compare` would say of two records.
func (p *Plan) explain(t *task, r *row) {
	c, h, limit := r.compared, r.history, p.limitOf(t.Case)
	// The result has its own warnings, and the old version's are mostly the same.
	c.Warnings = slices.DeleteFunc(c.Warnings, func(w string) bool {
		return strings.HasPrefix(w, "old: ") || slices.Contains(r.Warnings.Texts(), strings.TrimPrefix(w, "new: ")) || h.apart != "" && strings.Contains(w, "changed")
	})
	if h.measurements > 1 {
		c.Measurements = h.measurements
	}
	if h.apart != "" {
		c.Warnings, c.OutputChanged = append(c.Warnings, h.apart), h.changed
	}
	switch slow := c.Verdict == record.ChangeSlower && c.Fails; {
	case r.Mismatch != nil && r.Mismatch.From == record.RoleOld:
		r.Reason += "; if the change is meant, pass --allow-changed-output"
		c.Reason, c.OutputChanged, r.err = r.Reason, true, failure.Wrong.Errorf("%s", r.Reason)
	case r.Status != record.OK:
		c.Reason = r.Reason
	case slow && h.slow >= slowReadingsToFail:
		c.Reason = fmt.Sprintf("%.1f%% slower, and past the limit of %.4g%% in %d of %d measurements; fix the regression, or raise --max-slowdown",
			100*(*c.Ratio-1), 100*limit, h.slow, h.measurements)
	case slow:
		c.Verdict, c.Fails = record.ChangeInconclusive, p.Gate.Strict
		c.Reason = fmt.Sprintf("past the limit of %.4g%% in only 1 of %d measurements; measure again on an idle GPU", 100*limit, h.measurements)
	case h.slow > 0:
		c.Warnings = append(c.Warnings, fmt.Sprintf("1 of %d measurements was past the limit of %.4g%%, and the last was not", h.measurements, 100*limit))
	case c.Verdict == record.ChangeNew && p.baseline.commit != nil:
		p.explainNew(t, r)
	}
	if r.old == nil || r.old.Status != record.OK || r.Status != record.OK {
		return
	}
	for _, note := range r.old.Notes {
		if note.Code == record.CodeOldDiffers {
			c.Reason = cmp.Or(c.Reason, note.Text)
		}
	}
	given := t.request.Job.Source
	c.OldIsReference = given.Reference == "" && len(given.Expect) == 0 && h.apart == "" && r.Verified != record.VerifiedNone
}

// explainNew says why a case that passed has no old time in the commit.
func (p *Plan) explainNew(t *task, r *row) {
	switch c := r.compared; {
	case t.request.Job.Source == nil:
		c.Verdict, c.Reason = record.ChangeSkipped, t.noOld
	case r.old == nil:
		c.Reason = cmp.Or(t.noOld, "the old case has no such kernel or setting")
	case r.old.Wrong():
		c.Reason = "the old version is wrong, so its time does not count: " + r.old.Reason
	case p.baseline.was[t.Case] == nil:
		c.Reason = "the case is new, and the old sources cannot run it: " + r.old.Reason
	default: // it should have had one, so the gate has a hole
		c.Verdict, c.Fails, c.Reason = record.ChangeInconclusive, p.Gate.Strict, "the old version cannot run: "+r.old.Reason
	}
}

// missing returns what the baseline has and this run lacks. Removing a case shows in a commit's diff, and
// could never pass if it failed the gate. A record can be saved again, so there it fails as in `compare`.
func (p *Plan) missing() (all []record.ComparedCase) {
	// A case that is gone is in no shard and has no name to be chosen by.
	wholeSuite := len(p.Names) == 0 && p.Shard.Has(0)
	if p.baseline.record == nil {
		for _, c := range p.baseline.removed {
			if r := (&task{Case: c, request: c.Parts[0].request()}).unplanned(); wholeSuite {
				all = append(all, uncompared(r, record.ChangeMissing, "the case was removed from the suite file", p.Gate.Strict))
			}
		}
		return all
	}
	// A case's results are known by their keys without the device, as cards are renumbered.
	ran, planned, presentName := map[string]bool{}, map[string]bool{}, map[string]string{}
	for c, old := range p.baseline.was {
		presentName[old.Name] = c.Name
	}
	for _, t := range p.tasks {
		if known, seen := planned[t.Name]; !seen || known {
			planned[t.Name] = t.rows != nil
		}
		for _, r := range t.rows {
			ran[r.CaseKey()] = true
			nameless := r.Result
			nameless.Case = ""
			ran[nameless.CaseKey()] = true
		}
	}
	for _, r := range p.baseline.record.Results {
		name, isKept := presentName[r.Case]
		r.Case = cmp.Or(name, r.Case)
		expected := planned[name] || !isKept && wholeSuite && (r.Case != "" || p.Shard.Count == 0)
		if expected && r.Status == record.OK && !isReference(r) && !ran[r.CaseKey()] {
			all = append(all, uncompared(r, record.ChangeMissing, "the record has it and the suite does not; restore it, or save the record again", true))
		}
	}
	return all
}
