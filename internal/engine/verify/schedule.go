package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// A GPU may run warps in any order, and leave anything in shared memory. The delayed build does so on
// purpose. Its launches are compared with an undisturbed one of its own, so that no reference is
// needed, and a difference between the two builds is never taken for a race.

// The fills, as floats of any size. fmaxf and fminf ignore a NaN, and so need the other two.
const (
	fillNaN      = 0xff
	fillHuge     = 0x7b
	fillNegative = 0xfb
)

// disturbances are tried in order while time remains. Delays start rare, since a kernel that does little
// between barriers becomes hundreds of times slower. The repeats are for launches with few warps, and for
// races that show only while most warps are on time.
var disturbances = slices.Concat(
	[]workload.Disturbance{{Fill: fillNaN}, {Chance: 1. / 64, Fill: fillNaN}, {Fill: fillHuge}, {Chance: 1. / 8, Fill: fillHuge}, {Fill: fillNegative}},
	slices.Repeat([]workload.Disturbance{
		{Chance: 1. / 32, Fill: fillNaN}, {Chance: 1. / 4, Fill: fillNaN}, {Chance: 1. / 64, Fill: fillHuge}, {Chance: 1. / 2, Fill: fillHuge},
	}, 6),
)

const (
	leastDisturbances = 5
	disturbingTime    = 250 * time.Millisecond // after which no more than the least are started
	// A launch with this many outputs has thousands of warps delayed each time, and gets a fifth of that time.
	manyOutputs  = 1 << 22
	delayedTrial = "the delayed build"
)

// scheduler launches a candidate's delayed build.
type scheduler struct {
	*candidate
	build *workload.Delayed
	trial string // the name under which its launches are announced

	calm      arrays // the outputs of an undisturbed launch
	calmTook  time.Duration
	calmWrong bool // by the reference
	unordered bool // in any launch so far
	// mostChance falls once delays prove to be slow.
	mostChance float64
}

// trySchedules is the variation of the schedule and of old shared memory.
func (k *candidate) trySchedules(ctx context.Context) error {
	return k.withScheduler(ctx, func(s *scheduler) error {
		wrong, err := s.findDifference(ctx)
		if err != nil {
			return err
		}
		k.repeatable = s.isRepeatable()
		if wrong == nil && k.repeatable {
			wrong = k.unsteadiness // which only the plain build showed
		}
		if wrong == nil {
			if s.calmWrong && s.build.Sealed { // otherwise its state may rightly differ from the plain build's
				k.warnOfNoDelays("it gives another result than the plain build")
			}
			return nil
		}
		cause, err := s.findCause(ctx, raceTime)
		if err != nil {
			return err
		}
		k.found.Warnings = slices.DeleteFunc(k.found.Warnings, func(n record.Note) bool { return n.Code == record.CodePossibleRace })
		return cause.failure(wrong)
	})
}

// judgeOrExplain is judgeGiven. It adds to a wrong result the line or the array that this depends on, if there is one.
func (k *candidate) judgeOrExplain(ctx context.Context) error {
	failed := k.judgeGiven(ctx)
	if wrong, _ := asWrong(failed); wrong == nil || wrong.Mismatch == nil {
		return failed
	}
	var found cause
	warnings := k.found.Warnings
	err := k.withScheduler(ctx, func(s *scheduler) (err error) {
		found, err = s.findCause(ctx, wrongResultTime)
		if s.unordered {
			found.line = "" // its delay may only have changed the order of atomics
		}
		return err
	})
	k.found.Warnings = warnings
	if launch.KillsContext(err) || ctx.Err() != nil {
		return err
	}
	if found == (cause{}) {
		return failed
	}
	return fmt.Errorf("%w; the result changes %s", failed, found)
}

// withScheduler loads the delayed build and launches it undisturbed. If it cannot, it only warns.
func (k *candidate) withScheduler(ctx context.Context, use func(*scheduler) error) error {
	if !k.probed || k.c.User.LoadDelayed == nil {
		return nil
	}
	if ended := k.w.Watcher.Avoids(k.c, delayedTrial); ended != nil {
		why := symptom(ended)
		if failure.KindOf(ended) == failure.Timeout {
			why = "it hung" // the error would name the user's own time limit
		}
		k.warnOfNoDelays(why + ", which a race can cause")
		return nil
	}
	s := &scheduler{candidate: k, trial: delayedTrial, mostChance: 1}
	var err error
	s.build, err = k.c.User.LoadDelayed(ctx, k.w, delayedTrial)
	if s.build != nil {
		s.calm, err = s.launchWith(ctx, workload.Disturbance{})
	}
	defer s.calm.release(k.w)
	switch {
	case launch.KillsContext(err), err != nil && ctx.Err() != nil:
		return err
	case err != nil:
		k.warnOfNoDelays(err)
		return nil
	case s.build == nil: // it has no kernel of its own
		return nil
	}
	return use(s)
}

func (k *candidate) warnOfNoDelays(why any) {
	k.warn(record.CodeNotDisturbed, "races may have been missed, as the delayed build could not be used: %v; try --sanitize", why)
}

