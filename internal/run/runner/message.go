package runner

import (
	"bytes"
	"encoding/json"
	"errors"

	"cudakit/internal/base/failure"
	"cudakit/internal/command/explain"
	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
	"cudakit/internal/toolkit/nvcc"
)

// message is what a worker tells its parent. Most of its fields are empty in any one.
type message struct {
	Notice string `json:",omitempty"`
	// Arch is the GPU's architecture, for a parent that compiles.
	Arch string `json:",omitempty"`
	// CompilesFor comes with Arch, so that the parent chooses the same nvcc as the worker.
	CompilesFor nvcc.GPU `json:",omitzero"`
	// Plan comes before any result.
	Plan    *planned `json:",omitempty"`
	Results []entry  `json:",omitempty"`
	// Baseline is the time of a PyTorch reference, for the front of its group.
	Baseline *record.Result `json:",omitempty"`
	// Devices replace those of the plan, once they have their readings.
	Devices  []record.Device               `json:",omitempty"`
	Warnings []record.Note                 `json:",omitempty"`
	Broken   map[string]*nvcc.CompileError `json:",omitempty"`
	Progress *progress                     `json:",omitempty"`
	Exported bool                          `json:",omitempty"`
	Preview  string                        `json:",omitempty"`
	Batch    *batchEvent                   `json:",omitempty"`
}

type planned struct {
	Backend, BackendNotice string
	OnGPU                  bool
	Devices                []record.Device
	Cases                  []entry
	ReferenceParams        []string
	// Subjects are what `explain` needs of each case, by its ID.
	Subjects map[string]explain.Subject `json:",omitempty"`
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
	return entry{id, r, failure.ReportOf(err), causeOf(err)}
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
