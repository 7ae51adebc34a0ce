package record

import "encoding/json"

// Suite says what `cudakit test` ran.
type Suite struct {
	File string `json:"file"`
	// Cases are the names of those that were chosen, in their order, over all shards.
	Cases List[string] `json:"cases"`
	// Jobs has each one's job, by which a later run knows a case that was renamed.
	Jobs map[string]json.RawMessage `json:"jobs,omitempty"`
	// Against is a git ref or a record's file, as it was typed. Commit is what a ref stood for.
	Against string `json:"against,omitempty"`
	Commit  string `json:"commit,omitempty"`
}
