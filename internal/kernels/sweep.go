package kernels

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cudakit/internal/quantity"
	"cudakit/internal/record"
	"cudakit/internal/workload"
)

// ErrTooMany is the error of a sweep with more cases than its limit.
var ErrTooMany = errors.New("too many cases")

// maxInterleaved bounds a group, as each member keeps a graph on the device until all are done.
const maxInterleaved = 64

// Sweep expands values that may be lists or ranges into groups of plain values. Within a group they
// differ only in how the kernel is launched.
func (s *Spec) Sweep(given Values, limit int) ([][]Values, error) {
	problems, launches := []Values{{}}, []Values{{}}
	for _, param := range s.Flags() {
		text, isGiven := given[param.Name]
		if !isGiven {
			continue
		}
		items, err := param.items(text)
		if err != nil {
			return nil, fmt.Errorf("--%s: %w", param.Name, err)
		}
		if len(problems)*len(launches)*len(items) > limit {
			return nil, ErrTooMany
		}
		if isLaunchChoice(param.Name) {
			launches = product(launches, param.Name, items)
		} else {
			problems = product(problems, param.Name, items)
		}
	}
	var groups [][]Values
	for _, problem := range problems {
		group := make([]Values, len(launches))
		for i, choice := range launches {
			group[i] = maps.Clone(problem)
			maps.Copy(group[i], choice)
		}
		groups = slices.AppendSeq(groups, slices.Chunk(group, maxInterleaved))
	}
	return groups, nil
}

func (p Param) items(text string) ([]string, error) {
	switch {
	case !p.Sweeps():
		return []string{text}, nil
	case len(p.Choices) > 0 && strings.EqualFold(text, "all"):
		return p.Choices, nil
	}
	return quantity.Sweep(text)
}

func product(sets []Values, name string, items []string) (wider []Values) {
	for _, set := range sets {
		for _, item := range items {
			values := maps.Clone(set)
			values[name] = item
			wider = append(wider, values)
		}
	}
	return wider
}

// PlanSweep plans the groups that Sweep gave. A case spelled twice, as by --n 1024,2^10, runs once.
func (p *Planner) PlanSweep(spec *Spec, sweep [][]Values) (groups [][]*workload.Case, err error) {
	planned := map[string]bool{}
	for _, set := range sweep {
		var group []*workload.Case
		for _, values := range set {
			c, err := p.Plan(spec, values)
			if err != nil {
				return nil, err
			}
			if key := (record.Result{Variant: c.Variant, Params: c.Params}).CaseKey(); !planned[key] {
				planned[key], group = true, append(group, c)
			}
		}
		if len(group) > 0 {
			groups = append(groups, group)
		}
	}
	return groups, nil
}
