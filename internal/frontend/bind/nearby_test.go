package bind_test

import (
	"fmt"
	"strings"
	"testing"

	"cudakit/internal/base/dtype"
	"cudakit/internal/testkit/fakegpu"
)

const gemm = "(const float* A, const float* B, float* C, int M, int N, int K, float alpha, float beta)"

func TestOtherSizesAreSmallerOddAndUnequal(t *testing.T) {
	const image, flat = "k(float* y, int w, int h)", "k(float* y, int n)"
	for _, test := range []struct{ file, flags, want string }{
		{flat, "n:1024", "[map[--n:1023]]"},
		{flat, "n:1023", "[]"},
		{flat, "n=1024", "[map[--arg n:1023]]"},
		{flat, "n:1024 grid:4", "[map[--n:1023]]"},
		{flat, "n:1024 where:n%4==0", "[]"},
		{"k(float* y)", "n:1024", "[]"}, // its size is compiled in
		{"k(float* y)", "n:m*m m=32", "[]"},
		{image, "n:w*h w=64 h=64", "[map[--arg h:61 --arg w:63] map[--arg h:32]]"},
		{image, "n:4096 w=64 h=64 grid:16", "[map[--arg h:61 --arg w:63 --n:3843]]"},
		{image, "n:w*h w=64 h=w", "[map[--arg w:63]]"},
		{image, "n:w*h w=64 h=16 grid:16", "[map[--arg w:63]]"}, // a block for each row
		{image, "n:w*h w=64 h=16 grid:h", "[map[--arg h:15 --arg w:63]]"},
		{"k(float* y, int w, int h, int total)", "w=8 h=4 total=32", "[map[--arg h:3 --arg total:21 --arg w:7]]"},
		{"k" + gemm, "n:M*N K=32 M=32 N=32 alpha=1 beta=0", "[map[--arg K:27 --arg M:31 --arg N:29] map[--arg K:8 --arg N:16]]"},
	} {
		groups, err := plan(t, test.flags, test.file)
		if err != nil {
			t.Fatal(test.flags, err)
		}
		if got := fmt.Sprint(groups[0][0].User.Arguments.OtherSizes()); got != test.want {
			t.Errorf("%s with %s: got %s, want %s", test.file, test.flags, got, test.want)
		}
	}
}

// product plays a matrix product, with the bug of that name.
func product(bug string) play {
	return func(l *fakegpu.Launch) {
		m, n, k := int(l.Number(3, dtype.I32)), int(l.Number(4, dtype.I32)), int(l.Number(5, dtype.I32))
		alpha, beta := l.Number(6, dtype.F32), l.Number(7, dtype.F32)
		depth, stride, rows := k, k, m
		switch bug {
		case "no tail":
			depth = k / 4 * 4
		case "swapped stride":
			stride = n
		case "no bounds check":
			rows = (m + 3) / 4 * 4
		case "ignores alpha":
			alpha = 1
		case "ignores beta":
			beta = 0
		case "refuses odd sizes, and has a swapped stride", "refuses odd sizes":
			if m%2 == 1 {
				l.Err = fmt.Errorf("M must be even")
				return
			}
			if strings.Contains(bug, "swapped") {
				stride = n
			}
		}
		a, b, c := l.Read(0, dtype.F32, rows*stride+k), l.Read(1, dtype.F32, k*n), l.Read(2, dtype.F32, rows*n)
		for i := range c {
			var sum float64
			for j := range depth {
				sum += a[i/n*stride+j] * b[j*n+i%n]
				if bug == "rounds each step" {
					sum = single(sum)
				}
			}
			if beta == 0 {
				c[i] = 0
			}
			c[i] = alpha*sum + beta*c[i]
		}
		l.Write(2, dtype.F32, 0, c...)
	}
}

func TestAKernelThatNeedsItsSizesOrScalarsSaysSo(t *testing.T) {
	for bug, want := range map[string]string{
		"rounds each step":  "",
		"refuses odd sizes": "",
		"no tail":           "size with K=11, M=15, N=13: ",
		"swapped stride":    "size with K=11, M=15, N=13: ",
		"no bounds check":   "size with K=11, M=15, N=13: wrote past the end of C",
		"ignores alpha":     "scalar with alpha=0.75: ",
		"ignores beta":      "scalar with beta=0.5: ",

		"refuses odd sizes, and has a swapped stride": "size with K=4, N=8: ",
	} {
		t.Run(bug, func(t *testing.T) {
			flags := flagsOf("n:M*N M=16 N=16 K=16 alpha=1 beta=0 C=zeros", "first"+gemm, "second"+gemm)
			results, err := run(t, flags, fakegpu.Kernels{"first": product(""), "second": product(bug)})
			if err != nil || len(results[0].Assumes) > 0 || results[1].Verified != "full" {
				t.Fatalf("got %v, %v and the verdict %s", err, results[0].Assumes, results[1].Verified)
			}
			var got string
			for _, a := range results[1].Assumes {
				got += fmt.Sprint(a.Kind, " ", a.Detail)
			}
			if !strings.HasPrefix(got, want) || want == "" && got != "" {
				t.Errorf("it assumes %q, want %q", got, want)
			}
		})
	}
}

func TestAFirstKernelThatOverrunsIsNoReferenceAtOtherSizes(t *testing.T) {
	flags := flagsOf("n:M*N M=16 N=16 K=16 alpha=2 beta=0", "first"+gemm, "second"+gemm)
	results, err := run(t, flags, fakegpu.Kernels{"first": product("no bounds check"), "second": product("")})
	if err != nil || fmt.Sprint(results[0].AssumedKinds(), results[1].AssumedKinds()) != "[size] []" {
		t.Errorf("got %v, %v and %v", err, results[0].Assumes, results[1].Assumes)
	}
}
