package suite

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/measure"
	"cudakit/internal/result/compare"
	"cudakit/internal/result/record"
	"cudakit/internal/run/job"
	"cudakit/internal/run/runner"
)

// Options say which cases to run, and how to judge them.
type Options struct {
	// Names are patterns. None means all.
	Names []string
	Shard record.Shard
	// Against is a git ref, a record's file, or empty.
	Against string
	Gate    compare.Options
	// OwnLimit means that Gate.MaxSlowdown was asked for, and so replaces those in the file.
	OwnLimit bool
	// Override puts the command's options in place of a job's.
	Override func(*job.Options)
}

// Plan is a suite that is ready to run.
type Plan struct {
	Options
	file     *File
	chosen   []*Case // over all shards
	baseline *baseline
	tasks    []*task
}

// task is a part of a case, and what has become of it.
type task struct {
	*Case
	request runner.Request
	// noOld says why a case that is to be compared with a commit cannot be.
	noOld string
	// rows are nil if the job was never planned. err then says why.
	rows  []*row
	err   error
	begun bool
}

// NewPlan refuses what is wrong with the suite or the options, as far as that shows without running it.
// It makes the suite file's folder the working folder, as the cases' paths start there.
func NewPlan(ctx context.Context, f *File, o Options) (p *Plan, err error) {
	p = &Plan{Options: o, file: f}
	if p.chosen, err = f.choose(o.Names); err != nil {
		return nil, err
	}
	var given job.Job
	given.Builtin = "spin" // any job will do, to have the command's own options checked
	o.Override(&given.Options)
	if err := (runner.Request{Job: given}).Validate(); err != nil {
		return nil, err
	}
	var running []*Case
	for position, c := range p.chosen {
		if o.Shard.Has(position) {
			running = append(running, c)
		}
	}
	if o.Against != "" {
		if p.baseline, err = loadBaseline(ctx, f, o.Against, running); err != nil {
			return nil, err
		}
	}
	if err := enter(f.Folder); err != nil {
		return nil, err
	}
	for _, c := range running {
		for i, part := range c.Parts {
			if err := part.validate(); err != nil {
				return nil, f.located(err)
			}
			p.tasks = append(p.tasks, p.newTask(ctx, c, i))
		}
	}
	return p, nil
}

// enter changes the working folder, and keeps the meaning of the paths in our variables.
func enter(folder string) error {
	for _, name := range []string{"CUDAKIT_CACHE_DIR", "CUDAKIT_NVCC", "CUDAKIT_PYTHON"} {
		path := os.Getenv(name)
		if absolute, err := filepath.Abs(path); err == nil && (strings.Contains(path, "/") || path != "" && name == "CUDAKIT_CACHE_DIR") {
			_ = os.Setenv(name, absolute) // it fails only for a bad name
		}
	}
	return errors.Join(os.Chdir(folder), os.Setenv("PWD", folder))
}

func (p *Plan) newTask(ctx context.Context, c *Case, part int) *task {
	t := &task{Case: c, request: c.Parts[part].request()}
	options := &t.request.Job.Options
	p.Override(options)
	if p.baseline == nil || p.baseline.commit == nil {
		return t
	}
	t.request.Old, t.noOld = p.baseline.oldVersion(ctx, c, part)
	// A median must be known to well within the limit that it is held to.
	if precision := max(0.001, p.gateOptions(t).MaxSlowdown/4); options.Precision == "" && precision < measure.DefaultOptions().Precision {
		options.Precision = fmt.Sprintf("%.3g%%", 100*precision)
	}
	return t
}

// gateOptions are the command's, with what the case sets for itself.
func (p *Plan) gateOptions(t *task) compare.Options {
	options := p.Gate
	options.Strict, options.AllowInconclusive = t.request.Job.Strict, t.request.Job.AllowInconclusive // the flags are among these
	if !p.OwnLimit && t.MaxSlowdown != nil {
		options.MaxSlowdown = *t.MaxSlowdown
	}
	return options
}

// toolNotices names, once each, the programs that the cases' flags will make nvcc run.
func (p *Plan) toolNotices() (notices []string) {
	for _, t := range p.tasks {
		if s := t.request.Job.Source; s != nil {
			notices = record.AppendNew(notices, s.ToolNotices(p.file.Path)...)
		}
		if old := t.request.Old; old != nil {
			notices = record.AppendNew(notices, old.ToolNotices("the old commit's case")...)
		}
	}
	return notices
}

// Run fills in a record, whatever happens to the cases. The error is the worst of theirs and the gate's.
// If no backend could be started, the record gets no Suite.
func (p *Plan) Run(ctx context.Context, run *runner.Runner, rec *record.Record) (runner.Outcome, error) {
	var machine job.Options
	p.Override(&machine)
	var requests []runner.Request
	for _, t := range p.tasks {
		requests = append(requests, t.request)
	}
	for _, notice := range p.toolNotices() {
		run.Notice(notice)
	}
	saving := *run
	saving.Assemble = func(finished []runner.Finished) *record.Record { return p.soFar(*rec, finished) }
	finished, outcome, err := saving.RunAll(ctx, machine, requests, rec)
	if err != nil {
		return outcome, err
	}
	p.take(finished, rec)
	if p.baseline != nil {
		rec.Comparison, err = p.gate(ctx, rec, outcome.BackendNotice != "", func(requests []runner.Request) ([]runner.Finished, error) {
			again := &record.Record{}
			finished, _, err := run.RunAll(ctx, machine, requests, again)
			rec.Warnings.Add(again.Warnings...)
			return finished, err
		})
	}
	rec.Results = p.results()
	return outcome, failure.Worst(p.worstCase(), err)
}

