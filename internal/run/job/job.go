// Package job says what to run, as plain data. Flags and saved records each produce a Job, and the
// runner takes one. Values are kept as the user typed them, and an empty one takes its default.
package job

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"cudakit/internal/base/lossless"
	"cudakit/internal/frontend"
)

// Job names one of three things to run: a built-in, experiments, or the user's files.
type Job struct {
	Builtin     string   `json:"builtin,omitempty"`
	Experiments []string `json:"experiments,omitempty"`
	// Params are the flags of the built-in or the experiment.
	Params map[string]string `json:"params,omitempty"`
	Source *frontend.Source  `json:"source,omitempty"`
	Options
}

// Options say where the job runs, and how it is checked and timed.
type Options struct {
	Backend           string `json:"backend,omitempty"`
	Device            string `json:"device,omitempty"`
	Verify            string `json:"verify,omitempty"`
	Guard             string `json:"guard,omitempty"`
	Timeout           string `json:"timeout,omitempty"`
	Strict            bool   `json:"strict,omitempty"`
	AllowInconclusive bool   `json:"allow_inconclusive,omitempty"`
	Cache             string `json:"cache,omitempty"`
	MaxTime           string `json:"max_time,omitempty"`
	Precision         string `json:"precision,omitempty"`
	Rounds            string `json:"rounds,omitempty"`
	Energy            bool   `json:"energy,omitempty"`
	Profile           bool   `json:"profile,omitempty"`
}

// Decode reads the job that a record holds. A key that this build does not know is refused, since
// the job would run differently without it.
func Decode(saved json.RawMessage) (j Job, err error) {
	decoder := json.NewDecoder(bytes.NewReader(saved))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&j); err != nil {
		return j, fmt.Errorf("its job cannot be read (%w); use the cudakit that made it, or a newer one", err)
	}
	lossless.Restore(saved, &j)
	if j.Builtin == "" && len(j.Experiments) == 0 && (j.Source == nil || len(j.Source.Subjects()) == 0) {
		return j, errors.New("its job names nothing to run; restore the file")
	}
	return j, nil
}
