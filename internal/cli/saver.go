package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"cudakit/internal/base/atomicfile"
	"cudakit/internal/base/failure"
	"cudakit/internal/result/record"
	"cudakit/internal/result/report"
)

// saver writes a command's record to the file that --save names: as the cases finish, and at the end.
// An unfinished record never takes the place of a finished one.
type saver struct {
	app  *app
	file *atomicfile.File // nil without --save
	// unfinished is where the record goes until it is finished. It is empty for a pipe or a device,
	// which gets the record once.
	unfinished string
	shown      string // unfinished, for a message

	started time.Time
	spent   time.Duration // on checkpoints
	// broken means that a checkpoint failed, and no more are tried.
	broken bool
}

// newSaver comes after the command's other outputs are created and its inputs are noted.
func (a *app) newSaver() (*saver, error) {
	file, err := a.files.create("save", a.save)
	s := &saver{app: a, file: file, started: time.Now()}
	if err == nil && file != nil && !file.IsStream() {
		s.unfinished = s.placeForUnfinished()
		here, _ := os.Getwd()
		s.shown = strings.TrimPrefix(s.unfinished, here+"/")
	}
	return s, err
}

// placeForUnfinished returns the first of NAME.json, NAME.unfinished.json, NAME.unfinished-2.json and so on
// where nothing would be lost but an earlier unfinished record.
func (s *saver) placeForUnfinished() string {
	target := s.file.Target()
	if isExpendable(target) {
		return target
	}
	stem := strings.TrimSuffix(target, ".json") + ".unfinished"
	path := stem + ".json"
	for n := 2; !isExpendable(path) || s.app.files.writes(path) || s.app.files.readerOf(path) != ""; n++ {
		path = fmt.Sprintf("%s-%d.json", stem, n)
	}
	return path
}

func isExpendable(path string) bool {
	info, err := os.Lstat(path)
	if err != nil {
		return true
	}
	if !info.Mode().IsRegular() || info.Size() == 0 {
		return info.Mode().IsRegular()
	}
	old, err := record.Load(path)
	return err == nil && !old.Finished()
}

// checkpoint is a runner.Checkpoint. Each save writes the whole record, so past the first second
// they get only a tenth of the run's time.
func (s *saver) checkpoint(soFar func() *record.Record) bool {
	if s.unfinished == "" || s.broken || s.app.files.checkOutputs() != nil {
		return true
	}
	start := time.Now()
	if s.spent > time.Second+start.Sub(s.started)/10 {
		return false
	}
	if r := soFar(); hasVerdicts(r) {
		unfinished := *r
		markUnfinished(&unfinished)
		if err := s.writeUnfinished(&unfinished); err != nil {
			s.broken = true
			s.app.notice(fmt.Sprintf("the results are not saved as they come: %v", err))
		}
	}
	s.spent += time.Since(start)
	return true
}

func (s *saver) writeUnfinished(r *record.Record) error {
	file, err := atomicfile.Create(s.unfinished)
	if err != nil {
		return err
	}
	defer file.Discard()
	return saveAs(file, report.JSON, r)
}

func markUnfinished(r *record.Record) {
	r.Unfinished = true
	r.Warnings = slices.Clone(r.Warnings)
	r.Warnings.Add(record.CodeUnfinished.Notef("the run did not finish, so it may lack results and checks; run it again"))
}

// finish notes in the record whether the run finished, and saves it. It returns the command's outcome.
// What it says is said even under --quiet, lest an old record be taken for this run's.
func (s *saver) finish(r *record.Record, failed error) error {
	if failure.KindOf(failed) == failure.Interrupted || !r.Finished() {
		markUnfinished(r)
	}
	if err := s.app.files.checkOutputs(); err != nil || s.file == nil {
		return failure.Worst(failed, err)
	}
	isBeside := s.unfinished != "" && s.unfinished != s.file.Target()
	switch {
	case failed != nil && !hasVerdicts(r) && s.file.Replaces() && (r.Shard == nil || r.Unfinished):
		fmt.Fprintf(s.app.stderr, "cudakit: no case was measured, so %s is left as it was\n", s.app.save)
		return failed
	case r.Unfinished && isBeside:
		err := s.writeUnfinished(r)
		if err == nil {
			fmt.Fprintf(s.app.stderr, "cudakit: the run did not finish, so %s is left as it was, and the results so far are in %s\n", s.app.save, s.shown)
		}
		return failure.Worst(failed, err)
	}
	err := saveAs(s.file, report.JSON, r)
	if err == nil && isBeside {
		_ = os.Remove(s.unfinished) // there may be none
	}
	return failure.Worst(failed, err)
}

// hasVerdicts is false of a record that holds only mistakes, such as a file that does not compile.
func hasVerdicts(r *record.Record) bool {
	return len(r.Checks) > 0 || slices.ContainsFunc(r.Results, hasVerdict)
}

func hasVerdict(r record.Result) bool { return r.Status == record.OK || r.Wrong() }
