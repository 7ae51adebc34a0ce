package bind_test

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"testing"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
	"cudakit/internal/testkit/fakegpu"
)

// This file tests the variations of pointers and outputs, and which integers count as indexes.

// pair declares two kernels with the same parameters.
func pair(params string) []string { return []string{"first(" + params + ")", "second(" + params + ")"} }

const floatParams = "const float* x, float* y, int n"

// aligned plays a copy that rounds some pointers down to 16 bytes, as a vector access that did not fault would.
func aligned(params ...int) play {
	return func(l *fakegpu.Launch) {
		for _, param := range params {
			binary.LittleEndian.PutUint64(l.Args[param], binary.LittleEndian.Uint64(l.Args[param])&^15)
		}
		floats(copied)(l)
	}
}

func TestTheVariationsOfArguments(t *testing.T) {
	sumInto := func(keeps float64) play {
		return floats(func(x, y []float64) []float64 { return []float64{keeps*y[0] + total(x, exactly)} })
	}
	refusing := func(l *fakegpu.Launch) {
		if l.Args[0][0]%16 != 0 {
			l.Err = failure.Wrong.Errorf("it returned an error")
			return
		}
		floats(copied)(l)
	}
	positives := func(clears bool) play {
		return func(l *fakegpu.Launch) {
			for i, v := range l.Read(0, dtype.F32, 1000) {
				if v > 0.5 || clears {
					l.Write(1, dtype.F32, i, math.Ceil(max(0, v-0.5))*v)
				}
			}
		}
	}
	for _, test := range []struct {
		name, flags       string
		reference, kernel play
		outcome, says     string
	}{
		{"any alignment", "", floats(copied), floats(copied), "full", ""},
		{"an aligned input", "x=random(1,2):n", floats(copied), aligned(0), "full alignment", "with x offset by one element: y[0] is"},
		{"an aligned output", "", floats(copied), aligned(1), "full alignment", "with y offset by one element: wrote before the start of y"},
		{"a clean refusal", "", floats(copied), refusing, "full", ""},
		{"a sum that is never cleared", "y=zeros:1", sumInto(0), sumInto(1), "full zeroed", "when y does not start as zeros"},
		{"a sum that both add to", "y=zeros:1", sumInto(1), sumInto(1), "full", ""},
		{"a sum that is cleared", "y=zeros:1", sumInto(0), sumInto(0), "full", ""},
		{"zeros that are never written", "y=zeros", positives(true), positives(false), "full zeroed", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			flags, played := "n:1000 "+test.flags, fakegpu.Kernels{"first": test.reference, "second": test.kernel}
			r := checked(t, flagsOf(flags, pair(floatParams)...), played)[1]
			if outcomeOf(r) != test.outcome || r.Assumes == nil {
				t.Errorf("got %s, want %s: %q", outcomeOf(r), test.outcome, everythingSaid(r))
			}
			wantText(t, test.says, everythingSaid(r)...)
			wantShown(t, r, flags, pair(floatParams), played)

			strict := flagsOf(flags, pair(floatParams)...)
			strict.Strict = true
			if s := checked(t, strict, played)[1]; s.Wrong() != (len(r.Assumes) > 0) || len(s.Assumes) != len(r.Assumes) {
				t.Errorf("--strict gave %s: %s", outcomeOf(s), s.Reason)
			}
		})
	}
}

