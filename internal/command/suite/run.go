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
