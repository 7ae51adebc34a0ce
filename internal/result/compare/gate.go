// Package compare is the gate of `compare` and `test --against`. It judges each case's new result against its
// old one, and then the run as a whole.
package compare

import (
	"cmp"
	"fmt"
	"slices"

	"cudakit/internal/base/failure"
	"cudakit/internal/result/record"
)

const (
	baselineRemedy = "save the old record again"
	repeatRemedy   = "repeat the old record's cases with `cudakit bench --from`"
)

// Options set how strict the gate is.
type Options struct {
	MaxSlowdown           float64 // a fraction: 0.05 lets a case be 5% slower
	Strict                bool    // inconclusive cases fail too, and so do those that went from ok to skipped
	AllowChangedOutput    bool    // a changed output with no reference is a warning, not a failure
	AllowDifferentDevices bool
	AllowInconclusive     bool // what could not be judged passes, even if Strict
	// NoOutputWarnings is for a caller that knows how the outputs differ, and warns of it itself.
	NoOutputWarnings bool
}

// Gate compares the results of two runs. It reads the records for their machines, and is given the results.
type Gate struct {
	before, after *record.Record
	// interleaved means that both are one run, in which the versions took their rounds in turn.
	interleaved     bool
	oldIsUnfinished bool
	// whyIncomparable is set if no case can be judged.
	whyIncomparable string
	devices         []devicePair
	comparison      record.Comparison
}

// New returns the gate between two runs. A nil before means that the old versions ran within after. The error
// means that the runs cannot be compared.
func New(before, after *record.Record, o Options) (*Gate, error) {
	if record.Finite(o.MaxSlowdown) == nil || o.MaxSlowdown < 0 {
		return nil, failure.Input.Errorf("a slowdown limit of %g%% makes no sense; give one such as 5%%", 100*o.MaxSlowdown)
	}
	g := &Gate{before: cmp.Or(before, after), after: after, interleaved: before == nil}
	g.oldIsUnfinished = before != nil && (!before.Finished() || len(before.MissingShards) > 0)
	g.devices = matchDevices(g.before, after)
	g.comparison = record.Comparison{Old: originOf(g.before), New: originOf(after), MaxSlowdown: o.MaxSlowdown, Strict: o.Strict}
	if difference := g.hardwareDifference(); difference != "" {
		if !o.AllowDifferentDevices {
			return nil, failure.Input.Errorf("%s; pass --allow-different-devices to compare them anyway", difference)
		}
		g.Note(difference)
	}
	g.noteMachineChanges()
	return g, nil
}

func originOf(r *record.Record) record.Origin {
	origin := record.Origin{Backend: r.Backend, Host: r.Host, Created: r.Created, Version: r.Tool.Version}
	for _, device := range r.Devices {
		origin.Devices = record.AppendNew(origin.Devices, device.Name)
	}
	return origin
}

// Note says, once, what else changed between the runs.
func (g *Gate) Note(text string) { g.comparison.Notes = record.AppendNew(g.comparison.Notes, text) }

// DoubtAll makes every case inconclusive that does not fail by itself.
func (g *Gate) DoubtAll(reason string) { g.whyIncomparable = reason }

// Conclude returns the verdict on the whole, and an error unless the gate passes. That is a failure.Wrong for
// a wrong result or a changed output, a failure.Threshold for any other case that fails, and a
// failure.Inconclusive if a case is in doubt or nothing was compared.
func (g *Gate) Conclude(cases []record.ComparedCase, warnings []string) (*record.Comparison, error) {
	c := g.comparison
	c.Cases, c.Warnings = cases, warnings
	for i, one := range cases {
		if one.Fails && one.Reason == "" && one.Ratio != nil {
			cases[i].Reason = fmt.Sprintf("%.1f%% slower, past the limit of %.4g%%; %s", 100*(*one.Ratio-1), 100*c.MaxSlowdown, g.SlowdownRemedy())
		}
	}
	c.Judged = slices.ContainsFunc(cases, isJudged)
	err := cmp.Or(g.failure(cases), g.doubt(cases))
	c.Passed = err == nil
	if err != nil {
		c.Reason = err.Error()
	} else if !c.Judged {
		c.Reason = whyUnjudged(cases)
	}
	return &c, failure.Reported(err)
}