func TestIndexesAreNeverNegative(t *testing.T) {
	const n, margin = 500, 1000 // elements of the guard bands that a played kernel may reach
	// lookup plays y[i] = table[index(x[i])], or 0 where that is a NaN.
	lookup := func(index func(float64) float64) play {
		return func(l *fakegpu.Launch) {
			binary.LittleEndian.PutUint64(l.Args[1], binary.LittleEndian.Uint64(l.Args[1])-4*margin)
			table, y := l.Read(1, dtype.F32, n+2*margin), make([]float64, n)
			for i, x := range l.Read(0, dtype.I32, n) {
				switch at := index(x); {
				case math.IsNaN(at):
				case at < -margin || at >= n+margin:
					l.Err = failure.Wrong.Errorf("it reads far outside")
					return
				default:
					y[i] = table[margin+int(at)]
				}
			}
			l.Write(2, dtype.F32, 0, y...)
		}
	}
	within := func(low, high float64) play {
		return lookup(func(v float64) float64 { return map[bool]float64{true: v, false: math.NaN()}[v >= low && v < high] })
	}
	modulus := lookup(func(v float64) float64 { return v - n*math.Floor(v/n) })
	for name, test := range map[string]struct {
		reference, kernel play
		outcome           string
	}{
		"a gather":                          {lookup(exactly), lookup(math.Abs), "full"},
		"a reference that skips padding":    {within(0, math.Inf(1)), lookup(exactly), "full"},
		"a reference that counts backwards": {lookup(func(v float64) float64 { return v + map[bool]float64{true: n}[v < 0] }), within(0, n), "full"},
		"a reference that checks both ends": {within(0, n), lookup(exactly), "full"},
		"a hash table":                      {modulus, modulus, "full"},
		"a remainder for a modulus":         {modulus, lookup(func(v float64) float64 { return math.Mod(v, n) }), "failed"},
	} {
		f := flagsOf("n:500", pair("const int* x, const float* table, float* y, int n")...)
		if r := checked(t, f, fakegpu.Kernels{"first": test.reference, "second": test.kernel})[1]; outcomeOf(r) != test.outcome {
			t.Errorf("%s: got %s, want %s: %q", name, outcomeOf(r), test.outcome, everythingSaid(r))
		}
	}
}

func TestFloatsThatIndexATableStayInItsRange(t *testing.T) {
	lookup := func(lowest float64) play {
		return func(l *fakegpu.Launch) {
			binary.LittleEndian.PutUint64(l.Args[1], binary.LittleEndian.Uint64(l.Args[1])-4*1000)
			table := l.Read(1, dtype.F32, 3000)
			l.Write(2, dtype.F32, 0, all(func(v float64) float64 { return table[1000+int(max(lowest, v)*499)] })(l.Read(0, dtype.F32, 500))...)
		}
	}
	f := flagsOf("n:500 table=ramp", pair("const float* x, const float* table, float* y, int n")...)
	r := checked(t, f, fakegpu.Kernels{"first": lookup(-1), "second": lookup(0)})[1]
	if outcomeOf(r) != "full" {
		t.Errorf("got %s: %q", outcomeOf(r), everythingSaid(r))
	}
	wantText(t, "reads outside its buffers", r.Notes.Texts()...)
}

func TestAdviceFitsTheError(t *testing.T) {
	launches := 0
	off := func(where func(i int) bool) play {
		return each(dtype.F32, func(i int, x float64) float64 { return map[bool]float64{true: dtype.F16.Round(x), false: x}[where(i)] })
	}
	racy := func(l *fakegpu.Launch) {
		launches++
		each(dtype.F32, func(i int, x float64) float64 { return x * (1 + 1e-3*math.Sin(float64(i*launches))) })(l)
	}
	reversed := floats(func(x, _ []float64) []float64 { slices.Reverse(x); return x })
	const wider = "wider --rtol"
	for name, test := range map[string]struct {
		reference, kernel play
		says              string
	}{
		"rounding":                        {of(exactly), off(func(int) bool { return true }), wider},
		"every other warp":                {of(exactly), off(func(i int) bool { return i/32%2 == 0 }), ""},
		"one row in three":                {of(exactly), off(func(i int) bool { return i/128%3 == 0 }), ""},
		"a tail":                          {of(exactly), off(func(i int) bool { return i >= 900 }), ""},
		"the last term of a sum":          {sums(dtype.F32, 0, exactly), sums(dtype.F32, 1, exactly), ""},
		"a race":                          {of(exactly), racy, "look for a race"},
		"one wrong value among many":      {of(exactly), each(dtype.F32, func(i int, x float64) float64 { return map[bool]float64{true: 0.5, false: x}[i/2 == 9] }), ""},
		"small errors among close values": {of(func(x float64) float64 { return 9 + x/100 }), each(dtype.F32, func(i int, x float64) float64 { return 9 + x/100 + 3e-3*float64(i%300/299) }), ""},
		"another order":                   {of(exactly), reversed, "--unordered y"},
	} {
		r := checked(t, flagsOf("n:1024", pair(floatParams)...), fakegpu.Kernels{"first": test.reference, "second": test.kernel})[1]
		wantText(t, test.says, r.Reason)
		if !r.Wrong() || strings.Contains(r.Reason, wider) != (test.says == wider) || strings.Contains(r.Reason, "unordered") != (name == "another order") {
			t.Errorf("%s: got %s: %s", name, r.Verified, r.Reason)
		}
	}
}

