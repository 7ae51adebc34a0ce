package verify

import (
	"context"
	"math"

	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// vary tries other contents in one buffer, until some change the output.
func (p *prober) vary(ctx context.Context, b *probedBuffer) error {
	other := otherContent(b.Buffer)
	if other == nil {
		return nil
	}
	if err := p.tryContent(ctx, b, "other", other); err != nil || b.read || !b.varied || b.Content == workload.Poison {
		return err
	}
	written := int64(0)
	if !b.Const {
		var err error
		if written, err = b.changed.count(); err != nil {
			return err
		}
	}
	switch {
	case written > 0 && (b.Type.IsFloat() || written < b.Count()):
		// Poison shows a start value that is lost in a large sum, and an element that was written with
		// the very value it had.
		return p.tryContent(ctx, b, "poison", workload.Poison)
	case written == 0 && takesSigns(b.Buffer):
		return p.tryContent(ctx, b, "signed", signed.content(b.Buffer))
	}
	return nil
}

// otherContent returns values that are likely as safe as the buffer's own and distributed differently,
// so that even their sum or their maximum changes. It is nil where none are: the user's own integers
// may be offsets, and a struct's bytes anything.
func otherContent(b workload.Buffer) workload.Content {
	r, isRandom := b.Content.(workload.Random)
	switch {
	case b.Content == workload.Poison:
		return workload.Zeros
	case b.Fixed, b.Scratch, !b.Type.IsFloat() && (!isRandom || r.High-r.Low < 2):
		return nil
	case !isRandom:
		r.High = 1
	}
	if span := r.High - r.Low; b.Type.IsFloat() {
		r.Low, r.High = r.Low+span/8, r.Low+span/2
	} else {
		r.High = r.Low + math.Floor(span/2)
	}
	return r.Redrawn(workload.Draw{Purpose: workload.ForRoles})
}

func (p *prober) tryContent(ctx context.Context, varied *probedBuffer, kind string, content workload.Content) error {
	ran, err := p.try(ctx, kind+" values in "+varied.Name, func() error {
		if err := p.w.Refill(ctx, varied.Buffer, content, 0); err != nil {
			return err
		}
		return p.keepStart()
	})
	if !ran {
		varied.read = varied.varied // it refused these contents and took others, so it looks at them
		return err
	}
	varied.varied = true
	slightly := false
	for _, b := range p.writable {
		sets := []marks{b.everChanged}
		if b == varied {
			sets = []marks{b.changed, b.everChanged}
		}
		if err := b.markChanges(p.w, sets...); err != nil {
			return err
		}
		if b.Scratch || varied.read {
			continue
		}
		moved, err := p.lookForEffect(ctx, varied, b, sets[0])
		if err != nil {
			return err
		}
		slightly = slightly || moved
	}
	// A small term, such as beta*C beside a long sum, counts if the kernel is otherwise exact.
	if slightly && !varied.read {
		varied.read, err = p.isExact(ctx)
	}
	return err
}

// lookForEffect marks the varied buffer as read if an output has plainly changed where it was written.
// Otherwise it reports whether the output has changed slightly.
func (p *prober) lookForEffect(ctx context.Context, varied, output *probedBuffer, written marks) (slightly bool, err error) {
	first := p.first()[output.Peer]
	found, err := p.changeFromFirst(ctx, output.Buffer, written.address)
	if err != nil || found.Wrong == 0 && found.Absolute == 0 {
		return false, err
	}
	if found.Wrong > 0 {
		was, err := workload.ReadValues(first.Content, output.Type, found.first(), 1)
		varied.read = true
		varied.poisons = math.IsNaN(was[0])
		return false, err
	}
	found, err = compare(ctx, p.w, p.current(output.Buffer), first, rule{equalNaN: true, only: written.address})
	return output != varied || 100*found.Wrong >= output.Count(), err
}

func (p *prober) isExact(ctx context.Context) (bool, error) {
	if p.exact == nil {
		if err := p.launch(ctx, given, workload.Activity{}, nil); err != nil {
			return false, err
		}
		p.exact = new(true)
		for _, b := range p.results() {
			found, err := compare(ctx, p.w, p.current(b), p.first()[b.Peer], rule{equalNaN: true})
			if err != nil {
				return false, err
			}
			*p.exact = *p.exact && found.Wrong == 0
		}
	}
	return *p.exact, nil
}

func (k *candidate) current(b workload.Buffer) *array {
	b.Content = k.w.Current(b)
	return &array{Buffer: b}
}

// changeFromFirst finds the elements of a buffer that are now further from the first launch's than
// the order of float atomics could explain.
func (k *candidate) changeFromFirst(ctx context.Context, b workload.Buffer, only launch.Address) (tally, error) {
	return plainChange(ctx, k.w, k.current(b), k.first()[b.Peer], only)
}

// plainChange is changeFromFirst for any two outputs of one kernel or function.
func plainChange(ctx context.Context, w *workload.Workspace, now, before *array, only launch.Address) (tally, error) {
	r := rule{equalNaN: true, only: only}
	if now.Type.IsFloat() {
		size, err := before.typicalSize()
		if err != nil {
			return tally{}, err
		}
		r.Relative = min(10*defaultRTol(now.Type), 0.1)
		r.Absolute = r.Relative * size
	}
	return compare(ctx, w, now, before, r)
}
