package source

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/workload"
)

// comparison is what the cases of a group share. The engine checks them one after another, and the
// first to pass becomes the reference of the rest.
type comparison struct {
	alone             bool
	leader, reference *binding // the first to start, and the first to pass
	outputs           map[int]workload.Snapshot
}

func (c *comparison) enter(b *binding) {
	if c.leader == nil {
		c.leader = b
	}
}

// addChecks compares each buffer with its --expect file, or else with the reference's.
func (j *judge) addChecks(c *workload.Case) error {
	if j.sweep.Verify == workload.Off {
		return nil
	}
	for i, a := range j.arrays {
		check, usual := workload.Check{Buffer: a.Name}, defaultRTol(a.Type)
		if a.expected != nil {
			check.Equals, check.Against, usual = a.expected, a.expected.Path, max(usual, defaultRTol(a.expected.Type))
		} else if theirs := j.counterpart(c, a, c.Buffers[i].IsWritten()); theirs != nil {
			check.Equals, check.Against, usual = j.outputOf(theirs, a), j.reference.label(), max(usual, defaultRTol(theirs.Type))
		} else {
			continue
		}
		how := "exactly"
		if a.Type.IsFloat() {
			rms, err := rmsOf(check.Equals, a.Buffer)
			if err != nil {
				return err
			}
			check.Tolerance = j.sweep.agreement(usual, rms)
			how = fmt.Sprintf("within --rtol %g", check.Tolerance.Rel)
		}
		c.Checks, c.Notes = append(c.Checks, check), append(c.Notes, fmt.Sprintf("%s is compared with %s, %s", a.Name, check.Against, how))
	}
	j.warnOfGaps(c)
	return nil
}

// counterpart returns the reference's buffer for one of ours, if either kernel writes it and the two
// can be compared.
func (j *judge) counterpart(c *workload.Case, ours *array, written bool) *array {
	if j.reference == nil || ours.form.fill == scratch {
		return nil
	}
	i := slices.IndexFunc(j.reference.arrays, j.isPeer(ours))
	if i < 0 {
		if written {
			warn(c, "%s was not compared, as %s has no such buffer; use --expect, or --arg %[1]s=scratch", ours.Name, j.reference.label())
		}
		return nil
	}
	theirs := j.reference.arrays[i]
	if _, kept := j.outputs[theirs.slot.peer]; !kept && !written {
		return nil
	}
	if theirs.Count() != ours.Count() || theirs.Type != ours.Type && (!theirs.Type.IsFloat() || !ours.Type.IsFloat()) {
		warn(c, "%s was not compared, as it is %d of %v here and %d of %v in %s; use --expect",
			ours.Name, ours.Count(), ours.Type, theirs.Count(), theirs.Type, j.reference.label())
		return nil
	}
	return theirs
}

// isPeer goes by name for a pointer that the group's first kernel lacks.
func (j *judge) isPeer(a *array) func(*array) bool {
	first := j.binding
	if j.first != nil {
		first = j.first
	}
	return func(other *array) bool {
		if a.slot.peer >= len(first.slots) {
			return other.Name == a.Name
		}
		return other.slot.peer == a.slot.peer
	}
}

func (j *judge) outputOf(theirs, ours *array) workload.Content {
	switch output, kept := j.outputs[theirs.slot.peer]; {
	case !kept:
		return theirs.Content // it left the buffer as it was
	case theirs.Type != ours.Type:
		return converted{output, theirs.Type}
	default:
		return output
	}
}

// warnOfGaps says where the comparison is less than the user would assume.
func (j *judge) warnOfGaps(c *workload.Case) {
	switch {
	case j.reference == nil && j.leader != j.binding && len(c.Checks) == 0:
		warn(c, "%s failed, so this kernel was compared with nothing; mend that one, or use --expect", j.leader.label())
	case j.reference != nil && j.reference != j.leader &&
		slices.ContainsFunc(c.Checks, func(check workload.Check) bool { return check.Against == j.reference.label() }):
		warn(c, "%s failed, so this kernel was compared with %s; mend the first, or use --expect", j.leader.label(), j.reference.label())
	}
	if j.reference == nil {
		return
	}
	var lacking []string
	for _, theirs := range j.reference.arrays {
		if _, kept := j.outputs[theirs.slot.peer]; kept && !slices.ContainsFunc(j.arrays, j.isPeer(theirs)) {
			lacking = append(lacking, theirs.Name)
		}
	}
	if len(lacking) > 0 {
		warn(c, "%s also writes %s, which this kernel lacks; mark what is no result with --arg NAME=scratch", j.reference.label(), strings.Join(lacking, ", "))
	}
}

func (j *judge) afterCheck(ctx context.Context, w *workload.Workspace, c *workload.Case) error {
	if j.sweep.Verify == workload.Off {
		return nil
	}
	if !j.tried {
		if err := j.requireWritten(w, c); err != nil {
			return err
		}
	}
	if j.reference != nil {
		return j.checkBetweenSamples(ctx, w, c)
	}
	if j.alone {
		return nil
	}
	j.outputs = map[int]workload.Snapshot{}
	for i, a := range j.arrays {
		if c.Buffers[i].IsWritten() && a.form.fill != scratch {
			output, err := w.Keep(a.Buffer)
			if err != nil {
				return err
			}
			j.outputs[a.slot.peer] = output
		}
	}
	j.reference = j.binding
	return nil
}

// checkBetweenSamples keeps a kernel that disagrees in a few elements from winning. The device tells
// quickly whether two outputs are identical, and only one that is not has to be read whole.
func (j *judge) checkBetweenSamples(ctx context.Context, w *workload.Workspace, c *workload.Case) error {
	for _, check := range c.Checks {
		if j.sweep.Verify != workload.Sample || check.Against != j.reference.label() {
			continue
		}
		b, _ := c.Buffer(check.Buffer)
		scanWhole := func(marks) error {
			_, err := w.Scan(ctx, b, check, true)
			return err
		}
		var err error
		if output, onDevice := check.Equals.(workload.Snapshot); onDevice {
			err = ifChanged(w, b, output, scanWhole)
		} else {
			err = scanWhole(marks{})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
