package kernels

import (
	"slices"
	"strings"

	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend/sweep"
)

// Space reads values that may be lists or ranges. Its axes are the parameters that were given, with
// those that choose the launch last.
func (s *Spec) Space(given Values) (space sweep.Space, err error) {
	var launches sweep.Space
	for _, param := range s.Flags() {
		text, isGiven := given[param.Name]
		axis := sweep.Axis{Flag: "--" + param.Name, Values: []string{text}}
		switch {
		case !isGiven:
			continue
		case len(param.Choices) > 0 && strings.EqualFold(text, "all"):
			axis.Values = param.Choices
		case param.Sweeps():
			if axis, err = sweep.NewAxis(axis.Flag, text); err != nil {
				return nil, err
			}
		}
		if IsLaunchChoice(param.Name) {
			launches = append(launches, axis)
		} else {
			space = append(space, axis)
		}
	}
	space = append(space, launches...)
	if space.Size() > sweep.MaxCases {
		return nil, sweep.ErrTooMany
	}
	return space, nil
}

// PlanSweep returns a case for each point of a Space. Those of a group differ only in how the kernel
// is launched.
func (p *Planner) PlanSweep(spec *Spec, space sweep.Space) (groups [][]*workload.Case, err error) {
	var previous []string
	for point := range space.Points() {
		values, problem := Values{}, []string{}
		for i, axis := range space {
			name := axis.Name()
			values[name] = point[i]
			if !IsLaunchChoice(name) {
				problem = append(problem, point[i])
			}
		}
		c, err := p.plan(spec, values)
		if err != nil {
			return nil, err
		}
		if previous == nil || !slices.Equal(problem, previous) {
			groups = append(groups, nil)
			previous = problem
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], c)
	}
	return groups, nil
}
