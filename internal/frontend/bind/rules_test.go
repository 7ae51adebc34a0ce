package bind_test

import (
	"math"
	"slices"
	"testing"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
	"cudakit/internal/result/compare"
	"cudakit/internal/result/record"
	"cudakit/internal/testkit/fakegpu"
)

// This file tests the rules of package verify, with Go playing the kernels.

// each plays y[i] = f(i, x[i]).
func each(t dtype.Type, f func(i int, x float64) float64) play {
	return mapping(t, 0, func(x, y []float64) []float64 {
		for i := range x {
			y[i] = f(i, x[i])
		}
		return y
	})
}

// sums plays y[i] = the sum of 256 elements of x from i on, without the last so many, as round leaves each partial sum.
func sums(t dtype.Type, dropped int, round func(float64) float64) play {
	return mapping(t, 0, func(x, y []float64) []float64 {
		for i := range y {
			y[i] = 0
			for k := range 256 - dropped {
				y[i] = round(y[i] + x[(i+k)%len(x)])
			}
		}
		return y
	})
}

func exactly(v float64) float64 { return v }

func masked(mask float64, f func(float64) float64) play {
	return each(dtype.F32, func(i int, x float64) float64 {
		if i%4 != 0 {
			return mask
		}
		return f(x)
	})
}

func of(f func(float64) float64) play {
	return each(dtype.F32, func(_ int, x float64) float64 { return f(x) })
}

// after plays one kernel for so many launches, and then another.
func after(launches int, first, later play) play {
	return func(l *fakegpu.Launch) {
		if launches--; launches >= 0 {
			first(l)
		} else {
			later(l)
		}
	}
}

// folded plays y[0] = f over start and the elements of x, without the last so many.
func folded(f func(a, b float64) float64, start float64, dropped int) play {
	return mapping(dtype.BF16, 0, func(x, _ []float64) []float64 {
		result := start
		for _, v := range x[:len(x)-dropped] {
			result = f(result, v)
		}
		return []float64{result}
	})
}

// stepped plays y -= rate * x.
func stepped(rate float64) play {
	return floats(func(x, y []float64) []float64 {
		for i := range y {
			y[i] -= rate * x[i]
		}
		return y
	})
}

func quantised(round func(float64) float64) play {
	return each(dtype.I8, func(_ int, x float64) float64 { return round(x / 3) })
}

