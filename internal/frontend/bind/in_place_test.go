package bind_test

import (
	"slices"
	"strings"
	"testing"

	"cudakit/internal/base/dtype"
	"cudakit/internal/result/record"
	"cudakit/internal/testkit/fakegpu"
)

// inPlace plays k(y, n), which changes all of y but a tail.
func inPlace(t dtype.Type, tail int, change func(y []float64)) play {
	return func(l *fakegpu.Launch) {
		y := l.Read(0, t, int(l.Number(1, dtype.I32))-tail)
		change(y)
		l.Write(0, t, 0, y...)
	}
}

func sortEach(length int) func([]float64) {
	return func(y []float64) {
		for part := range slices.Chunk(y, length) {
			slices.Sort(part)
		}
	}
}

func clamp(low, high float64) func([]float64) {
	return func(y []float64) {
		for i := range y {
			y[i] = min(max(y[i], low), high)
		}
	}
}

func TestOnlyElementsThatNoContentsChangeAreUnwritten(t *testing.T) {
	const floats, ints = "k(float* y, int n)", "k(int* y, int n)"
	launches := 0
	movesOn := func(y []float64) { // to the next quarter at each launch
		launches++
		clear(y[launches%4*1024:][:1024])
	}
	skipsHigh := mapping(dtype.F32, 0, func(x, y []float64) []float64 {
		for i := range y {
			if y[i] < 0.3 {
				y[i] = x[i]
			}
		}
		return y
	})
	for _, test := range []struct {
		name, declaration string
		kernel            play
		warning           string
	}{
		{"sort", floats, inPlace(dtype.F32, 0, sortEach(16)), ""},
		{"sort of integers", ints, inPlace(dtype.I32, 0, sortEach(16)), ""},
		{"sort of bytes with a sign", "k(int8_t* y, int n)", inPlace(dtype.I8, 0, sortEach(16)), ""},
		{"one step of a sorting network", floats, inPlace(dtype.F32, 0, sortEach(2)), ""},
		{"relu", floats, inPlace(dtype.F32, 0, clamp(0, 9)), ""},
		{"clamp", floats, inPlace(dtype.F32, 0, clamp(-9, 0.5)), ""},
		{"sort without its tail", floats, inPlace(dtype.F32, 16, sortEach(16)), "16 of the 4096 elements of y were left unwritten or unchanged, the first at index 4080"},
		{"relu without its last", floats, inPlace(dtype.F32, 1, clamp(0, 9)), "1 of the 4096 elements of y were left unwritten or unchanged, the first at index 4095"},
		{"another part at each launch", floats, inPlace(dtype.F32, 0, movesOn), "left unwritten"},
		{"an output that is skipped for what it held", declare("k", "float"), skipsHigh, "left unwritten"},
	} {
		t.Run(test.name, func(t *testing.T) {
			results, err := run(t, flagsOf("n:4096", test.declaration), fakegpu.Kernels{"k": test.kernel})
			r := results[0]
			wantText(t, test.warning, r.Warnings.Texts()...)
			if test.warning == "" && (err != nil || r.Verified != record.VerifiedNone || strings.Contains(ownWarnings(r), "unwritten")) {
				t.Errorf("got %v, the verdict %s and the warnings %q", err, r.Verified, r.Warnings)
			}
		})
	}
}

func TestAStructIsUnwrittenOnlyIfNoMemberChanges(t *testing.T) {
	for tail, want := range map[int]string{0: "", 3: "3 of the 4096 elements of y were left unwritten or unchanged, the first at index 4093"} {
		movesX := func(l *fakegpu.Launch) {
			y := l.Read(0, dtype.F32, 4*(int(l.Number(1, dtype.I32))-tail))
			for i := 0; i < len(y); i += 4 {
				y[i] += 1 + y[i+3]
			}
			l.Write(0, dtype.F32, 0, y...)
		}
		results, err := run(t, flagsOf("n:4096", "k(float4* y, int n)"), fakegpu.Kernels{"k": movesX})
		wantText(t, want, results[0].Warnings.Texts()...)
		if err != nil || results[0].Warnings.Has(record.CodeUnwritten) != (tail > 0) {
			t.Errorf("without its last %d: got %v and the warnings %q", tail, err, results[0].Warnings)
		}
	}
}

func TestAnInPlaceKernelIsStillComparedInFull(t *testing.T) {
	for tail, want := range map[int]record.Verdict{0: record.VerifiedFull, 2: record.VerifiedFailed} {
		played := fakegpu.Kernels{"first": inPlace(dtype.F32, 0, sortEach(16)), "second": inPlace(dtype.F32, tail, sortEach(16))}
		results, _ := run(t, flagsOf("n:4096", "first(float* y, int n)", "second(float* y, int n)"), played)
		if r := results[1]; r.Verified != want {
			t.Errorf("without its last %d: got %s, want %s: %s", tail, r.Verified, want, r.Reason)
		}
	}
}
