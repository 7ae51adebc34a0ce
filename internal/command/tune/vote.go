package tune

import (
	"math"
	"slices"

	"cudakit/internal/frontend"
	"cudakit/internal/result/record"
)

// An output that has no reference should still be the same in every setting. Settings whose
// fingerprints agree form a class, and the majority vote takes the largest class to be right.

// vote holds the classes at one size.
type vote struct {
	classes []*outputClass
	classOf map[*entry]*outputClass
	winner  *outputClass // nil if there is none
	counted bool         // winner is up to date
	// hasPlain means that some setting with every --try-flag off has voted. Those with one on then have no
	// vote: they are half of all settings, and could tie it.
	hasPlain bool
}

// outputClass is the settings whose outputs agree.
type outputClass struct {
	outputs []record.Fingerprint // of its first setting
	size    int                  // of those that have a vote
}

func (h *history) recount() {
	h.votes = make([]vote, len(h.tuning.Sizes))
	for _, e := range h.entries {
		h.addVotes(e)
	}
}

func (h *history) addVotes(e *entry) {
	for size, r := range e.results {
		if r != nil && len(r.Fingerprints) > 0 {
			h.votes[size].add(e, r.Fingerprints, !h.triesFlag(e))
		}
	}
}

// triesFlag reports whether a setting has a --try-flag on.
func (h *history) triesFlag(e *entry) bool {
	for i, p := range h.tuning.Parameters {
		if _, isTried := frontend.TriedFlag(p.Flag); isTried && p.Values[e.point[i]] == frontend.FlagOn {
			return true
		}
	}
	return false
}

func (v *vote) add(e *entry, outputs []record.Fingerprint, isPlain bool) {
	i := slices.IndexFunc(v.classes, func(c *outputClass) bool { return slices.EqualFunc(c.outputs, outputs, agree) })
	if i < 0 {
		i, v.classes = len(v.classes), append(v.classes, &outputClass{outputs: outputs})
	}
	if v.classOf == nil {
		v.classOf = map[*entry]*outputClass{}
	}
	if isPlain && !v.hasPlain {
		v.hasPlain = true
		for _, c := range v.classes {
			c.size = 0
		}
	}
	if isPlain || !v.hasPlain {
		v.classes[i].size++
	}
	v.classOf[e], v.counted = v.classes[i], false
}

func agree(a, b record.Fingerprint) bool {
	return a.ChangeFrom(&b) == "" && (a.DType != b.DType || !leavesMore(a, b) && !leavesMore(b, a))
}

// leavesMore reports whether a leaves clearly more elements unwritten than b. A few look unwritten by
// chance, when a kernel writes the value that they already had.
func leavesMore(a, b record.Fingerprint) bool {
	return float64(a.Unwritten-b.Unwritten) > 4*math.Sqrt(float64(a.Unwritten+b.Unwritten))
}

// majority returns nil if the vote is tied, or if it goes to a class that looks broken.
func (v *vote) majority() *outputClass {
	if v.counted {
		return v.winner
	}
	v.winner, v.counted = nil, true
	largest, tied := 0, false
	for _, c := range v.classes {
		largest = max(largest, c.size)
	}
	for _, c := range v.plausibleClasses() {
		if v.winner == nil || c.size > v.winner.size {
			v.winner, tied = c, false
		} else if c.size == v.winner.size {
			tied = true
		}
	}
	// A class may beat a larger one that looks broken, unless it is a single setting or under a quarter of the size.
	if v.winner != nil && (tied || v.winner.size < largest && (v.winner.size == 1 || 4*v.winner.size < largest)) {
		v.winner = nil
	}
	return v.winner
}

// plausibleClasses leaves out the usual ways in which many settings go wrong alike: a part of the output left
// unwritten, the same value everywhere, or NaNs, where some other setting has no such flaw.
func (v *vote) plausibleClasses() []*outputClass {
	fullest, varied, finite := map[string]record.Fingerprint{}, map[string]bool{}, map[string]bool{}
	for _, c := range v.classes {
		for _, f := range c.outputs {
			if f.Unwritten > f.Count/100 {
				continue
			}
			if known, found := fullest[f.Buffer]; !found || f.Unwritten < known.Unwritten {
				fullest[f.Buffer] = f
			}
			varied[f.Buffer], finite[f.Buffer] = varied[f.Buffer] || !f.Constant, finite[f.Buffer] || f.NonFinite == 0 && !f.Constant
		}
	}
	return slices.DeleteFunc(slices.Clone(v.classes), func(c *outputClass) bool {
		return slices.ContainsFunc(c.outputs, func(f record.Fingerprint) bool {
			full, found := fullest[f.Buffer]
			return found && leavesMore(f, full) || f.Constant && varied[f.Buffer] || f.NonFinite > 0 && finite[f.Buffer]
		})
	})
}

// isOutvoted is false where nothing was voted on, or nothing has won.
func (v *vote) isOutvoted(e *entry) bool {
	return v.classOf[e] != nil && v.majority() != nil && v.classOf[e] != v.majority()
}

func (v *vote) isUndecided() bool { return len(v.classes) > 0 && v.majority() == nil }

// isCandidate is true of a setting that nothing has shown to be wrong so far.
func (h *history) isCandidate(e *entry) bool {
	for size := range h.votes {
		if h.votes[size].isOutvoted(e) {
			return false
		}
	}
	return !e.isWrong()
}

// mayWin also needs every vote to be decided.
func (h *history) mayWin(e *entry) bool { return h.isCandidate(e) && h.undecidedSize() < 0 }

// undecidedSize returns -1 if there is none.
func (h *history) undecidedSize() int {
	for size := range h.votes {
		if h.votes[size].isUndecided() {
			return size
		}
	}
	return -1
}
