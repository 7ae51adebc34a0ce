package capture

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/expr"
	"cudakit/internal/base/failure"
	"cudakit/internal/frontend/bind"
)

// This file has the flags that name a buffer.

// types are the values of --dtype, by the name of their buffer. One with no name is under "".
type types map[string]dtype.Type

func readTypes(texts []string) (types, error) {
	all := types{}
	for _, text := range texts {
		at := strings.LastIndexByte(text, '=')
		t, err := dtype.Parse(text[at+1:])
		if err != nil {
			return nil, failure.InFlag("--dtype", err)
		}
		name := strings.TrimSpace(text[:max(at, 0)])
		if known, repeated := all[name]; repeated && known != t {
			return nil, failure.InFlag("--dtype", fmt.Errorf("captured bytes cannot be both %v and %v; give one type", known, t))
		}
		all[name] = t
	}
	return all, nil
}

func (all types) names() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return name == "" })
}

// of returns the type that is given for one of a piece's names.
func (all types) of(p *piece) (dtype.Type, bool) {
	for _, name := range all.names() {
		if p.answersTo(name) {
			return all[name], true
		}
	}
	return 0, false
}

func (p *piece) answersTo(name string) bool {
	return p.Name == name || slices.ContainsFunc(p.targets, func(m bind.Member) bool { return m.Name == name })
}

// forEachNamed applies a flag whose values are lists of buffers.
func (r *replay) forEachNamed(flag string, lists []string, apply func(*piece)) error {
	for _, list := range lists {
		for _, name := range expr.SplitList(list) {
			i := slices.IndexFunc(r.pieces, func(p *piece) bool { return p.answersTo(name) })
			if i < 0 {
				return fmt.Errorf("%s %s: the capture has no such buffer; choose from %s", flag, name, r.bufferNames())
			}
			apply(r.pieces[i])
		}
	}
	return nil
}

func (r *replay) bufferNames() string {
	const most = 24
	var names []string
	for _, p := range r.pieces[:min(most, len(r.pieces))] {
		names = append(names, p.Name)
	}
	return strings.Join(names, ", ")
}
