package source

import (
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/dtype"
	"cudakit/internal/expr"
	"cudakit/internal/launch"
	"cudakit/internal/npy"
	"cudakit/internal/nvcc"
	"cudakit/internal/record"
	"cudakit/internal/workload"
)

// Site is what planning needs of a device and of the disk.
type Site struct {
	Load      func(cubinPath, symbol string) (*launch.Kernel, error)
	OpenArray func(path string, rawType dtype.Type) (*npy.File, error)
}

// contender is one kernel of one unit.
type contender struct {
	identity
	unit    Unit
	kernel  nvcc.Kernel
	loaded  *launch.Kernel
	slots   []slot
	renamed []string // the slots that were matched by position
}

// Plan returns a group of cases for each choice of inputs. It launches nothing.
func (s *Sweep) Plan(units []Unit, site Site) (groups [][]*workload.Case, err error) {
	contenders, err := contendersOf(units)
	if err != nil {
		return nil, err
	}
	if err := s.checkNames(contenders); err != nil {
		return nil, err
	}
	planned := map[string]bool{}
	for _, p := range s.problems {
		bindings, err := s.bindAll(p, contenders, site)
		if err != nil {
			return nil, err
		}
		// A case that is spelled twice, as by --n 1024,2^10, runs once.
		bindings = slices.DeleteFunc(bindings, func(b *binding) bool {
			key := record.Result{Kernel: b.compiled, Variant: b.unit.Label, Params: b.params}.CaseKey()
			defer func() { planned[key] = true }()
			return planned[key]
		})
		if len(bindings) > 0 {
			groups = append(groups, casesOf(bindings))
		}
	}
	// Loading comes last, as it needs a context and a bad flag should not wait for one.
	for _, c := range contenders {
		if c.loaded, err = site.Load(c.unit.CubinPath, c.kernel.Symbol); err != nil {
			return nil, err
		}
		c.loaded.Kernel, c.loaded.Instantiation = c.compiled, c.compiled
	}
	return groups, nil
}

func contendersOf(units []Unit) (all []*contender, err error) {
	for _, u := range units {
		if err := u.requireChoice(); err != nil {
			return nil, err
		}
		for i, k := range u.Kernels {
			c := &contender{identity: identity{file: u.Request.Path, compiled: u.nameOf(k)}, unit: u, kernel: k, slots: slotsOf(k)}
			if i < len(u.Request.Kernels) {
				c.typed = u.Request.Kernels[i]
			}
			all = append(all, c)
		}
	}
	matchSlots(all)
	return all, nil
}

func (s *Sweep) bindAll(p problem, contenders []*contender, site Site) (all []*binding, err error) {
	for _, c := range contenders {
		for _, choice := range s.launchesOf(c.identity) {
			b := &binding{contender: c, sweep: s, site: site, problem: p, choice: choice}
			if len(all) > 0 {
				b.first = all[0]
			}
			if err := b.bind(); err != nil {
				if len(contenders) > 1 {
					err = fmt.Errorf("%s: %w", c.unit.Label, err)
				}
				return nil, err
			}
			all = append(all, b)
		}
	}
	return all, nil
}

func casesOf(bindings []*binding) []*workload.Case {
	shared := &comparison{alone: len(bindings) == 1}
	cases := make([]*workload.Case, len(bindings))
	for i, b := range bindings {
		judge := &judge{binding: b, comparison: shared}
		cases[i] = &workload.Case{
			Kernel: b.compiled, Variant: b.unit.Label, Params: b.params,
			Buffers: b.buffers(), Steps: b.steps, Bytes: b.bytes, Flops: b.flops, Notes: b.notes,
			Probe: judge.probe, AfterCheck: []workload.Hook{judge.afterCheck},
		}
	}
	return cases
}

// checkNames refuses a flag that would apply to nothing, which is most likely a slip.
func (s *Sweep) checkNames(contenders []*contender) error {
	args := s.problems[0].args
	var scopes []string
	for _, c := range slices.Concat(s.blocks, s.grids, s.shareds) {
		scopes = append(scopes, c.who)
	}
	for _, arg := range slices.Concat(args, s.expected) {
		scopes = append(scopes, arg.who)
	}
	for _, who := range scopes {
		if who != "" && !slices.ContainsFunc(contenders, func(c *contender) bool { return c.answersTo(who) }) {
			return fmt.Errorf("a flag is for %s alone, which is none of the files or kernels; name one, such as %s", who, contenders[0].file)
		}
	}
	taken := func(arg argument, pointersOnly bool) bool {
		return slices.ContainsFunc(contenders, func(c *contender) bool {
			return slices.ContainsFunc(c.slots, func(s slot) bool {
				_, found := s.find([]argument{arg})
				return found && (!pointersOnly || s.class() == pointer)
			})
		})
	}
	signature := contenders[0].kernel.Signature()
	for _, arg := range args {
		if !taken(arg, false) && !s.mentions(arg.name) {
			return fmt.Errorf("--arg %s: there is no such parameter in %s; choose from %s", arg.name, signature, contenders[0].slotNames())
		}
	}
	for _, arg := range s.expected {
		if !taken(arg, true) {
			return fmt.Errorf("--expect %s: there is no such pointer in %s; name the one that holds the output", arg.name, signature)
		}
	}
	return nil
}

// mentions reports whether an expression uses a name, which then need not be a parameter's.
func (s *Sweep) mentions(name string) bool {
	texts := slices.Concat(s.Sizes, s.Blocks, s.Grids, s.Shareds, []string{s.Bytes, s.Flops})
	for _, arg := range s.problems[0].args {
		if !strings.HasPrefix(arg.text, "@") {
			texts = append(texts, arg.text)
		}
	}
	return slices.ContainsFunc(texts, func(text string) bool {
		return slices.ContainsFunc(expr.Names(text), func(found string) bool {
			return found == name || slices.Contains(strings.Split(found, "x"), name) // as in wxh
		})
	})
}

func (c *contender) slotNames() string {
	const most = 24
	var names []string
	for _, s := range c.slots[:min(len(c.slots), most)] {
		names = append(names, s.name)
	}
	return strings.Join(names, ", ")
}