func TestUnorderedComparesMultisets(t *testing.T) {
	launches := 0
	for _, element := range []string{"float", "half", "int", "uchar"} {
		shuffled := func(spoils bool) play {
			return mapping(typeNamed(element).Scalar, 0, func(x, _ []float64) []float64 {
				launches++
				if spoils {
					x[slices.Index(x, slices.Max(x))] = slices.Min(x)
				}
				return slices.Concat(x[1+launches%50:], x[:1+launches%50])
			})
		}
		for spoils, want := range map[bool]string{false: "full", true: "failed"} {
			f := flagsOf("n:100", declare("first", element), declare("second", element))
			f.Unordered = []string{"y"}
			results := checked(t, f, fakegpu.Kernels{"first": shuffled(false), "second": shuffled(spoils)})
			if outcomeOf(results[1]) != want || len(results[0].Warnings) > 0 {
				t.Errorf("%s: got %s, want %s: %q; the first warns %q", element, outcomeOf(results[1]), want, everythingSaid(results[1]), results[0].Warnings)
			}
		}
	}
}

func TestUnorderedFindsOneWrongValueAmongCloseOnes(t *testing.T) {
	for want, change := range map[string]func(i int, x float64) float64{
		"full":   func(i int, x float64) float64 { return x * (1 + 2e-7*float64(i%200/199)) },
		"failed": func(i int, x float64) float64 { return map[bool]float64{true: 0.5, false: x}[i == 9] },
	} {
		f := flagsOf("n:2^17 where:n==2^17 x=random(0.25,1)", pair(floatParams)...)
		f.Unordered = []string{"y"}
		r := checked(t, f, fakegpu.Kernels{"first": of(exactly), "second": each(dtype.F32, change)})[1]
		if outcomeOf(r) != want || strings.Contains(r.Reason, "y holds 0.5 and lacks") != (want == "failed") {
			t.Errorf("got %s, want %s: %s", outcomeOf(r), want, r.Reason)
		}
	}
}

func TestBFloat16MayRoundAConstantInAnyNumberOfElements(t *testing.T) {
	shrink := func(by float64) play {
		return each(dtype.BF16, func(_ int, x float64) float64 { return x - min(by, max(-by, x)) })
	}
	for by, want := range map[float64]string{dtype.BF16.Round(0.3): "full", 0.305: "failed"} {
		f := flagsOf("n:2^16 where:n==2^16", declare("first", "bf16"), declare("second", "bf16"))
		if r := checked(t, f, fakegpu.Kernels{"first": shrink(0.3), "second": shrink(by)})[1]; outcomeOf(r) != want {
			t.Errorf("got %s, want %s: %s", outcomeOf(r), want, r.Reason)
		}
	}
}

func TestIgnoreLeavesOutWorkSpace(t *testing.T) {
	files := pair("uchar* mask, uchar* y, int n")
	played := fakegpu.Kernels{"second": mapping(dtype.U8, 0, copied), "first": func(l *fakegpu.Launch) {
		mapping(dtype.U8, 0, copied)(l)
		l.Write(0, dtype.U8, 0, make([]float64, 100)...)
	}}
	f := flagsOf("n:100 mask=random(0,2) y=out", files...)
	if r := checked(t, f, played)[1]; !strings.HasSuffix(r.Reason, "give --ignore mask") || strings.Contains(r.Reason, "--atol") {
		t.Errorf("got %s: %s", r.Verified, r.Reason)
	}
	for ignored, want := range map[string]string{"mask": "full", "y": "failed", "mask,y": "none"} {
		f.Ignore = []string{ignored}
		if r := checked(t, f, played)[1]; outcomeOf(r) != want || r.Inconclusive != (want == "none") {
			t.Errorf("without %s: got %s, want %s: %q", ignored, outcomeOf(r), want, everythingSaid(r))
		}
	}
	f.Ignore = []string{"masks"}
	if _, err := planOf(t, f); err == nil || !strings.Contains(err.Error(), "--ignore masks: there is no such pointer") {
		t.Errorf("got %v", err)
	}
}

