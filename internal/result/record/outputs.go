package record

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

const (
	changedOutputRemedy = "fix the kernel, or pass --allow-changed-output if the change is meant"
	noFingerprintsNote  = "the old record has no fingerprints, so the outputs of cases with no reference are unknown; " +
		"save it again with this version of cudakit to compare them"
)

// hasNoReference reports whether that output of the result was compared with nothing.
func (r *Result) hasNoReference(buffer string) bool {
	return r.unverified() || r.Verified == VerifiedPartial && slices.Contains(r.Unchecked, buffer)
}

func (r *Result) unverified() bool { return r.Verified == VerifiedNone || r.Verified == "" }

// judgeOutputs fails the case if an output that has no reference has changed beyond rounding.
// It returns a note for the whole comparison, if one is needed.
func (c *ComparedCase) judgeOutputs(before, after side, o CompareOptions) (note string) {
	if !after.unverified() && after.Verified != VerifiedPartial {
		return ""
	}
	hasOutputs := len(after.Fingerprints) > 0 || before.Output != nil || strings.Contains(before.Variant, ".cu")
	if hasOutputs && len(before.Fingerprints) == 0 && before.Source == nil {
		return noFingerprintsNote
	}
	var changes []string
	unknown := map[string][]string{} // the buffers that a side has no fingerprint of
	for _, p := range pairFingerprints(before.Fingerprints, after.Fingerprints) {
		switch {
		case p.after == nil:
			if after.hasNoReference(p.before.Buffer) {
				unknown["new"] = append(unknown["new"], p.before.Buffer)
			}
		case !after.hasNoReference(p.after.Buffer):
		case p.before == nil:
			unknown["old"] = append(unknown["old"], p.after.Buffer)
		default:
			if how := p.after.ChangeFrom(p.before); how != "" {
				changes = append(changes, fmt.Sprintf("the output %s %s", p.after.Buffer, how))
			}
		}
	}
	for _, name := range []string{"old", "new"} {
		if buffers := unknown[name]; buffers != nil {
			c.Warnings = append(c.Warnings, fmt.Sprintf("whether %s changed is unknown: the %s record has no fingerprint of it, "+
				"as when an output differs from launch to launch; give the case a reference", strings.Join(buffers, ", "), name))
		}
	}
	if changes == nil {
		return ""
	}
	c.OutputChanged = true
	what := fmt.Sprintf("%s (%s)", strings.Join(changes, ", and "), likelyCause(before, after))
	if o.AllowChangedOutput {
		c.Warnings = append(c.Warnings, what+"; --allow-changed-output lets it pass")
	} else {
		c.Verdict, c.Reason, c.Fails, c.Wrong = ChangeFailed, what+"; "+changedOutputRemedy, true, true
	}
	return ""
}

// likelyCause says whether the source changed, and whether the compiler did.
func likelyCause(before, after side) string {
	a, b := before.Source, after.Source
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
func pairFingerprints(before, after []Fingerprint) []pair[Fingerprint] {
	name := func(f *Fingerprint) string { return f.Buffer }
	var pairs []pair[Fingerprint]
	var unpaired []int // where in pairs the old outputs with no match are
	for _, p := range pairByKey(before, after, name, name) {
		if p.before == nil && len(unpaired) > 0 {
			pairs[unpaired[0]].after, unpaired = p.after, unpaired[1:]
			continue
		}
		if p.after == nil {
			unpaired = append(unpaired, len(pairs))
		}
		pairs = append(pairs, p)
	}
	return pairs
}

// ChangeFrom says how the output differs from the old one. It is empty for a change within rounding.
func (f *Fingerprint) ChangeFrom(old *Fingerprint) string {
	stretches := len(f.Sums)
	switch {
	case f.Hash == old.Hash && f.Hash != "":
		return ""
	case f.Count != old.Count:
		return fmt.Sprintf("changed from %d elements to %d", old.Count, f.Count)
	case f.NonFinite != old.NonFinite:
		return fmt.Sprintf("changed from %d values that are not finite to %d", old.NonFinite, f.NonFinite)
	case stretches == 0 || len(old.Sums) != stretches || len(old.Slack) != stretches || len(f.Slack) != stretches:
		return "changed" // integers have no rounding
	}
	var moved []int
	for i := range stretches {
		slack := min(old.Slack[i], f.Slack[i])
		if f.DType != old.DType {
			slack = max(old.Slack[i], f.Slack[i]) // the narrower type rounds more
		}
		if within := math.Abs(f.Sums[i]-old.Sums[i]) <= 2*slack; !within { // NaN is not within
			moved = append(moved, i)
		}
	}
	switch len(moved) {
	case 0:
		return ""
	case stretches:
		return "changed beyond rounding throughout"
	}
	start := func(stretch int) int64 { return f.Count * int64(stretch) / int64(stretches) }
	return fmt.Sprintf("changed beyond rounding in %d of its %d stretches, between about elements %d and %d",
		len(moved), stretches, start(moved[0]), start(moved[len(moved)-1]+1)-1)
}
