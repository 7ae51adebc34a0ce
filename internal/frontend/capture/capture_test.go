package capture_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"cudakit/internal/base/capturefile"
	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/capture"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/testkit/fakegpu"
)

const (
	n            = 1000
	xAt, yAt     = uint64(0x5b0_0000_0000), uint64(0x5b0_0000_2000)
	full, failed = record.VerifiedFull, record.VerifiedFailed
)

var (
	x      = floats(func(i float32) float32 { return i + 1 })
	y      = floats(func(float32) float32 { return 1 })
	result = floats(func(i float32) float32 { return 2*i + 3 })
)

func axpy() launched {
	return launched{kernel: "axpy<float>", args: []any{int32(n), float32(2), xAt, yAt}, regions: []region{allocation(xAt, x, nil), allocation(yAt, y, result)}}
}

// playAxpy lets edit change what the edited code stores. It may be nil.
func playAxpy(edit func([]float64) []float64) func(*fakegpu.Launch) {
	return func(l *fakegpu.Launch) {
		count := int(l.Number(0, dtype.I32))
		sums := l.Read(3, dtype.F32, count)
		for i, v := range l.Read(2, dtype.F32, count) {
			sums[i] += l.Number(1, dtype.F32) * v
		}
		if edit != nil && isEdited(l) {
			sums = edit(sums)
		}
		l.Write(3, dtype.F32, 0, sums...)
	}
}

func scaled(factor float64) func([]float64) []float64 {
	return func(values []float64) []float64 {
		for i := range values {
			values[i] *= factor
		}
		return values
	}
}

func TestAnEditIsJudgedByTheCapturedOutput(t *testing.T) {
	for name, test := range map[string]struct {
		edit func([]float64) []float64
		want string
	}{
		"rounds differently": {scaled(1 + 1e-6), ""},
		"is wrong":           {scaled(1.01), "y[0] is 3.03, expected 3 as in the capture"},
		"misses the tail":    {func(v []float64) []float64 { return v[:n-1] }, "y[999] is 1"},
		"overruns":           {func(v []float64) []float64 { return append(v, 0) }, "wrote past the end of y"},
	} {
		t.Run(name, func(t *testing.T) {
			results, err := axpy().check(t, edited(), playAxpy(test.edit))
			if test.want != "" {
				wantVerdicts(t, results, err, full, failed)
				wantError(t, err, test.want)
				return
			}
			wantVerdicts(t, results, err, full, full)
			if results[0].Source != nil || !results[1].Notes.Has(record.CodeRecordedInputs) {
				t.Errorf("%s comes first, and the edit has the notes %v", results[0].Variant, results[1].Notes)
			}
		})
	}
}

func TestWithoutTypesBytesMustBeEqual(t *testing.T) {
	results, err := axpy().check(t, frontend.Source{}, playAxpy(nil))
	wantVerdicts(t, results, err, full)

	launches := 0.0
	varying := func(l *fakegpu.Launch) {
		playAxpy(nil)(l)
		launches++
		l.Write(3, dtype.F32, 0, l.Read(3, dtype.F32, 1)[0]+launches*3e-7)
	}
	results, err = axpy().check(t, frontend.Source{}, varying)
	wantVerdicts(t, results, err, failed)
	wantError(t, err, "--dtype arg3=f32")
	if !results[0].Warnings.Has(record.CodeVaries) {
		t.Errorf("got the warnings %v", results[0].Warnings)
	}
	for _, given := range []string{"f32", "arg3=float"} {
		results, err = axpy().check(t, frontend.Source{DTypes: []string{given}}, varying)
		wantVerdicts(t, results, err, full)
	}
}

func TestAnOutputThatStartsRightProvesLittle(t *testing.T) {
	// Its second launch, in a program that overwrites y with the same values each time.
	again := axpy()
	again.regions[1] = allocation(yAt, x, nil)
	copying := func(count int) func(*fakegpu.Launch) {
		return func(l *fakegpu.Launch) {
			values := l.Read(2, dtype.F32, n)
			if isEdited(l) {
				values = values[:count]
			}
			l.Write(3, dtype.F32, 0, values...)
		}
	}
	for count, want := range map[int]record.Verdict{n: full, n - 1: record.VerifiedPartial, 0: record.VerifiedNone} {
		results, err := again.check(t, edited(), copying(count))
		wantVerdicts(t, results, err, full, want)
	}
	results, err := again.check(t, frontend.Source{}, copying(n))
	wantVerdicts(t, results, err, record.VerifiedNone)
	if !results[0].Inconclusive {
		t.Error("a launch that changed nothing is not inconclusive")
	}
}