func TestTheRules(t *testing.T) {
	single := dtype.F32.Round
	wrongWhere := func(wrong func(int) bool) play {
		return each(dtype.F32, func(i int, x float64) float64 { return x + map[bool]float64{true: 1}[wrong(i)] })
	}
	turn := 0
	for _, test := range []struct {
		name, element, flags string
		reference, kernel    play
		verdict              record.Verdict
		says                 string
	}{
		{"beside a mask", "float", "", masked(-1e9, exactly), masked(-1e9, func(x float64) float64 { return x + 0.01 }), "failed", "one in every 4"},
		{"small beside a mask", "float", "", masked(-1e9, func(x float64) float64 { return x * 1e-7 }), masked(-1e9, func(x float64) float64 { return x * 2e-7 }), "failed", ""},
		{"infinite mask", "float", "", masked(math.Inf(-1), exactly), masked(math.Inf(-1), math.Abs), "failed", "on signed inputs"},
		{"wide range", "float", "", of(func(x float64) float64 { return math.Exp(40 * x) }), of(func(x float64) float64 { return math.Exp(single(40 * x)) }), "full", ""},
		{"small end of a wide range", "float", "", of(func(x float64) float64 { return math.Exp(40 * x) }), of(func(x float64) float64 { return math.Exp(40 * max(x, 0.3)) }), "failed", ""},
		{"cancels against a constant", "float", "", of(func(x float64) float64 { return 1 - math.Cos(x) }), of(func(x float64) float64 { return 1 - single(math.Cos(x)) }), "full", ""},
		{"sums that cancel", "half", "", sums(dtype.F16, 0, exactly), sums(dtype.F16, 0, func(v float64) float64 { return v + 4e-6*math.Abs(v) }), "full", "compared on signed"},
		{"dropped terms", "bf16", "", sums(dtype.BF16, 0, exactly), sums(dtype.BF16, 1, exactly), "failed", "on signed inputs"},
		{"lower precision", "float", "", of(exactly), of(dtype.F16.Round), "failed", "TF32"},
		{"one step of fp8", "fp8", "", each(dtype.F8E4M3, func(_ int, x float64) float64 { return 3 * x }), each(dtype.F8E4M3, func(_ int, x float64) float64 { return 3.001 * x }), "full", ""},
		{"wrong in fp8", "fp8", "", each(dtype.F8E4M3, func(_ int, x float64) float64 { return 3 * x }), each(dtype.F8E4M3, func(_ int, x float64) float64 { return 4 * x }), "failed", ""},
		{"maximum", "bf16", "y=out:1", folded(math.Max, -9, 0), folded(math.Max, math.Inf(-1), 0), "full", "signed, extreme"},
		{"maximum without its tail", "bf16", "y=out:1", folded(math.Max, -9, 0), folded(math.Max, -9, 1), "failed", "on negative inputs"},
		{"maximum that starts at 0", "bf16", "y=out:1", folded(math.Max, -9, 0), folded(math.Max, 0, 0), "failed", "on negative inputs"},
		{"minimum without its tail", "bf16", "y=out:1", folded(math.Min, 9, 0), folded(math.Min, 9, 1), "failed", "whose last is the least"},
		{"step", "float", "", stepped(1e-3), stepped(1.00001e-3), "full", ""},
		{"step backwards", "float", "", stepped(1e-3), stepped(-1e-3), "failed", ""},
		{"step below the tolerance", "float", "", stepped(1e-6), stepped(-1e-6), "none", "a kernel that did nothing would pass"},
		{"int8 without its sign", "int8_t", "", quantised(math.Trunc), quantised(func(v float64) float64 { return math.Trunc(math.Abs(v)) }), "failed", "on signed inputs"},
		{"text has no sign", "char", "", quantised(math.Trunc), quantised(func(v float64) float64 { return math.Trunc(math.Abs(v)) }), "full", ""},
		{"int8 off by one", "int8_t", "", quantised(math.Round), quantised(math.Floor), "failed", "--atol 1 would allow"},
		{"no value for negatives", "float", "", of(math.Sqrt), of(math.Sqrt), "full", "compared on signed"},
		{"the user's own range", "float", "x=random(0,1)", of(exactly), of(math.Abs), "full", ""},
		{"NaN on the guessed inputs", "float", "", of(math.Acosh), of(math.Acosh), "none", "not verified"},
		{"NaN on the user's", "float", "x=random(0,2)", of(math.Acosh), of(math.Acosh), "failed", "--equal-nan"},
		{"constant", "float", "", of(func(float64) float64 { return 1 }), of(func(float64) float64 { return 1 }), "none", "the same in every element"},
		{"constant only on positives", "float", "", of(func(x float64) float64 { return math.Copysign(1, x) }), of(func(x float64) float64 { return x / math.Abs(x) }), "full", ""},
		{"ignores its input", "float", "", each(dtype.F32, func(i int, _ float64) float64 { return float64(i) }), each(dtype.F32, func(i int, _ float64) float64 { return float64(i) }), "none", "does not depend on x"},
		{"tail", "float", "", of(exactly), wrongWhere(func(i int) bool { return i >= 1000 }), "failed", "24 of its 1024 elements are wrong, in the tail, from index 1000"},
		{"row", "float", "y=zeros:32x32", of(exactly), wrongWhere(func(i int) bool { return i/32 == 5 }), "failed", "all in row 5"},
		{"column", "float", "y=zeros:32x32", of(exactly), wrongWhere(func(i int) bool { return i%32 == 7 }), "failed", "all in column 7"},
		{"everywhere", "float", "", of(exactly), wrongWhere(func(int) bool { return true }), "failed", "everywhere"},
		{"one launch in three", "float", "", of(exactly), wrongWhere(func(i int) bool {
			if i == 5 {
				turn++
			}
			return i == 5 && turn%3 == 2
		}), "failed", "in a later launch"},
		{"stops working", "float", "", of(exactly), after(15, of(exactly), func(*fakegpu.Launch) {}), "failed", "after timing"},
		{"changes its input", "float", "", of(exactly), func(l *fakegpu.Launch) { of(exactly)(l); l.Write(0, dtype.F32, 3, 0) }, "failed", "changed its input x"},
		{"reads past the end", "float", "", of(exactly), func(l *fakegpu.Launch) { l.Write(1, dtype.F32, 0, l.Read(0, dtype.F32, 1025)[1:]...) }, "failed", "read past the end of x"},
		{"refuses substitutes", "float", "x=const(4) y=out", floats(plusIndex), func(l *fakegpu.Launch) {
			if floats(plusIndex)(l); l.Read(0, dtype.F32, 1)[0] != 4 {
				l.Err = failure.Wrong.Errorf("it throws")
			}
		}, "full", "assumed to be read"},
	} {
		t.Run(test.name, func(t *testing.T) {
			f := flagsOf("n:1024 "+test.flags, declare("first", test.element), declare("second", test.element))
			results, _ := run(t, f, fakegpu.Kernels{"first": test.reference, "second": test.kernel})
			r := results[1]
			said := slices.Concat([]string{r.Reason}, r.Notes.Texts(), r.Warnings.Texts())
			if r.Verified != test.verdict || results[0].Status != record.OK || (r.Speedup != nil) != (test.verdict == record.VerifiedFull) {
				t.Errorf("got %s, want %s: %q; the first says %q", r.Verified, test.verdict, said, results[0].Reason)
			}
			wantText(t, test.says, said...)
		})
	}
}

