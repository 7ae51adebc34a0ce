package source

import (
	"context"
	"math"

	"cudakit/internal/launch"
	"cudakit/internal/workload"
)

// repeatLaunches is how often the first launch is repeated in search of a race.
const repeatLaunches = 2

// trial finds what a kernel does to its buffers by launching it on varied contents. An element is
// written if any launch changes it, and a buffer is read if other contents in it change the output.
type trial struct {
	w        *workload.Workspace
	c        *workload.Case
	flags    Flags
	subjects []*subject
	held     []launch.Address

	race *difference // between identical launches
}

// subject is a buffer on trial.
type subject struct {
	*array
	start workload.Snapshot // what it holds before the next launch

	// Only a pointer that is not const has these. Where a kernel writes may depend on its inputs, so
	// changed marks what it does to the real ones, and everChanged what it does to any.
	changed, everChanged marks
	result               workload.Snapshot // of the first launch
	tolerance            workload.Tolerance

	written        int64
	firstUnwritten int64
	varied         bool        // other contents were tried
	effect         *difference // of those contents on the output
}

// trialBytes is the most device memory that a trial takes.
func trialBytes(arrays []*array) (total int64) {
	var largest int64
	for _, a := range arrays {
		total, largest = total+a.Bytes(), max(largest, a.Bytes()+a.Count())
		if !a.isConst() {
			total += a.Bytes() + 2*a.Count()
		}
	}
	return total + largest
}

func (t *trial) run(ctx context.Context, arrays []*array) error {
	if err := t.firstLaunch(ctx, arrays); err != nil {
		return err
	}
	for i := 0; i < repeatLaunches && t.race == nil; i++ {
		var err error
		if t.race, err = t.launchAgain(ctx, nil); err != nil {
			return err
		}
	}
	for _, s := range t.subjects {
		if err := t.vary(ctx, s); err != nil {
			return err
		}
	}
	for _, s := range t.writable() {
		if err := s.tally(); err != nil {
			return err
		}
	}
	// After an error the workspace frees these, if the device is still alive.
	for _, address := range t.held {
		if err := t.w.Release(address); err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) writable() (some []*subject) {
	for _, s := range t.subjects {
		if !s.isConst() {
			some = append(some, s)
		}
	}
	return some
}

func (t *trial) keep(s *subject) (workload.Snapshot, error) {
	snapshot, err := t.w.Keep(s.Buffer)
	t.held = append(t.held, snapshot.Address)
	return snapshot, err
}

func (t *trial) firstLaunch(ctx context.Context, arrays []*array) (err error) {
	if err := t.w.Reset(ctx, t.c.Buffers); err != nil {
		return err
	}
	for _, a := range arrays {
		s := &subject{array: a}
		if s.start, err = t.keep(s); err != nil {
			return err
		}
		t.subjects = append(t.subjects, s)
	}
	if err := t.w.Launch(t.c); err != nil {
		return err
	}
	if err := t.w.CheckGuards(t.c.Buffers); err != nil {
		return err
	}
	for _, s := range t.writable() {
		if err := t.keepResult(s); err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) keepResult(s *subject) (err error) {
	for _, m := range []*marks{&s.changed, &s.everChanged} {
		if *m, err = newMarks(t.w, s.Buffer); err != nil {
			return err
		}
		t.held = append(t.held, m.address)
		if err := m.add(s.start); err != nil {
			return err
		}
	}
	if s.result, err = t.keep(s); err != nil {
		return err
	}
	rms, err := rmsOf(s.result, s.Buffer)
	s.tolerance = t.flags.repeatability(s.Type, rms)
	return err
}

// launchAgain starts from each subject's start, and returns how the output differs from the first.
func (t *trial) launchAgain(ctx context.Context, varied *subject) (found *difference, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for _, s := range t.subjects {
		if err := t.w.Device.Run(launch.Copy(t.w.Address(s.Buffer), s.start.Address, s.Bytes())); err != nil {
			return nil, err
		}
	}
	if err := t.w.Launch(t.c); err != nil {
		return nil, err
	}
	for _, s := range t.writable() {
		written := s.everChanged
		if err = written.add(s.start); err == nil && s == varied {
			written, err = s.changed, s.changed.add(s.start)
		}
		if err == nil && found == nil && s.form.fill != scratch {
			err = ifChanged(t.w, s.Buffer, s.result, func(differing marks) (err error) {
				found, err = differing.firstBeyond(written, s.result, s.tolerance)
				return err
			})
		}
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// vary tries other contents in one buffer.
func (t *trial) vary(ctx context.Context, s *subject) (err error) {
	other := s.otherContent()
	if s.varied = other != nil; !s.varied {
		return nil
	}
	if s.effect, err = t.launchWith(ctx, s, other); err != nil || s.effect != nil || s.isConst() || s.form.fill == out {
		return err
	}
	// A buffer that seems only to be written can safely take poison. It shows a start value that is
	// lost in a large sum, and an element that was written with the very value it had.
	if s.written, err = s.changed.count(); err == nil && s.written > 0 && (s.Type.IsFloat() || s.written < s.Count()) {
		s.effect, err = t.launchWith(ctx, s, workload.Poison)
	}
	return err
}

func (t *trial) launchWith(ctx context.Context, s *subject, content workload.Content) (found *difference, err error) {
	usual, other := s.start, s.Buffer
	defer func() { s.start = usual }()
	if s.start.Address, err = t.w.Alloc(launch.DeviceMemory, s.Bytes()); err != nil {
		return nil, err
	}
	other.Content = content
	if err := t.w.Write(ctx, other, s.start.Address); err != nil {
		return nil, err
	}
	if found, err = t.launchAgain(ctx, s); err != nil {
		return nil, err
	}
	return found, t.w.Release(s.start.Address)
}

// otherContent returns values that are as safe as the buffer's own and distributed differently, so
// that even their sum or their maximum changes. It is nil where none are known to be safe: the user's
// own integers may be offsets, and untyped bytes anything.
func (a *array) otherContent() workload.Content {
	const otherStream = 1 << 32
	r, isRandom := a.Content.(workload.Random)
	switch {
	case a.form.fill == out:
		return workload.Zeros
	case a.untyped, a.form.fill == scratch, !a.Type.IsFloat() && (!isRandom || r.High-r.Low < 2):
		return nil
	case !isRandom:
		r.High = 1
	}
	r.Stream += otherStream
	if span := r.High - r.Low; a.Type.IsFloat() {
		r.Low, r.High = r.Low+span/8, r.Low+span/2
	} else {
		r.High = r.Low + math.Floor(span/2)
	}
	return r
}

func (s *subject) tally() (err error) {
	written := s.changed
	if s.effect != nil && s.form.fill != out {
		written = s.everChanged // adding a tiny input changes nothing, and is still a write
	}
	if s.written, err = written.count(); err == nil && s.written < s.Count() {
		s.firstUnwritten, err = written.firstUnmarked()
	}
	return err
}
