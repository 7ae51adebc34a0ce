package tune

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/measure"
	"cudakit/internal/frontend"
	"cudakit/internal/result/record"
	"cudakit/internal/run/job"
	"cudakit/internal/run/runner"
)

// behaviour is how a made-up setting does.
type behaviour struct {
	time, finalTime float64 // the second is the first unless set
	// output is what its fingerprint shows, and detail what only a full comparison does.
	output, detail float64
	unwritten      int64
	// cause fails it in screening, and lateCause in the full checks.
	cause, lateCause record.Cause
}

// fakeGPU plays a kernel whose macros and size decide its behaviour.
type fakeGPU struct {
	kernel       func(vars map[string]int) behaviour
	hasReference bool
	header       string
	// stopAfter, if not 0, interrupts once so many settings are screened.
	stopAfter int

	record   *record.Record
	mutex    sync.Mutex
	compiles int
	screened []string
	batches  map[runner.Stage]int
}

func (f *fakeGPU) behaviourOf(s frontend.Setting) behaviour {
	vars := map[string]int{}
	for _, define := range append(slices.Concat(s.Defines, s.Args), fmt.Sprint("flags=", len(s.NVCCFlags)), "n="+strings.Join(s.Sizes, ""), "block="+strings.Join(s.Blocks, "")) {
		name, text, _ := strings.Cut(define, "=")
		vars[name], _ = strconv.Atoi(text)
	}
	return f.kernel(vars)
}

func (f *fakeGPU) Start(context.Context, *frontend.Pool) error {
	f.record.Backend, f.record.Devices, f.batches = record.BackendCUDA, []record.Device{{Name: "fake"}}, map[runner.Stage]int{}
	return nil
}

func (f *fakeGPU) Compile(_ context.Context, s frontend.Setting) (string, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.compiles++
	if f.behaviourOf(s).cause == record.CauseCompile {
		return "", &frontend.BuildError{}
	}
	return "sources" + f.header, nil
}

func (f *fakeGPU) Run(_ context.Context, batch runner.Batch) (all []runner.Tried, err error) {
	f.batches[batch.Stage]++
	var first *runner.Tried
	var firstDetail float64
	for _, s := range batch.Settings {
		b := f.behaviourOf(s)
		r := record.Result{Kernel: "k", Variant: s.Label(), Status: record.OK, TimeUS: &b.time, Source: &record.Source{SHA256: "sources" + f.header}}
		t := runner.Tried{Cause: b.cause, Err: failure.Wrong.Errorf("made to fail")}
		switch isScreened := batch.Stage == runner.Screen; {
		case isScreened && f.stopAfter > 0 && len(f.screened) == f.stopAfter:
			all, err = append(all, runner.Tried{Result: record.Result{Status: record.NotRun}}), context.Canceled
			continue
		case isScreened:
			f.screened = append(f.screened, s.Label())
			if !f.hasReference {
				r.Fingerprints = []record.Fingerprint{{
					Buffer: "y", DType: "f32", Count: 1000, Hash: fmt.Sprint(b.output, b.detail), Unwritten: b.unwritten,
					Sums: []float64{b.output}, Slack: []float64{0.01},
				}}
			}
		case b.lateCause != "":
			t.Cause = b.lateCause
		case !f.hasReference && first != nil && b.detail != firstDetail:
			t.Cause, t.Err, r.Mismatch = record.CauseWrong, failure.Wrong.Errorf("not as in k in %s", first.Result.Variant), &record.Mismatch{From: record.RoleCandidate}
		case b.finalTime > 0:
			r.TimeUS = &b.finalTime
		}
		if t.Cause != "" {
			measure.MarkFailed(&r, t.Err)
			r.TimeUS = nil
		} else {
			t.Err = nil
		}
		t.Result = r
		if first == nil && t.Err == nil {
			first, firstDetail = &t, b.detail
		}
		all = append(all, t)
	}
	return all, err
}

func sourceFile(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "k.cu")
	if err := os.WriteFile(path, []byte("kernel"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func macros(t *testing.T, defines ...string) frontend.Source {
	t.Helper()
	return frontend.Source{Build: frontend.Build{Files: []string{sourceFile(t)}, Defines: defines}}
}

// search returns the record as it is after saving and loading it. earlier may be nil.
func (f *fakeGPU) search(t *testing.T, s frontend.Source, o Options, earlier *record.Record) (*record.Record, error) {
	t.Helper()
	j := jobOf(s)
	f.record = &record.Record{Schema: record.Schema}
	f.record.Job, _ = json.Marshal(j)
	o.Top = max(o.Top, 5)
	search, err := New(j, o, f.record)
	if err == nil && earlier != nil {
		search.Earlier = earlier
		err = search.CheckEarlier()
	}
	if err != nil {
		return nil, err
	}
	err = search.Run(t.Context(), f)
	return reloaded(t, f.record), err
}

func reloaded(t *testing.T, r *record.Record) *record.Record {
	t.Helper()
	var text strings.Builder
	path := filepath.Join(t.TempDir(), "r.json")
	if err := record.Encode(&text, r); err != nil || os.WriteFile(path, []byte(text.String()), 0o600) != nil {
		t.Fatal("cannot save the record", err)
	}
	loaded, err := record.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func settingAt(r *record.Record, index *int) string {
	if index == nil {
		return "none"
	}
	return strings.Trim(strings.TrimPrefix(fmt.Sprint(r.Results[*index].Trial.Setting), "map"), "[]")
}

func jobOf(s frontend.Source) job.Job { return job.Job{Source: &s} }
