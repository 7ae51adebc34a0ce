package explain

import (
	"cudakit/internal/result/record"
	"cudakit/internal/toolkit/nvcc"
)

// FromSaved explains a result by the two pages that ncu printed for it.
func FromSaved(r *record.Result, s Subject, launches, instructions string, listing nvcc.Listing) {
	profiles := parseLaunches(launches)
	addInstructions(profiles, instructions)
	conclude(r, s, evidence{profiles: profiles, listing: listing})
}
