// Package record defines what cudakit saves, and the statistics that judge it. A run, bench, smoke or
// info yields one Record, and its tables and charts are views of it. docs/record.md is the reference.
package record

import "encoding/json"

// Schema is the version of the format that this build writes.
const Schema = 1

// Record is the outcome of one command.
type Record struct {
	Schema  int    `json:"schema"`
	Backend string `json:"backend"` // "cuda" or "cpu"
	Tool    Tool   `json:"tool"`
	Created string `json:"created"` // RFC 3339, UTC
	Host    string `json:"host"`
	// Command is the arguments after the program's name.
	Command List[string] `json:"command"`
	// Job is what `bench --from` repeats. The job package reads it.
	Job         json.RawMessage `json:"job,omitempty"`
	Seed        *uint64         `json:"seed"`
	Method      *Method         `json:"method"` // nil when nothing was to be timed
	Devices     List[Device]    `json:"devices"`
	Results     List[Result]    `json:"results"`
	Experiments []Experiment    `json:"experiments,omitempty"`
	Checks      []Check         `json:"checks,omitempty"`
	Tuning      *Tuning         `json:"tuning,omitempty"`
	Trace       *Trace          `json:"trace,omitempty"`
	// Suite and Comparison are those of `test`, and of its --against.
	Suite      *Suite      `json:"suite,omitempty"`
	Comparison *Comparison `json:"comparison,omitempty"`
	// Shard is nil for a whole run. One that was merged from too few has MissingShards.
	Shard         *Shard  `json:"shard,omitempty"`
	MissingShards []Shard `json:"missing_shards,omitempty"`
	Unfinished    bool    `json:"unfinished,omitempty"`
	// Warnings are those that concern the whole run. Each names its remedy.
	Warnings Notes `json:"warnings"`
}

// Tool identifies the build that made a record.
type Tool struct {
	Version string `json:"version"`
	Commit  string `json:"commit"`
	Go      string `json:"go"`
	// CUDARuntime is nil, and Architectures empty, in a build without CUDA.
	CUDARuntime   *string      `json:"cuda_runtime"`
	Architectures List[string] `json:"architectures"`
}

// Method is how the times were taken.
type Method struct {
	// Version changes when the engine would read the same kernel differently.
	Version    int     `json:"version"`
	Verify     string  `json:"verify"`
	MaxTimeS   float64 `json:"max_time_s"`
	Precision  float64 `json:"precision"` // half the median's interval, as a fraction of it
	Rounds     *int    `json:"rounds"`    // nil unless fixed by the user
	Confidence float64 `json:"confidence"`
}

// Experiment is a question, and the answer computed from the results that carry its name.
type Experiment struct {
	Name     string      `json:"name"`
	Question string      `json:"question"`
	Finding  string      `json:"finding"`
	Charts   List[Chart] `json:"charts"`
	// MaxTimeS is the budget of each of its cases. Method has the longest of a record's.
	MaxTimeS float64 `json:"max_time_s,omitempty"`
}

// Chart says how to draw some of an experiment's results.
type Chart struct {
	Title string `json:"title"`
	// Kernel keeps only the results of that kernel; empty keeps all of the experiment's.
	Kernel string `json:"kernel,omitempty"`
	// X is a numeric parameter, for one line per variant. Empty draws one bar per result.
	X    string `json:"x,omitempty"`
	LogX bool   `json:"log_x,omitempty"`
	// Y is "gb_per_s", "time_us", "registers", "occupancy_percent" or a key of Result.Metrics.
	Y    string `json:"y"`
	LogY bool   `json:"log_y,omitempty"`
}

// CheckStatus is the outcome of one smoke check.
type CheckStatus string

// The outcomes of a check.
const (
	Pass CheckStatus = "pass"
	Warn CheckStatus = "warn"
	Fail CheckStatus = "fail"
	Skip CheckStatus = "skip"
)

// Check is one thing that `smoke` tried.
type Check struct {
	Name    string      `json:"name"`
	Device  *int        `json:"device"` // Device.Index; nil for a check of the whole machine
	Status  CheckStatus `json:"status"`
	Detail  string      `json:"detail"`
	Remedy  string      `json:"remedy,omitempty"`
	Seconds float64     `json:"seconds"`
	// Metrics of the "bandwidth" check are "gb_per_s" and "percent_of_peak".
	Metrics Metrics `json:"metrics,omitempty"`
}
