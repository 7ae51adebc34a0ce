package record

import "slices"

// Change is what became of a case between two records.
type Change string

// The verdicts of a comparison.
const (
	ChangeFaster       Change = "faster"
	ChangeSlower       Change = "slower"
	ChangeSame         Change = "same"
	ChangeInconclusive Change = "inconclusive"
	ChangeMissing      Change = "missing"
	ChangeNew          Change = "new"
	ChangeFailed       Change = "failed"
	ChangeSkipped      Change = "skipped"
)

// Comparison is the verdict on every case of two records.
type Comparison struct {
	Old         Origin             `json:"old"`
	New         Origin             `json:"new"`
	MaxSlowdown float64            `json:"max_slowdown"`
	Strict      bool               `json:"strict"`
	Passed      bool               `json:"passed"` // the exit code is 0
	Judged      bool               `json:"judged"` // some case is faster, slower or the same, or fails on a changed output
	Cases       List[ComparedCase] `json:"cases"`
	// Reason says why the gate did not pass, or why it judged nothing.
	Reason string `json:"reason,omitempty"`
	// Notes say what else changed between the records.
	Notes List[string] `json:"notes"`
	// Warnings are those of the two runs as a whole.
	Warnings List[string] `json:"warnings"`
}

// Inconclusive reports whether all that kept the gate from passing is what it could not judge.
func (c *Comparison) Inconclusive() bool {
	return !c.Passed && !c.Strict && !slices.ContainsFunc(c.Cases, func(one ComparedCase) bool { return one.Fails })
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
	// InDoubt means that it could not be judged and may hide a regression, which keeps the gate from passing.
	InDoubt bool `json:"in_doubt,omitempty"`
	// Exempt means that a run may pass with nothing compared, as far as this case goes.
	Exempt bool `json:"-"`
	// OutputChanged means that an output with no reference changed beyond rounding.
	OutputChanged bool         `json:"output_changed,omitempty"`
	Wrong         bool         `json:"wrong"` // the new result is wrong, or its changed output was not allowed
	Warnings      List[string] `json:"warnings"`
	// OldIsReference means that the case has no reference but its old version, which it matches.
	OldIsReference bool `json:"old_is_reference,omitempty"`
	// SharedFiles are those that both versions were built from, as the commit does not have them.
	SharedFiles []string `json:"shared_files,omitempty"`
	// Measurements is how often `test` timed the case, if more than once. The times are the last.
	Measurements int `json:"measurements,omitempty"`
}

// Key is the Key of the result that was judged.
func (c *ComparedCase) Key() string {
	return Result{Case: c.Case, Experiment: c.Experiment, Kernel: c.Kernel, Variant: c.Variant, Params: c.Params, Cache: c.Cache, Device: c.Device}.Key()
}

// MayBeSlower reports whether the case is inconclusive with a ratio past the limit.
func (c *ComparedCase) MayBeSlower(maxSlowdown float64) bool {
	return c.Verdict == ChangeInconclusive && c.Ratio != nil && *c.Ratio > 1+maxSlowdown
}
