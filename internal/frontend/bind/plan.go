package bind

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cudakit/internal/frontend"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// plan holds what all the groups of a sweep share.
type plan struct {
	host       *frontend.Host
	sweep      *Sweep
	role       record.Role
	candidates []*candidate
	runnable   []*candidate // those of them that compiled
	setups     map[*Entry]*candidate
	references []*candidate
	inputs     Inputs // or nil
}

// group is the cases that share one choice of inputs.
type group struct {
	frontend.Group
	first *binding // whose guesses the others share
	// firstOfMacros has the first binding of each choice of macros.
	firstOfMacros []*binding
	// hasSetting means that --where has left more than a baseline.
	hasSetting bool
}

func newPlan(host *frontend.Host, program *Program, role record.Role) *plan {
	p := &plan{host: host, sweep: program.Sweep, role: role, inputs: program.Inputs}
	p.candidates, p.setups = candidatesOf(program.Entries)
	references, setups := candidatesOf(program.References)
	p.references = references
	maps.Copy(p.setups, setups)
	p.runnable = slices.DeleteFunc(slices.Clone(p.candidates), func(c *candidate) bool { return c.Err != nil })
	return p
}

// Plan returns a group for each choice of inputs. old may be nil. It launches nothing.
func Plan(host *frontend.Host, program *Program, old *Old) (groups []frontend.Group, err error) {
	p := newPlan(host, program, record.RoleCandidate)
	matchSlots(p.runnable, p.references, slices.Collect(maps.Values(p.setups)))
	if err := p.checkNames(program); err != nil {
		return nil, err
	}
	for _, inputs := range p.sweep.problems {
		g, err := p.group(inputs, nil)
		if err != nil {
			return nil, err
		}
		if old != nil {
			g.Cases = old.join(p, inputs, g)
		}
		if len(g.Cases) > 0 {
			groups = append(groups, g.Group)
		}
	}
	if len(groups) == 0 {
		return nil, frontend.ErrNoSetting
	}
	return groups, nil
}

// group binds every candidate. Their guesses are those of first or, if that is nil, of the first of them.
func (p *plan) group(inputs problem, first *binding) (group, error) {
	g := group{first: first}
	for _, c := range p.candidates {
		for _, choice := range p.sweep.launchChoices(c) {
			b := &binding{plan: p, candidate: c, problem: inputs, choice: choice, first: g.first}
			err := g.add(b)
			if err != nil && len(p.candidates) > 1 {
				err = fmt.Errorf("%s: %w", c.Variant, err)
			}
			if err != nil {
				return g, err
			}
		}
	}
	if !g.hasSetting {
		return group{first: first}, nil
	}
	if len(p.references) == 0 {
		return g, nil
	}

	for _, b := range g.firstOfMacros {
		reference, err := p.bindHelper(b.reference(), inputs, b)
		if err != nil {
			return g, fmt.Errorf("--reference: %w", err)
		}
		g.AddReference(b.Macros, &hostReference{binding: reference, setUpWith: b.referenceSetup.argumentsKey()})
	}
	if renamed := p.references[0].renamed; len(renamed) > 0 {
		g.Cases[0].Notes.Add(record.CodeMatchedByPosition.Notef("the reference's parameters are matched by position: %s", strings.Join(renamed, ", ")))
	}
	return g, nil
}

// reference returns the build of the reference for a case. There must be some.
func (b *binding) reference() *candidate {
	own := slices.IndexFunc(b.references, func(r *candidate) bool { return slices.Equal(r.Macros, b.Macros) })
	return b.references[max(0, own)]
}

// add binds b and adds its case, unless --where leaves it out. An entry that did not compile, or whose
// launch is impossible, gives a case that has failed. Any other error is a mistake in the flags.
func (g *group) add(b *binding) error {
	err := b.bind()
	switch {
	case !allow(b.conditions(), b.vars):
		return nil
	case err == nil:
		g.first = cmp.Or(g.first, b)
		if !slices.ContainsFunc(g.firstOfMacros, func(other *binding) bool { return slices.Equal(other.Macros, b.Macros) }) {
			g.firstOfMacros = append(g.firstOfMacros, b)
		}
		if err := b.checkConditionNames(); err != nil {
			return err
		}
		if b.setup, err = b.bindHelper(b.setups[b.Setup], b.problem, b); err != nil {
			return err
		}
		if len(b.references) > 0 {
			if b.referenceSetup, err = b.bindHelper(b.setups[b.reference().Setup], b.problem, b); err != nil {
				return err
			}
		}
	case b.Err != nil || launch.IsImpossible(err):
		b.err = cmp.Or(b.Err, err)
	default:
		return err
	}
	g.Cases = append(g.Cases, b.newCase())
	g.hasSetting = g.hasSetting || !b.isOnlyBaseline()
	return nil
}

// bindHelper binds a --setup or --reference function, which may be nil, to a case's inputs.
func (p *plan) bindHelper(c *candidate, inputs problem, first *binding) (*binding, error) {
	if c == nil {
		return nil, nil
	}
	b := &binding{plan: p, candidate: c, problem: inputs, first: first, helper: true}
	return b, b.bind()
}
