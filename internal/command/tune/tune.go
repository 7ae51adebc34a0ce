// Package tune finds the fastest correct setting of a kernel. docs/tuning.md is the guide.
//
//  1. Choose settings: all of a small space, or those that package search suggests (schedule.go).
//  2. Compile them on every core, while the GPU tries those that are ready (compile.go).
//  3. Screen each: check one launch, and time a few (tune.go).
//  4. Where there is no reference, let the settings vote on what the output should be (vote.go).
//  5. Time the leaders again, interleaved and with the full checks (finals.go).
//  6. Name the winner (summary.go), which needs only the record, and so serves merged shards too.
package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"cudakit/internal/base/failure"
	"cudakit/internal/command/tune/search"
	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/verify"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/sweep"
	"cudakit/internal/result/record"
	"cudakit/internal/run/job"
	"cudakit/internal/run/runner"
)

// Options say how far to search.
type Options struct {
	Budget Budget
	// Top is how many leaders are timed again.
	Top   int
	Shard record.Shard
	// SizeArgs and TunedArgs settle whether an argument is a size or a parameter.
	SizeArgs, TunedArgs []string
}

// Trials is what a *runner.Trials does for a search.
type Trials interface {
	Start(context.Context, *frontend.Pool) error
	Compile(context.Context, frontend.Setting) (sha256 string, err error)
	Run(context.Context, runner.Batch) ([]runner.Tried, error)
}

// Search is one search. Its exported fields may be set between New and Run.
type Search struct {
	// Earlier, if not nil, is the record to go on from.
	Earlier *record.Record
	// Checkpoint may be nil.
	Checkpoint runner.Checkpoint
	Progress   func(label string, share float64)

	Options
	*history
	job      job.Job
	space    space
	sizes    [][]string
	schedule *schedule
	trials   Trials
	inputs   inputs

	started time.Time
	// failures are the first settings' errors, until one gets as far as the GPU.
	failures []error
	launched bool
}

// mostResults is what one record of a search holds.
const mostResults = sweep.MaxCases

// maxSizes keeps the leaders' rounds, and a table of them, within reason.
const maxSizes = 64

// New refuses what is wrong with a job, as far as that shows without a device or a compiler.
func New(j job.Job, o Options, rec *record.Record) (*Search, error) {
	space, err := spaceOf(j, o)
	if err != nil {
		return nil, err
	}
	if space.Sizes.Size() > maxSizes {
		return nil, fmt.Errorf("tune takes up to %d sizes; give fewer, or make an --arg a parameter with --tune-arg NAME", maxSizes)
	}
	s := &Search{Options: o, job: j, space: space, sizes: slices.Collect(space.Sizes.Points()), Progress: func(string, float64) {}}
	rec.Tuning = describe(space)
	rec.Tuning.Shown = o.Top
	if rec.Tuning.FilesSHA256, err = hashFiles(j.Source); err != nil {
		return nil, err
	}
	s.inputs = newInputs()
	s.inputs.add(j.Paths()...)
	rec.Tuning.InputsSHA256 = s.inputs.hashes
	if o.Shard.Count > 0 {
		rec.Shard = &o.Shard
	}
	s.history = historyOf(rec)
	if s.schedule, err = newSchedule(s); err != nil {
		return nil, err
	}
	return s, nil
}

// Read notes more files on which the results depend.
func (s *Search) Read(paths ...string) { s.inputs.add(paths...) }

func describe(space space) *record.Tuning {
	t := &record.Tuning{}
	for _, axis := range space.Parameters {
		name := axis.Name()
		if flag, isTried := frontend.TriedFlag(axis.Flag); isTried {
			name = flag
		}
		if slices.ContainsFunc(t.Parameters, func(p record.TunedParameter) bool { return p.Name == name }) {
			name = axis.Flag
		}
		t.Parameters = append(t.Parameters, record.TunedParameter{Name: name, Flag: axis.Flag, Values: axis.Values})
	}
	for size := range space.Sizes.Points() {
		for i, axis := range space.Sizes {
			size[i] = axis.Name() + "=" + size[i]
		}
		t.Sizes = append(t.Sizes, strings.Join(size, " "))
	}
	return t
}

