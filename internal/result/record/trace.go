package record

// CodeTraceIncomplete is the warning of a Trace that may lack some of the program's work.
const CodeTraceIncomplete Code = "trace-incomplete"

// Trace is what a program did on the GPUs.
type Trace struct {
	Program   List[string] `json:"program"` // its command line
	ExitCode  int          `json:"exit_code"`
	Seconds   float64      `json:"seconds"`   // from its start to its end
	Processes int          `json:"processes"` // that used CUDA
	// Kernels and Transfers, which are the copies and fills, each have the longest total first.
	Kernels   List[Traced]   `json:"kernels"`
	Transfers List[Traced]   `json:"transfers"`
	GPUs      List[TraceGPU] `json:"gpus"`
}

// Traced is all the launches of one kernel, or all the transfers of one kind.
type Traced struct {
	Name     string  `json:"name"`
	Symbol   string  `json:"symbol,omitempty"`
	Count    int64   `json:"count"`
	TimeUS   float64 `json:"time_us"` // the total
	Share    float64 `json:"share"`   // of the total of all kernels and transfers, from 0 to 1
	MedianUS float64 `json:"median_us"`
	MinUS    float64 `json:"min_us"`
	MaxUS    float64 `json:"max_us"`
}

// TraceGPU divides the time from a GPU's first work to its last. Work that overlaps counts once.
type TraceGPU struct {
	Device int     `json:"device"` // Device.Index
	BusyUS float64 `json:"busy_us"`
	IdleUS float64 `json:"idle_us"`
}
