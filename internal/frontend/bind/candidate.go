package bind

// candidate is an entry, with a slot for each value that it takes.
type candidate struct {
	*Entry
	identity
	slots   []slot
	renamed []string // the slots that were matched by position
}

// newCandidate returns nil for a nil entry.
func newCandidate(e *Entry) *candidate {
	if e == nil {
		return nil
	}
	id := identity{e.File, e.Typed, e.Name, e.isOnlyBaseline()}
	return &candidate{Entry: e, identity: id, slots: slotsOf(e.Params)}
}

// candidatesOf also returns one for each --setup function, which several entries may share.
func candidatesOf(entries []*Entry) (all []*candidate, setups map[*Entry]*candidate) {
	setups = map[*Entry]*candidate{}
	for _, e := range entries {
		all = append(all, newCandidate(e))
		if e.Setup != nil && setups[e.Setup] == nil {
			setups[e.Setup] = newCandidate(e.Setup)
		}
	}
	return all, setups
}

func (c *candidate) isFunction() bool { return c.Kernel == nil }