func TestAWrongIndexShowsThoughTheCapturedArraysAreConstant(t *testing.T) {
	constant := axpy()
	constant.regions = []region{allocation(xAt, y, nil), allocation(yAt, y, floats(func(float32) float32 { return 3 }))}
	results, err := constant.check(t, edited(), playAxpy(scaled(1+1e-6)))
	wantVerdicts(t, results, err, full, full)
	if len(results[1].Warnings) > 0 {
		t.Errorf("got the warnings %v", results[1].Warnings)
	}
	results, err = constant.check(t, edited(), playAxpy(func(sums []float64) []float64 {
		slices.Reverse(sums)
		return sums
	}))
	wantVerdicts(t, results, err, full, failed)
	wantError(t, err, "on random floats")

	results, err = constant.replay(t, frontend.Request{Source: new(edited()), One: true}, playAxpy(nil))
	wantVerdicts(t, results, err, record.VerifiedPartial)
}

func TestAPoolIsCutAtItsPointers(t *testing.T) {
	pooled := axpy()
	pooled.args = []any{int32(n), float32(2), xAt + 4*n, xAt + 8*n}
	pooled.regions = []region{allocation(xAt, slices.Concat(y, x, y), slices.Concat(y, x, result))}
	results, err := pooled.check(t, edited(), playAxpy(scaled(1+1e-6)))
	wantVerdicts(t, results, err, full, full)

	_, err = pooled.check(t, edited(), func(l *fakegpu.Launch) {
		playAxpy(nil)(l)
		if isEdited(l) {
			l.Write(2, dtype.F32, -1, 5)
		}
	})
	wantError(t, err, "before-x")
}

func TestOtherArraysOfAPoolDoNotWidenTheTolerance(t *testing.T) {
	const small = 0x1p-30
	zeros, large := make([]byte, 4*n), slices.Repeat(x, 8)
	tiny := floats(func(i float32) float32 { return small * (i + 1) })
	pooled := axpy()
	pooled.args[1] = float32(small)
	pooled.regions[1] = allocation(yAt, slices.Concat(zeros, large), slices.Concat(tiny, large))
	results, err := pooled.check(t, edited(), playAxpy(scaled(2)))
	wantVerdicts(t, results, err, full, failed)
}

func TestManyAllocationsShareABuffer(t *testing.T) {
	const count, stride = 500, 512
	l := launched{kernel: "follow", args: []any{xAt, int32(n)}, regions: []region{allocation(xAt, make([]byte, 16), nil)}}
	for i := range uint64(count) {
		l.regions = append(l.regions, stored(allocation(yAt+i*stride, bytesOf(int32(i)), bytesOf(int32(i+1)))))
	}
	for skipped, want := range map[int]record.Verdict{0: full, 1: failed} {
		results, err := l.check(t, frontend.Source{}, func(l *fakegpu.Launch) {
			for i := range uint64(count - skipped) {
				l.Args[0] = bytesOf(yAt + i*stride)
				l.Write(0, dtype.I32, 0, l.Read(0, dtype.I32, 1)[0]+1)
			}
		})
		wantVerdicts(t, results, err, want)
		if m := results[0].Mismatch; m != nil && (m.Buffer != "memory1" || m.Index != (count-1)*stride/4) {
			t.Errorf("got %+v", m)
		}
	}
}

func TestStoredPointersStayValidAndGiveTypes(t *testing.T) {
	const farAt = xAt + 1<<30
	l := launched{kernel: "follow", args: []any{yAt, int32(n)}, regions: []region{
		stored(allocation(xAt, x, nil)), allocation(yAt, bytesOf(xAt, farAt), nil), stored(allocation(farAt, y, x)),
	}}
	follow := func(factor float64) func(*fakegpu.Launch) {
		return func(l *fakegpu.Launch) {
			pointers := l.Read(0, dtype.U64, 2)
			l.Args = [][]byte{bytesOf(uint64(pointers[0])), bytesOf(uint64(pointers[1]))}
			values := l.Read(0, dtype.F32, n)
			if isEdited(l) {
				values = scaled(factor)(values)
			}
			l.Write(1, dtype.F32, 0, values...)
		}
	}
	results, err := l.check(t, edited(), follow(1+1e-6))
	wantVerdicts(t, results, err, full, full)
	_, err = l.check(t, edited(), follow(2))
	wantError(t, err, "v.out[0] is 2, expected 1")
}

