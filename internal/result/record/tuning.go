package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// Tuning is the outcome of a search. Its indexes are into Record.Results.
type Tuning struct {
	Parameters List[TunedParameter] `json:"parameters"`
	// Sizes names the inputs on which every setting is tried. The only one may have an empty name.
	Sizes List[string] `json:"sizes"`
	// Guided means that a model chose the settings, and Settings, unless nil, is how many there are.
	Guided   bool `json:"guided"`
	Settings *int `json:"settings"`
	Tried    int  `json:"tried"`
	// PassedOver counts the settings that failed, by the cause of the first failure of each.
	PassedOver map[Cause]int `json:"passed_over,omitempty"`
	// Finished is false in a record that was saved on the way.
	Finished bool    `json:"finished"`
	Seconds  float64 `json:"seconds"`
	// FilesSHA256 is a hash of the sources and the reference that the job names.
	FilesSHA256 string `json:"files_sha256"`
	// InputsSHA256 has one for each file that the search read, arrays and headers included.
	InputsSHA256 map[string]string `json:"inputs_sha256,omitempty"`

	// Best is the winner at the first size, and BestBySize the fastest setting at each. Any may be nil.
	Best       *int       `json:"best"`
	BestBySize List[*int] `json:"best_by_size"`
	// Top are the leaders, fastest first, and Shown is the most that it was to hold.
	Top   List[Leader] `json:"top"`
	Shown int          `json:"shown"`
	// First is the first setting that worked, and Gain its time over the winner's.
	First *int     `json:"first"`
	Gain  *float64 `json:"gain"`
	// Command times the winner alone. Like Record.Command, it lacks the program's name.
	Command []string `json:"command,omitempty"`
}

// TunedParameter is one of the things that a search chooses.
type TunedParameter struct {
	Name   string   `json:"name"`
	Flag   string   `json:"flag"` // such as "-D BX", "--arg chunk" or "--block"
	Values []string `json:"values"`
	// Effect is the share of the variation in time that it explains, from 0 to 1.
	Effect float64 `json:"effect"`
	// BestUS has the best time seen with each value, or nil.
	BestUS []*float64 `json:"best_us"`
}

// Leader is a setting that was timed again, with the full checks.
type Leader struct {
	// Results has one for each size, and TimeUS is the geometric mean of their times.
	Results []int   `json:"results"`
	TimeUS  float64 `json:"time_us"`
	// Ties means that it cannot be told from the winner, as which it is also marked.
	Ties bool `json:"ties"`
}

// Trial is a result's part in a search.
type Trial struct {
	// Setting has a value for each parameter, by its name.
	Setting map[string]string `json:"setting"`
	Size    int               `json:"size"` // in Tuning.Sizes
	// Order is the setting's place in a whole search, or its turn in a guided one.
	Order int `json:"order"`
	// Final means that it was among the leaders that were last timed together. Other times are rough.
	Final bool  `json:"final"`
	Cause Cause `json:"cause,omitempty"`
}

// Cause is why a setting was passed over.
type Cause string

// The causes.
const (
	CauseCompile  Cause = "compile"
	CauseLaunch   Cause = "launch"
	CauseFault    Cause = "fault"
	CauseHang     Cause = "hang"
	CauseLeak     Cause = "leak"
	CauseWrong    Cause = "wrong"
	CauseOutvoted Cause = "outvoted" // with no reference, its output is not that of most settings
	CauseExcluded Cause = "excluded" // by a condition that only the launch could settle
)

// Causes lists them in the order in which a setting meets them.
func Causes() []Cause {
	return []Cause{CauseExcluded, CauseCompile, CauseLaunch, CauseFault, CauseHang, CauseLeak, CauseWrong, CauseOutvoted}
}

// validate takes a Tuning that may be nil.
func (t *Tuning) validate(results []Result) error {
	if t == nil {
		return nil
	}
	for i, r := range results {
		if r.Trial == nil || r.Trial.Size < 0 || r.Trial.Size >= len(t.Sizes) {
			return fmt.Errorf("result %d is of none of the search's sizes", i+1)
		}
		for _, p := range t.Parameters {
			if !slices.Contains(p.Values, r.Trial.Setting[p.Name]) {
				return fmt.Errorf("result %d has none of the values of %.40s", i+1, p.Name)
			}
		}
	}
	named := slices.Concat([]*int{t.Best, t.First}, t.BestBySize)
	malformed := len(t.Sizes) == 0 || len(t.BestBySize) > len(t.Sizes)
	for _, leader := range t.Top {
		malformed = malformed || len(leader.Results) != len(t.Sizes) || leader.TimeUS <= 0
		for _, i := range leader.Results {
			named = append(named, &i)
		}
	}
	isUntimed := func(i *int) bool {
		return i != nil && (*i < 0 || *i >= len(results) || results[*i].TimeUS == nil || results[*i].Status != OK)
	}
	if malformed || slices.ContainsFunc(named, isUntimed) {
		return errors.New(`"tuning" does not fit the results`)
	}
	return nil
}

// differingInput returns a file that two searches read with different contents, or else "".
func (t *Tuning) differingInput(other *Tuning) string {
	for _, path := range slices.Sorted(maps.Keys(t.InputsSHA256)) {
		if hash, read := other.InputsSHA256[path]; read && hash != t.InputsSHA256[path] {
			return path
		}
	}
	return ""
}

// SameJob reports whether two records ran the same job, on whatever device.
func (r *Record) SameJob(other *Record) bool {
	var x, y map[string]any
	err := errors.Join(json.Unmarshal(r.Job, &x), json.Unmarshal(other.Job, &y))
	delete(x, "device")
	delete(y, "device")
	return err == nil && reflect.DeepEqual(x, y)
}