func isJudged(c record.ComparedCase) bool {
	return c.Verdict == record.ChangeFaster || c.Verdict == record.ChangeSlower || c.Verdict == record.ChangeSame || c.Wrong && (c.OutputChanged || c.Ratio != nil)
}

// failure names the first case with a wrong result, or else the first that fails.
func (g *Gate) failure(cases []record.ComparedCase) error {
	failing := slices.DeleteFunc(slices.Clone(cases), func(c record.ComparedCase) bool { return !c.Fails })
	if len(failing) == 0 {
		return nil
	}
	first, kind := failing[0], failure.Threshold
	if i := slices.IndexFunc(failing, func(c record.ComparedCase) bool { return c.Wrong }); i >= 0 {
		first, kind = failing[i], failure.Wrong
	}
	names := map[string]bool{}
	for _, c := range failing {
		names[cmp.Or(c.Case, c.Key())] = true // the results of a suite's case count as one
	}
	return kind.Errorf("%s%s: %s", first.Label, Among(len(names)), first.Reason)
}

// doubt is the error of a gate in which nothing fails, but which cannot say that nothing became slower.
func (g *Gate) doubt(cases []record.ComparedCase) error {
	const allow = "; --allow-inconclusive lets that pass"
	doubtful := slices.DeleteFunc(slices.Clone(cases), func(c record.ComparedCase) bool { return !c.InDoubt })
	if len(doubtful) > 0 {
		others := ""
		if len(doubtful) > 1 {
			others = fmt.Sprintf(" (nor could %d more)", len(doubtful)-1)
		}
		return failure.Inconclusive.Errorf("%s could not be judged%s: %s%s", doubtful[0].Label, others, doubtful[0].Reason, allow)
	}
	anyCompared := slices.ContainsFunc(cases, func(c record.ComparedCase) bool { return isJudged(c) || c.Ratio != nil })
	expected := slices.DeleteFunc(slices.Clone(cases), func(c record.ComparedCase) bool { return c.Exempt })
	if anyCompared || len(expected) == 0 {
		return nil
	}
	if g.comparison.Strict {
		return failure.Threshold.Errorf("%s", whyUnjudged(expected))
	}
	return failure.Inconclusive.Errorf("%s%s", whyUnjudged(expected), allow)
}

// Among follows the name of one of so many cases that fail.
func Among(failed int) string {
	if failed < 2 {
		return ""
	}
	return fmt.Sprintf(" (one of %d cases that fail)", failed)
}

// SlowdownRemedy says what to do about a case that is slower than the limit.
func (g *Gate) SlowdownRemedy() string {
	const remedy = "fix the regression, or raise --max-slowdown"
	if g.before.Backend == record.BackendCPU || g.after.Backend == record.BackendCPU {
		return "CPU times are noisy, so measure on a GPU before you " + remedy
	}
	return remedy
}

// whyUnjudged gives the cause and the remedy when no case was judged.
func whyUnjudged(cases []record.ComparedCase) string {
	first := func(is func(record.ComparedCase) bool) int { return slices.IndexFunc(cases, is) }
	if i := first(func(c record.ComparedCase) bool { return c.Verdict == record.ChangeInconclusive }); i >= 0 {
		return "nothing could be judged: " + cases[i].Reason
	}
	if len(cases) == 0 {
		return "there is no case to compare"
	}
	if first(func(c record.ComparedCase) bool { return c.Verdict != record.ChangeSkipped }) < 0 {
		return "every case is skipped, so nothing was compared; measure on a device that can run them"
	}
	if i := first(func(c record.ComparedCase) bool { return c.Verdict == record.ChangeNew && c.Reason != "" }); i >= 0 {
		return "nothing was compared: " + cases[i].Reason
	}
	return "the old record has none of these cases, so nothing was compared; give a record of the same cases"
}
