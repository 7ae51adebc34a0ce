package explain

import (
	"cudakit/internal/result/record"
	"cudakit/internal/toolkit/ncu"
	"cudakit/internal/toolkit/nvcc"
)

// FromSaved explains a result by the pages that ncu printed for it.
func FromSaved(r *record.Result, s Subject, page func(name string) string, listing nvcc.Listing) {
	counted := ncu.ParseLaunches(page("launches"))
	ncu.AddTraffic(counted, page("traffic"))
	ncu.AddInstructions(counted, page("instructions"))
	conclude(r, s, evidence{profiles: profilesOf(counted), listings: []nvcc.Listing{listing}})
}
