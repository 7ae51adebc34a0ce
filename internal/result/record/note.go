package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"cudakit/internal/base/lossless"
)

// Note is something said about a result or a run, as a note or as a warning. Code looks at its Fact, and
// only people read its Text.
type Note struct {
	Fact
	Text string
}

// Fact is what a note says, as data.
type Fact struct {
	Code Code `json:"code"`
	// Subject and Detail are set where notes of one code are joined into one sentence: the first is what
	// this note adds, such as a buffer's name, and the second is what they must share.
	Subject string `json:"subject,omitempty"`
	Detail  string `json:"detail,omitempty"`
}

// Notef words a note of this code.
func (c Code) Notef(format string, args ...any) Note {
	return Note{Fact{Code: c}, fmt.Sprintf(format, args...)}
}

// About returns the note with a Subject.
func (n Note) About(subject string) Note {
	n.Subject = subject
	return n
}

func (n Note) String() string { return n.Text }

// Notes are in the order in which they were made.
type Notes []Note

// Add appends those that are not there yet.
func (all *Notes) Add(notes ...Note) {
	for _, n := range notes {
		if !slices.ContainsFunc(*all, n.saysTheSame) {
			*all = append(*all, n)
		}
	}
}

// saysTheSame disregards which processes share a device, as they come and go during a run.
func (n Note) saysTheSame(other Note) bool {
	return n == other || n.Code == CodeSharedGPU && n.Subject != "" && n.Fact == other.Fact
}

// WithoutRoutine returns the notes that are shown without --verbose.
func (all Notes) WithoutRoutine() Notes {
	return slices.DeleteFunc(slices.Clone(all), func(n Note) bool { return n.Code.IsRoutine() })
}

// AppendNew appends the items that a list does not have yet.
func AppendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// Has reports whether any of the notes has that code.
func (all Notes) Has(code Code) bool {
	return slices.ContainsFunc(all, func(n Note) bool { return n.Code == code })
}

// Texts returns the notes' sentences.
func (all Notes) Texts() (texts []string) {
	for _, n := range all {
		texts = append(texts, n.Text)
	}
	return texts
}

// A record keeps a list of notes under two keys: the sentences, and their facts in the same order.

// MarshalJSON writes the sentences.
func (all Notes) MarshalJSON() ([]byte, error) { return lossless.Marshal(List[string](all.Texts())) }

// UnmarshalJSON reads the sentences.
func (all *Notes) UnmarshalJSON(data []byte) error {
	var texts []string
	if json.Unmarshal(data, &texts) != nil {
		return errors.New(`"notes" or "warnings" holds something other than strings`)
	}
	*all = nil
	for _, text := range texts {
		*all = append(*all, Note{Text: text})
	}
	return nil
}

func (all Notes) facts() (facts []Fact) {
	for _, n := range all {
		facts = append(facts, n.Fact)
	}
	return facts
}

// setFacts ignores facts that no longer match the sentences, as when a script has removed a warning.
func (all Notes) setFacts(facts []Fact) {
	if len(facts) != len(all) {
		return
	}
	for i := range all {
		all[i].Fact = facts[i]
	}
}

// savedFacts are the second keys.
type savedFacts struct {
	Notes    []Fact `json:"note_facts,omitempty"`
	Warnings []Fact `json:"warning_facts,omitempty"`
}

// RestoreFacts gives the notes of a result that was decoded from data their facts.
func (r *Result) RestoreFacts(data []byte) error {
	var saved savedFacts
	err := json.Unmarshal(data, &saved)
	r.setFacts(saved)
	return err
}

func (r *Result) setFacts(saved savedFacts) {
	r.Notes.setFacts(saved.Notes)
	r.Warnings.setFacts(saved.Warnings)
}

// restoreFacts does the same for a whole record. Facts that cannot be read are left out, as the sentences still can be.
func (r *Record) restoreFacts(data []byte) {
	var saved struct {
		savedFacts
		Results []savedFacts `json:"results"`
	}
	if json.Unmarshal(data, &saved) != nil || len(saved.Results) != len(r.Results) {
		return
	}
	r.Warnings.setFacts(saved.Warnings)
	for i := range r.Results {
		r.Results[i].setFacts(saved.Results[i])
	}
}
