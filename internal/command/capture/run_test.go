package capture

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"cudakit/internal/base/atomicfile"
	"cudakit/internal/base/capturefile"
	"cudakit/internal/base/failure"
	"cudakit/internal/toolkit/inject"
	"cudakit/internal/toolkit/nvcc"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// fakeProgram is testdata/program.cpp, which has the real library in it.
type fakeProgram struct{ path, cubin string }

func buildProgram(t *testing.T) fakeProgram {
	compiler, err := nvcc.Find()
	if err != nil {
		t.Skip(err)
	}
	p := fakeProgram{filepath.Join(t.TempDir(), "program"), filepath.Join(t.TempDir(), "module.cubin")}
	for _, args := range [][]string{
		{"-cubin", "-arch=sm_90", "-o", p.cubin, "testdata/module.cu"},
		{"-std=c++17", "-nodlink", "-cudart=none", "-I" + filepath.Dir(compiler.Path) + "/../extras/CUPTI/include", "-o", p.path, "testdata/program.cpp"},
	} {
		log, err := exec.CommandContext(t.Context(), compiler.Path, args...).CombinedOutput()
		if err != nil && strings.Contains(string(log), "cupti_callbacks.h: No such file") {
			t.Skip("the toolkit has no CUPTI")
		}
		if err != nil {
			t.Fatalf("%v: %s", err, log)
		}
	}
	return p
}

// capture runs a shell script, in which $app is the program.
func (p fakeProgram) capture(t *testing.T, o Options, script string) (s *saved, printed string, err error) {
	o.Out, err = atomicfile.Create(filepath.Join(t.TempDir(), "a.capture"))
	must(t, err)
	t.Cleanup(o.Out.Discard)
	var output strings.Builder
	o.Program = inject.Program{Args: []string{"sh", "-c", `app="$0 $1"; ` + script, p.path, p.cubin}, Stdout: &output, Stderr: os.Stderr}
	o.Notice = func(text string) { output.WriteString(text) }
	if o.MaxBytes == 0 {
		o.MaxBytes = 1 << 30
	}
	s, err = newRecorder(o).run(t.Context(), "")
	if err == nil {
		must(t, o.Out.Commit())
		t.Setenv("CAPTURE", o.Out.Target())
	}
	return s, output.String(), err
}

func TestCapture(t *testing.T) {
	p := buildProgram(t)
	t.Run("the file", p.testFile)
	t.Run("which launch", p.testChoice)
	t.Run("refusals", p.testRefusals)
}

func (p fakeProgram) testFile(t *testing.T) {
	const base = 0x6000_0000_0000
	_, _, err := p.capture(t, Options{Kernel: "add", Launch: 3}, "$app add add add add")
	must(t, err)
	f, err := capturefile.Open(os.Getenv("CAPTURE"))
	must(t, err)
	defer f.Close()
	equal(t, []any{f.Grid, f.Block, f.SharedBytes}, []any{[3]int64{4, 2, 1}, [3]int64{32, 1, 1}, int64(64)})
	equal(t, f.Device, capturefile.Device{Name: "G", Arch: "sm_88", Driver: 13000})
	equal(t, f.FunctionAttributes, map[int]int64{8: 90000})
	equal(t, f.Params, []capturefile.Param{{Bytes: []byte{7, 0, 0, 0}}, {Offset: 8, Bytes: words(base)}})
	equal(t, f.Regions, []capturefile.Region{
		{Address: base, Size: 16},
		{Address: base + 0x2000, Size: 8, Variable: "taps"},
		{Address: base + 0x100000, Size: 10 << 20, AddressStored: true, Changed: []int64{9}},
	})
	for moment, want := range map[capturefile.Moment]byte{capturefile.Before: 2, capturefile.After: 3} {
		contents, err := io.ReadAll(f.Contents(2, moment))
		must(t, err)
		equal(t, contents[len(contents)-1], want)
	}
	code, err := f.Code()
	must(t, err)
	want, err := os.ReadFile(p.cubin)
	must(t, err)
	if string(code) != string(want) {
		t.Error("the code is not that of the kernel's own module")
	}
}

func (p fakeProgram) testChoice(t *testing.T) {
	for _, c := range []struct {
		options         Options
		script, symbol  string
		launch          int64
		printed         string
		changed, onHost bool
	}{
		{Options{Kernel: "add"}, "$app add_bias add add_bias", "add", 1, "add_bias add add_bias ", true, false},
		{Options{Kernel: "bias"}, "$app add add_bias exit", "add_bias", 1, "add add_bias after the launch, the program exited with code 9", true, false},
		{Options{Kernel: "add"}, "$app idle idle idle add add", "add", 4, "idle idle idle add add ", true, false},
		{Options{Kernel: "add", kernelIsSymbol: true, Stop: true}, "$app add_bias add", "add", 1, "add_bias ", true, false},
		{Options{Kernel: "add"}, "$app host", "add", 1, "host ", false, true},
		{Options{Kernel: "add", Launch: 2}, "$app add; $app add", "add", 2, "add add ", true, false},
		{Options{Kernel: "add", Launch: 2, Stop: true}, "$app add add add; echo more", "add", 2, "add ", true, false},
		{Options{Kernel: "add"}, "$app cuStreamBeginCapture idle cuStreamEndCapture add >/dev/null", "add", 1, "", true, false},
	} {
		s, printed, err := p.capture(t, c.options, c.script)
		must(t, err)
		equal(t, []any{s.Symbol, s.Launch, printed, s.changedMemory(), s.reachesHost}, []any{c.symbol, c.launch, c.printed, c.changed, c.onHost})
	}
}

func (p fakeProgram) testRefusals(t *testing.T) {
	for _, c := range []struct {
		options      Options
		script, want string
		kind         failure.Kind
	}{
		{Options{Kernel: "ad"}, "$app add add_bias", "matches 2 kernels; give enough to tell one from the rest:\n  add\n  add_bias", failure.Input},
		{Options{Kernel: "mul"}, "$app add", "choose one of:\n  add", failure.Input},
		{Options{Kernel: "add", Launch: 3}, "$app add add", "was launched 2 times", failure.Input},
		{Options{Kernel: "add", MaxBytes: 1 << 20}, "$app add", "at least 10 MiB of memory, and the limit is 1 MiB", failure.Input},
		{Options{Kernel: "add"}, "$app cuStreamBeginCapture add cuStreamEndCapture", "inside a graph", failure.Input},
		{Options{Kernel: "add"}, "$app cuGraphLaunch", "inside a graph", failure.Input},
		{Options{Kernel: "add"}, "$app fault", "the kernel failed with CUDA_ERROR_ILLEGAL_ADDRESS", failure.Wrong},
		{Options{Kernel: "add"}, "$app die", "ended in the middle", failure.Input},
		{Options{Kernel: "add"}, "$app exit", "exited with code 9", failure.Input},
		{Options{Kernel: "add"}, "true", "launched no kernel", failure.Input},
	} {
		_, _, err := p.capture(t, c.options, c.script)
		if failure.KindOf(err) != c.kind || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.script, err, c.want)
		}
	}
}

func TestTheDiskIsNotFilled(t *testing.T) {
	file, err := atomicfile.Create(filepath.Join(t.TempDir(), "a.capture"))
	must(t, err)
	defer file.Discard()
	_, roomy := diskGuard{file, 1}.Write([]byte("fits"))
	written, tight := diskGuard{file, 1 << 62}.Write([]byte("does not"))
	if roomy != nil || written != 0 || failure.KindOf(tight) != failure.Machine {
		t.Error(errors.Join(roomy, tight))
	}
}
