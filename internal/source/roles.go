package source

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"cudakit/internal/quantity"
	"cudakit/internal/record"
	"cudakit/internal/workload"
)

// judge holds the hooks of one case.
type judge struct {
	*binding
	*comparison
	tried bool
}

func (j *judge) probe(ctx context.Context, w *workload.Workspace, c *workload.Case) error {
	c.Buffers, c.Notes = slices.Clone(c.Buffers), slices.Clone(c.Notes)
	j.enter(j.binding)
	if err := j.findRoles(ctx, w, c); err != nil {
		return err
	}
	return j.addChecks(c)
}

func (j *judge) findRoles(ctx context.Context, w *workload.Workspace, c *workload.Case) error {
	if j.sweep.LaunchOnce {
		j.assumeRoles(c)
		return nil
	}
	free, err := w.Device.FreeBytes()
	if err != nil {
		return err
	}
	// Allocations are rounded up.
	if needed := trialBytes(j.arrays); needed+needed/16 > free {
		warn(c, "no room for the trial, which needs another %s, so races were not looked for; check at a smaller size too", quantity.FormatBytes(needed))
		j.assumeRoles(c)
		return nil
	}
	t := &trial{w: w, c: c, flags: j.sweep.Flags}
	if err := t.run(ctx, j.arrays); err != nil {
		return err
	}
	j.tried = true
	return j.conclude(t, c)
}

func warn(c *workload.Case, format string, args ...any) {
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
}

func (j *judge) assumeRoles(c *workload.Case) {
	for i, a := range j.arrays {
		switch {
		case a.isConst():
			c.Buffers[i].Role = workload.Input
		case a.form.fill == out:
			c.Buffers[i].Role = workload.Output
		default:
			c.Buffers[i].Role = workload.InOut
		}
	}
	j.account(c, "assumed from const and out", workload.BytesMoved(c.Buffers))
}

func (s *subject) role() workload.Role {
	switch read := s.effect != nil || !s.varied; {
	case s.written == 0 && read:
		return workload.Input
	case s.written == 0:
		return workload.Unused
	case read:
		return workload.InOut
	case s.form.fill == out:
		return workload.Output
	}
	return workload.Written
}

func (j *judge) conclude(t *trial, c *workload.Case) error {
	var moved int64
	var assumed []string
	for i, s := range t.subjects {
		c.Buffers[i].Role = s.role()
		part := c.Buffers[i]
		if part.IsWritten() && s.varied {
			part.Shape = []int64{s.written}
		}
		if moved += workload.BytesMoved([]workload.Buffer{part}); !s.varied {
			assumed = append(assumed, s.Name)
		}
	}
	j.account(c, "by trial", moved)
	if len(assumed) > 0 {
		c.Notes = append(c.Notes, "assumed to be read, as other contents might not be safe to try: "+strings.Join(assumed, ", "))
	}
	if r := t.race; r != nil {
		warn(c, "possible race: %s[%d] was %.9g and then %.9g in identical launches; look for a missing __syncthreads or atomic, or raise --rtol",
			r.buffer, r.index, r.was, r.is)
	}
	if len(c.Buffers) > 0 && !slices.ContainsFunc(c.Buffers, workload.Buffer.IsWritten) {
		warn(c, "the kernel changed no buffer; check its arguments and the grid, or give it other inputs")
	}
	for _, s := range t.writable() {
		if wrong := s.review(c); wrong != nil && j.sweep.Verify == workload.Off {
			warn(c, "%s", wrong.Reason)
		} else if wrong != nil {
			return wrong
		}
	}
	return nil
}

// review holds an `out` buffer to its word. Any other only gets a warning, as it may be meant so.
func (s *subject) review(c *workload.Case) *workload.WrongResult {
	missed := s.Count() - s.written
	switch isOut := s.form.fill == out; {
	case isOut && missed > 0:
		return &workload.WrongResult{
			Reason: fmt.Sprintf("%d of the %d elements of %s were never written, the first at index %d; "+
				"check the grid and the kernel's bounds, or use --arg %[3]s=zeros if that is meant", missed, s.Count(), s.Name, s.firstUnwritten),
			Mismatch: &record.Mismatch{Buffer: s.Name, Index: s.firstUnwritten, Expected: "written", Actual: "unwritten"}, Unwritten: missed,
		}
	case isOut && s.effect != nil && (math.IsNaN(s.effect.was) || len(c.Warnings) == 0):
		reason := fmt.Sprintf("the result depends on what %s held before, and `out` fills it with poison; use --arg %[1]s=zeros if the kernel adds to it", s.Name)
		if math.IsNaN(s.effect.was) {
			return &workload.WrongResult{Reason: reason}
		}
		warn(c, "%s", reason)
	case s.form.fill == guessed && s.written > 0 && missed > 0 && s.varied:
		warn(c, "%d of the %d elements of %s were left unwritten or unchanged, the first at index %d; "+
			"check the grid and the kernel's bounds, or give its length, as in --arg %[3]s=zeros:LENGTH",
			missed, s.Count(), s.Name, s.firstUnwritten)
	}
	return nil
}

// account says what the kernel does to each buffer, and counts the bytes unless the user has.
func (j *judge) account(c *workload.Case, how string, moved int64) {
	var parts []string
	for _, kind := range []struct {
		verb  string
		roles []workload.Role
	}{
		{"reads", []workload.Role{workload.Input, workload.InOut}},
		{"writes", []workload.Role{workload.Output, workload.InOut, workload.Written}},
		{"no effect of", []workload.Role{workload.Unused}},
	} {
		var names []string
		for _, b := range c.Buffers {
			if slices.Contains(kind.roles, b.Role) {
				names = append(names, b.Name)
			}
		}
		if len(names) > 0 {
			parts = append(parts, kind.verb+" "+strings.Join(names, ", "))
		}
	}
	if len(parts) == 0 {
		return
	}
	// In terms of n, a sweep has one note for all its sizes.
	amount := fmt.Sprint(moved)
	if j.size > 1 && moved >= j.size && moved%j.size < min(j.size/2, 1<<12) {
		amount = strings.TrimSuffix(fmt.Sprintf("%d*n + %d", moved/j.size, moved%j.size), " + 0")
	}
	if j.sweep.Bytes == "" {
		c.Bytes, parts = moved, append(parts, fmt.Sprintf("so %s bytes move, unless --bytes says otherwise", amount))
	}
	c.Notes = append(c.Notes, how+": "+strings.Join(parts, "; "))
}

// requireWritten is what remains of the search for unwritten output without a trial.
func (j *judge) requireWritten(w *workload.Workspace, c *workload.Case) error {
	for _, b := range c.Buffers {
		if b.Role != workload.Output || !b.Type.IsFloat() {
			continue
		}
		missed, err := w.CountFilled(w.Address(b), b.Type, b.Count(), workload.Poison)
		if err != nil {
			return err
		}
		if missed > 0 {
			return &workload.WrongResult{Unwritten: missed,
				Reason: fmt.Sprintf("%d of the %d elements of %s were never written; check the grid and the kernel's bounds", missed, b.Count(), b.Name)}
		}
	}
	return nil
}
