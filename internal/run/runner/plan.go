package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/sweep"
	"cudakit/internal/result/record"
	"cudakit/internal/run/worker"
)

// group is a frontend's, on one device.
type group struct {
	frontend.Group
	number int
	device *device
	// references are those of its cases, by Case.ID.
	references map[string]verify.Function
}

// forEngine returns the group without its cases.
func (s *server) forEngine(g *group) measure.Group {
	target, _ := g.device.target() // no error, since plan has opened every device
	work := measure.Group{Target: target, Reference: g.Reference, References: g.references}
	if s.SavedAs != "" {
		work.SavedAs = fmt.Sprint(s.SavedAs, "-", g.number)
	}
	return work
}

// plan returns the request's groups on every device, and sends their cases to the parent.
func (s *server) plan(ctx context.Context) (groups []*group, err error) {
	s.parent.Begin(worker.Step{}) // a compile takes as long as it takes
	wanted := s.Request.forFrontend(s.options)
	if s.Once != nil {
		wanted.Timed, wanted.Checked = false, false
	}
	p := &planned{Code: map[string]workload.Code{}}
	if s.Request.Batch != nil {
		groups, err = s.planBatch(ctx, wanted, p)
	} else {
		groups, err = s.planSweep(ctx, wanted, p)
	}
	if err != nil {
		return nil, err
	}
	for _, d := range s.devices { // open them all now, so that a broken one fails before any work
		if _, err := s.open(d); err != nil {
			return nil, err
		}
	}
	if err := s.holdAddresses(groups); err != nil {
		return nil, err
	}
	s.parent.Send(message{Plan: p})
	return groups, nil
}

func (s *server) planSweep(ctx context.Context, wanted frontend.Request, p *planned) (groups []*group, err error) {
	seen := map[string]bool{}
	for _, d := range s.devices {
		own, err := d.of(wanted).Plan(ctx, wanted)
		if err != nil {
			return nil, err
		}
		for _, whole := range own {
			g := &group{Group: whole, number: len(groups), device: d, references: map[string]verify.Function{}}
			g.Cases = nil
			for _, c := range whole.Cases {
				r := s.Describe(d.Device.Index, c)
				c.ID, r.Group = r.Key(), g.number
				// A case that is spelled twice, as by --n 1024,2^10, runs once.
				if seen[c.ID] || !s.isChosen(r) {
					continue
				}
				seen[c.ID] = true
				g.Cases = append(g.Cases, c)
				g.references[c.ID] = whole.ReferenceOf(c)
				p.Cases = append(p.Cases, entry{ID: c.ID, Result: r})
				if (s.Request.WithCode || s.Request.Sanitize) && c.User != nil {
					p.Code[c.ID] = c.User.Code
				}
			}
			if len(g.Cases) > 0 {
				groups = append(groups, g)
			}
		}
	}
	return groups, s.checkPlan(groups, len(p.Cases))
}

// isChosen applies Request.Only. An experiment always runs whole, as its cases depend on the device.
func (s *server) isChosen(r record.Result) bool {
	return s.Request.Only == nil || r.Experiment != "" || s.Request.Only[KeyOf(r)]
}

func (s *server) checkPlan(groups []*group, cases int) error {
	r := s.Request
	canRun := func(g *group) bool {
		return slices.ContainsFunc(g.Cases, func(c *workload.Case) bool { return c.Err == nil })
	}
	switch {
	case cases == 0:
		return errors.New("the record's job no longer gives any of its cases; restore what was renamed or edited, or save a new record")
	case cases > sweep.MaxCases:
		return sweep.ErrTooMany
	case r.One && cases > len(s.devices): // a sweep for one kernel, by a name known only once it is compiled
		return frontend.ErrSeveral
	case !slices.ContainsFunc(groups, canRun):
		return groups[0].Cases[0].Err
	case r.MostCases > 0 && cases > r.MostCases:
		return fmt.Errorf(r.TooMany, cases)
	case len(r.Exports) == 0 && !r.Preview:
		return nil
	case cases > 1:
		return errors.New("--out and --print take the output of one device; choose it with --device")
	}
	return checkExports(r.Exports, groups[0].Cases[0], false)
}

