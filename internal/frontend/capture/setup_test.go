package capture_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"cudakit/internal/base/capturefile"
	"cudakit/internal/base/dtype"
	"cudakit/internal/base/npy"
	"cudakit/internal/engine/measure"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/capture"
	"cudakit/internal/frontend/cuda"
	"cudakit/internal/result/record"
	"cudakit/internal/testkit/fakegpu"
	"cudakit/internal/toolkit/nvcc"
)

const source = "testdata/kernels.cu"

// TestMain shares one cache among the tests, which compile the same few things.
func TestMain(m *testing.M) {
	cache, err := os.MkdirTemp("", "capture-test")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(cache)
	os.Setenv("CUDAKIT_CACHE_DIR", cache)
	nvcc.Session = "tests"
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// region is memory before and after a launch. A nil after is unchanged.
type region struct {
	capturefile.Region
	before, after []byte
}

func allocation(address uint64, before, after []byte) region {
	return region{capturefile.Region{Address: address}, before, after}
}

func variable(address uint64, symbol string, before, after []byte) region {
	return region{capturefile.Region{Address: address, Variable: symbol}, before, after}
}

func stored(r region) region {
	r.AddressStored = true
	return r
}

func bytesOf(values ...any) (raw []byte) {
	for _, v := range values {
		raw, _ = binary.Append(raw, binary.LittleEndian, v)
	}
	return raw
}

// floats returns the bytes of n floats.
func floats(at func(i float32) float32) (raw []byte) {
	for i := range n {
		raw = append(raw, bytesOf(at(float32(i)))...)
	}
	return raw
}

// launched is a launch of one of the source's kernels.
type launched struct {
	kernel  string
	args    []any
	regions []region
	change  func(*capturefile.Manifest) // may be nil
}

func (l launched) save(t *testing.T) string {
	t.Helper()
	compiler, err := nvcc.Find()
	if err != nil {
		t.Skip(err)
	}
	module, err := compiler.Compile(t.Context(), nvcc.Request{Path: source, Arch: "sm_90"})
	must(t, err)
	cubin, err := os.ReadFile(module.CubinPath)
	must(t, err)
	kernel := module.Kernels[slices.IndexFunc(module.Kernels, func(k nvcc.Kernel) bool { return k.Name == l.kernel })]

	m := &capturefile.Manifest{Symbol: kernel.Symbol, Device: capturefile.Device{Arch: "sm_90"}, Grid: [3]int64{4, 1, 1}, Block: [3]int64{256, 1, 1}}
	var offset int64
	for _, arg := range l.args {
		raw := bytesOf(arg)
		offset += -offset & int64(min(len(raw), 8)-1)
		m.Params = append(m.Params, capturefile.Param{Offset: offset, Bytes: raw})
		offset += int64(len(raw))
	}
	var file bytes.Buffer
	w := capturefile.NewWriter(&file)
	for _, r := range l.regions {
		r.Size = int64(len(r.before))
		m.Regions = append(m.Regions, r.Region)
		must(t, w.Write(capturefile.Before, r.Address, r.before))
		must(t, w.Write(capturefile.After, r.Address, r.after))
	}
	if l.change != nil {
		l.change(m)
	}
	must(t, w.Finish(m, cubin))
	path := filepath.Join(t.TempDir(), "k.capture")
	must(t, os.WriteFile(path, file.Bytes(), 0o600))
	return path
}

// edited is the source, built so that a player can tell it from the captured code.
func edited(defines ...string) frontend.Source {
	return frontend.Source{Build: frontend.Build{Files: []string{source}, Defines: append(defines, "EDITED=1")}}
}

func isEdited(l *fakegpu.Launch) bool { return l.Variable("edited", dtype.I32) == 1 }

// replay takes a launch through the frontend and the engine, with Go playing its kernel.
func (l launched) replay(t *testing.T, r frontend.Request, play func(*fakegpu.Launch)) ([]record.Result, error) {
	t.Helper()
	r.Source.Replay = l.save(t)
	name, _, _ := strings.Cut(l.kernel, "<")
	backend := fakegpu.Backend(fakegpu.Kernels{name: play})
	devices, err := backend.Devices()
	must(t, err)
	device, err := backend.Open(devices[0])
	must(t, err)
	host := &frontend.Host{
		Target: frontend.Target{Device: devices[0]}, Table: backend.Table(), Pool: frontend.NewPool(t.Context(), 1, nil),
		Arrays: &npy.Files{}, StartContext: func() {}, Notice: func(string) {},
	}
	defer host.Pool.Close()
	f := capture.New(host, cuda.New(host))
	if err := f.Validate(r); err != nil {
		return nil, err
	}
	groups, err := f.Plan(t.Context(), r)
	if err != nil {
		return nil, err
	}
	engine := measure.Engine{Options: measure.DefaultOptions()}
	engine.Options.CheckOnly, engine.Options.Hot = !r.Timed, r.Hot
	engine.Options.Rounds, engine.Options.MaxTime = 3, time.Millisecond
	cases := groups[0].Cases
	return engine.Run(t.Context(), measure.Group{Target: &measure.Target{Device: device}, Cases: cases, Leader: cases[0].User.Label})
}

func (l launched) check(t *testing.T, s frontend.Source, play func(*fakegpu.Launch)) ([]record.Result, error) {
	t.Helper()
	return l.replay(t, frontend.Request{Source: &s}, play)
}

func wantVerdicts(t *testing.T, results []record.Result, err error, want ...record.Verdict) {
	t.Helper()
	var got []record.Verdict
	for _, r := range results {
		got = append(got, r.Verified)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got the verdicts %v and the error %v, want %v", got, err, want)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}
