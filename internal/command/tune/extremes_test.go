package tune

import (
	"math/rand/v2"
	"testing"

	"cudakit/internal/result/record"
)

// Two outputs are about as common as each other, so the majority keeps changing.
func TestExtremesAreTheEndsOfTheRanking(t *testing.T) {
	h, random := historyOf(&record.Record{Tuning: &record.Tuning{Sizes: []string{"n=1", "n=2"}}}), rand.New(rand.NewPCG(1, 2))
	for order := range 300 {
		e := h.newEntry(nil, order)
		for size := range e.results {
			e.results[size] = &record.Result{
				Status: record.OK, TimeUS: new(1 + random.Float64()), Trial: &record.Trial{},
				Fingerprints: []record.Fingerprint{{Hash: []string{"a", "b"}[random.IntN(2)]}},
			}
		}
		if order%7 == 0 {
			e.results[1] = nil
		}
		h.add(e)
		for _, size := range h.scopes() {
			var want [2]*entry
			if ranked := h.ranked(size, h.isCandidate); len(ranked) > 0 {
				want = [2]*entry{ranked[0], ranked[len(ranked)-1]}
			}
			if fastest, slowest := h.extremesAt(size); fastest != want[0] || slowest != want[1] {
				t.Fatalf("after %d settings, at size %d: got %v and %v, want %v and %v", order+1, size, fastest, slowest, want[0], want[1])
			}
		}
	}
}
