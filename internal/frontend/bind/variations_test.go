package bind_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/verify"
	"cudakit/internal/result/record"
	"cudakit/internal/testkit/fakegpu"
)

// This file tests the variations. A reference computes in float64, and a kernel rounds as a GPU would.

var single = dtype.F32.Round

type rowFunction = func(x []float64) []float64

// byRow plays k(x, y, n), which maps each row of x to the same or to fewer elements of y.
func byRow(in, out dtype.Type, cols int, f rowFunction) play {
	return func(l *fakegpu.Launch) {
		var y []float64
		for row := range slices.Chunk(l.Read(0, in, int(l.Number(2, dtype.I32))), cols) {
			y = append(y, f(row)...)
		}
		l.Write(1, out, 0, y...)
	}
}

// all applies f to every element.
func all(f func(float64) float64) rowFunction {
	return func(x []float64) []float64 {
		y := make([]float64, len(x))
		for i, v := range x {
			y[i] = f(v)
		}
		return y
	}
}

func total(x []float64, round func(float64) float64) (sum float64) {
	for _, v := range x {
		sum = round(sum + round(v))
	}
	return sum
}

// softmax subtracts the greatest of start and the row, or with a NaN for start nothing.
func softmax(start float64, round func(float64) float64) rowFunction {
	return func(x []float64) []float64 {
		top := max(start, slices.Max(x))
		if math.IsNaN(start) {
			top = 0
		}
		weights := all(func(v float64) float64 { return round(math.Exp(round(v - top))) })(x)
		sum := total(weights, round)
		return all(func(w float64) float64 { return w / sum })(weights)
	}
}

func onlineSoftmax(guarded bool) rowFunction {
	return func(x []float64) []float64 {
		top, sum := math.Inf(-1), 0.0
		for _, v := range x {
			next := max(top, v)
			if !guarded || !math.IsInf(next, -1) {
				sum = single(single(sum*math.Exp(top-next)) + math.Exp(v-next))
				top = next
			}
		}
		return all(func(v float64) float64 { return math.Exp(v-top) / sum })(x)
	}
}

type moments = func(x []float64) (mean, variance float64)

func twoPass(round func(float64) float64) moments {
	return func(x []float64) (mean, variance float64) {
		mean = round(total(x, round) / float64(len(x)))
		return mean, total(all(func(v float64) float64 { return (v - mean) * (v - mean) })(x), round) / float64(len(x))
	}
}

func welford(x []float64) (mean, variance float64) {
	for i, v := range x {
		step := single(v - mean)
		mean = single(mean + single(step/float64(i+1)))
		variance = single(variance + step*single(v-mean))
	}
	return mean, variance / float64(len(x))
}

func sumOfSquares(x []float64) (mean, variance float64) {
	mean = single(total(x, single) / float64(len(x)))
	return mean, max(0, single(total(all(func(v float64) float64 { return v * v })(x), single)/float64(len(x)))-single(mean*mean))
}

func norm(of moments, epsilonOutside bool) rowFunction {
	return func(x []float64) []float64 {
		mean, variance := of(x)
		deviation := math.Sqrt(variance + 1e-5)
		if epsilonOutside {
			deviation = math.Sqrt(variance) + 1e-5
		}
		return all(func(v float64) float64 { return (v - mean) / deviation })(x)
	}
}

func varianceBy(of moments) rowFunction {
	return func(x []float64) []float64 { _, v := of(x); return []float64{v} }
}

// attention has the row for its queries, its keys and its values, each of 16 numbers. It stores its scores as round leaves them.
func attention(round func(float64) float64) rowFunction {
	const width = 16
	return func(x []float64) (y []float64) {
		for query := range slices.Chunk(x, width) {
			var scores []float64
			for key := range slices.Chunk(x, width) {
				score := 0.0
				for j := range width {
					score += query[j] * key[(j+1)%width]
				}
				scores = append(scores, round(score/4))
			}
			out := make([]float64, width)
			for i, weight := range softmax(math.Inf(-1), exactly)(scores) {
				for j := range out {
					out[j] += round(weight) * x[i*width+j]
				}
			}
			y = append(y, out...)
		}
		return y
	}
}

// runningProduct forgets all but the last so many factors.
func runningProduct(remembered int, round func(float64) float64) rowFunction {
	return func(x []float64) []float64 {
		y := make([]float64, len(x))
		for i := range y {
			y[i] = 1
			for _, v := range x[max(0, i+1-remembered) : i+1] {
				y[i] = round(y[i] * v)
			}
		}
		return y
	}
}

