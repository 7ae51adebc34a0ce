package capture

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"

	"cudakit/internal/base/capturefile"
)

const (
	wordBytes = 8
	// nearBytes is how far outside an array a pointer may lie and still lead to it. Code that counts from 1, or
	// from a halo's edge, passes such a pointer.
	nearBytes = 256
)

// allocation is a range of addresses that the program has.
type allocation struct {
	capturefile.Region
	// Piece says that it is one of the mappings that a growing allocator lays end to end.
	Piece bool `json:"piece"`
	Host  bool `json:"host"`

	reached bool
}

// search finds the memory that a kernel can reach. Nothing says which bytes are pointers, so any aligned word
// that holds an address counts as one, as in a conservative garbage collector. A number that only looks like
// an address makes the capture larger, and no less right.
type search struct {
	all     []allocation // in order of address, and none overlapping
	waiting []*allocation
	bytes   int64 // of all that was reached on the device
}

// newSearch starts with the variables reached, since code needs no pointer to use them.
func newSearch(allocations []allocation, variables []capturefile.Region) *search {
	s := &search{}
	byAddress := func(a, b allocation) int { return cmp.Compare(a.Address, b.Address) }
	for _, a := range slices.SortedFunc(slices.Values(allocations), byAddress) {
		overlaps := func(v capturefile.Region) bool { return v.Address < a.End() && a.Address < v.End() }
		last := len(s.all) - 1
		switch {
		case slices.ContainsFunc(variables, overlaps):
		case last >= 0 && a.Piece && s.all[last].Piece && s.all[last].End() == a.Address && s.all[last].Host == a.Host:
			s.all[last].Size += a.Size
		default:
			s.all = append(s.all, a)
		}
	}
	for _, v := range variables {
		s.all = append(s.all, allocation{Region: v})
	}
	slices.SortFunc(s.all, byAddress)
	s.all = slices.CompactFunc(s.all, func(a, b allocation) bool { return a.Address == b.Address }) // aliases
	for i := range s.all {
		if s.all[i].Variable != "" {
			s.reach(&s.all[i])
		}
	}
	return s
}

func (s *search) reach(a *allocation) {
	if !a.reached && !a.Host {
		s.waiting = append(s.waiting, a)
		s.bytes += a.Size
	}
	a.reached = true
}

// followParams reaches what the parameters point to. A struct may be packed, so every offset is tried.
func (s *search) followParams(params []capturefile.Param) {
	for _, p := range params {
		for rest := p.Bytes; len(rest) >= wordBytes; rest = rest[1:] {
			s.targets(binary.LittleEndian.Uint64(rest), s.reach)
		}
	}
}

// follow reaches what the memory at an address points to.
func (s *search) follow(address uint64, data []byte) {
	s.scan(address, data, func(a *allocation) {
		a.AddressStored = true
		s.reach(a)
	})
}

// noteStored is follow for after the launch, when it is too late to reach more.
func (s *search) noteStored(address uint64, data []byte) {
	s.scan(address, data, func(a *allocation) { a.AddressStored = true })
}

func (s *search) scan(address uint64, data []byte, found func(*allocation)) {
	// One comparison turns away nearly every word.
	least := s.all[0].Address - nearBytes
	span := s.all[len(s.all)-1].End() + nearBytes - least
	for i := int(-address % wordBytes); i+wordBytes <= len(data); i += wordBytes {
		if word := binary.LittleEndian.Uint64(data[i:]); word-least <= span {
			s.targets(word, found)
		}
	}
}

// targets gives the allocation that holds an address or, if none does, those that are near it.
func (s *search) targets(address uint64, found func(*allocation)) {
	next := sort.Search(len(s.all), func(i int) bool { return s.all[i].Address > address })
	if next > 0 && address <= s.all[next-1].End()+nearBytes {
		found(&s.all[next-1])
		if address < s.all[next-1].End() {
			return
		}
	}
	if next < len(s.all) && s.all[next].Address-address <= nearBytes {
		found(&s.all[next])
	}
}

// next returns a region that was reached and has not been returned yet.
func (s *search) next() (region capturefile.Region, ok bool) {
	if len(s.waiting) == 0 {
		return region, false
	}
	region = s.waiting[0].Region
	s.waiting = s.waiting[1:]
	return region, true
}

// regions returns all that was reached on the device.
func (s *search) regions() (reached []capturefile.Region) {
	for _, a := range s.all {
		if a.reached && !a.Host {
			reached = append(reached, a.Region)
		}
	}
	return reached
}

func (s *search) reachedHost() bool {
	return slices.ContainsFunc(s.all, func(a allocation) bool { return a.reached && a.Host })
}
