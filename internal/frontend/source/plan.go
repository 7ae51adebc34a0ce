package source

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/expr"
	"cudakit/internal/base/npy"
	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend/sweep"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// Planner makes the cases of sweeps for one GPU, and keeps the libraries that they load.
type Planner struct {
	Device launch.Properties
	// OnHost means that the device's memory is the host's, as in tests, so functions make no CUDA call.
	OnHost    bool
	OpenArray func(path string, rawType dtype.Type) (*npy.File, error)

	libraries map[string]*library
}

// Group is the cases that share one choice of inputs.
type Group struct {
	Cases []*workload.Case
	// Reference is a C++ --reference, bound to those inputs, or nil.
	Reference verify.Function

	first *binding
}

// plan holds what all the groups of a sweep share.
type plan struct {
	*Planner
	sweep          *Sweep
	candidates     []*candidate
	runnable       []*candidate // those of them that compiled
	setupFunctions map[string]*candidate
	reference      *candidate
	isOld          bool
}

// Plan returns a group for each choice of inputs. It launches nothing.
func (planner *Planner) Plan(s *Sweep, units []Unit) (groups []Group, err error) {
	p := &plan{Planner: planner, sweep: s}
	if p.candidates, err = s.candidatesOf(units); err != nil {
		return nil, err
	}
	p.runnable = slices.DeleteFunc(slices.Clone(p.candidates), func(c *candidate) bool { return c.unit.Err != nil })
	p.setupFunctions, p.reference = helpersOf(units)
	matchSlots(p.runnable, p.reference, slices.Collect(maps.Values(p.setupFunctions)))
	archFlag := "--nvcc-flag -arch"
	if s.Arch != "" {
		archFlag = "--arch"
	}
	if err := cmp.Or(p.runnable[0].unit.checkArch(p.Device, archFlag), p.checkNames()); err != nil {
		return nil, err
	}
	for _, inputs := range s.problems {
		group, err := p.group(inputs, nil)
		if err != nil {
			return nil, err
		}
		if s.Old != nil {
			group.Cases = s.Old.join(p, inputs, group)
		}
		if len(group.Cases) > 0 {
			groups = append(groups, group)
		}
	}
	if len(groups) == 0 {
		return nil, ErrNoSetting
	}
	return groups, nil
}

// group binds every candidate. Their guesses are those of first or, if that is nil, of the first of them.
func (p *plan) group(inputs problem, first *binding) (group Group, err error) {
	for _, c := range p.candidates {
		launches := p.sweep.launchesOf(c.identity)
		if c.function != nil {
			launches = make(sweep.Space, len(launches))
		}
		for point := range launches.Points() {
			b := &binding{plan: p, candidate: c, problem: inputs, choice: launchChoice{point[0], point[1], point[2]}, first: first}
			err := b.bind()
			switch {
			case !Allow(p.sweep.conditions, b.vars):
				continue
			case err == nil:
				first, err = cmp.Or(first, b), b.checkConditionNames()
			case c.unit.Err != nil || launch.IsImpossible(err):
				b.err, err = cmp.Or(c.unit.Err, err), nil
			}
			if err == nil && b.err == nil {
				b.setup, err = p.bindHelper(p.setupOf(c), inputs, b)
			}
			if err != nil && len(p.candidates) > 1 {
				err = fmt.Errorf("%s: %w", c.unit.Label, err)
			}
			if err != nil {
				return group, err
			}
			group.Cases = append(group.Cases, b.newCase())
		}
	}
	if group.first = first; first != nil && p.reference != nil {
		reference, err := p.bindHelper(p.reference, inputs, first)
		if err != nil {
			return group, fmt.Errorf("--reference: %w", err)
		}
		if group.Reference = (cppReference{reference}); len(p.reference.renamed) > 0 {
			group.Cases[0].Notes.Add(record.CodeMatchedByPosition.Notef("the reference's parameters are matched by position: %s", strings.Join(p.reference.renamed, ", ")))
		}
	}
	return group, nil
}

func (p *plan) setupOf(c *candidate) *candidate {
	if c.unit.Library == nil {
		return nil
	}
	return p.setupFunctions[c.unit.Library.Path]
}

// bindHelper binds a --setup or --reference function, which may be nil, to a case's inputs.
func (p *plan) bindHelper(c *candidate, inputs problem, first *binding) (*binding, error) {
	if c == nil {
		return nil, nil
	}
	b := &binding{plan: p, candidate: c, problem: inputs, first: first, helper: true}
	return b, b.bind()
}

// checkNames refuses a flag that would apply to nothing, which is most likely a typo.
func (p *plan) checkNames() error {
	s := p.sweep
	args := s.problems[0].args
	var scopes []string
	for _, c := range slices.Concat(s.blocks, s.grids, s.shareds) {
		scopes = append(scopes, c.who)
	}
	for _, arg := range slices.Concat(args, s.expected) {
		scopes = append(scopes, arg.who)
	}
	all := slices.Concat(p.candidates, slices.Collect(maps.Values(p.setupFunctions)))
	if p.reference != nil {
		all = append(all, p.reference)
	}
	for _, who := range scopes {
		if who != "" && !slices.ContainsFunc(all, func(c *candidate) bool { return c.isNamed(who) }) {
			return fmt.Errorf("a flag is for %s alone, which is none of the files or kernels; name one, such as %s", who, all[0].file)
		}
	}
	taken := func(arg argument, pointersOnly bool) bool {
		return slices.ContainsFunc(all, func(c *candidate) bool {
			// What did not compile may have had such a parameter.
			return c.unit.Err != nil && c.file != p.runnable[0].file || slices.ContainsFunc(slices.Concat(c.slots, c.variableSlots()), func(s slot) bool {
				_, found := s.find([]argument{arg})
				return found && (!pointersOnly || s.class() == pointer && s.variable == nil)
			})
		})
	}
	signature := p.runnable[0].kernel.Signature()
	for _, arg := range args {
		if !taken(arg, false) && !s.mentions(arg.name) {
			return fmt.Errorf("--arg %s: there is no such parameter in %s; choose from %s", arg.name, signature, p.runnable[0].slotNames())
		}
	}
	for _, arg := range s.expected {
		if !taken(arg, true) {
			return fmt.Errorf("--expect %s: there is no such pointer in %s; name the one that holds the output", arg.name, signature)
		}
	}
	return nil
}

// mentions reports whether an expression or a Python reference may use a name, which then need not be
// a parameter's.
func (s *Sweep) mentions(name string) bool {
	texts := slices.Concat(s.Sizes, s.Blocks, s.Grids, s.Shareds, []string{s.Bytes, s.Flops})
	for _, arg := range s.problems[0].args {
		if !strings.HasPrefix(arg.text, "@") {
			texts = append(texts, arg.text)
		}
	}
	return slices.Contains(s.ReferenceParams, name) ||
		slices.ContainsFunc(s.conditions, func(c *expr.Condition) bool { return slices.Contains(c.Names(), name) }) ||
		slices.ContainsFunc(texts, func(text string) bool {
			return slices.ContainsFunc(expr.Names(text), func(found string) bool {
				return found == name || slices.Contains(strings.Split(found, "x"), name) // as in wxh
			})
		})
}