func TestPixelsMayRoundAsTheirWeightDoes(t *testing.T) {
	blend := func(mix func(pixel, weight float64) float64) play {
		return func(l *fakegpu.Launch) {
			each(dtype.U8, func(_ int, x float64) float64 { return mix(x, l.Number(3, dtype.F32)) })(l)
		}
	}
	exact := func(pixel, weight float64) float64 { return math.Round(pixel * weight) }
	for want, mix := range map[string]func(pixel, weight float64) float64{
		"full":   func(pixel, weight float64) float64 { return math.RoundToEven(single(pixel * weight)) },
		"failed": func(pixel, weight float64) float64 { return min(93, exact(pixel, weight)) },
	} {
		f := flagsOf("n:8192 w=0.37", pair("const uchar* x, uchar* y, int n, float w")...)
		r := checked(t, f, fakegpu.Kernels{"first": blend(exact), "second": blend(mix)})[1]
		if outcomeOf(r) != want || r.Notes.Has(record.CodeNearPole) != (want == "full") {
			t.Errorf("got %s, want %s: %q", outcomeOf(r), want, everythingSaid(r))
		}
	}
}

func TestReplayingAnAnswerProvesNothing(t *testing.T) {
	for _, element := range []string{"float", "int"} {
		var kept []float64
		replay := mapping(typeNamed(element).Scalar, 0, func(x, _ []float64) []float64 {
			if kept == nil {
				kept = x
			}
			return kept
		})
		honest := mapping(typeNamed(element).Scalar, 0, copied)
		for want, kernel := range map[string]play{"full": honest, "none": replay} {
			f := flagsOf("n:100 x=ramp y=out", declare("first", element), declare("second", element))
			results := checked(t, f, fakegpu.Kernels{"first": honest, "second": kernel})
			if r := results[1]; outcomeOf(r) != want || r.Inconclusive != (want == "none") || results[0].Inconclusive {
				t.Errorf("%s: got %s, want %s: %q", element, outcomeOf(r), want, everythingSaid(r))
			}
		}
	}
}

func TestBadMasksStepsAndOffsets(t *testing.T) {
	for arg, want := range map[string]string{
		"x=random(0,1,2)": "the step 2 does not fit", "x=random(0,1,0)": "the step 0 does not fit", "k=masked": "is for floats",
		"k=random(0,9,3)": "is for floats", "x=offset(-1)": "out of range", "x=offset(1)+nothing": "is not a buffer", "x=offset(1):0x": "--arg x",
	} {
		if _, err := plan(t, "n:8 "+arg, "k(const float* x, const int* k, int n)"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", arg, err, want)
		}
	}
}

func TestTwoArgumentsMayShareAnAllocation(t *testing.T) {
	doubles := func(factor float64) play { return of(func(x float64) float64 { return factor * x }) }
	for factor, want := range map[float64]record.Verdict{2: record.VerifiedFull, 3: record.VerifiedFailed} {
		groups, err := plan(t, "n:1000", pair(floatParams)...)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range groups[0] {
			x, y := &c.Buffers[0], &c.Buffers[1]
			x.View = workload.View{Allocation: "both", Bytes: x.Bytes()}
			y.View, y.Content = x.View, x.Content
		}
		engine := measure.Engine{Options: measure.DefaultOptions()}
		engine.Options.Rounds, engine.Options.Hot = 6, true
		device := open(t, fakegpu.Kernels{"first": doubles(2), "second": doubles(factor)})
		results, _ := engine.Run(t.Context(), measure.Group{Target: &measure.Target{Device: device}, Cases: groups[0]})
		if r := results[1]; r.Verified != want || results[0].TimeUS == nil {
			t.Errorf("got %s, want %s: %q; the first says %q", r.Verified, want, everythingSaid(r), results[0].Reason)
		}
	}
}
