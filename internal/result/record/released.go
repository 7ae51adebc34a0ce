package record

import (
	"encoding/json"
	"regexp"
	"strings"
)

// Releases up to 0.1.0 saved only sentences and labels where a record now has facts. This file reads them
// as those releases wrote them, and no other code may.

// releasedNotes has the notes whose code decides something. The groups are the Subject and the Detail.
var releasedNotes = []struct {
	code    Code
	pattern *regexp.Regexp
}{
	{CodeGuessed, regexp.MustCompile(`^guessed: (.*)`)},
	{CodeAlsoComparedOn, regexp.MustCompile(`^also compared on (.*)`)},
	{CodeComparedWith, regexp.MustCompile(`^(\S+) is (compared with .*)`)},
	{CodeTraffic, regexp.MustCompile(`^by trial: `)},
	{CodeNotVerified, regexp.MustCompile(`^(?:\S+ is )?not verified`)},
	{CodePossibleRace, regexp.MustCompile(`^possible race`)},
	{CodeNoTrials, regexp.MustCompile(`^no room for the trial launches`)},
	{CodePassedOver, regexp.MustCompile(`^passed over as wrong`)},
}

// releasedVariant is that of a user's code: the file, its number if it was given twice, and the swept macros.
var releasedVariant = regexp.MustCompile(`^(.*?\.\w+)(?: #\d+)?((?: \w+=\S*)*)$`)

// upgrade gives a record that a release saved the facts that it lacks.
func (r *Record) upgrade() {
	r.Warnings.upgrade()
	for i := range r.Results {
		if result := &r.Results[i]; result.Role == "" {
			result.upgrade()
		}
	}
}

func (r *Result) upgrade() {
	r.Notes.upgrade()
	r.Warnings.upgrade()
	if parts := releasedVariant.FindStringSubmatch(r.Variant); parts != nil && r.Experiment == "" {
		r.File = parts[1]
		r.Macros = append(r.Macros, strings.Fields(parts[2])...)
	}
	r.Role = RoleCandidate
	if strings.HasSuffix(strings.ToLower(r.File), ".py") { // Python could only be a reference
		r.Role = RoleReference
	}
}

func (all Notes) upgrade() {
	for i := range all {
		for _, known := range releasedNotes {
			if groups := known.pattern.FindStringSubmatch(all[i].Text); groups != nil && all[i].Code == "" {
				groups = append(groups, "", "")
				all[i].Fact = Fact{known.code, groups[1], groups[2]}
			}
		}
	}
}

// UnmarshalJSON also reads from_old, which is all that a release saved of From.
func (m *Mismatch) UnmarshalJSON(data []byte) error {
	type plain Mismatch
	saved := struct {
		*plain
		FromOld bool `json:"from_old"`
	}{plain: (*plain)(m)}
	err := json.Unmarshal(data, &saved)
	if saved.FromOld {
		m.From = RoleOld
	}
	return err
}
