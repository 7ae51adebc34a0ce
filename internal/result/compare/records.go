package compare

import (
	"cmp"
	"slices"

	"cudakit/internal/base/failure"
	"cudakit/internal/result/record"
)

// Records judges every case of after against the same case of before. The error is that of Gate.Conclude. With
// a nil comparison, it means that the records cannot be compared.
func Records(before, after *record.Record, o Options) (*record.Comparison, error) {
	if len(before.Results)+len(after.Results) == 0 {
		return nil, failure.Input.Errorf("neither record has a result to compare; save both with `cudakit bench --save`")
	}
	g, err := New(before, after, o)
	if err != nil {
		return nil, err
	}
	// A reference's time is not the user's doing, and alone would let a run pass that compared no kernel.
	isReference := func(p Pair) bool { return cmp.Or(p.New, p.Old).Role == record.RoleReference }
	pairs := slices.DeleteFunc(g.Pair(before.Results, after.Results), isReference)
	addedCaches := map[string]string{}
	for _, p := range pairs {
		if p.Old == nil {
			addedCaches[keyWithoutCache(*p.New)] = p.New.Cache
		}
	}
	var cases []record.ComparedCase
	for _, p := range pairs {
		c, none := g.Judge(p, o), &record.Result{}
		c.Warnings = append(sideWarnings(cmp.Or(p.Old, none).Warnings, cmp.Or(p.New, none).Warnings), c.Warnings...)
		if p.New == nil && c.Verdict == record.ChangeMissing {
			if cache, found := addedCaches[keyWithoutCache(*p.Old)]; found && cache != p.Old.Cache {
				c.Reason = "measured with another --cache in the new record; measure both records with the same --cache"
			}
		}
		cases = append(cases, c)
	}
	g.noteMethodChanges()
	return g.Conclude(cases, sideWarnings(before.Warnings, after.Warnings))
}

func keyWithoutCache(r record.Result) string {
	r.Cache = ""
	return r.CaseKey()
}

// sideWarnings merges two lists of warnings, saying which side has one unless both do.
func sideWarnings(before, after record.Notes) (merged []string) {
	old, now := before.Texts(), after.Texts()
	for _, warning := range old {
		if !slices.Contains(now, warning) {
			warning = "old: " + warning
		}
		merged = append(merged, warning)
	}
	for _, warning := range now {
		if !slices.Contains(old, warning) {
			merged = append(merged, "new: "+warning)
		}
	}
	return merged
}
