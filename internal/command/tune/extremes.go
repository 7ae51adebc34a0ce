package tune

import (
	"math"
	"slices"
)

// extremes are the fastest and the slowest candidate at one size. Every batch asks for them, so they are
// kept up to date as settings are added: ranking all each time would make a search quadratic.
type extremes struct {
	fastest, slowest *entry
	// covered is how many entries have been looked at. The extremes must be found again if a vote's
	// majority is no longer the one in majorities.
	covered    int
	majorities []*outputClass
}

// extremesAt returns nil, nil if no candidate has a time.
func (h *history) extremesAt(size int) (fastest, slowest *entry) {
	var majorities []*outputClass
	for i := range h.votes {
		majorities = append(majorities, h.votes[i].majority())
	}
	x := h.extremes[size]
	if !slices.Equal(x.majorities, majorities) {
		x = extremes{majorities: majorities}
	}
	for _, e := range h.entries[x.covered:] {
		time := e.timeAt(size)
		if math.IsNaN(time) || !h.isCandidate(e) {
			continue
		}
		if x.fastest == nil || time < x.fastest.timeAt(size) {
			x.fastest = e
		}
		if x.slowest == nil || time > x.slowest.timeAt(size) {
			x.slowest = e
		}
	}
	x.covered = len(h.entries)
	h.extremes[size] = x
	return x.fastest, x.slowest
}
