package tune

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"cudakit/internal/base/capturefile"
	"cudakit/internal/base/failure"
	"cudakit/internal/frontend"
	"cudakit/internal/result/record"
)

// sourcesOf returns the files of code that a job names.
func sourcesOf(s *frontend.Source) []string {
	if s == nil {
		return nil
	}
	files := slices.Concat(s.Files, s.With)
	if file, _, _ := frontend.PythonReference(s.Reference); file != "" {
		files = append(files, file)
	}
	return files
}

// hashFiles gives the record's files_sha256.
func hashFiles(s *frontend.Source) (string, error) {
	hash := sha256.New()
	for _, file := range sourcesOf(s) {
		text, err := os.ReadFile(file)
		if err != nil {
			return "", fmt.Errorf("cannot read %s: %w; check the path", file, errors.Unwrap(err))
		}
		fmt.Fprintf(hash, "%d %s", len(text), text)
	}
	if s != nil && s.Replay != "" {
		capture, err := capturefile.Open(s.Replay)
		if err != nil {
			return "", err
		}
		defer capture.Close()
		fmt.Fprint(hash, capture.Checksum())
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}

const resumeRemedy = "; leave out --resume to start again"

// CheckEarlier refuses a record to go on from, as far as that needs no device and no compiler.
func (s *Search) CheckEarlier() error {
	old := s.Earlier
	flagsOf := func(t *record.Tuning) (flags []string) {
		for _, p := range t.Parameters {
			flags = append(flags, p.Name, p.Flag, fmt.Sprintf("%q", p.Values))
		}
		return append(flags, t.Sizes...)
	}
	switch {
	case old.Tuning == nil:
		return errors.New("the record is not of a search; save to another file")
	case !old.SameJob(s.record) || !slices.Equal(flagsOf(old.Tuning), flagsOf(s.tuning)) || !reflect.DeepEqual(old.Shard, s.record.Shard):
		return errors.New("the record is of a search with other flags; give those of its command, or leave out --resume to start again")
	case old.Tuning.FilesSHA256 != s.tuning.FilesSHA256:
		return errors.New("the source has changed since the record was saved" + resumeRemedy)
	}
	switch changed := s.inputs.changedSince(old, sourcesOf(s.job.Source)); {
	case slices.Contains([]string{".h", ".cuh", ".hpp"}, filepath.Ext(changed)):
		return fmt.Errorf("a header of the source has changed since the record was saved (%s)%s", changed, resumeRemedy)
	case changed != "":
		return fmt.Errorf("%s has changed since the record was saved%s", changed, resumeRemedy)
	}
	return nil
}

// resume adds the earlier record's settings to the history.
func (s *Search) resume(ctx context.Context) error {
	old := s.Earlier
	if was, is := old.DeviceAt(0).Name, s.record.DeviceAt(0).Name; was != is {
		return fmt.Errorf("--resume: the record's times are from %s, and this is %s%s", was, is, resumeRemedy)
	}
	// Macros may choose among headers, so one setting is compiled again for each set of sources.
	earlier, seen := historyOf(old), map[string]bool{}
	for _, e := range earlier.entries {
		for _, r := range e.results {
			if r == nil || r.Source == nil || seen[r.Source.SHA256] {
				continue
			}
			seen[r.Source.SHA256] = true
			now, err := s.trials.Compile(ctx, s.setting(e.point, 0))
			if err != nil && failure.KindOf(err) != failure.Input {
				return err
			}
			if now != r.Source.SHA256 {
				return errors.New("--resume: a header of the source has changed since the record was saved" + resumeRemedy)
			}
		}
	}
	s.load(old.Results)
	if s.job.Source != nil && s.job.Source.Reference != "" { // it may read other files, so the leaders are checked again
		s.forgetFinals()
	}
	s.launched = len(seen) > 0 || slices.ContainsFunc(old.Results, func(r record.Result) bool { return r.Status == record.OK })
	s.tuning.Seconds = old.Tuning.Seconds
	stillTrue := slices.DeleteFunc(old.Warnings, func(w record.Note) bool { return w.Code == record.CodeUnfinished })
	s.record.Warnings = append(stillTrue, s.record.Warnings...)
	return nil
}
