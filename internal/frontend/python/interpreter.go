package python

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cudakit/internal/base/failure"
	"cudakit/internal/frontend"
	"cudakit/internal/launch"
	"cudakit/internal/toolkit/nvcc"
	"cudakit/internal/toolkit/pyhost"
)

// interpreter is a Python process, with what has been learned in it. It is reused while the requests name the
// same files, as those of a search do. Other files get a new one, since an import can change global state.
type interpreter struct {
	*pyhost.Process
	host  *frontend.Host
	files string

	found      map[string]*pyhost.Function
	made       map[string]*made
	references map[pyhost.Name]*reference
}

// startFor reuses or replaces the interpreter, which may be nil. v is the old version, or nil for the present one.
func (in *interpreter) startFor(ctx context.Context, host *frontend.Host, s *frontend.Source, v *frontend.Version) (*interpreter, error) {
	o := pyhost.Options{Ordinal: host.Ordinal(), Memory: host.Memory, Log: host.Log}
	o.TimeLeft = func() time.Duration {
		left, _ := host.TimeLimit()
		return left
	}
	if v != nil {
		o.Root, o.Snapshot = v.Root, v.Snapshot
	}
	referenceFile, _ := frontend.SplitReference(s.Reference)
	inputsFile, _ := frontend.SplitReference(s.Inputs)
	files := fmt.Sprintf("%q", slices.Concat(slices.DeleteFunc(slices.Clone(s.Files), func(file string) bool { return !frontend.IsPython(file) }),
		[]string{referenceFile, inputsFile, o.Snapshot}))
	if in != nil && in.Alive() && in.files == files {
		return in, nil
	}
	in.close()

	var err error
	if o.Cache, err = nvcc.CacheFolder(); err != nil {
		return nil, err
	}
	done := host.Importing("starting Python")
	defer done()
	process, err := pyhost.Start(ctx, o)
	if err != nil {
		return nil, err
	}
	return &interpreter{
		Process: process, host: host, files: files,
		found: map[string]*pyhost.Function{}, made: map[string]*made{}, references: map[pyhost.Name]*reference{},
	}, nil
}

func (in *interpreter) close() {
	if in != nil {
		in.Close()
	}
}

// find is Process.Find, under a time limit. who is for messages.
func (in *interpreter) find(who string, name pyhost.Name, role pyhost.Role, taken ...string) (_ *pyhost.Function, err error) {
	if name.File, err = filepath.Abs(name.File); err != nil {
		return nil, err
	}
	key := fmt.Sprint(name, role, taken)
	if f, known := in.found[key]; known {
		return f, nil
	}
	done := in.host.Importing("importing " + who)
	defer done()
	f, err := in.Find(name, role, taken...)
	if err != nil {
		return nil, blame(in.host, err, failure.Input, who+" failed")
	}
	if f != nil && in.host.Read != nil && in.Snapshot == "" {
		in.host.Read(f.Imports...)
	}
	in.found[key] = f
	return f, nil
}

// pythonError keeps whatever ended the process, so that the worker ends too.
type pythonError struct {
	text string
	lost error
}

func (e pythonError) Error() string { return e.text }
func (e pythonError) Unwrap() error { return e.lost }

// blame words a failure in Python. kind is for one that the user's code caused.
func blame(host *frontend.Host, err error, kind failure.Kind, what string) error {
	failed, isPythons := errors.AsType[*pyhost.Error](err)
	if !isPythons {
		return err
	}
	text := what + ": " + failed.Text
	switch cuda, faulted := errors.AsType[*launch.Error](err); {
	case failed.Hung:
		_, overdue := host.TimeLimit()
		kind, text = failure.Timeout, overdue+failed.Text
	case failed.IsMachines:
		kind = failure.Machine
	case faulted:
		_, frames, _ := strings.Cut(failed.Text, "\nTraceback")
		text = fmt.Sprintf("%s: %s (CUDA error %d); %s", what, cuda.Plainly(), cuda.Code, cuda.Remedy())
		if frames != "" {
			text += "\nTraceback" + frames
		}
	}
	return kind.Errorf("%w", pythonError{text, failed.Lost})
}