func TestVariablesAreSetAndCompared(t *testing.T) {
	const calls = "_ZZ5tallyPKfiE5calls"
	l := launched{kernel: "tally", args: []any{xAt, int32(n)}, regions: []region{
		allocation(xAt, x, nil),
		variable(yAt, "edited", bytesOf(int32(0)), nil), // still its initial value, so the edit's own stands
		variable(yAt+4, "weight", bytesOf(float32(3)), nil),
		variable(yAt+8, "total", bytesOf(float32(10)), bytesOf(float32(13))),
		variable(yAt+16, "to_total", bytesOf(yAt+8), nil),
		variable(yAt+24, calls, bytesOf(int32(4)), bytesOf(int32(5))),
	}}
	tally := func(slip float64) func(*fakegpu.Launch) {
		return func(l *fakegpu.Launch) {
			if l.Variable("to_total", dtype.U64) == float64(yAt+8) {
				t.Error("a variable that the loader sets was given the program's address")
			}
			l.SetVariable(calls, dtype.I32, l.Variable(calls, dtype.I32)+1)
			sum := l.Variable("total", dtype.F32) + l.Variable("weight", dtype.F32)*l.Read(0, dtype.F32, 1)[0]
			l.SetVariable("total", dtype.F32, sum+slip*l.Variable("edited", dtype.I32))
		}
	}
	results, err := l.check(t, edited(), tally(0))
	wantVerdicts(t, results, err, full, full)
	_, err = l.check(t, edited(), tally(1))
	wantError(t, err, "total[0] is 14, expected 13")

	s := edited()
	s.Args = []string{"weight=5"}
	_, err = l.check(t, s, tally(1))
	wantError(t, err, "total[0] is 16, expected 15")
}

func TestAnEditMayNotChangeAVariableThatTheLaunchLeftAlone(t *testing.T) {
	for _, start := range []float32{0, 10} { // its initial value, and one that the program set
		l := launched{kernel: "tally", args: []any{yAt, int32(n)}, regions: []region{
			variable(xAt, "total", bytesOf(start), nil), allocation(yAt, y, x),
		}}
		for slip, want := range map[float64]record.Verdict{0: full, 1: failed} {
			results, err := l.check(t, edited(), func(l *fakegpu.Launch) {
				playRamp(l, 0)
				l.SetVariable("total", dtype.F32, l.Variable("total", dtype.F32)+slip*l.Variable("edited", dtype.I32))
			})
			wantVerdicts(t, results, err, full, want)
		}
	}
}

// playRamp writes x's values behind a pointer.
func playRamp(l *fakegpu.Launch, param int) {
	values := make([]float64, n)
	dtype.F32.Decode(values, x)
	l.Write(param, dtype.F32, 0, values...)
}

func TestAChangedVariableThatHoldsAnAddressIsCompared(t *testing.T) {
	l := launched{kernel: "tally", args: []any{yAt, int32(n)}, regions: []region{
		variable(xAt, "to_total", bytesOf(uint64(8)), bytesOf(uint64(12))), allocation(yAt, y, x),
	}}
	for step, want := range map[float64]record.Verdict{4: full, 0: failed} {
		results, err := l.check(t, frontend.Source{}, func(l *fakegpu.Launch) {
			playRamp(l, 0)
			l.SetVariable("to_total", dtype.U64, l.Variable("to_total", dtype.U64)+step)
		})
		wantVerdicts(t, results, err, want)
	}
}

func TestVariablesOfOneNameAreToldApart(t *testing.T) {
	const first, second = "_ZZ5tallyPKfiE5calls", "_ZZ5tallyPKfiE5calls_0"
	l := launched{kernel: "tally", args: []any{xAt, int32(n)}, regions: []region{
		variable(yAt, first, bytesOf(int32(4)), bytesOf(int32(5))), variable(yAt+4, second, bytesOf(int32(7)), bytesOf(int32(8))),
	}}
	results, err := l.check(t, frontend.Source{}, func(l *fakegpu.Launch) {
		for _, symbol := range []string{first, second} {
			l.SetVariable(symbol, dtype.I32, l.Variable(symbol, dtype.I32)+1)
		}
	})
	wantVerdicts(t, results, err, full)
}

func TestMemoryThatNoPlainPointerLeadsToStaysInPlace(t *testing.T) {
	for name, l := range map[string]launched{
		"a packed struct": {args: []any{slices.Concat([]byte{0}, bytesOf(yAt))}},
		"an index from 1": {args: []any{bytesOf(yAt-4, int64(0))}},
	} {
		t.Run(name, func(t *testing.T) {
			l.kernel, l.regions = "packed", []region{allocation(yAt, y, x)}
			results, err := l.check(t, frontend.Source{}, func(l *fakegpu.Launch) {
				l.Args[0] = bytesOf(yAt)
				playRamp(l, 0)
			})
			wantVerdicts(t, results, err, full)
		})
	}
}

