package record

// Status is how a case ended. Only OK results have times.
type Status string

// The ways in which a case ends.
const (
	OK                 Status = "ok"
	Failed             Status = "failed"
	Skipped            Status = "skipped"
	NotRun             Status = "not-run"             // after a fault, a time-out or an interrupt
	ExpectedIncomplete Status = "expected-incomplete" // an experiment's deliberate example
)

// Verdict is how much of a case's output was checked.
type Verdict string

// The verdicts.
const (
	VerifiedFull        Verdict = "full"
	VerifiedPartial     Verdict = "partial" // some written buffers were not compared, or the sanitizer left a doubt
	VerifiedSample      Verdict = "sample"
	VerifiedStatistical Verdict = "statistical"
	VerifiedNone        Verdict = "none"
	VerifiedFailed      Verdict = "failed" // a wrong result, or a kernel that faulted
)

// Bound is the limit that keeps a kernel from being faster.
type Bound string

// The limits.
const (
	BoundMemory  Bound = "memory"
	BoundCompute Bound = "compute"
	BoundLatency Bound = "latency" // too little is under way at once to reach either peak
	BoundLaunch  Bound = "launch"  // the time is much that of launching any kernel
)

// Role is a result's part in its group.
type Role string

// The roles.
const (
	RoleCandidate Role = "candidate" // what the user asked about
	RoleOld       Role = "old"       // a candidate's earlier version, which `test --against` runs and does not save
	RoleReference Role = "reference" // what gives the right answer, if that is timed too
)

// Params are what sets a case apart from others of its kernel. Values are strings, booleans and
// numbers; a number is an int64, uint64 or float64 when made, and a json.Number when loaded.
type Params map[string]any

// Result is one case: a kernel's variant with its parameters, on one device.
type Result struct {
	// Case is its name in a suite file.
	Case       string `json:"case,omitempty"`
	Experiment string `json:"experiment,omitempty"`
	Kernel     string `json:"kernel"`
	Variant    string `json:"variant"` // for a user's kernel, its file
	Params     Params `json:"params"`
	Device     int    `json:"device"` // Device.Index
	// Group numbers the results that were timed interleaved, to be compared with each other.
	Group int  `json:"group"`
	Role  Role `json:"role"`
	// File is where a user's code is, and Macros are those that it was built with.
	File   string   `json:"file,omitempty"`
	Macros []string `json:"macros,omitempty"`

	// Instantiation is empty, and Grid and Block zero, for a case that launches nothing.
	Instantiation string     `json:"instantiation"`
	Specialized   bool       `json:"specialized"`
	Grid          [3]int64   `json:"grid"`
	Block         [3]int64   `json:"block"`
	Resources     *Resources `json:"resources"`

	Cache    string    `json:"cache"` // "cold" or "hot"
	Status   Status    `json:"status"`
	Reason   string    `json:"reason,omitempty"` // why Status is not OK
	Verified Verdict   `json:"verified"`
	Mismatch *Mismatch `json:"mismatch,omitempty"`
	Output   *Summary  `json:"output,omitempty"`
	// Unchecked are the written buffers that a partial verdict leaves out.
	Unchecked []string `json:"unchecked,omitempty"`
	// Assumes is what the kernel was seen to depend on. It is empty, and not nil, if that was looked for.
	Assumes []Assumption `json:"assumes,omitzero"`
	// Inconclusive means that a reference was given, and the comparison with it could prove nothing, or
	// that the sanitizer did not check a launch.
	Inconclusive bool `json:"inconclusive,omitempty"`
	// Error is the worst that any compared launch showed.
	Error *WorstError `json:"error,omitempty"`
	// Fingerprints, one for each output that is repeatable, let `compare` see that a result has changed.
	Fingerprints []Fingerprint `json:"fingerprints,omitempty"`
	// Source is nil for a built-in.
	Source *Source `json:"source,omitempty"`

	Bytes int64 `json:"bytes"` // moved by one launch
	// BytesAtMost means that the kernel may read only part of an input, so that Bytes, GBPerS and
	// PercentOfPeak are upper bounds.
	BytesAtMost bool `json:"bytes_at_most,omitempty"`
	// TimeUS is the median of RoundsUS. An OK result has neither after --profile.
	TimeUS        *float64  `json:"time_us"`
	IntervalUS    *Interval `json:"interval_us"` // of the median; nil with too few rounds
	RoundsUS      Numbers   `json:"rounds_us"`
	GBPerS        *float64  `json:"gb_per_s"`
	PercentOfPeak *float64  `json:"percent_of_peak"`
	GFLOPPerS     *float64  `json:"gflop_per_s,omitempty"`
	LaunchFloorUS *float64  `json:"launch_floor_us"` // an empty kernel, timed the same way
	EnergyJ       *float64  `json:"energy_j,omitempty"`
	// PercentOfComputePeak is GFLOPPerS over the device's peak for ComputeUnit, such as "f32".
	PercentOfComputePeak *float64 `json:"percent_of_compute_peak,omitempty"`
	ComputeUnit          string   `json:"compute_unit,omitempty"`
	Bound                Bound    `json:"bound,omitempty"` // empty if it cannot be told
	// Launches and HostUS are for a host function: its work on the device, and the host's time until
	// that work is done.
	Launches []Launch `json:"launches,omitempty"`
	HostUS   *float64 `json:"host_us,omitempty"`
	// Speedup is the time of the group's first timed result over this one's; nil for that first.
	Speedup    *Ratio      `json:"speedup,omitempty"`
	Sampling   *Sampling   `json:"sampling"`
	Conditions *Conditions `json:"conditions"` // the worst seen while it was timed

	// Findings and Explanation are those of `explain`. Findings is empty, and not nil, if it found nothing.
	Findings    []Finding    `json:"findings,omitzero"`
	Explanation *Explanation `json:"explanation,omitempty"`
	// Tried are the remedies that `explain` checked and timed, the fastest first.
	Tried []Remedy `json:"tried,omitzero"`

	// Trial is its part in a search.
	Trial *Trial `json:"trial,omitempty"`
	// Metrics are an experiment's own figures, such as "variance".
	Metrics Metrics `json:"metrics,omitempty"`
	// Notes say what was guessed or derived for a user's kernel.
	Notes    Notes `json:"notes,omitempty"`
	Warnings Notes `json:"warnings"`
}

