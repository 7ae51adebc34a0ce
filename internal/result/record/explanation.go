package record

// Finding is one reason why a kernel is slower than its limit.
type Finding struct {
	Kind   string `json:"kind"`
	Kernel string `json:"kernel"`
	Detail string `json:"detail"` // the evidence
	Remedy string `json:"remedy"`
	// File, Line and Source are empty for code without line information, such as a library's.
	File   string `json:"file"`
	Line   int    `json:"line"`
	Source string `json:"source"`
	// Experiment is a command that shows the same effect.
	Experiment string `json:"experiment"`
	// CostPercent estimates how much of the result's time it takes. It is nil without counters.
	CostPercent *float64 `json:"cost_percent"`
}

// Remedy is a change of flags that passed the check, and was timed in turns with the original.
type Remedy struct {
	Change   string   `json:"change"` // the flag to add, such as "--block 128"
	Speedup  float64  `json:"speedup"`
	Verified Verdict  `json:"verified"`
	TimeUS   *float64 `json:"time_us"`
	// Offered means that the gain is beyond doubt, and worth having.
	Offered bool `json:"offered"`
	// Error is against the reference, and ErrorBefore the original's. With no reference, Error is against
	// the original, and ErrorBefore is nil.
	Error       *WorstError `json:"error"`
	ErrorBefore *WorstError `json:"error_before"`
	// Assumes has the assumptions that the original does not make.
	Assumes []Assumption `json:"assumes,omitempty"`
}

// Rejected is a change of flags that did not pass the check, and so has no time.
type Rejected struct {
	Change string `json:"change"`
	Reason string `json:"reason"`
}

// Explanation is what `explain` saw of a result. A figure that it could not see is nil.
type Explanation struct {
	// Counters means that Nsight Compute read the GPU's counters.
	Counters bool `json:"counters"`
	// Bytes, to and from DRAM, and Operations are measured, for all the kernels together.
	Bytes      *float64 `json:"bytes"`
	Operations *float64 `json:"operations"`
	// Kernels are in the order of their first launches.
	Kernels List[KernelProfile] `json:"kernels"`
	// Rejected are the remedies that are not among the result's Tried.
	Rejected []Rejected `json:"rejected,omitempty"`
	// Unseen says what could not be seen, each with its cause and remedy.
	Unseen List[string] `json:"unseen"`
}

// KernelProfile describes one launch of a kernel: the longest, if a host function makes several.
type KernelProfile struct {
	Name   string   `json:"name"`
	Count  int      `json:"count"`
	TimeUS *float64 `json:"time_us"`
	Bound  Bound    `json:"bound,omitempty"`
	// AtLimit means that the time is close to what the first of Limits allows, and little of that is waste.
	AtLimit bool `json:"at_limit"`
	// FloorUS is the time of the least traffic and arithmetic that could do its work, at their peaks.
	FloorUS *float64 `json:"floor_us,omitempty"`
	// Mix has the commonest class of instructions first.
	Mix []InstructionClass `json:"mix,omitempty"`
	// Limits has the nearest first.
	Limits List[Limit] `json:"limits"`
	// Figures are those behind the findings, such as "active_threads" of a warp's 32.
	Figures Metrics `json:"figures"`
	// Lines are the source around the lines on which warps spend their time.
	Lines []SourceLine `json:"lines,omitempty"`
}

// InstructionClass is the share of a kernel's instructions that serve one purpose, such as "indexing".
type InstructionClass struct {
	Name    string  `json:"name"`
	Percent float64 `json:"percent"`
}

// LimitDRAM names the limit of the device's memory. One of arithmetic has its unit's name, such as "f32".
const LimitDRAM = "DRAM"

// Limit is a part of the GPU, and how fully a kernel uses it.
type Limit struct {
	Name string `json:"name"`
	// Bytes is set for DRAM, and Operations for arithmetic.
	Bytes      *float64 `json:"bytes,omitempty"`
	Operations *float64 `json:"operations,omitempty"`
	// Percent is the share of its peak, and TimeUS the time that the same work would take at the peak.
	Percent *float64 `json:"percent"`
	TimeUS  *float64 `json:"time_us"`
}

// SourceLine is a line of a user's file.
type SourceLine struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Source string `json:"source"`
	// Percent is the share of the samples that found a warp on this line, and Stall what most of those
	// were waiting for.
	Percent float64 `json:"percent,omitempty"`
	Stall   string  `json:"stall,omitempty"`
	// InstructionsPercent is its share of the instructions that ran.
	InstructionsPercent float64 `json:"instructions_percent,omitempty"`
}