// The manifest's checksum is right, and its words are not.
func TestAnOddManifestCausesNoPanic(t *testing.T) {
	for name, change := range map[string]func(*capturefile.Manifest){
		"no parameters":      func(m *capturefile.Manifest) { m.Params = nil },
		"an empty parameter": func(m *capturefile.Manifest) { m.Params[0].Bytes = nil },
		"a short pointer":    func(m *capturefile.Manifest) { m.Params[3].Bytes = m.Params[3].Bytes[:3] },
		"a long pointer":     func(m *capturefile.Manifest) { m.Params[3].Bytes = bytesOf(yAt, xAt) },
		"a long float":       func(m *capturefile.Manifest) { m.Params = m.Params[:2]; m.Params[1].Bytes = bytesOf(yAt, xAt) },
		"a moved pointer":    func(m *capturefile.Manifest) { m.Params[3].Offset += 4 },
		"one name twice":     func(m *capturefile.Manifest) { m.Params[2].Name, m.Params[3].Name = "x", "x" },
		"no regions":         func(m *capturefile.Manifest) { m.Regions = nil },
		"unknown variables":  func(m *capturefile.Manifest) { m.Regions[0].Variable, m.Regions[1].Variable = "v", "v" },
		"a long variable":    func(m *capturefile.Manifest) { m.Regions[1].Variable = "total" },
		"a huge block":       func(m *capturefile.Manifest) { m.Block = [3]int64{1 << 30, 1 << 30, 1 << 30} },
		"a flat cluster":     func(m *capturefile.Manifest) { m.Cluster = [3]int64{2, 0, 0} },
		"a huge cluster":     func(m *capturefile.Manifest) { m.Cluster = [3]int64{1 << 30, 1 << 30, 7} },
	} {
		t.Run(name, func(t *testing.T) {
			l := axpy()
			l.change = change
			for _, s := range []frontend.Source{{}, {Blocks: []string{"64"}}, edited()} {
				results, err := l.check(t, s, func(*fakegpu.Launch) {})
				isVerified := slices.ContainsFunc(results, func(r record.Result) bool { return r.Verified == full })
				if isVerified || failure.KindOf(err) == failure.Internal {
					t.Errorf("a kernel that does nothing gave %v, and verified is %v", err, isVerified)
				}
			}
		})
	}
}

func TestFlagsOverrideTheCapture(t *testing.T) {
	l := axpy()
	l.change = func(m *capturefile.Manifest) {
		m.Cluster, m.SharedBytes, m.FunctionAttributes = [3]int64{2, 1, 1}, 64, map[int]int64{9: 50}
	}
	s := edited()
	s.Args, s.Blocks = []string{"a=3"}, []string{"96"}
	results, err := l.check(t, s, func(l *fakegpu.Launch) {
		if k := l.Kernel; l.Number(1, dtype.F32) != 3 || k.Cluster != launch.Line(2) || *k.Carveout != 50 || l.Geometry.SharedBytes != 64 {
			t.Errorf("it was launched as %+v, with %+v", l.Step, k)
		}
		playAxpy(nil)(l)
	})
	// The captured output no longer applies, so the captured code is the reference.
	wantVerdicts(t, results, err, record.VerifiedNone, full)
	if was, is := results[0], results[1]; was.Block[0] != 256 || was.Grid[0] != 4 || is.Block[0] != 96 || is.Grid[0] != 12 {
		t.Errorf("got %v blocks of %v, and %v of %v", was.Grid, was.Block, is.Grid, is.Block)
	}
	results, err = l.check(t, s, playAxpy(scaled(2)))
	wantVerdicts(t, results, err, record.VerifiedNone, failed)

	s.Args, s.Grids = nil, []string{"2*cdiv(n,2*block)"}
	results, err = l.check(t, s, playAxpy(nil))
	wantVerdicts(t, results, err, full, full)

	// A number that a search chooses must leave the result as it is.
	s.Args = []string{"a=3"}
	results, err = l.replay(t, frontend.Request{Source: &s, Search: &frontend.Search{TunedArgs: []string{"a"}}}, playAxpy(nil))
	wantVerdicts(t, results, err, failed)
}

