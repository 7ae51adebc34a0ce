package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/result/record"
)

const (
	changedOutputRemedy = "fix the kernel, or pass --allow-changed-output if the change is meant"
	noFingerprintsNote  = "the old record has no fingerprints, so the outputs of cases with no reference are unknown; " +
		"save it again with this version of cudakit to compare them"
)

func unverified(r *record.Result) bool { return r.Verified == record.VerifiedNone || r.Verified == "" }

// hasNoReference reports whether that output of the result was compared with nothing.
func hasNoReference(r *record.Result, buffer string) bool {
	return unverified(r) || r.Verified == record.VerifiedPartial && slices.Contains(r.Unchecked, buffer)
}

// judgeOutputs fails the case if an output that has no reference has changed beyond rounding.
func (g *Gate) judgeOutputs(c *record.ComparedCase, p Pair, o Options) {
	if !unverified(p.New) && p.New.Verified != record.VerifiedPartial {
		return
	}
	hasOutputs := len(p.New.Fingerprints) > 0 || p.Old.Output != nil || p.Old.File != ""
	if hasOutputs && len(p.Old.Fingerprints) == 0 && p.Old.Source == nil {
		g.Note(noFingerprintsNote)
		return
	}
	if p.Old.Warnings.Has(record.CodeNoTrials) || p.New.Warnings.Has(record.CodeNoTrials) {
		if !c.Fails && !o.AllowChangedOutput {
			o.Doubt(c, "whether its output changed is unknown, as the device had no room to keep it; give the case a reference, or a smaller size")
		}
		return
	}
	var changes, warnings []string
	unknown := map[string][]string{} // the buffers that a side has no fingerprint of
	for _, output := range pairFingerprints(p.Old.Fingerprints, p.New.Fingerprints) {
		switch name := cmp.Or(output.New, output.Old).Buffer; {
		case !hasNoReference(p.New, name):
		case output.New == nil:
			unknown["new"] = append(unknown["new"], name)
		case output.Old == nil:
			unknown["old"] = append(unknown["old"], name)
		default:
			if how := output.New.ChangeFrom(output.Old); how != "" {
				changes = append(changes, fmt.Sprintf("the output %s %s", name, how))
			}
		}
	}
	for _, side := range []string{"old", "new"} {
		if buffers := unknown[side]; buffers != nil {
			warnings = append(warnings, fmt.Sprintf("whether %s changed is unknown: the %s record has no fingerprint of it, "+
				"as when an output differs from launch to launch; give the case a reference", strings.Join(buffers, ", "), side))
		}
	}
	c.OutputChanged = changes != nil
	what := fmt.Sprintf("%s (%s)", strings.Join(changes, ", and "), likelyCause(p.Old.Source, p.New.Source))
	if c.OutputChanged && o.AllowChangedOutput {
		warnings = append(warnings, what+"; --allow-changed-output lets it pass")
	} else if c.OutputChanged {
		c.Verdict, c.Reason = record.ChangeFailed, what+"; "+changedOutputRemedy
		c.Fails, c.Wrong, c.InDoubt = true, true, false
	}
	if !o.NoOutputWarnings {
		c.Warnings = append(c.Warnings, warnings...)
	}
}

// likelyCause says whether the source changed, and whether the compiler did.
func likelyCause(a, b *record.Source) string {
	if a == nil || b == nil {
		return "a record has no hash of the source"
	}
	cause := "the source is the same"
	if a.SHA256 != b.SHA256 {
		cause = "the source changed"
	}
	if a.NVCC != b.NVCC {
		cause += ", and nvcc changed"
	}
	return cause
}

// pairFingerprints pairs outputs by name, and the rest by position, since a buffer may be renamed.
func pairFingerprints(before, after []record.Fingerprint) []pair[record.Fingerprint] {
	name := func(f *record.Fingerprint) string { return f.Buffer }
	var pairs []pair[record.Fingerprint]
	var unpaired []int // where in pairs the old outputs with no match are
	for _, p := range pairByKey(before, after, name, name) {
		if p.Old == nil && len(unpaired) > 0 {
			pairs[unpaired[0]].New = p.New
			unpaired = unpaired[1:]
			continue
		}
		if p.New == nil {
			unpaired = append(unpaired, len(pairs))
		}
		pairs = append(pairs, p)
	}
	return pairs
}

// judgeAssumptions fails a case that has come to assume something. That changes its output for some arguments,
// so it can be allowed in the same way.
func judgeAssumptions(c *record.ComparedCase, p Pair, o Options) {
	known := p.Old.AssumedKinds()
	for _, a := range p.New.Assumes {
		if slices.Contains(known, string(a.Kind)) {
			continue
		}
		known = append(known, string(a.Kind))
		what := fmt.Sprintf("it assumes %s, which the old version did not (%s)", a.Kind, a.Detail)
		switch {
		case p.Old.Assumes == nil:
			c.Warnings = append(c.Warnings, fmt.Sprintf("whether it has always assumed %s is unknown, as the old version was not tried for that", a.Kind))
		case o.AllowChangedOutput:
			c.Warnings = append(c.Warnings, what+"; --allow-changed-output lets it pass")
		case !c.Wrong:
			c.Verdict, c.Reason = record.ChangeFailed, what+"; "+changedOutputRemedy
			c.Fails, c.Wrong, c.InDoubt = true, true, false
		}
	}
}
