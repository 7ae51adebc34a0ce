package bind_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"cudakit/internal/base/abi"
	"cudakit/internal/base/dtype"
	"cudakit/internal/base/npy"
	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/cuda"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/testkit/fakegpu"
	"cudakit/internal/toolkit/nvcc"
)

func scalar(name string, t dtype.Type) *abi.Type {
	return &abi.Type{Kind: abi.Scalar, Name: name, Size: int64(t.Size()), Scalar: t}
}

func typeNamed(name string) *abi.Type {
	if elem, isPointer := strings.CutSuffix(name, "*"); isPointer {
		return &abi.Type{Kind: abi.Pointer, Name: name, Size: 8, Elem: typeNamed(elem)}
	}
	if plain, isConst := strings.CutPrefix(name, "const "); isConst {
		t := typeNamed(plain)
		t.Const = true
		return t
	}
	float := scalar("float", dtype.F32)
	switch name {
	case "float4":
		return &abi.Type{Kind: abi.Array, Name: name, Size: 16, Elem: float, Len: 4}
	case "void":
		return &abi.Type{Kind: abi.Opaque, Name: name}
	case "View":
		return &abi.Type{Kind: abi.Struct, Name: name, Size: 24, Fields: []abi.Field{
			{Name: "rows", Type: typeNamed("short")}, {Name: "data", Offset: 8, Type: typeNamed("float*")}, {Name: "scale", Offset: 16, Type: float},
		}}
	}
	return scalar(name, map[string]dtype.Type{
		"float": dtype.F32, "half": dtype.F16, "bf16": dtype.BF16, "fp8": dtype.F8E4M3, "int": dtype.I32, "short": dtype.I16, "uchar": dtype.U8,
		"int8_t": dtype.I8, "char": dtype.I8, "size_t": dtype.U64, "bool": dtype.Bool,
	}[name])
}

// signatures is a compiler for files whose names are declarations: "k(int n, const float* x)".
type signatures struct{}

func (signatures) Compile(_ context.Context, r nvcc.Request) (*nvcc.Module, error) {
	if slices.Contains(r.Defines, "BROKEN=1") {
		return nil, &nvcc.CompileError{Summary: "it does not compile", Log: "on purpose"}
	}
	name, list, _ := strings.Cut(strings.TrimSuffix(r.Path, ")"), "(")
	k := nvcc.Kernel{Name: name, Symbol: name, UsesDynamicShared: name == "dynamic"}
	if name == "clustered" {
		k.Cluster = [3]int64{2, 1, 1}
	}
	for param := range strings.SplitSeq(list, ", ") {
		at := strings.LastIndexByte(param, ' ')
		k.Params = append(k.Params, abi.Param{Name: param[at+1:], Type: typeNamed(param[:at])})
	}
	return &nvcc.Module{Arch: r.Arch, Kernels: []nvcc.Kernel{k}}, nil
}

func (signatures) CompileLibrary(context.Context, nvcc.Request) (*nvcc.Library, error) {
	return nil, errors.ErrUnsupported
}

// flags is a job's source, and how it is judged.
type flags struct {
	frontend.Source
	verify.Options
	checkOnly bool
}

// flagsOf reads words such as "n:8 a=2": a flag and its value, or else an --arg.
func flagsOf(words string, files ...string) flags {
	f := flags{Options: verify.Options{Depth: verify.Sample}}
	f.Files = files
	for _, word := range strings.Fields(words) {
		flag, value, _ := strings.Cut(word, ":")
		if list := map[string]*[]string{
			"n": &f.Sizes, "block": &f.Blocks, "grid": &f.Grids, "shared": &f.Shareds, "D": &f.Defines, "expect": &f.Expect, "where": &f.Where,
		}[flag]; list != nil {
			*list = append(*list, value)
		} else {
			f.Args = append(f.Args, word)
		}
	}
	return f
}

func planOf(t *testing.T, f flags) (groups [][]*workload.Case, err error) {
	t.Chdir(t.TempDir())
	for _, file := range f.Files {
		if err := os.WriteFile(file, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	host := &frontend.Host{Pool: frontend.NewPool(t.Context(), 1, nil), Arrays: &npy.Files{}, StartContext: func() {}}
	host.Device = launch.Properties{GPU: true, Major: 9, SMs: 10}
	t.Cleanup(host.Arrays.Close)
	files := cuda.New(host)
	files.Find = func() (cuda.Compiler, error) { return signatures{}, nil }
	planned, err := files.Plan(t.Context(), frontend.Request{Source: &f.Source})
	for _, group := range planned {
		groups = append(groups, group.Cases)
	}
	if err == nil && len(groups[0]) == 1 {
		err = groups[0][0].Err
	}
	return groups, err
}

func plan(t *testing.T, words string, files ...string) ([][]*workload.Case, error) {
	return planOf(t, flagsOf(words, files...))
}

// run takes the first group through the engine, with Go playing its kernels.
func run(t *testing.T, f flags, played fakegpu.Kernels) ([]record.Result, error) {
	t.Helper()
	return runOn(t, f, open(t, played))
}

func open(t *testing.T, played fakegpu.Kernels) launch.Device {
	t.Helper()
	backend := fakegpu.Backend(played)
	devices, listErr := backend.Devices()
	device, openErr := backend.Open(devices[0])
	if listErr != nil || openErr != nil {
		t.Fatal(listErr, openErr)
	}
	return device
}

func runOn(t *testing.T, f flags, device launch.Device) ([]record.Result, error) {
	t.Helper()
	groups, err := planOf(t, f)
	if err != nil {
		t.Fatal(err)
	}
	engine := measure.Engine{Options: measure.DefaultOptions()}
	engine.Options.Verify, engine.Options.CheckOnly = f.Options, f.Once || f.checkOnly
	engine.Options.Rounds, engine.Options.Hot, engine.Options.MaxTime = 6, true, time.Millisecond
	return engine.Run(t.Context(), measure.Group{Target: &measure.Target{Device: device}, Cases: groups[0], Leader: groups[0][0].User.Label})
}

func wantText(t *testing.T, want string, texts ...string) {
	t.Helper()
	if got := strings.Join(texts, "\n"); !strings.Contains(got, want) {
		t.Errorf("got %q, want it to hold %q", got, want)
	}
}
