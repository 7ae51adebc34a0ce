package bind

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"cudakit/internal/base/abi"
)

// slot is one thing that takes a value: a parameter, or a member of a struct passed by value.
type slot struct {
	name  string // "n", "p.rows" or "p.shape[0]"
	param int
	// variable is set, and param is not, for a __constant__ or __device__ variable.
	variable *abi.Variable
	offset   int64 // within the parameter or the variable
	t        *abi.Type

	// peer numbers the slots that mean the same in all the kernels compared. The first kernel's are
	// numbered by position.
	peer int
	// names are those of its peers, its own first. A flag may use any.
	names []string
}

func slotsOf(params []abi.Param) (slots []slot) {
	for i, param := range params {
		if param.Type.Kind == abi.Stream || param.Type.Kind == abi.BlasHandle {
			continue // the frontend supplies these
		}
		walk(param.Name, 0, param.Type, func(name string, offset int64, t *abi.Type) {
			slots = append(slots, slot{name: name, param: i, offset: offset, t: t, peer: len(slots), names: []string{name}})
		})
	}
	return slots
}

// walk visits the members of a type that have none themselves.
func walk(name string, offset int64, t *abi.Type, visit func(name string, offset int64, t *abi.Type)) {
	switch t.Kind {
	case abi.Struct:
		for _, field := range t.Fields {
			walk(strings.TrimSuffix(name+"."+field.Name, "."), offset+field.Offset, field.Type, visit)
		}
	case abi.Array:
		for i := range t.Len {
			walk(fmt.Sprintf("%s[%d]", name, i), offset+i*t.Elem.Size, t.Elem, visit)
		}
	default:
		visit(name, offset, t)
	}
}

type class int

const (
	pointer class = iota
	integer
	floating
	opaque
)

func (s slot) class() class {
	switch {
	case s.t.Kind == abi.Pointer:
		return pointer
	case s.t.Kind != abi.Scalar:
		return opaque
	case s.t.Scalar.IsFloat():
		return floating
	}
	return integer
}

// find returns the argument for the slot. A number may also get its value from the nearest struct or
// array around it, so that v=0 sets v.x and v.y.
func (s slot) find(args []argument) (argument, bool) {
	for _, name := range s.names {
		for name != "" {
			if i := slices.IndexFunc(args, func(arg argument) bool { return arg.name == name }); i >= 0 {
				return args[i], true
			}
			if s.class() == pointer {
				break
			}
			name = name[:max(0, strings.LastIndexAny(name, ".["))]
		}
	}
	return argument{}, false
}

// isAmong reports whether one of the names is the slot's, or a peer's.
func (s slot) isAmong(names []string) bool {
	return slices.ContainsFunc(s.names, func(name string) bool { return slices.Contains(names, name) })
}

// namedPeer is the peer of a slot that is matched by its name alone. It is also the stream of its random values.
func namedPeer(name string) int { return 1<<20 + int(crc32.ChecksumIEEE([]byte(name))>>4) }

// matchSlots finds the peers of every candidate's slots among the first's.
func matchSlots(all, references, setups []*candidate) {
	first, helpers := all[0].slots, len(all)
	all = slices.Concat(all, references, setups)
	for n, c := range all {
		for i := range c.slots {
			if n >= helpers {
				c.slots[i].peer = namedPeer(c.slots[i].name)
			} else if n > 0 {
				c.slots[i].peer = len(first) + i
			}
		}
		for kind := range opaque {
			if n > 0 {
				c.match(first, kind, !slices.Contains(setups, c))
			}
		}
	}
	names := make([][]string, len(first))
	forEachPeer := func(do func(*slot)) {
		for _, c := range all {
			for i := range c.slots {
				if c.slots[i].peer < len(first) {
					do(&c.slots[i])
				}
			}
		}
	}
	forEachPeer(func(s *slot) {
		if !slices.Contains(names[s.peer], s.name) {
			names[s.peer] = append(names[s.peer], s.name)
		}
	})
	forEachPeer(func(s *slot) { s.names = append(s.names, names[s.peer]...) })
}

// match pairs the slots of one class by name, and the rest by position. Numbers are paired so only
// if as many are left on each side: (w, h) is not another spelling of (n).
func (c *candidate) match(first []slot, kind class, byPosition bool) {
	theirs := slices.DeleteFunc(slices.Clone(first), func(s slot) bool { return s.class() != kind })
	var ours []*slot
	for i := range c.slots {
		s := &c.slots[i]
		if s.class() != kind {
			continue
		}
		if at := slices.IndexFunc(theirs, func(other slot) bool { return other.name == s.name }); at >= 0 {
			s.peer = theirs[at].peer
			theirs = slices.Delete(theirs, at, at+1)
		} else if !slices.ContainsFunc(c.variableSlots(), func(v slot) bool { return v.name == s.name }) {
			ours = append(ours, s)
		}
	}
	if !byPosition || kind != pointer && len(ours) != len(theirs) {
		return
	}
	// Where both sides mark as many inputs const, an input is not paired with an output.
	var ourInputs, theirInputs int
	for _, s := range ours {
		ourInputs += s.constRank()
	}
	for _, s := range theirs {
		theirInputs += s.constRank()
	}
	if ourInputs == theirInputs {
		slices.SortStableFunc(ours, func(a, b *slot) int { return b.constRank() - a.constRank() })
		slices.SortStableFunc(theirs, func(a, b slot) int { return b.constRank() - a.constRank() })
	}
	for i, s := range ours[:min(len(ours), len(theirs))] {
		s.peer = theirs[i].peer
		c.renamed = append(c.renamed, s.name+" for "+theirs[i].name)
	}
}

// isConst reports whether the slot points to const, or is a variable, which only ever gets a copy.
func (s slot) isConst() bool {
	if s.variable != nil || s.class() != pointer {
		return s.variable != nil
	}
	t := s.t.Elem
	for t.Kind == abi.Array && !t.Const {
		t = t.Elem
	}
	return t.Const
}

func (s slot) constRank() int {
	if s.isConst() {
		return 1
	}
	return 0
}
