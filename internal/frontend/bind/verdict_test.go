package bind_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
	"cudakit/internal/engine/verify"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/testkit/fakegpu"
)

type play = func(*fakegpu.Launch)

// mapping plays k(x, y, n). It writes what change makes of y, from the index first.
func mapping(t dtype.Type, first int, change func(x, y []float64) []float64) play {
	return func(l *fakegpu.Launch) {
		n := int(l.Number(2, dtype.I32))
		l.Write(1, t, first, change(l.Read(0, t, n), l.Read(1, t, n))...)
	}
}

func floats(change func(x, y []float64) []float64) play { return mapping(dtype.F32, 0, change) }

func declare(name, element string) string {
	return fmt.Sprintf("%s(const %s* x, %[2]s* y, int n)", name, element)
}

func copied(x, _ []float64) []float64   { return x }
func tailless(x, _ []float64) []float64 { return x[:len(x)-1] }

func added(x, y []float64) []float64 {
	for i := range x {
		y[i] += x[i]
	}
	return y
}

func summed(x, y []float64) []float64 {
	for _, v := range x {
		y[0] += v
	}
	return y[:1]
}

// drifting scales its output by another factor at each launch.
func drifting(step float64) play {
	launches := 0.0
	return floats(func(x, _ []float64) []float64 {
		launches++
		x[len(x)-7] *= 1 + step*launches
		return x
	})
}

// ownWarnings leaves out those about timing.
func ownWarnings(r record.Result) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(r.Warnings.Texts()), func(w string) bool { return strings.Contains(w, "launch floor") }), "\n")
}

func TestTrialFindsRolesAndBytes(t *testing.T) {
	ones := func(x, _ []float64) []float64 { return slices.Repeat([]float64{1}, len(x)) }
	total := func(l *fakegpu.Launch) {
		l.Write(1, dtype.F32, 0, summed(l.Read(0, dtype.F32, 270000), l.Read(1, dtype.F32, 1))...)
	}
	for _, test := range []struct {
		name, element, flags string
		kernel               play
		bytes                int64
		note, warning        string
	}{
		{"copy", "float", "n:1000", floats(copied), 8000, "reads x; writes y; so 8*n bytes", ""},
		{"in place", "float", "n:1000", floats(added), 12000, "reads x, y; writes y", ""},
		{"unused input", "float", "n:1000 y=out", floats(ones), 4000, "writes y; no effect of x", ""},
		{"sum that hides its start", "float", "n:270000 y=zeros:1", total, 1080008, "reads x, y; writes y; so 4*n + 8", ""},
		{"guessed length of a total", "float", "n:1000", floats(summed), 4008, "reads x, y", "999 of the 1000 elements of y were left unwritten"},
		{"missed tail", "float", "n:270000", floats(tailless), 2159996, "reads x; writes y", "1 of the 270000 elements of y were left unwritten or unchanged, the first at index 269999"},
		{"bytes that equal their start", "uchar", "n:200000", mapping(dtype.U8, 0, copied), 400000, "reads x; writes y", ""},
		{"output that equals poison", "uchar", "n:5000 y=out", mapping(dtype.U8, 0, copied), 10000, "reads x; writes y", ""},
		{"the user's integers", "int", "n:100 x=ramp y=out", mapping(dtype.I32, 0, copied), 800, "might not be safe to try: x", ""},
		{"nothing", "float", "n:10", floats(func(_, y []float64) []float64 { return y }), 0, "no effect of x, y", "changed no buffer"},
		{"rounding", "float", "n:270000", drifting(1e-6), 2160000, "reads x; writes y", ""},
		{"race", "float", "n:270000", drifting(1), 3240000, "writes y", "possible race: y[269993]"},
	} {
		t.Run(test.name, func(t *testing.T) {
			results, err := run(t, flagsOf(test.flags, declare("k", test.element)), fakegpu.Kernels{"k": test.kernel})
			r := results[0]
			if err != nil || r.Bytes != test.bytes || r.Verified != record.VerifiedNone || r.TimeUS == nil {
				t.Errorf("got %v, %d bytes and the verdict %s; want a time, %d bytes and none", err, r.Bytes, r.Verified, test.bytes)
			}
			wantText(t, test.note, r.Notes.Texts()...)
			wantText(t, test.warning, ownWarnings(r))
			if test.warning == "" && ownWarnings(r) != "" {
				t.Errorf("got the warning %q", ownWarnings(r))
			}
		})
	}
}

func TestWrongKernelsGetNoTime(t *testing.T) {
	filtering := func(l *fakegpu.Launch) {
		for i, v := range l.Read(0, dtype.F32, 100) {
			if v <= 0.5 {
				l.Write(1, dtype.F32, i, v)
			}
		}
	}
	for _, test := range []struct {
		element string
		kernel  play
		want    string
	}{
		{"float", mapping(dtype.F32, 1, copied), "past the end of y: element 100"},
		{"float", mapping(dtype.F32, -1, copied), "before the start of y: element -1"},
		{"float", floats(tailless), "1 of the 100 elements of y were never written, the first at index 99"},
		{"int", mapping(dtype.I32, 0, tailless), "1 of the 100 elements of y were never written"},
		{"float", filtering, "elements of y were never written"},
		{"float", floats(added), "depends on what y held before"},
	} {
		results, err := run(t, flagsOf("n:100 y=out", declare("k", test.element)), fakegpu.Kernels{"k": test.kernel})
		wantText(t, test.want, results[0].Reason)
		if failure.KindOf(err) != failure.Wrong || results[0].TimeUS != nil {
			t.Errorf("%s: got %v and the time %v, want a wrong result and none", test.want, err, results[0].TimeUS)
		}
	}
}

