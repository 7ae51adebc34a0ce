package explain

import (
	"cudakit/internal/result/record"
	"cudakit/internal/toolkit/ncu"
	"cudakit/internal/toolkit/nvcc"
)

// FromSaved explains a result by the two pages that ncu printed for it.
func FromSaved(r *record.Result, s Subject, launches, instructions string, listing nvcc.Listing) {
	counted := ncu.ParseLaunches(launches)
	ncu.AddInstructions(counted, instructions)
	conclude(r, s, evidence{profiles: profilesOf(counted), listing: listing})
}