func plusIndex(x, _ []float64) []float64 {
	for i := range x {
		x[i] += float64(i)
	}
	return x
}

func TestGivenTolerancesKeepTheirMeaning(t *testing.T) {
	played := fakegpu.Kernels{"first": of(exactly), "second": of(func(x float64) float64 { return x + 0.01 })}
	for _, test := range []struct {
		rtol, atol float64
		want       record.Verdict
	}{{0, 0.011, "full"}, {0, 0.009, "failed"}, {0.011, 0, "full"}, {0.006, 0, "failed"}} {
		f := flagsOf("n:1024 x=random(1,2)", declare("first", "float"), declare("second", "float"))
		f.Options.RTol, f.Options.ATol = &test.rtol, &test.atol
		results, _ := run(t, f, played)
		if r := results[1]; r.Verified != test.want || r.Error != nil && (math.Abs(r.Error.Absolute-0.01) > 1e-6 || r.Error.ShareOfTolerance < 0.8) {
			t.Errorf("%+v: got %s with the error %+v", test, r.Verified, r.Error)
		}
	}
}

func TestAPoleExcusesOnlyItsOwnElements(t *testing.T) {
	pole := func(round func(float64) float64, wrongAt int) play {
		return each(dtype.F32, func(i int, x float64) float64 {
			if i == wrongAt {
				x *= 1.01
			}
			return 1 / (round(3*x) - 1)
		})
	}
	rounded := func(v float64) float64 { return v * (1 + 1e-6) } // a few roundings of a float
	step := func(above func(float64) bool) play {
		return of(func(x float64) float64 { return map[bool]float64{true: x}[above(x)] })
	}
	for _, test := range []struct {
		flags             string
		reference, kernel play
		verdict           record.Verdict
		says              string
	}{
		{"", pole(exactly, -1), pole(rounded, -1), "full", "has a pole"},
		{"", pole(exactly, -1), pole(rounded, 7), "failed", "y[7]"},
		{"x=ramp", step(func(x float64) bool { return x > 5 }), step(func(x float64) bool { return x >= 5 }), "failed", "y[5]"},
	} {
		f := flagsOf("n:2^15 "+test.flags, declare("first", "float"), declare("second", "float"))
		results, _ := run(t, f, fakegpu.Kernels{"first": test.reference, "second": test.kernel})
		if wantText(t, test.says, append(results[1].Notes.Texts(), results[1].Reason)...); results[1].Verified != test.verdict {
			t.Errorf("got %s, want %s: %s", results[1].Verified, test.verdict, results[1].Reason)
		}
	}
}

func TestScratchStartsWithItsValue(t *testing.T) {
	starts := map[float64]bool{}
	kernel := floats(func(x, y []float64) []float64 { starts[y[9]] = true; return x })
	if _, err := run(t, flagsOf("n:11 y=scratch(-inf)", declare("k", "float")), fakegpu.Kernels{"k": kernel}); err != nil || !starts[math.Inf(-1)] || starts[0] {
		t.Errorf("got %v, and the starts %v", err, starts)
	}
}