func TestKernelsAreComparedWithTheFirstThatPasses(t *testing.T) {
	const n, betweenSamples = 600_000, 3000
	nudged := func(by float64) play {
		return floats(func(x, _ []float64) []float64 { x[betweenSamples] *= by; return x })
	}
	played := fakegpu.Kernels{
		"good": floats(copied), "near": nudged(1 + 1e-5), "wrong": nudged(1.01), "nan": nudged(math.NaN()),
		"idle": func(*fakegpu.Launch) {}, "overrun": mapping(dtype.F32, 1, copied), "halves": mapping(dtype.F16, 0, copied),
	}
	for _, test := range []struct{ kernels, verdicts, last string }{
		{"good wrong nan near", "none failed failed full", "y is compared with good in"},
		{"good idle", "none failed", "as in good in"},
		{"idle good", "none failed", "as in idle in"},
		{"good halves", "none full", "within --rtol 0.004"},
		{"overrun good", "failed none", "compared with nothing"},
		{"overrun good near", "failed none full", "failed, so this kernel was compared with good"},
	} {
		var files, verdicts []string
		for _, name := range strings.Fields(test.kernels) {
			files = append(files, declare(name, map[bool]string{true: "half", false: "float"}[name == "halves"]))
		}
		results, _ := run(t, flagsOf(fmt.Sprint("n:", n), files...), played)
		for _, r := range results {
			verdicts = append(verdicts, string(r.Verified))
			if (r.TimeUS == nil) != r.Wrong() || (r.Speedup != nil) != (r.Verified == record.VerifiedFull) {
				t.Errorf("%s: %s is %s, with the time %v and the speed-up %v", test.kernels, r.Kernel, r.Verified, r.TimeUS, r.Speedup)
			}
		}
		wantText(t, test.verdicts, strings.Join(verdicts, " "))
		last := results[len(results)-1]
		wantText(t, test.last, slices.Concat(last.Notes.Texts(), last.Warnings.Texts(), []string{last.Reason})...)
	}
}

func TestProfilingLaunchesOnceAndStillFindsHoles(t *testing.T) {
	launches := 0
	f := flagsOf("n:100 y=out", declare("k", "float"))
	f.Once, f.Depth = true, verify.Full
	results, _ := run(t, f, fakegpu.Kernels{"k": floats(func(x, y []float64) []float64 { launches++; return tailless(x, y) })})
	wantText(t, "1 of the 100 elements", results[0].Reason)
	if launches != 1 {
		t.Errorf("got %d launches", launches)
	}
}

type fullDevice struct{ launch.Device }

func (fullDevice) FreeBytes() (int64, error) { return 1000, nil }

// The kernels write to one buffer, so the first one's output must be kept elsewhere.
func TestWithNoRoomForACopyKernelsAreStillCompared(t *testing.T) {
	one := func(float64) float64 { return 1 }
	for _, test := range []struct {
		first, second func(float64) float64
		want          record.Verdict
	}{
		{math.Sqrt, math.Sqrt, record.VerifiedFull},
		{math.Sqrt, math.Exp, record.VerifiedFailed},
		{one, one, record.VerifiedNone},
		{math.Acosh, math.Acosh, record.VerifiedNone},
	} {
		device := fullDevice{open(t, fakegpu.Kernels{"a": of(test.first), "b": of(test.second)})}
		results, _ := runOn(t, flagsOf("n:1000", declare("a", "float"), declare("b", "float")), device)
		if r := results[1]; r.Verified != test.want {
			t.Errorf("got %s (%s), want %s", r.Verified, r.Reason, test.want)
		}
	}
}

func TestAnOutputThatCannotBeKeptIsNoReference(t *testing.T) {
	f := flagsOf("n:1000", declare("a", "float"), declare("b", "float"))
	f.Unordered = []string{"y"}
	results, _ := runOn(t, f, fullDevice{open(t, fakegpu.Kernels{"a": of(math.Sqrt), "b": of(math.Exp)})})
	wantText(t, "no room to keep y", results[0].Warnings.Texts()...)
	if r := results[1]; r.Verified != record.VerifiedNone || !r.Inconclusive {
		t.Errorf("got %+v", r)
	}
}

func TestWithNoRoomForATrialRolesAreAssumed(t *testing.T) {
	device := fullDevice{open(t, fakegpu.Kernels{"k": floats(copied)})}
	results, err := runOn(t, flagsOf("n:100", declare("k", "float")), device)
	if !results[0].Warnings.Has(record.CodeNoTrials) { // by which the gate knows that there is no fingerprint
		t.Errorf("got the warnings %v", results[0].Warnings)
	}
	if err != nil || results[0].Bytes != 1200 {
		t.Errorf("got %v and %d bytes, want 1200: x read, and y read and written", err, results[0].Bytes)
	}
}