func (s *Search) setting(point []int, size int) frontend.Setting {
	return s.space.Setting(s.valuesAt(point), s.sizes[size])
}

// Run fills in the record, however the search ends. The error is nil if a setting won.
func (s *Search) Run(ctx context.Context, trials Trials) error {
	s.trials, s.started = trials, time.Now()
	err := s.screenAll(ctx)
	if err == nil {
		err = s.finals(ctx)
	}
	if s.Earlier != nil && len(s.entries) == 0 {
		return err // the earlier record was refused, and must stay as it is
	}
	s.tuning.Finished = err == nil
	s.conclude()
	return cmp.Or(err, s.lackOfWinner(), s.doubt())
}

// doubt is an error if a winner's comparison with the reference could prove nothing.
func (s *Search) doubt() error {
	inDoubt := func(i *int) bool { return i != nil && s.record.Results[*i].Inconclusive }
	if s.job.AllowInconclusive || !slices.ContainsFunc(s.tuning.BestBySize, inDoubt) {
		return nil
	}
	return failure.Inconclusive.Errorf("the winner is not verified, as the comparison could prove nothing; see its warning, or give --allow-inconclusive")
}

// IsWorthSaving is false until a setting has reached the GPU, so that a typo never costs a good record.
func (s *Search) IsWorthSaving() bool { return s.launched || s.schedule.total == 0 }

func (s *Search) conclude() {
	s.tuning.Seconds, s.started = s.tuning.Seconds+time.Since(s.started).Seconds(), time.Now()
	s.summarise()
}

func (s *Search) screenAll(ctx context.Context) error {
	compiles := startCompiles(ctx, s)
	defer compiles.stop()
	if s.Earlier == nil {
		compiles.submit(s.schedule.next()) // before Start, so that they begin as soon as it has named the GPU
	}
	if err := s.trials.Start(ctx, compiles.pool); err != nil {
		return err
	}
	if s.Earlier != nil {
		if err := s.resume(ctx); err != nil {
			return err
		}
		compiles.submit(s.schedule.next())
	}
	for compiles.waiting > 0 && !s.schedule.outOfTime() {
		s.showProgress("")
		batch, err := compiles.take(ctx, search.Batch)
		if err == nil {
			err = s.screen(ctx, batch)
		}
		if err = cmp.Or(err, s.commonMistake(compiles.waiting == 0), s.checkpoint()); err != nil {
			return err
		}
		compiles.submit(s.schedule.next())
	}
	return nil
}

func (s *Search) showProgress(stage string) {
	label := fmt.Sprintf("%d tried", len(s.entries))
	if best, _ := s.extremesAt(allSizes); best != nil {
		label += fmt.Sprintf(", best %.4g µs at %s", best.timeAt(allSizes), s.label(best))
	}
	s.Progress(stage+label, s.schedule.share())
}

// screen tries compiled settings at each size, and adds those that it finishes with to the history.
func (s *Search) screen(ctx context.Context, batch []compiled) (err error) {
	var running []*entry
	for _, c := range batch {
		switch kind := failure.KindOf(c.err); {
		case c.err == nil:
			running = append(running, c.entry)
		case errors.As(c.err, &verify.ReferenceError{}), kind != failure.Input:
			return c.err
		case frontend.IsBuildError(c.err):
			s.setResult(c.entry, 0, runner.Tried{Err: c.err, Cause: record.CauseCompile})
			s.add(c.entry)
		default:
			s.setResult(c.entry, 0, runner.Tried{Err: c.err, Cause: runner.Refused})
			s.add(c.entry)
		}
	}
	for size := 0; size < len(s.sizes) && len(running) > 0 && err == nil; size++ {
		var tried []runner.Tried
		tried, err = s.trials.Run(ctx, s.batch(runner.Screen, size, running))
		var rest []*entry
		for i, e := range running {
			if tried[i].Result.Status == record.NotRun {
				continue
			}
			s.setResult(e, size, tried[i])
			if e.isWrong() || size == len(s.sizes)-1 {
				s.add(e)
			} else {
				rest = append(rest, e)
			}
		}
		running = rest
	}
	return err
}

