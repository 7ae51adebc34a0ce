package runner

import (
	"context"
	"errors"
	"slices"

	"cudakit/bench"
	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend/sweep"
	"cudakit/internal/kernels"
	"cudakit/internal/result/record"
	"cudakit/internal/run/job"
	"cudakit/internal/run/worker"
)

// group is cases that share their inputs, and are compared with the first.
type group struct {
	number     int
	device     *deviceSession
	experiment *bench.Experiment // nil for a sweep
	cases      []*workload.Case
	reference  verify.Function // nil unless it is in C++
	savedAs    string          // as in verify.Group
}

// plan returns the job's groups on every device, and sends their cases to the parent. It launches
// nothing, so that a mistake anywhere in a sweep shows before any of it has run.
func (s *session) plan(ctx context.Context) (groups []*group, err error) {
	s.parent.Begin(worker.Step{}) // a compile takes as long as it takes
	p := &planned{Backend: s.machine.Backend.Name(), BackendNotice: s.backendNotice, OnGPU: s.devices[0].Properties.GPU}
	seen := map[string]bool{}
	for _, d := range s.devices {
		own, err := s.planOn(ctx, d)
		if err != nil {
			return nil, err
		}
		for _, g := range own {
			g.number, g.device = len(groups), d
			g.cases = slices.DeleteFunc(g.cases, func(c *workload.Case) bool {
				r := s.Describe(d.Properties.Index, c)
				// A case that is spelled twice, as by --n 1024,2^10, runs once.
				if c.ID, r.Group = r.Key(), g.number; seen[c.ID] || s.Only != nil && g.experiment == nil && !s.Only[KeyOf(r)] {
					return true
				}
				seen[c.ID], p.Cases = true, append(p.Cases, entry{ID: c.ID, Result: r})
				return false
			})
			if len(g.cases) > 0 {
				groups = append(groups, g)
			}
		}
		if p.Devices = append(p.Devices, s.machine.Identify(d.Properties)); d.python != nil {
			p.ReferenceParams = d.python.ParamNames()
		}
	}
	if err := s.checkPlan(groups, len(p.Cases)); err != nil {
		return nil, err
	}
	if p.Subjects, err = s.subjects(groups); err != nil {
		return nil, err
	}
	for _, d := range s.devices { // trouble with one shows before any has been used
		if _, err := s.open(d); err != nil {
			return nil, err
		}
	}
	s.parent.Send(message{Plan: p})
	return groups, nil
}

// KeyOf is how Request.Only knows a case, whatever its device and its cache.
func KeyOf(r record.Result) string {
	return record.Result{Kernel: r.Kernel, Variant: r.Variant, Params: r.Params, Role: r.Role}.CaseKey()
}

func (s *session) checkPlan(groups []*group, cases int) error {
	canRun := func(g *group) bool {
		return slices.ContainsFunc(g.cases, func(c *workload.Case) bool { return c.Err == nil })
	}
	switch {
	case cases == 0:
		return errors.New("the record's job no longer gives any of its cases; restore what was renamed or edited, or save a new record")
	case cases > sweep.MaxCases:
		return sweep.ErrTooMany
	case s.One && cases > len(s.devices): // a sweep for one kernel, by a name known only once it is compiled
		return errSeveral
	case !slices.ContainsFunc(groups, canRun):
		return groups[0].cases[0].Err
	case len(s.Exports) == 0 && !s.Preview:
		return nil
	case cases > 1:
		return errors.New("--out and --print take the output of one device; choose it with --device")
	}
	return checkExports(s.Exports, groups[0].cases[0])
}

func (s *session) planOn(ctx context.Context, d *deviceSession) (groups []*group, err error) {
	if s.Job.Source != nil {
		return s.planSource(ctx, d, *s.Job.Source)
	}
	if s.Job.Builtin != "" {
		return planBuiltin(d, s.Job)
	}
	experiments, err := bench.Find(s.Job.Experiments)
	if err != nil {
		return nil, err
	}
	target, err := s.open(d)
	if err != nil {
		return nil, err
	}
	setting := &bench.Setting{Planner: d.Planner, Values: s.Job.Params}
	if setting.FreeBytes, err = target.Device.FreeBytes(); err != nil {
		return nil, err
	}
	for _, e := range experiments {
		own, err := e.Plan(setting)
		if err != nil {
			return nil, err
		}
		for _, cases := range own {
			groups = append(groups, &group{experiment: e, cases: cases})
		}
	}
	return groups, nil
}

func planBuiltin(d *deviceSession, j job.Job) (groups []*group, err error) {
	spec, err := kernels.Lookup(j.Builtin)
	if err != nil {
		return nil, err
	}
	space, err := spec.Space(j.Params)
	if err != nil {
		return nil, err
	}
	all, err := d.PlanSweep(spec, space)
	for _, cases := range all {
		groups = append(groups, &group{cases: cases})
	}
	return groups, err
}
