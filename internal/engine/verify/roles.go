package verify

import (
	"context"
	"fmt"

	"cudakit/internal/base/quantity"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// An element is written if any launch changes it, and a buffer is read if other contents in it change
// the output.

// probedBuffer is a buffer whose role is being inferred.
type probedBuffer struct {
	workload.Buffer
	// Only a buffer that is not const has these. Where a kernel writes may depend on its inputs, so
	// changed marks what it does on the real ones, and everChanged what it does on any.
	before               launch.Address // its contents before the latest launch
	changed, everChanged marks

	varied bool // other contents were tried
	read   bool // and they changed the output
	// poisons means that the first launch gave a NaN where those other contents give a number.
	poisons bool
}

// prober infers the roles of a candidate's buffers.
type prober struct {
	*candidate
	all, writable []*probedBuffer
	// exact says whether identical launches give identical bits, once that is known.
	exact *bool
}

// probingBytes is the most device memory that checking a case takes, beyond its buffers.
func probingBytes(buffers []workload.Buffer) (total int64) {
	for _, b := range buffers {
		if _, isRandom := b.Content.(workload.Random); !isRandom {
			total += b.Bytes()
		}
		if !b.Const {
			total += 2*b.Bytes() + 2*b.Count()
		}
	}
	return total
}

// inferRoles makes the first launch, and gives each buffer its role.
func (k *candidate) inferRoles(ctx context.Context) error {
	needed := probingBytes(k.c.Buffers)
	k.probed = !k.Once && hasRoom(k.w, needed)
	if !k.probed {
		if !k.Once && k.Depth != Off {
			k.warn(record.CodeNoTrials, "no room for the trial launches, which need another %s, so races were not looked for; check at a smaller size too", quantity.FormatBytes(needed))
		}
		return k.assumeRoles(ctx)
	}
	p := &prober{candidate: k}
	defer p.release()
	if err := p.allocate(ctx); err != nil {
		return err
	}
	if err := k.firstLaunch(ctx, p.keepStart); err != nil {
		return err
	}
	for _, b := range p.writable {
		if err := b.markChanges(k.w, b.changed, b.everChanged); err != nil {
			return err
		}
	}
	infer := p.probe
	if k.screened != nil {
		infer = p.probeUnlessKnown
	}
	if err := infer(ctx); err != nil {
		return err
	}
	return p.assignRoles(ctx)
}

// probe finds which buffers are read, and how much of each is written.
func (p *prober) probe(ctx context.Context) (err error) {
	for _, b := range p.all {
		if err := p.vary(ctx, b); err != nil {
			return err
		}
	}
	for _, b := range p.writable {
		if p.written[b.Name], err = b.writtenMarks().count(); err != nil {
			return err
		}
	}
	return nil
}

func (k *candidate) firstLaunch(ctx context.Context, alter func() error) (err error) {
	err = k.launch(ctx, given, workload.Activity{Shown: true}, alter)
	if err == nil {
		k.self.outputs[given.name], err = k.keepResults(ctx)
	}
	return err
}

func (k *candidate) assumeRoles(ctx context.Context) error {
	for i := range k.c.Buffers {
		switch b := &k.c.Buffers[i]; {
		case b.Const:
			b.Role = workload.Input
		case b.Content == workload.Poison:
			b.Role = workload.Output
			k.written[b.Name] = b.Count()
		default:
			b.Role = workload.InOut
			k.written[b.Name] = b.Count()
		}
	}
	k.countBytes("assumed from const and out")
	k.found.BytesAtMost = !k.c.User.BytesGiven
	if err := k.firstLaunch(ctx, nil); err != nil || k.Depth == Off {
		return err
	}
	for _, b := range k.c.Buffers {
		if missed, err := countUnwritten(k.w, b); err != nil {
			return err
		} else if missed > 0 {
			return &workload.WrongResult{Unwritten: missed,
				Reason: fmt.Sprintf("%d of the %d elements of %s were never written; check the grid and the kernel's bounds", missed, b.Count(), b.Name)}
		}
	}
	return nil
}

func (p *prober) allocate(ctx context.Context) (err error) {
	for _, buffer := range p.c.Buffers {
		b := &probedBuffer{Buffer: buffer}
		p.all = append(p.all, b)
		if err := p.w.Stage(ctx, buffer); err != nil {
			return err
		}
		if b.Const {
			continue
		}
		// One allocation holds its start and both sets of marks.
		if b.before, err = p.w.Alloc(launch.DeviceMemory, b.Bytes()+2*b.Count()); err != nil {
			return err
		}
		p.writable = append(p.writable, b)
		b.changed = marks{p.w, b.before.Offset(b.Bytes()), b.Count()}
		b.everChanged = marks{p.w, b.changed.address.Offset(b.Count()), b.Count()}
		if err := p.w.Device.Run(launch.Fill(b.changed.address, 0, 2*b.Count())); err != nil {
			return err
		}
	}
	return nil
}

func (p *prober) release() {
	for _, b := range p.writable {
		_ = p.w.Release(b.before) // fails only after a fault, which is reported where it happened
	}
}

func (p *prober) keepStart() error {
	var copies []launch.Step
	for _, b := range p.writable {
		copies = append(copies, launch.Copy(b.before, p.w.Address(b.Buffer), b.Bytes()))
	}
	return p.w.Device.Run(copies...)
}

func (b *probedBuffer) role(written int64) workload.Role {
	switch read := b.read || !b.varied; {
	case written == 0 && read:
		return workload.Input
	case written == 0:
		return workload.Unused
	case read:
		return workload.InOut
	case b.Content == workload.Poison:
		return workload.Output
	}
	return workload.Written
}

// writtenMarks returns the elements that count as written. For a buffer that is updated, those are the ones
// that any trial changed, since adding a tiny input changes nothing and is still a write.
func (b *probedBuffer) writtenMarks() marks {
	if b.read && b.Content != workload.Poison {
		return b.everChanged
	}
	return b.changed
}

func (p *prober) assignRoles(ctx context.Context) error {
	var assumed []string
	for i, b := range p.all {
		p.seenToRead = p.seenToRead || b.read && !b.Scratch
		p.c.Buffers[i].Role = b.role(p.written[b.Name])
		if !b.varied && !b.Scratch && b.Count() > 1 {
			assumed = append(assumed, b.Name)
			p.found.BytesAtMost = !p.c.User.BytesGiven
		}
	}
	p.countBytes("by trial")
	if len(assumed) > 0 {
		p.note(record.CodeAssumedRead, "assumed to be read, as other contents might not be safe to try: %s", join(assumed))
	}
	if _, writes := p.c.Result(); !writes && len(p.all) > 0 {
		p.warn(record.CodeNothingChanged, "the kernel changed no buffer; check its arguments and the grid, or give it other inputs")
	}
	if err := p.markInPlaceWrites(ctx); err != nil {
		return err
	}
	for _, b := range p.writable {
		if err := p.checkOutput(b); err != nil && p.Depth == Off {
			p.warn(record.CodeUnwritten, "%v", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// checkOutput fails if a buffer declared `out` is read or not fully written. Any other only gets a
// warning, as it may be meant so.
func (p *prober) checkOutput(b *probedBuffer) error {
	missed, isOut := b.Count()-p.written[b.Name], b.Content == workload.Poison
	if isOut && missed == 0 && b.read {
		reason := fmt.Sprintf("the result depends on what %s held before, and `out` fills it with poison; use --arg %[1]s=zeros if the kernel adds to it", b.Name)
		if b.poisons {
			return &workload.WrongResult{Reason: reason}
		}
		p.warn(record.CodeReadsOutput, "%s", reason)
	}
	if missed == 0 || !isOut && (!b.Guessed || !b.varied || missed == b.Count()) {
		return nil
	}
	// A struct with any member written was reached by the grid.
	members := max(1, b.Stride/int64(b.Type.Size()))
	untouched, first, err := b.writtenMarks().unmarked(members)
	switch {
	case err != nil:
		return err
	case isOut:
		return b.neverWritten(missed, untouched > 0)
	case untouched > 0:
		p.warn(record.CodeUnwritten, "%d of the %d elements of %s were left unwritten or unchanged, the first at index %d; "+
			"check the grid and the kernel's bounds, or give its length, as in --arg %[3]s=zeros:LENGTH", untouched, b.Count()/members, b.Name, first)
	}
	return nil
}

// neverWritten is the failure of an `out` buffer. Unless it has whole elements left, they are structs that lack a member.
func (b *probedBuffer) neverWritten(missed int64, hasWholeElementsLeft bool) error {
	_, first, err := b.writtenMarks().unmarked(1)
	if err != nil {
		return err
	}
	remedy := "write every member of its structs"
	if hasWholeElementsLeft {
		remedy = "check the grid and the kernel's bounds"
	}
	return &workload.WrongResult{
		Reason: fmt.Sprintf("%d of the %d elements of %s were never written, the first at index %d; %s, or use --arg %[3]s=zeros if that is meant",
			missed, b.Count(), b.Name, first, remedy),
		Mismatch: &record.Mismatch{Buffer: b.Name, Index: first, Expected: "written", Actual: workload.Unwritten, Count: missed}, Unwritten: missed,
	}
}
