package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend/source"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/run/worker"
)

// searchState is what a worker keeps from one batch of a search to the next.
type searchState struct {
	compiler *compiler
	timer    launch.Timer
	engine   *measure.Engine
	// screenings are by size.
	screenings map[int]*screening
}

type screening struct {
	*measure.Screening
	settings int
	// buffers are those of its first setting, by which the reference knows the others'.
	buffers []string
}

// serveTrial runs one batch of a search.
func (s *session) serveTrial(ctx context.Context) error {
	s.parent.Begin(worker.Step{})
	if s.search == nil {
		if err := s.prepareSearch(ctx); err != nil {
			return err
		}
	}
	g, err := s.planTrial(ctx)
	switch {
	case err != nil || len(g.cases) == 0:
		return err
	case s.Trial.Stage == Screen:
		return s.screen(ctx, g)
	}
	if err := s.closeScreenings(func(int) bool { return true }); err != nil {
		return err
	}
	return s.runGroups(ctx, []*group{g})
}

func (s *session) prepareSearch(ctx context.Context) (err error) {
	d, given := s.devices[0], s.Job.Source
	if len(s.devices) > 1 {
		return errors.New("tune searches on one device; choose it with --device, and give each device a --shard to use several")
	}
	if !d.Properties.GPU {
		return needsGPU(given.Files[0], s.Job.Backend)
	}
	state := &searchState{engine: s.newEngine(), screenings: map[int]*screening{}}
	if state.compiler, err = s.compiler(d); err != nil {
		return err
	}
	s.parent.Send(message{Arch: d.Properties.Architecture(), CompilesFor: s.compilesFor(d)})
	go d.open() //nolint:errcheck // its error shows below
	if err := s.startPython(ctx, d, given.Reference); err != nil {
		return err
	}
	checkOnly := s.Options.CheckOnly
	s.Options.CheckOnly = false // later batches are timed, whatever this one is
	state.timer, err = s.chooseTimer(ctx, d, state.compiler.Compiler, len(given.Calls) > 0)
	if s.Options.CheckOnly = checkOnly; err == nil {
		s.search = state
		_, err = s.open(d)
	}
	return err
}

// planTrial makes one group of the batch's settings, and sends the parent an entry for each.
func (s *session) planTrial(ctx context.Context) (*group, error) {
	d := s.devices[0]
	g := &group{device: d}
	if s.Trial.Folder != "" {
		g.savedAs = filepath.Join(s.Trial.Folder, strconv.Itoa(s.Trial.Size))
	}
	p := &planned{Backend: s.machine.Backend.Name(), OnGPU: true, Devices: []record.Device{s.machine.Identify(d.Properties)}}
	for i, setting := range s.Trial.Settings {
		own, err := s.planSetting(ctx, d, setting)
		e := entry{ID: strconv.Itoa(i), Result: record.Result{Status: record.Failed}, Err: failure.ReportOf(err), Cause: Refused}
		switch {
		case errors.Is(err, source.ErrNoSetting):
			e.Result.Status, e.Cause = record.Skipped, record.CauseExcluded
		case failure.KindOf(err) != failure.Input && err != nil:
			return nil, err
		case err != nil && causeOf(err) != record.CauseLaunch:
			e.Cause = causeOf(err)
		case err == nil:
			c := own.Cases[0]
			c.ID, c.Timer, c.Untimed = e.ID, s.search.timer, i == 0 && s.Trial.FirstUntimed
			if e, g.cases = (entry{ID: c.ID, Result: s.Describe(d.Properties.Index, c)}), append(g.cases, c); g.reference == nil {
				g.reference = own.Reference
			}
		}
		p.Cases = append(p.Cases, e)
	}
	s.parent.Send(message{Plan: p})
	return g, nil
}

func (s *session) planSetting(ctx context.Context, d *deviceSession, setting source.Setting) (source.Group, error) {
	sweep, err := setting.Sweep()
	if err != nil {
		return source.Group{}, err
	}
	if d.python != nil {
		sweep.ReferenceParams = d.python.ParamNames()
	}
	units, err := sweep.Compile(ctx, s.search.compiler, d.Properties.Architecture())
	if err != nil {
		return source.Group{}, err
	}
	groups, err := d.sources.Plan(sweep, units)
	if err != nil {
		return source.Group{}, err
	}
	return groups[0], nil
}

// screen sends each setting's result as soon as it has one.
func (s *session) screen(ctx context.Context, g *group) error {
	engine, best, slowest := s.search.engine, s.Trial.BestUS, s.Trial.SlowestUS
	engine.Options = s.Options
	for _, c := range g.cases {
		if s.Settled[c.ID] != "" {
			continue
		}
		if c.Err != nil {
			r := s.Describe(g.device.Properties.Index, c)
			measure.MarkFailed(&r, c.Err)
			engine.OnFailure(c, r, c.Err)
			continue
		}
		current, err := s.screeningFor(g, c)
		if err != nil {
			return err
		}
		s.limitTimeout(slowest)
		r := current.Run(ctx, c, best)
		if engine.Halted() != nil {
			return engine.Halted()
		}
		if r.TimeUS != nil {
			best, slowest = min(cmp.Or(best, *r.TimeUS), *r.TimeUS), max(slowest, *r.TimeUS)
		}
		s.parent.Send(message{Results: []entry{{ID: c.ID, Result: r}}})
	}
	return nil
}

// limitTimeout spares a search a minute's wait for each setting that hangs, once others have shown how
// long a launch takes.
func (s *session) limitTimeout(slowestUS float64) {
	const slowerAtMost = 50
	least := 2 * time.Second
	if len(s.Job.Source.Calls) > 0 {
		least = 10 * time.Second // a first call may load a library such as cuBLAS
	}
	if s.Job.Timeout == "" && slowestUS > 0 {
		s.Timeout = min(SourceTimeout, (least + time.Duration(slowerAtMost*slowestUS)*time.Microsecond).Round(time.Second))
	}
}

// screeningFor starts afresh now and then, which unloads the settings that are done.
func (s *session) screeningFor(g *group, c *workload.Case) (*screening, error) {
	s.parent.Begin(worker.DriverStep(s.Timeout)) // and so an error here is no case's
	target, _ := g.device.open()                 // prepareSearch saw it succeed
	free, err := target.Device.FreeBytes()
	if err != nil {
		return nil, err
	}
	all, size := s.search.screenings, s.Trial.Size
	if err := s.closeScreenings(func(other int) bool {
		return all[other].settings == maxInterleaved || other != size && free < g.device.Properties.MemoryBytes/4*3
	}); err != nil {
		return nil, err
	}
	var buffers []string
	for _, b := range c.Buffers {
		buffers = append(buffers, b.Name+b.Peer)
	}
	if all[size] == nil {
		batch := measure.Group{Target: target, Reference: g.reference, SavedAs: g.savedAs}
		if python := g.device.python; python != nil {
			batch.Reference = python.For(c, 0, false)
		}
		all[size] = &screening{Screening: s.search.engine.NewScreening(batch), buffers: buffers}
	}
	if !slices.Equal(all[size].buffers, buffers) {
		return nil, fmt.Errorf("%s has other pointers than an earlier setting, and tune needs the same in all; compare the two with `cudakit bench`", c.User.Label)
	}
	all[size].settings++
	return all[size], nil
}

func (s *session) closeScreenings(chosen func(size int) bool) error {
	for size, one := range s.search.screenings {
		if chosen(size) {
			delete(s.search.screenings, size)
			if err := one.Close(); err != nil {
				return err
			}
		}
	}
	return nil
}
