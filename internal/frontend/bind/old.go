package bind

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend"
	"cudakit/internal/result/record"
)

// Old is an earlier version of a Program.
type Old struct {
	*frontend.Version
	Program *Program
	// Err, if there is no Program, becomes the error of its cases.
	Err error
}

// join returns a group's cases, each beside its old version if it has one. The old comes first if it is
// to be the reference.
func (o *Old) join(present *plan, inputs problem, g group) (all []*workload.Case) {
	old, err := o.cases(present, inputs, g.first)
	partners := pairVersions(g.Cases, old)
	for _, c := range g.Cases {
		partner := partners[c]
		if err != nil {
			partner = &workload.Case{Role: record.RoleOld, Err: err, User: &workload.UserCode{Label: "the old " + c.Variant}}
		}
		if partner == nil {
			all = append(all, c)
			continue
		}
		o.makePartner(partner, c)
		if o.Apart {
			all = append(all, c, partner)
		} else {
			all = append(all, partner, c)
		}
	}

	first := slices.IndexFunc(all, func(c *workload.Case) bool { return c.Role == record.RoleOld && c.Err == nil })
	if first > 0 && !o.Apart { // an old version that can run must lead the group
		all = slices.Concat(all[first:first+2], all[:first], all[first+2:])
	}
	return all
}

// makePartner gives an old case the name of the present one, by which their results are paired.
func (o *Old) makePartner(old, present *workload.Case) {
	if old.Err != nil { // the snapshot's folder means nothing to the user
		old.Err = failure.KindOf(old.Err).Errorf("%s", strings.ReplaceAll(old.Err.Error(), o.Snapshot+"/", ""))
	} else if launchKey(old) != launchKey(present) {
		old.Notes.Add(record.CodeOldDiffers.Notef("compared with %s", old.User.Label))
	}
	old.Kernel, old.Variant, old.Params = present.Kernel, present.Variant, present.Params
	if o.Apart {
		old.Family = 1
	}
}

// cases binds the old kernels to the present inputs, with the guesses of the present first kernel.
func (o *Old) cases(present *plan, inputs problem, first *binding) ([]*workload.Case, error) {
	if o.Err != nil {
		return nil, o.Err
	}
	p := newPlan(present.host, o.Program, record.RoleOld)
	p.runnable, p.inputs = present.runnable, present.inputs
	leader := *present.runnable[0]
	leader.slots = slices.Clone(leader.slots) // a copy, since matchSlots adds the old parameters' names to them
	matchSlots(append([]*candidate{&leader}, p.candidates...), nil, slices.Collect(maps.Values(p.setups)))
	g, err := p.group(o.inputsFor(inputs, p.candidates), first)
	return g.Cases, err
}

// inputsFor adds the arguments that only the old version had. One that was renamed keeps the present value.
func (o *Old) inputsFor(inputs problem, candidates []*candidate) problem {
	given, before := inputs.args, o.Program.Sweep.problems[0]
	inputs.args, inputs.size = slices.Clone(given), cmp.Or(inputs.size, before.size)
	for _, arg := range before.args {
		if slices.ContainsFunc(given, func(other argument) bool { return other.name == arg.name && (other.who == "" || other.who == arg.who) }) {
			continue
		}
		for _, c := range candidates {
			for _, s := range c.slots {
				if renamed, found := s.find(given); found && s.name == arg.name && renamed.who == "" {
					arg.text = renamed.text
				}
			}
		}
		inputs.args = append(inputs.args, arg)
	}
	return inputs
}

func launchKey(c *workload.Case) string {
	return fmt.Sprintln(c.Kernel, c.Variant, c.Params["block"], c.Params["grid"], c.Params["shared"])
}

// pairVersions pairs the cases that are built and launched alike. The rest were edited, and are paired in
// order where as many are left on each side: first those of one kernel, and then any.
func pairVersions(present, old []*workload.Case) map[*workload.Case]*workload.Case {
	partners, taken := map[*workload.Case]*workload.Case{}, map[*workload.Case]bool{}
	byKernel, anyCase := func(c *workload.Case) string { return c.Kernel }, func(*workload.Case) string { return "" }
	for _, key := range []func(*workload.Case) string{launchKey, byKernel, anyCase} {
		left := func(cases []*workload.Case) map[string][]*workload.Case {
			byKey := map[string][]*workload.Case{}
			for _, c := range cases {
				if !taken[c] {
					byKey[key(c)] = append(byKey[key(c)], c)
				}
			}
			return byKey
		}
		theirs := left(old)
		for k, ours := range left(present) {
			for i := 0; i < len(ours) && len(ours) == len(theirs[k]); i++ {
				partners[ours[i]], taken[ours[i]], taken[theirs[k][i]] = theirs[k][i], true, true
			}
		}
	}
	return partners
}
