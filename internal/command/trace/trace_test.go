package trace

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cudakit/internal/base/failure"
	"cudakit/internal/result/record"
	"cudakit/internal/toolkit/inject"
	"cudakit/internal/toolkit/nvcc"
)

// buildProgram builds testdata/program.cpp, and returns a function that gives it steps.
func buildProgram(t *testing.T, flags ...string) func(steps string) inject.Program {
	compiler, err := nvcc.Find()
	if err == nil {
		_, err = inject.Compile(t.Context(), "trace/trace.cpp", "this test")
	}
	if compiler == nil || err != nil && strings.Contains(err.Error(), "needs CUPTI") {
		t.Skip(err)
	}
	path := filepath.Join(t.TempDir(), "program")
	build := exec.Command(compiler.Path, append(flags, "testdata/program.cpp", "-o", path, "-w", "--no-device-link", "--cudart=none",
		"-I", filepath.Join(compiler.Path, "../../extras/CUPTI/include"), "-Xlinker=-E", "-ldl")...)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return func(steps string) inject.Program {
		return inject.Program{Args: append([]string{path}, strings.Fields(steps)...), Stderr: os.Stderr}
	}
}

func TestTracer(t *testing.T) {
	program := buildProgram(t)
	t.Run("totals", func(t *testing.T) {
		var r record.Record
		if _, err := Run(t.Context(), program("init long many copy"), &r); err != nil || len(r.Warnings) > 0 {
			t.Fatal(err, r.Warnings)
		}
		expect(t, r.Trace.Kernels[0], record.Traced{
			Name: "ns::slow<float>", Symbol: "_ZN2ns4slowIfEEvPT_", Count: 3, TimeUS: 6000, Share: 0.5, MedianUS: 2000, MinUS: 2000, MaxUS: 2000,
		})
		expect(t, r.Trace.Kernels[1].Count, 5000)
		expect(t, r.Trace.Transfers[0].Name, "copy to the device")
		expect(t, r.Trace.GPUs[0], record.TraceGPU{BusyUS: 11500, IdleUS: 5002}) // half of the copy overlaps a kernel
		expect(t, r.Devices[0].Name, "Played GPU")
	})
	t.Run("only a lone stream is made serial", func(t *testing.T) {
		for steps, want := range map[string]string{
			"init small large large small":      "concurrent serial serial concurrent ",
			"init stream large-on-stream large": "serial concurrent ",
			"init large stream large":           "serial concurrent ",
		} {
			var r record.Record
			var printed strings.Builder
			p := program(steps)
			p.Stdout = &printed
			_, err := Run(t.Context(), p, &r)
			expect(t, err, nil)
			expect(t, printed.String(), want)
			expect(t, int(r.Trace.Kernels[0].Count), len(strings.Fields(want)))
		}
	})
	for _, c := range []struct {
		steps           string
		count           int64
		code, processes int
		warning         string
		kind            failure.Kind
	}{
		{steps: "nothing"},
		{steps: "init long _exit", count: 3, code: 7, processes: 1},
		{steps: "fork init long _exit", count: 6, code: 7, processes: 2},
		{steps: "init long fork-and-exit", count: 3, processes: 1},
		{steps: "init long exec init long", count: 6, processes: 2},
		{steps: "init long failed-exec long", count: 6, processes: 1},
		{steps: "init long sleep kill", count: 3, code: 137, processes: 1, warning: "killed"},
		{steps: "init long unfinished", count: 3, processes: 1, warning: "1 launches have no time"},
		{steps: "init no-files long flush files long", count: 3, processes: 1, warning: "3 launches have no time"},
		{steps: "init long flush profile long", count: 3, processes: 1, warning: "profiler of its own"},
		{steps: "subscribe init", processes: 1, warning: "profiler of its own", kind: failure.Input},
		{steps: "unsupported init", processes: 1, warning: "CUPTI_ERROR_INVALID_DEVICE", kind: failure.Machine},
	} {
		t.Run(c.steps, func(t *testing.T) {
			var r record.Record
			exit, err := Run(t.Context(), program(c.steps), &r)
			expect(t, failure.KindOf(err), c.kind)
			expect(t, exit.Code, c.code)
			expect(t, r.Trace.Processes, c.processes)
			expect(t, append(r.Trace.Kernels, record.Traced{})[0].Count, c.count)
			expect(t, len(r.Devices), min(1, int(c.count)))
			warnings := strings.Join(r.Warnings.Texts(), "\n")
			if !strings.Contains(warnings, c.warning) || (c.warning == "") != (warnings == "") {
				t.Errorf("the warnings are %q; want %q", warnings, c.warning)
			}
		})
	}
}

// The tables through which such a program calls libc are read-only.
func TestExitOfAHardenedProgram(t *testing.T) {
	program := buildProgram(t, "-Xlinker=-z,now,-z,relro", "-Xcompiler=-fno-plt")
	var r record.Record
	if _, err := Run(t.Context(), program("init long _exit"), &r); err != nil || len(r.Warnings) > 0 || len(r.Trace.Kernels) != 1 {
		t.Fatal(err, r.Warnings, r.Trace)
	}
}

func TestTimesTakeBoundedMemory(t *testing.T) {
	const pairs = 3 * window
	var line timeline
	var times durations
	for i := range uint64(pairs) {
		// The second of each pair comes late, and half of it overlaps.
		line.add(interval{100 * (i + 1), 100*(i+1) + 20})
		if i%1000 == 999 || i == pairs-1 {
			for j := i - i%1000; j <= i; j++ {
				line.add(interval{100*(j+1) + 10, 100*(j+1) + 30})
			}
		}
		times.add(100_000 + rand.Uint64N(10_001))
	}
	if len(line.recent) > 2*window || len(times.rounded) > 1024 {
		t.Errorf("it keeps %d intervals and %d times", len(line.recent), len(times.rounded))
	}
	busy, idle := line.busyAndIdle()
	expect(t, busy, 30*pairs)
	expect(t, idle, 70*(pairs-1))
	if median := times.median(); median < 104_800 || median > 105_200 {
		t.Errorf("the median is %v", median)
	}
}

func expect[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %+v; want %+v", got, want)
	}
}
