package runner

import (
	"bytes"
	"encoding/json"
	"errors"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend"
	"cudakit/internal/result/record"
)

// order is what a worker is sent. It answers with messages, and then waits for the next.
type order struct {
	// Start is only in a worker's first order.
	Start *start `json:",omitempty"`
	// Request is nil if there is nothing to run.
	Request *Request `json:",omitempty"`
	// Settled has the status of each case that an earlier worker has finished, by its ID.
	Settled map[string]record.Status
	// Assumes has what each case that passed its check in an earlier worker was found to assume.
	Assumes map[string][]record.Assumption
	// SavedAs, if not empty, starts the names of the files that keep a slow reference's outputs.
	SavedAs string
	// Avoid has the substituted inputs that ended a worker, and how.
	Avoid map[string]*failure.Report
	// Once, if not nil, is the one case to launch, in place of checking and timing them all.
	Once *once `json:",omitempty"`
	// Readings asks for NVML's, after the work, while the devices are still warm.
	Readings bool
}

// start sets a worker up.
type start struct {
	Backend, Device string
	// Upcoming are requests whose code is worth compiling before their turn.
	Upcoming []Request
	// Broken has the compile errors that earlier workers met.
	Broken map[string]*frontend.BuildError
	// CacheSession is the parent's nvcc.Session, so that a command confirms each cached build only once.
	CacheSession string
}

// message is what a worker tells its parent. Most of its fields are empty in any one.
type message struct {
	// Machine comes first in a worker's life.
	Machine *machine `json:",omitempty"`
	// Plan comes before a request's results. Refusal, in its place, says why there is none.
	Plan    *planned        `json:",omitempty"`
	Refusal *failure.Report `json:",omitempty"`
	// AddressTaken means that another worker may do what this one has refused.
	AddressTaken bool    `json:",omitempty"`
	Results      []entry `json:",omitempty"`
	// Read are files that the cases depend on, and that the job does not name.
	Read []string `json:",omitempty"`
	// Assumes is for later orders.
	Assumes map[string][]record.Assumption `json:",omitempty"`
	// Baseline is the time of a reference, for the front of its group.
	Baseline *entry `json:",omitempty"`
	// Spent means that leaks have used the worker up, so that the next order needs another.
	Spent bool `json:",omitempty"`
	// Readings replace the Machine's Devices.
	Readings []record.Device                 `json:",omitempty"`
	Notice   string                          `json:",omitempty"`
	Warnings []record.Note                   `json:",omitempty"`
	Broken   map[string]*frontend.BuildError `json:",omitempty"`
	Progress *progress                       `json:",omitempty"`
	Exported bool                            `json:",omitempty"`
	Preview  string                          `json:",omitempty"`
}

// machine is the backend and the devices that a worker has chosen.
type machine struct {
	Backend string
	// Notice says that the CPU stands in for a GPU.
	Notice  string
	Devices []record.Device
	Targets []frontend.Target
}

type planned struct {
	Cases []entry
	// Code is by the ID of a user's case. It is sent only with Request.WithCode or Sanitize.
	Code map[string]workload.Code `json:",omitempty"`
}

// entry is one case and how it stands.
type entry struct {
	ID     string
	Result record.Result
	Err    *failure.Report `json:",omitempty"`
	Cause  record.Cause    `json:",omitempty"`
}

// UnmarshalJSON also reads the facts of the result's notes.
func (e *entry) UnmarshalJSON(data []byte) error {
	type plain entry
	var raw struct{ Result json.RawMessage }
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return errors.Join(decoder.Decode((*plain)(e)), json.Unmarshal(data, &raw), e.Result.RestoreFacts(raw.Result))
}

func failedEntry(id string, r record.Result, err error) entry {
	return entry{ID: id, Result: r, Err: failure.ReportOf(err), Cause: causeOf(err)}
}

// progress is how far a long step within a case has come.
type progress struct {
	Label string
	Share float64
}

// stepTag says whose work a worker's step is.
type stepTag struct {
	Case string
	Kind workload.ActivityKind
	// Substitute is a key of order.Avoid.
	Substitute string `json:",omitempty"`
	// HostCode names the user's function that is running, which may crash or call exit.
	HostCode string `json:",omitempty"`
}