func argmax(lastOfEquals bool) rowFunction {
	return func(x []float64) []float64 {
		best := 0
		for i, v := range x {
			if v > x[best] || lastOfEquals && v == x[best] {
				best = i
			}
		}
		return []float64{float64(best)}
	}
}

func histogram(bin func(float64) float64) rowFunction {
	return func(x []float64) []float64 {
		counts := make([]float64, 8)
		for _, v := range x {
			if at := bin(v); at >= 0 && at < 8 {
				counts[int(at)]++
			}
		}
		return counts
	}
}

func sortedBy(key func(float64) float64) rowFunction {
	return func(x []float64) []float64 {
		slices.SortStableFunc(x, func(a, b float64) int { return cmp.Compare(key(a), key(b)) })
		return x
	}
}

func saturated(v float64) float64 { return min(127, max(-128, v)) }
func wrapped(v float64) float64   { return float64(int8(int64(v))) }

// outcomeOf is the verdict, and then the kinds of any assumptions.
func outcomeOf(r record.Result) string {
	return strings.Join(append([]string{string(r.Verified)}, r.AssumedKinds()...), " ")
}

func everythingSaid(r record.Result) []string {
	said := slices.Concat([]string{r.Reason}, r.Notes.Texts(), r.Warnings.Texts())
	for _, a := range r.Assumes {
		said = append(said, a.Detail)
	}
	return said
}

