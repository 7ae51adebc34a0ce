package record

import (
	"slices"

	"cudakit/internal/base/failure"
)

// CompareOptions set how strict the gate is.
type CompareOptions struct {
	MaxSlowdown           float64 // a fraction: 0.05 lets a case be 5% slower
	Strict                bool    // inconclusive cases fail too, and so do those that went from ok to skipped
	AllowChangedOutput    bool    // a changed output with no reference is a warning, not a failure
	AllowDifferentDevices bool
	// Interleaved means that the two sides took their rounds in turn, in one process.
	Interleaved bool
}

// Comparison is the verdict on every case of two records.
type Comparison struct {
	Old         Origin             `json:"old"`
	New         Origin             `json:"new"`
	MaxSlowdown float64            `json:"max_slowdown"`
	Strict      bool               `json:"strict"`
	Passed      bool               `json:"passed"` // Err is nil
	Judged      bool               `json:"judged"` // some case is faster, slower or the same, or fails on a changed output
	Cases       List[ComparedCase] `json:"cases"`
	// Notes say what else changed between the records.
	Notes List[string] `json:"notes"`
	// Warnings are those of the two runs as a whole.
	Warnings List[string] `json:"warnings"`
}

// Origin says where one side of a comparison came from.
type Origin struct {
	Backend string       `json:"backend"`
	Host    string       `json:"host"`
	Created string       `json:"created"`
	Version string       `json:"version"`
	Devices List[string] `json:"devices"` // the models
}

// ComparedCase is one case of either record, or both.
type ComparedCase struct {
	Label      string `json:"label"`
	Case       string `json:"case,omitempty"` // its name in a suite file
	Experiment string `json:"experiment,omitempty"`
	Kernel     string `json:"kernel"`
	Variant    string `json:"variant"`
	Params     Params `json:"params"`
	Cache      string `json:"cache"`
	Device     int    `json:"device"` // in the new record, unless the case is missing from it

	Verdict Change   `json:"verdict"`
	Reason  string   `json:"reason,omitempty"`
	OldUS   *float64 `json:"old_us"`
	NewUS   *float64 `json:"new_us"`
	// Ratio is the new time over the old, so above 1 is slower.
	Ratio    *float64  `json:"ratio"`
	Interval *Interval `json:"interval"`
	Fails    bool      `json:"fails"` // this case fails the gate
	// OutputChanged means that an output with no reference changed beyond rounding.
	OutputChanged bool         `json:"output_changed,omitempty"`
	Wrong         bool         `json:"wrong"` // the new result is wrong, or its changed output was not allowed
	Warnings      List[string] `json:"warnings"`
	// OldIsReference means that the case has no reference but its old version, which it matches.
	OldIsReference bool `json:"old_is_reference,omitempty"`
	// Measurements is how often `test` timed the case, if more than once. The times are the last.
	Measurements int `json:"measurements,omitempty"`
}

// Key is the Key of the result that was judged.
func (c *ComparedCase) Key() string {
	return Result{Case: c.Case, Experiment: c.Experiment, Kernel: c.Kernel, Variant: c.Variant, Params: c.Params, Cache: c.Cache, Device: c.Device}.Key()
}

// Compare judges every case of after against the same case of before. Its error means that the
// records cannot be compared; the gate's own outcome is Comparison.Err.
func Compare(before, after *Record, o CompareOptions) (*Comparison, error) {
	if Finite(o.MaxSlowdown) == nil || o.MaxSlowdown < 0 {
		return nil, failure.Input.Errorf("a slowdown limit of %g%% makes no sense; give one such as 5%%", 100*o.MaxSlowdown)
	}
	if len(before.Results)+len(after.Results) == 0 {
		return nil, failure.Input.Errorf("neither record has a result to compare; save both with `cudakit bench --save`")
	}
	devices := matchDevices(before, after)
	c := &Comparison{Old: originOf(before), New: originOf(after), MaxSlowdown: o.MaxSlowdown, Strict: o.Strict}
	if difference := hardwareDifference(before, after, devices); difference != "" {
		if !o.AllowDifferentDevices {
			return nil, failure.Input.Errorf("%s; pass --allow-different-devices to compare them anyway", difference)
		}
		c.Notes = append(c.Notes, difference)
	}
	pairs := pairResults(before.Results, after.Results, devices)
	c.Notes = append(c.Notes, setupChanges(before, after, devices, pairs)...)
	c.Warnings = sideWarnings(before.Warnings.Texts(), after.Warnings.Texts())
	added := addedCaches(pairs)
	for _, p := range pairs {
		old, now := side{p.before, before}, side{p.after, after}
		one := judge(old, now, o)
		if old.passed() && now.passed() {
			if note := one.judgeOutputs(old, now, o); note != "" {
				c.Notes = appendNew(c.Notes, note)
			}
		}
		if p.after == nil && one.Verdict == ChangeMissing {
			if cache, found := added[keyWithoutCache(*p.before)]; found && cache != p.before.Cache {
				one.Reason = otherCache
			}
		}
		c.Cases = append(c.Cases, one)
	}
	c.Judged = c.has(func(one ComparedCase) bool {
		return slices.Contains([]Change{ChangeFaster, ChangeSlower, ChangeSame}, one.Verdict) || one.Wrong && one.OutputChanged
	})
	if !c.Judged {
		c.Warnings = append(c.Warnings, c.WhyUnjudged())
	}
	c.Passed = c.Err() == nil
	return c, nil
}

// addedCaches gives the cache of each case that only the new record has, by keyWithoutCache.
func addedCaches(pairs []pair[Result]) map[string]string {
	added := map[string]string{}
	for _, p := range pairs {
		if p.before == nil {
			added[keyWithoutCache(*p.after)] = p.after.Cache
		}
	}
	return added
}

func keyWithoutCache(r Result) string {
	r.Cache = ""
	return r.CaseKey()
}

func originOf(r *Record) Origin {
	origin := Origin{Backend: r.Backend, Host: r.Host, Created: r.Created, Version: r.Tool.Version}
	for _, device := range r.Devices {
		origin.Devices = appendNew(origin.Devices, device.Name)
	}
	return origin
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// sideWarnings merges two lists of warnings, saying which side has one unless both do.
func sideWarnings(before, after []string) []string {
	var merged []string
	for _, warning := range before {
		if !slices.Contains(after, warning) {
			warning = "old: " + warning
		}
		merged = append(merged, warning)
	}
	for _, warning := range after {
		if !slices.Contains(before, warning) {
			merged = append(merged, "new: "+warning)
		}
	}
	return merged
}
