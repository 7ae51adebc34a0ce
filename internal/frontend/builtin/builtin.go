// Package builtin is the frontend of cudakit's own kernels and experiments, which are compiled in.
package builtin

import (
	"context"
	"fmt"
	"strings"

	"cudakit/bench"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/sweep"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
)

type builtins struct {
	host    *frontend.Host
	planner *kernels.Planner
	// compiled has the shapes that --dispatch jit has loaded.
	compiled map[launch.Key]*launch.Kernel
}

// New returns the frontend.
func New(host *frontend.Host) frontend.Frontend {
	planner := &kernels.Planner{Properties: host.Device, Table: host.Table, Arrays: host.Arrays}
	return &builtins{host, planner, map[launch.Key]*launch.Kernel{}}
}

func (*builtins) Close() {}

func (*builtins) Build(context.Context, frontend.Request) (string, error) { return "", nil }

func (*builtins) Prepare(context.Context, frontend.Request) error { return nil }

func (*builtins) Validate(r frontend.Request) error {
	if r.Builtin == "" {
		_, err := bench.Find(r.Experiments)
		return err
	}
	spec, space, err := sweepOf(r)
	if err == nil && r.One {
		err = refuseSweep(spec, r.Params, space)
	}
	return err
}

func sweepOf(r frontend.Request) (*kernels.Spec, sweep.Space, error) {
	spec, err := kernels.Lookup(r.Builtin)
	if err != nil {
		return nil, nil, err
	}
	space, err := spec.Space(r.Params)
	return spec, space, err
}

// refuseSweep names the first flag that has several values.
func refuseSweep(spec *kernels.Spec, values kernels.Values, space sweep.Space) error {
	axis, isSwept := space.FirstSwept()
	if !isSwept {
		return nil
	}
	text, remedy := values[axis.Name()], "give one"
	if param, _ := spec.Param(axis.Name()); param.Kind == kernels.Number && strings.Count(text, ",") == 1 && !strings.Contains(text, ".") {
		remedy = "write . for a decimal point"
	}
	return fmt.Errorf("%s %s is several values, and run takes one; %s, or use `cudakit bench %s` for a sweep", axis.Flag, text, remedy, spec.Name)
}

func (b *builtins) Plan(ctx context.Context, r frontend.Request) (groups []frontend.Group, err error) {
	b.planner.Compile = b.shapeCompiler(ctx)
	if r.Builtin == "" {
		return b.planExperiments(r)
	}
	spec, space, err := sweepOf(r)
	if err != nil {
		return nil, err
	}
	all, err := b.planner.PlanSweep(spec, space)
	for _, cases := range all {
		groups = append(groups, frontend.Group{Cases: cases})
	}
	return groups, err
}

func (b *builtins) planExperiments(r frontend.Request) (groups []frontend.Group, err error) {
	experiments, err := bench.Find(r.Experiments)
	if err != nil {
		return nil, err
	}
	device, err := b.host.Open()
	if err != nil {
		return nil, err
	}
	setting := &bench.Setting{Planner: b.planner, Values: r.Params}
	if setting.FreeBytes, err = device.FreeBytes(); err != nil {
		return nil, err
	}
	for _, e := range experiments {
		all, err := e.Plan(setting)
		if err != nil {
			return nil, err
		}
		for _, cases := range all {
			groups = append(groups, frontend.Group{Cases: cases, MaxTime: e.MaxTime})
		}
	}
	return groups, nil
}