func (s *Search) batch(stage runner.Stage, size int, entries []*entry) runner.Batch {
	b := runner.Batch{Stage: stage, Size: size}
	for _, e := range entries {
		b.Settings = append(b.Settings, s.setting(e.point, size))
	}
	if best, slowest := s.extremesAt(size); best != nil {
		b.BestUS, b.SlowestUS = best.timeAt(size), slowest.timeAt(size)
	}
	return b
}

// setResult gives a setting its result at one size.
func (s *Search) setResult(e *entry, size int, t runner.Tried) {
	const longestReason = 1500 // as thousands of settings may have the same compile errors
	r, setting := t.Result, s.setting(e.point, size)
	if r.Kernel == "" { // it got no further than the plan
		r = record.Result{Params: record.Params{}, Cache: cmp.Or(s.job.Cache, "cold")}
		if s.job.Source == nil {
			r.Kernel, r.Variant = s.job.Builtin, setting.Params["variant"]
		} else {
			r.Kernel, r.Variant = slices.Concat(setting.Kernels, setting.Calls, setting.Subjects())[0], setting.Label()
		}
		measure.MarkFailed(&r, t.Err)
		if t.Cause == record.CauseExcluded {
			r.Status, r.Reason = record.Skipped, "--where leaves it out"
		}
	}
	s.launched = s.launched || t.Cause != runner.Refused && t.Cause != record.CauseCompile && t.Cause != record.CauseExcluded
	if !s.launched {
		s.failures = append(s.failures, settingError{t.Err, t.Cause})
	}
	if t.Cause == runner.Refused {
		t.Cause = record.CauseLaunch
	}
	if len(r.Reason) > longestReason {
		r.Reason = strings.ToValidUTF8(r.Reason[:longestReason], "") + "…"
	}
	r.Group, r.Speedup, r.Device = size, nil, s.record.DeviceAt(r.Device).Index
	r.Trial = &record.Trial{Setting: s.settingOf(e.point), Size: size, Order: e.order, Cause: t.Cause}
	e.results[size], s.firstErr = &r, cmp.Or(s.firstErr, t.Err)
}

type settingError struct {
	error
	cause record.Cause
}

func (e settingError) Unwrap() error { return e.error }

// plainMistake matches compile errors that other macros are unlikely to cure.
var plainMistake = regexp.MustCompile(`error: expected|No such file|is undefined`)

// commonMistake ends a search whose first settings all fail for a mistake in the flags or the file.
func (s *Search) commonMistake(isOver bool) error {
	const enough = 16
	if s.launched {
		return nil
	}
	var refused, alike []error
	for _, err := range s.failures {
		if e, _ := errors.AsType[settingError](err); e.cause == runner.Refused {
			refused = append(refused, err)
		} else if err.Error() == s.failures[0].Error() && plainMistake.MatchString(err.Error()) {
			alike = append(alike, err)
		}
	}
	switch {
	case len(refused) >= enough, len(refused) > 0 && isOver:
		return refused[0]
	case len(alike) >= enough && len(alike) == len(s.failures):
		return alike[0]
	}
	return nil
}

// checkpoint offers the record for saving, unless a file has changed under the search.
func (s *Search) checkpoint() error {
	if changed := s.inputs.changed(); changed != "" {
		s.entries = nil // some may be of the new text
		return fmt.Errorf("%s changed during the search, so its times cannot be compared; tune it again", changed)
	}
	if s.Checkpoint != nil && s.IsWorthSaving() {
		s.Checkpoint(func() *record.Record {
			s.conclude()
			return s.record
		})
	}
	return nil
}