// isRepeatable reports whether every launch must give the same bits.
func (s *scheduler) isRepeatable() bool { return s.build.Sealed && !s.unordered }

func (s *scheduler) launchWith(ctx context.Context, d workload.Disturbance) (arrays, error) {
	d.Chance = min(d.Chance, s.mostChance)
	if err := s.build.Disturb(d); err != nil {
		return nil, err
	}
	start := time.Now()
	outputs, err := s.launchInstead(ctx, s.trial, s.build.Setup, s.build.Steps)
	if err != nil {
		return nil, err
	}
	if took := time.Since(start); s.calm == nil {
		s.calmTook = took
	} else if d.Chance > 0 && took > 2*s.calmTook+disturbingTime/2 {
		s.mostChance = d.Chance
	}
	unordered, err := s.build.Unordered()
	s.unordered = s.unordered || unordered
	return outputs, err
}

// findDifference returns the first difference that a right kernel would not show.
func (s *scheduler) findDifference(ctx context.Context) (*workload.WrongResult, error) {
	calmWrong, err := asWrong(s.judge(ctx, given, s.calm))
	if err != nil {
		return nil, err
	}
	s.calmWrong = calmWrong != nil
	start, budget := time.Now(), disturbingTime
	if slices.ContainsFunc(s.results(), func(b workload.Buffer) bool { return b.Count() >= manyOutputs }) {
		budget /= 5
	}
	for i, d := range disturbances {
		if i >= leastDisturbances && time.Since(start) > budget {
			break
		}
		d.Count = len(s.build.Places)
		if wrong, err := s.tryDisturbance(ctx, d); wrong != nil || err != nil {
			return wrong, err
		}
	}
	return nil, nil
}

func (s *scheduler) tryDisturbance(ctx context.Context, d workload.Disturbance) (*workload.WrongResult, error) {
	outputs, err := s.launchWith(ctx, d)
	if err != nil {
		return nil, s.blame(err)
	}
	defer outputs.release(s.w)
	difference, err := s.differenceFromCalm(ctx, outputs)
	if difference == nil || s.isRepeatable() {
		return difference, err
	}
	// The difference may be the kernel's right, unless the reference accepts one result and not the other.
	wrong, err := asWrong(s.judge(ctx, given, outputs))
	switch {
	case err != nil:
		return nil, err
	case (wrong != nil) != s.calmWrong:
		// The code may instead have used something up, and be wrong from now on.
		if count, err := s.countDifferences(ctx, d, false); count > 0 || err != nil {
			return nil, s.blame(err)
		}
		return difference, nil
	case wrong == nil && s.compared[difference.Mismatch.Buffer] != nil, s.unstable:
		return nil, nil
	}
	// Delays rightly change the order of atomics, but old memory never rightly changes anything.
	if !s.unordered || d.Chance == 0 {
		caused, err := isCausedBy(func(disturbed bool) (bool, error) {
			count, err := s.countDifferences(ctx, d, disturbed)
			return count > 0, err
		})
		if caused || err != nil {
			return difference, s.blame(err)
		}
	}
	s.warnOfRace(difference)
	return nil, nil
}

// blame decides what comes of an error in a disturbed launch, when the undisturbed one had none. A stray
// access is the kernel's fault, unless it may have run out of heap. Any other error may come of its own time limits.
func (s *scheduler) blame(err error) error {
	const when = "when some warps are delayed and shared memory starts with other contents: "
	if fault, is := errors.AsType[workload.SubstituteFault](err); is && launch.IsStrayAccess(err) && !s.c.User.UsesHeap {
		s.w.Watcher.Begin(s.c, workload.Activity{})
		return prefixed(when, fault.Unwrap())
	}
	if wrong, _ := asWrong(err); wrong != nil {
		return prefixed(when, err)
	}
	if err != nil && unlessRefused(err) == nil {
		s.warnOfNoDelays(err)
		return nil
	}
	return err
}

// countDifferences launches once, with the disturbance or without, and counts the elements that differ
// from the calm launch's in the first output where any do.
func (s *scheduler) countDifferences(ctx context.Context, d workload.Disturbance, disturbed bool) (int64, error) {
	if !disturbed {
		d = workload.Disturbance{}
	}
	outputs, err := s.launchWith(ctx, d)
	if err != nil {
		return 0, err
	}
	defer outputs.release(s.w)
	difference, err := s.differenceFromCalm(ctx, outputs)
	if difference == nil {
		return 0, err
	}
	return difference.Mismatch.Count, nil
}

func (s *scheduler) differenceFromCalm(ctx context.Context, outputs arrays) (*workload.WrongResult, error) {
	for _, b := range s.results() {
		if b.Fixed && b.Type.Size() == 1 { // it may hold structs, whose padding is anything
			continue
		}
		if wrong, err := s.difference(ctx, outputs[b.Peer], s.calm[b.Peer], s.isRepeatable()); wrong != nil || err != nil {
			return wrong, err
		}
	}
	return nil, nil
}