// planBatch makes one group of the batch's settings. A setting that gives no case has failed from the start.
func (s *server) planBatch(ctx context.Context, wanted frontend.Request, p *planned) ([]*group, error) {
	if len(s.devices) > 1 {
		return nil, errors.New("tune searches on one device; choose it with --device, and give each device a --shard to use several")
	}
	batch, d := s.Request.Batch, s.devices[0]
	if err := d.of(wanted).Prepare(ctx, wanted); err != nil {
		return nil, err
	}
	if batch.OwnReference || batch.Case != "" {
		s.buildSettings(ctx, wanted)
	}
	g, place := &group{device: d, references: map[string]verify.Function{}}, -1
	byArguments := map[string]verify.Function{} // the first of each, as a later one may be built with a flag on trial
	for i, setting := range batch.Settings {
		id := strconv.Itoa(i)
		own, err := s.planSetting(ctx, wanted, setting, &place)
		if failure.KindOf(err) == failure.Input {
			p.Cases = append(p.Cases, unplannedSetting(id, err))
			continue
		}
		if err != nil {
			return nil, err
		}
		c := own.Cases[0]
		c.ID, c.Untimed = id, i == 0 && batch.FirstUntimed
		g.Cases = append(g.Cases, c)
		if reference := own.ReferenceOf(c); reference != nil {
			arguments := reference.Arguments()
			byArguments[arguments] = cmp.Or(byArguments[arguments], reference)
			g.references[id] = byArguments[arguments]
		}
		p.Cases = append(p.Cases, entry{ID: id, Result: s.Describe(d.Device.Index, c)})
	}
	return []*group{g}, nil
}

// buildSettings compiles side by side what the parent has not. Plan will meet any error again.
func (s *server) buildSettings(ctx context.Context, wanted frontend.Request) {
	var building sync.WaitGroup
	for _, setting := range s.Request.Batch.Settings {
		own := s.Request.Batch.request(wanted, setting)
		building.Go(func() {
			var err error
			defer failure.Recover(&err)
			_, err = s.devices[0].of(own).Build(ctx, own)
		})
	}
	building.Wait()
}

// planSetting returns a group that starts with the setting's case. place keeps where Batch.Case was among the
// cases of an earlier setting, as another block changes the key if --grid or --shared depends on it.
func (s *server) planSetting(ctx context.Context, wanted frontend.Request, setting frontend.Setting, place *int) (frontend.Group, error) {
	key, d := s.Request.Batch.Case, s.devices[0]
	wanted = s.Request.Batch.request(wanted, setting)
	groups, err := d.of(wanted).Plan(ctx, wanted)
	if err != nil {
		return frontend.Group{}, err
	}
	at := 0
	for _, g := range groups {
		for i, c := range g.Cases {
			r := s.Describe(d.Device.Index, c)
			withoutBlock := r
			withoutBlock.Params = maps.Clone(r.Params)
			delete(withoutBlock.Params, "block")
			isInPlace := at == *place && len(setting.Where) == 0 // with another block, --where may keep other cases
			if key == "" || key == KeyOf(r) || key == KeyOf(withoutBlock) || isInPlace {
				*place, g.Cases = at, g.Cases[i:]
				return g, nil
			}
			at++
		}
	}
	return frontend.Group{}, frontend.ErrNoSetting
}

func unplannedSetting(id string, err error) entry {
	e := failedEntry(id, record.Result{Status: record.Failed}, err)
	if errors.Is(err, frontend.ErrNoSetting) {
		e.Result.Status, e.Cause = record.Skipped, record.CauseExcluded
	} else if e.Cause == record.CauseLaunch {
		e.Cause = Refused
	}
	return e
}