func TestOnlyEightBitIntegersTakeATolerance(t *testing.T) {
	for _, test := range []struct {
		element string
		off     float64
		want    record.Verdict
	}{{"uchar", 1, "full"}, {"uchar", 2, "failed"}, {"int", 1, "failed"}} {
		element := typeNamed(test.element).Scalar
		f := flagsOf("n:100", declare("first", test.element), declare("second", test.element))
		f.Options.ATol = new(1.0)
		results, _ := run(t, f, fakegpu.Kernels{
			"first": mapping(element, 0, copied), "second": each(element, func(_ int, x float64) float64 { return x + test.off }),
		})
		if r := results[1]; r.Verified != test.want {
			t.Errorf("%+v: got %s: %s", test, r.Verified, r.Reason)
		}
	}
}

func TestEqualNaN(t *testing.T) {
	f := flagsOf("n:1024 x=random(0,2)", declare("first", "float"), declare("second", "float"))
	f.Options.EqualNaN = true
	if results, err := run(t, f, fakegpu.Kernels{"first": of(math.Acosh), "second": of(math.Acosh)}); results[1].Verified != record.VerifiedFull {
		t.Errorf("got %s and %v", results[1].Verified, err)
	}
}

func TestAKernelAloneIsHeldToItsFirstLaunch(t *testing.T) {
	results, _ := run(t, flagsOf("n:1024", declare("k", "float")), fakegpu.Kernels{"k": after(20, of(exactly), func(*fakegpu.Launch) {})})
	if wantText(t, "after timing", results[0].Reason); results[0].TimeUS != nil {
		t.Error("it has a time")
	}
}

func TestAReferenceThatStopsWorkingFailsNoOther(t *testing.T) {
	for launches := 8; launches < 26; launches++ {
		played := fakegpu.Kernels{"first": after(launches, of(exactly), func(*fakegpu.Launch) {}), "second": of(exactly)}
		if results, _ := run(t, flagsOf("n:64", declare("first", "float"), declare("second", "float")), played); results[1].Status != record.OK {
			t.Errorf("after %d launches: %s", launches, results[1].Reason)
		}
	}
}

func TestBytesAreABoundUnlessTheInputIsReadWhole(t *testing.T) {
	half := floats(func(x, y []float64) []float64 {
		for i := range y {
			y[i] = x[i/2]
		}
		return y
	})
	for want, kernel := range map[bool]play{true: half, false: of(exactly)} {
		if results, _ := run(t, flagsOf("n:1024", declare("k", "float")), fakegpu.Kernels{"k": kernel}); results[0].BytesAtMost != want {
			t.Errorf("got %v, want %v: %q", results[0].BytesAtMost, want, results[0].Notes)
		}
	}
}

func TestASmallTermCountsAsARead(t *testing.T) {
	kernel := floats(func(x, y []float64) []float64 {
		for i := range y {
			y[i] = 1e4*(1+x[i]) + 1.2*y[i]
		}
		return y
	})
	results, _ := run(t, flagsOf("n:1024", declare("k", "float")), fakegpu.Kernels{"k": kernel})
	wantText(t, "reads x, y; writes y", results[0].Notes.Texts()...)
}

func TestFingerprintsTellAChangeFromRounding(t *testing.T) {
	recordOf := func(kernel play) *record.Record {
		results, err := run(t, flagsOf("n:4096", declare("k", "float")), fakegpu.Kernels{"k": kernel})
		if err != nil {
			t.Fatal(err)
		}
		return &record.Record{Backend: record.BackendCUDA, Results: results}
	}
	old := recordOf(masked(-1e9, exactly))
	for name, test := range map[string]struct {
		kernel  play
		changed bool
	}{
		"the same":    {masked(-1e9, exactly), false},
		"rounding":    {masked(-1e9, func(x float64) float64 { return x * (1 + 2e-5) }), false},
		"a factor":    {masked(-1e9, func(x float64) float64 { return x * 1.01 }), true},
		"one element": {func(l *fakegpu.Launch) { masked(-1e9, exactly)(l); l.Write(1, dtype.F32, 4092, 2) }, true},
	} {
		comparison, err := compare.Records(old, recordOf(test.kernel), compare.Options{MaxSlowdown: 1e6})
		if comparison == nil || (failure.KindOf(err) == failure.Wrong) != test.changed {
			t.Errorf("%s: got %v and %v", name, comparison, err)
		}
	}
}