func TestAChangedSignatureIsMatchedByNameOrRefused(t *testing.T) {
	s := edited("REORDERED")
	s.Args = []string{"extra=7"}
	play := func(l *fakegpu.Launch) {
		if isEdited(l) {
			if binary.LittleEndian.Uint64(l.Args[3]) != n || l.Number(4, dtype.I32) != 7 {
				t.Errorf("got the arguments %v", l.Args)
			}
			l.Args = [][]byte{l.Args[3][:4], l.Args[2], l.Args[1], l.Args[0]}
		}
		playAxpy(nil)(l)
	}
	l := axpy()
	_, err := l.check(t, s, play)
	wantError(t, err, "the captured kernel was axpy<float>(int arg0, float arg1, const float* arg2, float* arg3)")

	l.change = func(m *capturefile.Manifest) {
		for i, name := range []string{"n", "a", "x", "y"} {
			m.Params[i].Name = name
		}
	}
	results, err := l.check(t, s, play)
	wantVerdicts(t, results, err, full, full)
	s.Args = nil
	_, err = l.check(t, s, play)
	wantError(t, err, "--arg extra=VALUE")
}

func TestVectorsOfAnotherPrecisionAreRefused(t *testing.T) {
	l := launched{kernel: "shift", args: []any{yAt}, regions: []region{allocation(yAt, y, x)}}
	play := func(l *fakegpu.Launch) {
		for i := range n {
			l.Write(0, dtype.F32, i, float64(i+1))
		}
	}
	results, err := l.check(t, edited("POINT=float4"), play)
	wantVerdicts(t, results, err, full, full)
	_, err = l.check(t, edited("POINT=double2"), play)
	wantError(t, err, "the -D flags that the program was built with")
}

func TestACaptureFromAnotherGPURunsFromSource(t *testing.T) {
	l := axpy()
	l.change = func(m *capturefile.Manifest) { m.Device.Arch = "sm_80" }
	results, err := l.check(t, edited(), playAxpy(nil))
	wantVerdicts(t, results, err, full)
	_, err = l.check(t, frontend.Source{}, playAxpy(nil))
	wantError(t, err, "add the kernel's .cu file")
}

func TestEveryTimedLaunchFindsTheCapturedContents(t *testing.T) {
	for _, hot := range []bool{false, true} {
		results, err := axpy().replay(t, frontend.Request{Source: &frontend.Source{}, Timed: true, Hot: hot}, func(l *fakegpu.Launch) {
			if start := l.Read(3, dtype.F32, 1)[0]; start != 1 {
				t.Fatalf("y starts with %v", start)
			}
			l.Microseconds = 10
			playAxpy(nil)(l)
		})
		wantVerdicts(t, results, err, full)
		if results[0].TimeUS == nil {
			t.Error("it was not timed")
		}
	}
}

func TestMistakenFlagsAreRefused(t *testing.T) {
	for want, s := range map[string]frontend.Source{
		"--n: --replay runs one kernel":       {Sizes: []string{"8"}},
		"add the .cu file":                    {Build: frontend.Build{Defines: []string{"A=1"}}},
		"only its numbers can be changed":     {Args: []string{"arg2=zeros"}},
		"no such buffer; choose from arg2, a": {Ignore: []string{"z"}},
		"cannot be both f32 and f64":          {DTypes: []string{"f32", "f64"}},
	} {
		_, err := axpy().check(t, s, playAxpy(nil))
		wantError(t, err, want)
	}
}

func TestNamesComeFromSourcesNoNewerThanTheProgram(t *testing.T) {
	folder := t.TempDir()
	write := func(name, text string, age time.Duration) string {
		path := filepath.Join(folder, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(text), 0o700))
		must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
		return path
	}
	program := write("build/app", "", time.Hour)
	names := func() []string {
		m := &capturefile.Manifest{Program: []string{program}, Folder: t.TempDir(), Symbol: "_ZN2ns5scaleIfEEvPT_i", Params: make([]capturefile.Param, 2)}
		capture.NameParams(m)
		return []string{m.Params[0].Name, m.Params[1].Name}
	}
	write("src/scale.cuh", `#include <x> // it's
		__global__ void scale(float* declared, int only);
		/* __global__ void scale(float* commented, int out) {} */
		namespace ns { template <class T>
		#if SWAPPED
		__global__ void scale(int count, T* data) {
		#else
		__global__ void __launch_bounds__(256) scale(T data[], // in place
		    const int count) {
		#endif
		} }`, 2*time.Hour)
	write("src/edited.cu", "__global__ void scale(int count, float* data) {}", 0)
	if got := names(); !slices.Equal(got, []string{"data", "count"}) {
		t.Errorf("got %q", got)
	}
	write("src/other.cu", "__global__ void scale(float* x, int n) {}", 2*time.Hour)
	if got := names(); !slices.Equal(got, []string{"", ""}) {
		t.Errorf("of two definitions that differ, it took %q", got)
	}
}