// take gives each task what became of it.
func (p *Plan) take(finished []runner.Finished, rec *record.Record) {
	for i, t := range p.tasks {
		t.rows = rowsOf(t.Case, finished[i])
		t.err, t.begun = finished[i].Err, finished[i].Begun
		rec.Method = cmp.Or(rec.Method, finished[i].Method)
	}
	p.dropRepeats()
	p.describe(rec)
}

func (p *Plan) results() []record.Result {
	var lists [][]record.Result
	for _, t := range p.tasks {
		lists = append(lists, t.results())
	}
	return record.ConcatGroups(lists)
}

// soFar makes the record of a run that is still going on. It changes only copies.
func (p Plan) soFar(rec record.Record, finished []runner.Finished) *record.Record {
	p.tasks = slices.Clone(p.tasks)
	for i, t := range p.tasks {
		p.tasks[i] = new(*t)
	}
	p.take(finished, &rec)
	rec.Results = p.results()
	return &rec
}

func (p *Plan) describe(rec *record.Record) {
	rec.Suite = &record.Suite{File: p.file.Path, Cases: namesOf(p.chosen), Against: p.Against, Jobs: map[string]json.RawMessage{}}
	for _, c := range p.chosen {
		rec.Suite.Jobs[c.Name], _ = json.Marshal(c.Parts[0].Job) // which has only strings and booleans
	}
	if p.Shard.Count > 0 {
		rec.Shard = &p.Shard
	}
	if p.baseline != nil && p.baseline.commit != nil {
		rec.Suite.Commit = p.baseline.commit.Commit
	}
}

// row is one result, with its old version's: from the same worker, or from the record of --against.
type row struct {
	record.Result
	err error
	old *record.Result
	// compared is nil without --against, and for a reference's own time.
	compared *record.ComparedCase
	history  history
}

func rowsOf(c *Case, f runner.Finished) (rows []*row) {
	old := map[string]*record.Result{}
	for _, r := range f.Results {
		if r.Role == record.RoleOld {
			r.Role = record.RoleCandidate // so that it has the same key
			old[r.Key()] = &r
		}
	}
	for _, r := range f.Results {
		if key := r.Key(); r.Role != record.RoleOld {
			r.Case = c.Name
			rows = append(rows, &row{Result: r, err: f.Errs[key], old: old[key]})
		}
	}
	return rows
}

// dropRepeats leaves one result for a size that a case has twice, and of several failures with one cause.
func (p *Plan) dropRepeats() {
	seen, causes := map[string]bool{}, map[[2]string]bool{}
	p.tasks = slices.DeleteFunc(p.tasks, func(t *task) bool {
		if t.rows == nil {
			cause := [2]string{t.Name, fmt.Sprint(t.err)}
			repeated := causes[cause]
			causes[cause] = true
			return repeated
		}
		t.rows = slices.DeleteFunc(t.rows, func(r *row) bool {
			repeated := seen[r.Key()]
			seen[r.Key()] = true
			return repeated && r.Status != record.Failed
		})
		return false
	})
}

// results returns the rows as the record has them, with each speed-up over the first of the present versions.
func (t *task) results() (results []record.Result) {
	if t.rows == nil {
		return []record.Result{t.unplanned()}
	}
	first := map[[2]int]*row{}
	for _, r := range t.rows {
		group := [2]int{r.Device, r.Group}
		if t.request.Old != nil && len(r.RoundsUS) > 0 {
			r.Speedup = nil
			if first[group] == nil {
				first[group] = r
			} else {
				measure.Options{}.SetSpeedup(&r.Result, first[group].RoundsUS)
			}
		}
		results = append(results, r.Result)
	}
	// An error that is no row's, as from compute-sanitizer, must still show as a failure.
	if t.err != nil && !slices.ContainsFunc(results, func(r record.Result) bool { return r.Status == record.Failed || r.Status == record.NotRun }) {
		results = append(results, t.unplanned())
	}
	return results
}

// unplanned stands for all the results of a job that did not get as far as having any.
func (t *task) unplanned() record.Result {
	j := t.request.Job
	r := record.Result{Case: t.Name, Kernel: cmp.Or(j.Builtin, t.Name), Cache: cmp.Or(j.Cache, "cold"), Role: record.RoleCandidate, Status: record.NotRun, Verified: record.VerifiedNone}
	if j.Source != nil {
		r.Variant = strings.Join(j.Source.Files, " ")
	}
	r.Reason = measure.NotRunReason(t.err)
	if t.begun && t.err != nil && failure.KindOf(t.err) != failure.Interrupted {
		measure.MarkFailed(&r, t.err)
	}
	return r
}

// worstCase names the case whose error decides the exit code.
func (p *Plan) worstCase() (worst error) {
	var name string
	failed := map[string]bool{}
	consider := func(t *task, err error) {
		if err == nil {
			return
		}
		failed[t.Name] = true
		if worst == nil || failure.KindOf(failure.Worst(worst, err)) != failure.KindOf(worst) {
			worst, name = err, t.Name
		}
	}
	for _, t := range p.tasks {
		for _, r := range t.rows {
			consider(t, r.err)
		}
		if t.begun || worst == nil {
			consider(t, t.err)
		}
	}
	if worst == nil {
		return nil
	}
	return fmt.Errorf("%s%s: %w", name, compare.Among(len(failed)), worst)
}