func TestTheVariationsOfValues(t *testing.T) {
	const cols = 256
	none := math.Inf(-1)
	softplus := all(func(v float64) float64 { return max(v, 0) + math.Log1p(math.Exp(-math.Abs(v))) })
	gelu := all(func(v float64) float64 { return v / 2 * math.Erfc(-8*v/math.Sqrt2) })
	quantise := func(scale float64, round, limit func(float64) float64) rowFunction {
		return all(func(v float64) float64 { return limit(round(single(v / single(scale)))) })
	}
	sum := func(round func(float64) float64) rowFunction {
		return func(x []float64) []float64 { return []float64{total(x, round)} }
	}
	chaos := func(round func(float64) float64) rowFunction {
		return all(func(v float64) float64 {
			h := 0.5
			for range 6 {
				h = round(math.Sin(round(v*h) + 1))
			}
			return h
		})
	}
	products := func(round func(float64) float64) rowFunction {
		return func(x []float64) []float64 {
			sum := 0.0
			for i, v := range x {
				sum += v * x[(i+1)%cols]
				if i%16 == 15 {
					sum = round(sum)
				}
			}
			return []float64{sum}
		}
	}
	weighted := func(f rowFunction) rowFunction {
		return func(x []float64) []float64 {
			y := f(x)
			for i := range y {
				y[i] *= x[(i+1)%cols]
			}
			return y
		}
	}
	unit := func(epsilon float64) rowFunction {
		return func(x []float64) []float64 {
			length := math.Sqrt(total(all(func(v float64) float64 { return v * v })(x), exactly))
			return all(func(v float64) float64 { return v / (length + epsilon) })(x)
		}
	}
	bins := histogram(func(v float64) float64 { return min(7, max(0, math.Floor(v/0.13))) })
	for _, test := range []struct {
		name, types, flags string
		reference, kernel  rowFunction
		outcome, says      string
	}{
		{"softmax", "float", "", softmax(none, exactly), softmax(none, single), "full", "signed, tiny, near-one, wide, far, masked and tied inputs"},
		{"online softmax", "float", "", softmax(none, exactly), onlineSoftmax(true), "full", ""},
		{"online softmax in halves", "half", "", softmax(none, exactly), onlineSoftmax(true), "full", ""},
		{"softmax without its maximum", "float", "", softmax(none, exactly), softmax(math.NaN(), single), "failed", "on wide inputs"},
		{"the same in bfloat16", "bf16", "", softmax(none, exactly), softmax(math.NaN(), single), "failed", "on wide inputs"},
		{"the same on the user's range", "float", "x=random(-5,5)", softmax(none, exactly), softmax(math.NaN(), single), "full", ""},
		{"maximum from zero", "float", "", softmax(none, exactly), softmax(0, single), "full range", "on far inputs"},
		{"maximum from zero in bfloat16", "bf16", "", softmax(none, exactly), softmax(0, single), "full range", ""},
		{"NaN on a mask", "float", "", softmax(none, exactly), onlineSoftmax(false), "full finite", "-inf masks in x"},
		{"attention with rounded scores", "bf16", "", attention(exactly), attention(dtype.BF16.Round), "full", "wide"},
		{"attention in floats", "float", "", attention(exactly), attention(single), "full", "wide"},

		{"fast softplus", "float", "", softplus, all(func(v float64) float64 { return max(v, 0) + math.Log(single(1+math.Exp(-math.Abs(v)))) }), "full", ""},
		{"softplus that overflows", "float", "", softplus, all(func(v float64) float64 { return math.Log1p(single(math.Exp(v))) }), "failed", "on wide inputs"},
		{"a tail that cancels", "float", "", gelu, all(func(v float64) float64 { return v / 2 * (1 + single(math.Erf(8*v/math.Sqrt2))) }), "full", ""},
		{"no upper clamp", "half", "", all(func(v float64) float64 { return min(6, max(v, 0)) }), all(func(v float64) float64 { return max(v, 0) }), "failed", "on wide inputs"},
		{"no clamp where negatives have no value", "float", "", all(func(v float64) float64 { return min(2, math.Log(v)) }), all(math.Log), "failed", "on wide inputs"},
		{"a logarithm taken apart", "float", "", func(x []float64) []float64 { return all(func(v float64) float64 { return math.Log(v / x[0]) })(x) },
			func(x []float64) []float64 {
				return all(func(v float64) float64 { return math.Log(v) - math.Log(x[0]) })(x)
			}, "full", ""},
		{"chaos on wide inputs", "float", "", chaos(exactly), chaos(single), "full", "wide"},
		{"a square that overflows a half", "half", "", all(func(v float64) float64 { return 9 * v * v }), all(func(v float64) float64 { return 9 * dtype.F16.Round(v*v) }), "full", ""},

		{"two passes", "float", "", norm(twoPass(exactly), false), norm(twoPass(single), false), "full", ""},
		{"Welford", "float", "", norm(twoPass(exactly), false), norm(welford, false), "full", ""},
		{"sum of squares", "float", "", norm(twoPass(exactly), false), norm(sumOfSquares, false), "full range", "on far inputs"},
		{"Welford's variance", "float", "y=out:n/256", varianceBy(twoPass(exactly)), varianceBy(welford), "full", ""},
		{"variance from squares", "float", "y=out:n/256", varianceBy(twoPass(exactly)), varianceBy(sumOfSquares), "full range", ""},
		{"epsilon outside the root", "float", "", norm(twoPass(exactly), false), norm(twoPass(single), true), "failed", "on tiny inputs"},
		{"the same in halves", "half", "", norm(twoPass(exactly), false), norm(twoPass(single), true), "failed", "on tiny inputs"},
		{"an epsilon that costs 2%", "float", "", unit(0), unit(2e-4), "failed", "on tiny inputs"},
		{"a misplaced epsilon, and weights", "bf16", "", weighted(norm(twoPass(exactly), false)), weighted(norm(twoPass(single), true)), "failed", "on tiny inputs"},
		{"a sum in order", "float", "y=out:n/256", sum(exactly), sum(single), "full", ""},
		{"products summed in tiles of floats", "half float", "y=out:n/256", products(exactly), products(single), "full", ""},
		{"products summed in tiles of halves", "half float", "y=out:n/256", products(exactly), products(dtype.F16.Round), "failed", "on wide inputs"},
		{"a sum in 16 bits", "bf16", "y=out:n/256", sum(exactly), sum(dtype.BF16.Round), "failed", ""},

		{"running product", "float", "n:2048", runningProduct(cols, exactly), runningProduct(cols, single), "full", ""},
		{"wrong only in its small end", "float", "n:2048 x=random(0,1)", runningProduct(cols, exactly), runningProduct(40, single), "failed", ""},
		{"wrong only after it has vanished", "float", "n:2048", runningProduct(cols, exactly), runningProduct(200, single), "failed", "on near-one inputs"},

		{"quantised by a reciprocal", "float int8_t", "n:2^15", quantise(0.013, math.RoundToEven, saturated),
			all(func(v float64) float64 { return saturated(math.RoundToEven(v * single(1/0.013) * (1 + 4e-6))) }), "full", "off by one, where their inputs lie on the edge"},
		{"quantised by truncation", "float int8_t", "", quantise(0.013, math.RoundToEven, saturated), quantise(0.013, math.Trunc, saturated), "failed", "rounding does not explain it"},
		{"truncated from bfloat16", "bf16 int8_t", "", quantise(0.013, math.RoundToEven, saturated), quantise(0.013, math.Trunc, saturated), "failed", ""},
		{"quantised without saturation", "float int8_t", "", quantise(0.013, math.RoundToEven, saturated), quantise(0.013, math.RoundToEven, wrapped), "failed", "on wide inputs"},
		{"one element off by one", "float int8_t", "n:256", quantise(0.013, math.Round, saturated),
			func(x []float64) []float64 { y := quantise(0.013, math.Round, saturated)(x); y[cols-1]--; return y }, "failed", "y[255]"},
		{"halves away from zero", "float int8_t", "", quantise(0.5, math.RoundToEven, saturated), quantise(0.5, math.Round, saturated), "full no-ties", ""},
		{"argmax", "float int", "y=out:n/256", argmax(false), argmax(false), "full", ""},
		{"the last of equals", "float int", "y=out:n/256", argmax(false), argmax(true), "full finite no-ties", "many equal values"},
		{"histogram", "float int", "y=out:n/32", bins, histogram(func(v float64) float64 { return min(7, max(0, math.Floor(single(v*single(1/0.13))))) }), "full", ""},
		{"histogram that drops large values", "float int", "y=out:n/32", bins, histogram(func(v float64) float64 { return max(0, math.Floor(v/0.13)) }), "failed", ""},

		{"remainder", "int", "", all(func(v float64) float64 { return v - 7*math.Floor(v/7) }), all(func(v float64) float64 { return math.Mod(v, 7) }), "failed", "on integers of both signs in x"},
		{"remainder of the user's integers", "int", "x=random(0,99)", all(func(v float64) float64 { return v - 7*math.Floor(v/7) }), all(func(v float64) float64 { return math.Mod(v, 7) }), "full", ""},
		{"sort", "int", "", sortedBy(exactly), sortedBy(exactly), "full", "negative integer, huge integer"},
		{"keys taken as unsigned", "int", "", sortedBy(exactly), sortedBy(func(v float64) float64 { return float64(uint32(int64(v))) }), "failed", "both signs"},
		{"keys taken as floats", "int", "", all(exactly), all(single), "full range", "on huge integers in x"},
	} {
		t.Run(test.name, func(t *testing.T) {
			names := strings.Fields(test.types)
			in, out := names[0], names[len(names)-1]
			files := []string{fmt.Sprintf("first(const %s* x, %s* y, int n)", in, out), fmt.Sprintf("second(const %s* x, %s* y, int n)", in, out)}
			played := fakegpu.Kernels{
				"first":  byRow(typeNamed(in).Scalar, typeNamed(out).Scalar, cols, test.reference),
				"second": byRow(typeNamed(in).Scalar, typeNamed(out).Scalar, cols, test.kernel),
			}
			flags := test.flags
			if !strings.HasPrefix(flags, "n:") {
				flags += " n:8192"
			}
			r := checked(t, flagsOf(flags, files...), played)[1]
			if outcomeOf(r) != test.outcome {
				t.Errorf("got %s, want %s: %q", outcomeOf(r), test.outcome, everythingSaid(r))
			}
			wantText(t, test.says, everythingSaid(r)...)
			wantShown(t, r, flags, files, played)
		})
	}
}

func checked(t *testing.T, f flags, played fakegpu.Kernels) []record.Result {
	f.Where = append(f.Where, "n == "+f.Sizes[0]) // these kernels know their size, so no other is tried
	t.Helper()
	f.checkOnly, f.Options.Bytes = true, verify.BytesUnused
	results, _ := run(t, f, played)
	return results
}

// wantShown checks that the last kernel fails with the flags of each of its assumptions.
func wantShown(t *testing.T, r record.Result, flags string, files []string, played fakegpu.Kernels) {
	t.Helper()
	for _, a := range r.Assumes {
		f := flagsOf(flags, files...)
		for flag, value := range a.With {
			name := strings.TrimPrefix(flag, "--arg ") + "="
			f.Args = append(slices.DeleteFunc(f.Args, func(arg string) bool { return strings.HasPrefix(arg, name) }), name+value)
		}
		if shown := checked(t, f, played)[len(files)-1]; shown.Verified != record.VerifiedFailed {
			t.Errorf("%v does not show %q: got %s", a.With, a.Detail, outcomeOf(shown))
		}
	}
}