// Interval is a confidence interval.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Ratio is one median over another. Interval is nil when either has too few rounds.
type Ratio struct {
	Ratio    float64   `json:"ratio"`
	Interval *Interval `json:"interval"`
}

// Resources is what a kernel takes of an SM at the block size that it was launched with.
type Resources struct {
	Registers        int     `json:"registers"`
	SharedBytes      int64   `json:"shared_bytes"` // static and dynamic
	LocalBytes       int64   `json:"local_bytes"`
	BlocksPerSM      int     `json:"blocks_per_sm"`
	OccupancyPercent float64 `json:"occupancy_percent"`
	LimitedBy        string  `json:"limited_by"` // "threads", "blocks", "registers", "shared memory" or "unknown"
}

// Sampling is how one result's rounds were taken.
type Sampling struct {
	Timer            string `json:"timer"` // "held-graph", "events", "host", "host-enqueue", "host-graph", "activity" or "held-activity"
	LaunchesPerRound int    `json:"launches_per_round"`
	// Period, if not 0, is how many consecutive calls make a round, as slow ones recur among them.
	Period          int  `json:"period,omitempty"`
	BufferSets      int  `json:"buffer_sets"`
	Evicts          bool `json:"evicts"` // L2 is overwritten before each round
	WarmupRounds    int  `json:"warmup_rounds"`
	ThrottledRounds int  `json:"throttled_rounds"`
	// SharedRounds is how many of the rounds kept were taken while another program used the GPU.
	SharedRounds int    `json:"shared_rounds,omitempty"`
	StoppedBy    string `json:"stopped_by"` // "precision", "max-time", "rounds", "leak" or "screening"
}

// Mismatch is the first wrong element. The values are text because they may be NaN.
type Mismatch struct {
	Buffer   string `json:"buffer"`
	Index    int64  `json:"index"`
	Expected string `json:"expected"`
	Actual   string `json:"actual"`
	// Count is how many elements are wrong, and Where says in words how they lie.
	Count int64  `json:"count,omitempty"`
	Where string `json:"where,omitempty"`
	// From is the role of what gave Expected. It is empty if that was the kernel's own earlier launch.
	From Role `json:"from,omitempty"`
}

// WorstError is how far the outputs were from their references. Each figure is the greatest of its kind.
type WorstError struct {
	Absolute         float64 `json:"absolute"`
	Relative         float64 `json:"relative"`
	ShareOfTolerance float64 `json:"share_of_tolerance"` // 1 is the limit
}

// Fingerprint sums up one output, so that a change beyond rounding can be told from one within it.
type Fingerprint struct {
	Buffer string `json:"buffer"`
	DType  string `json:"dtype"`
	Count  int64  `json:"count"`
	// Hash, in hexadecimal, is the same for outputs whose bits are.
	Hash      string `json:"hash"`
	NonFinite int64  `json:"non_finite"`
	// Unwritten counts the elements that the launch left as they were, and Constant means that all are equal.
	Unwritten int64 `json:"unwritten,omitempty"`
	Constant  bool  `json:"constant,omitempty"`
	// Sums has, for each of up to 16 equal stretches of a float output, the sum of ±asinh(value) with
	// signs fixed by the index. Slack has the standard deviation by which each sum would move if every
	// element were off by its whole tolerance. Integer outputs have neither.
	Sums  Numbers `json:"sums,omitempty"`
	Slack Numbers `json:"slack,omitempty"`
}

// Source says what a user's kernel was built from.
type Source struct {
	SHA256 string `json:"sha256"` // of the file and its own headers
	NVCC   string `json:"nvcc"`   // such as "13.0.88"
}

// Launch is the kernels, copies or fills of one name in a call of a host function.
type Launch struct {
	Name   string  `json:"name"`
	Count  int     `json:"count"`
	TimeUS float64 `json:"time_us"` // of all Count together
	// Transfer tells copies and fills from a kernel that is named "copy" or "fill".
	Transfer bool `json:"transfer,omitempty"`
}

// Summary describes the finite values among the Count elements of an output that were read.
type Summary struct {
	Buffer    string   `json:"buffer"`
	Count     int64    `json:"count"`
	NonFinite int64    `json:"non_finite"`
	Min       *float64 `json:"min"`
	Max       *float64 `json:"max"`
	Mean      *float64 `json:"mean"`
	Stddev    *float64 `json:"stddev"`
}
