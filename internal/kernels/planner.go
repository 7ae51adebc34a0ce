package kernels

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/npy"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// Planner turns a Spec and values into a case for one device. It launches nothing, so a whole sweep
// is checked before any of it runs.
type Planner struct {
	Properties launch.Properties
	Table      launch.Table
	// Compile, if not nil, makes the generic entry's function for a shape that the table lacks.
	Compile func(generic *launch.Kernel, t dtype.Type, rows, cols int64) (*launch.Kernel, error)

	Arrays *npy.Files
}

// NewPlanner returns a planner for an open device.
func NewPlanner(device launch.Device) *Planner {
	return &Planner{Properties: device.Properties(), Table: device.Table(), Arrays: &npy.Files{}}
}

// caseBuilder holds a case while it is planned. A Spec's plan function reads the values and fills in the Case.
type caseBuilder struct {
	*Planner
	*values
	workload.Case

	block, grid launch.Dim // the user's, or zero
	dispatch    string
}

// Plan returns the case for these values.
func (p *Planner) Plan(spec *Spec, given Values) (*workload.Case, error) {
	c, err := p.plan(spec, given)
	if err != nil {
		return nil, err
	}
	return c, c.Err
}

// plan puts an impossible launch in the case's Err, as the rest of a sweep can go on.
func (p *Planner) plan(spec *Spec, given Values) (*workload.Case, error) {
	v := &values{spec: spec, given: given, params: record.Params{}}
	for name := range given {
		if _, known := spec.Param(name); !known {
			return nil, fmt.Errorf("%s takes no --%s", spec.Name, name)
		}
	}
	plan := &caseBuilder{
		Planner: p, values: v,
		Case:  workload.Case{Kernel: spec.Name, Variant: v.choice("variant"), Params: v.params},
		block: v.dims("block", launch.CheckBlock), grid: v.dims("grid", launch.CheckGrid), dispatch: v.choice("dispatch"),
	}
	// Neither goes into the record's params: the variant has its own key, and this dispatch is the default.
	delete(v.params, "variant")
	if plan.dispatch == "auto" {
		delete(v.params, "dispatch")
	}
	if v.err != nil {
		return nil, v.err
	}
	// A value that could not be read explains whatever else went wrong.
	err := spec.plan(plan)
	if v.err != nil || err != nil && !launch.IsImpossible(err) {
		return nil, cmp.Or(v.err, err)
	}
	plan.Err = cmp.Or(v.impossible, err)
	if plan.Err != nil {
		plan.Steps = nil
	}
	return &plan.Case, nil
}

// entry finds the instantiation for a shape as --dispatch asks.
func (p *caseBuilder) entry(t dtype.Type, shape Shape) (*launch.Kernel, error) {
	key := launch.Key{Kernel: p.Kernel, Variant: p.Variant, DType: t.String()}
	generic, err := p.Table.Get(key)
	if err != nil || p.dispatch == "generic" {
		return generic, err
	}
	shapes := p.Table.Shapes(key)
	if len(shape) == 2 {
		key.Rows, key.Cols = shape[0], shape[1]
		if exact := p.Table.Find(key); exact != nil {
			return exact, nil
		}
	}
	switch {
	case p.dispatch == "auto":
		return generic, nil
	case len(shapes) == 0:
		return nil, fmt.Errorf("%s has only a generic instantiation; leave out --dispatch %s", p.Kernel, p.dispatch)
	case p.dispatch == "exact":
		return nil, fmt.Errorf("%s is not precompiled for the shape %v; give --rows and --cols for one of %s, or use --dispatch auto or jit",
			p.Kernel, shape, strings.Join(shapes, ", "))
	case len(shape) != 2:
		return nil, errors.New("--dispatch jit compiles for a matrix; give --rows and --cols, and no --n or --depth")
	case p.Compile == nil || !p.Properties.GPU:
		return nil, errors.New("--dispatch jit compiles for a GPU, which the CPU backend is not; use --dispatch auto")
	}
	return p.Compile(generic, t, key.Rows, key.Cols)
}

// geometry returns a variant's own geometry for that many items of one thread each, with whatever
// the user chose in its place.
func (p *caseBuilder) geometry(items, blockThreads int64) launch.Geometry {
	block := cmp.Or(p.block, launch.Line(blockThreads))
	return launch.Geometry{Grid: cmp.Or(p.grid, launch.Covering(items, block.Count()).Grid), Block: block}
}
