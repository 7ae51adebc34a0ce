package runner

import (
	"os"

	"cudakit/internal/engine/verify"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/builtin"
	"cudakit/internal/frontend/capture"
	"cudakit/internal/frontend/cuda"
	"cudakit/internal/frontend/python"
	"cudakit/internal/result/record"
	"cudakit/internal/run/job"
)

// Request is a job, and what is wanted of it.
type Request struct {
	Job job.Job
	// One refuses a sweep, CheckOnly leaves out the timing, and Sanitize adds compute-sanitizer's checks.
	One, CheckOnly, Sanitize bool
	// WithCode asks where each case's code is, for a tool that will run an Outcome's Cases.
	WithCode bool
	// MostCases, if not 0, refuses a larger sweep before any of it runs. TooMany, with a %d for its size, is the error.
	MostCases int
	TooMany   string
	// Only, if not nil, has the keys of the cases to run. The job's others are left out.
	Only map[string]bool
	// Exports and Preview take the output of a single case.
	Exports []Export
	Preview bool
	// Old, if not nil, runs an earlier version of each of the user's kernels in the same group.
	Old *frontend.Version
	// Batch, if not nil, has settings of the job to run in place of its sweep.
	Batch *Batch
}

// Export saves a buffer to a file. With no name it is the case's output.
type Export struct {
	Buffer, Path string
	File         *os.File `json:"-"`
}

// KeyOf is how Request.Only knows a case, whatever its device and its cache.
func KeyOf(r record.Result) string {
	return record.Result{Kernel: r.Kernel, Variant: r.Variant, Params: r.Params, Role: r.Role}.CaseKey()
}

// frontends are those of one device. This is the only place that names any.
type frontends struct{ builtin, cuda, python, capture frontend.Frontend }

func newFrontends(host *frontend.Host) frontends {
	compiled := cuda.New(host)
	return frontends{builtin: builtin.New(host), cuda: compiled, python: python.New(host, compiled), capture: capture.New(host, compiled)}
}

func (f frontends) of(r frontend.Request) frontend.Frontend {
	if r.Source != nil && r.Source.Replay != "" {
		return f.capture
	}
	if python.Wants(r) {
		return f.python
	}
	if r.Source != nil {
		return f.cuda
	}
	return f.builtin
}

func (f frontends) close() {
	f.builtin.Close()
	f.cuda.Close()
	f.python.Close()
	f.capture.Close()
}

// forFrontend takes the request's options.
func (r Request) forFrontend(o options) frontend.Request {
	j := r.Job
	wanted := frontend.Request{
		Builtin: j.Builtin, Experiments: j.Experiments, Params: j.Params, Source: j.Source, Old: r.Old, Backend: j.Backend,
		One: r.One, Timed: !o.CheckOnly, Checked: o.Verify.Depth != verify.Off, ForCheck: o.CheckOnly, Hot: o.Hot,
	}
	if r.Batch != nil && r.Batch.Case == "" {
		wanted.Search = &frontend.Search{}
	}
	return wanted
}

func withSetting(r frontend.Request, setting frontend.Setting) frontend.Request {
	r.Search = &setting.Search
	if setting.Params != nil {
		r.Params = setting.Params
	} else {
		r.Source = &setting.Source
	}
	return r
}

// Validate refuses what is wrong with a request, as far as that shows without a device or a compiler.
func (r Request) Validate() error {
	o, err := readOptions(r, true)
	if err != nil {
		return err
	}
	wanted := r.forFrontend(o)
	return newFrontends(&frontend.Host{}).of(wanted).Validate(wanted)
}
