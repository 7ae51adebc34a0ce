package record

import "slices"

// CodeUnfinished is the warning of a record that is Unfinished.
const CodeUnfinished Code = "unfinished"

// Finished reports whether the run came to its end, with every case passed, failed or skipped. Releases
// that had no Unfinished key are judged by their results.
func (r *Record) Finished() bool {
	wasNotRun := func(result Result) bool { return result.Status == NotRun }
	return !r.Unfinished && (r.Tuning == nil || r.Tuning.Finished) && !slices.ContainsFunc(r.Results, wasNotRun)
}
