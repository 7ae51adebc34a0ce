package verify_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/testkit/devicetest"
)

// copyCase copies x to out, and then does whatever harm it is given.
func copyCase(t dtype.Type, count int64, content workload.Content, harm func(workload.Addresses) []launch.Step) *workload.Case {
	x := workload.Buffer{Name: "x", Type: t, Shape: []int64{count}, Content: content}
	out := workload.Buffer{Name: "out", Type: t, Shape: x.Shape, Role: workload.Output}
	return &workload.Case{
		Buffers: []workload.Buffer{x, out},
		Checks:  []workload.Check{{Buffer: "out", Equals: content}},
		Steps: func(at workload.Addresses) []launch.Step {
			steps := []launch.Step{launch.Copy(at["out"], at["x"], x.Bytes())}
			if harm != nil {
				steps = append(steps, harm(at)...)
			}
			return steps
		},
	}
}

func overwrite(buffer string, offset int64, value byte, bytes int64) func(workload.Addresses) []launch.Step {
	return func(at workload.Addresses) []launch.Step {
		return []launch.Step{launch.Fill(at[buffer].Offset(offset), value, bytes)}
	}
}

func check(ctx context.Context, t *testing.T, c *workload.Case, depth verify.Depth) (verify.Outcome, error) {
	t.Helper()
	w := workload.NewWorkspace(devicetest.Open(t), workload.DefaultGuardBytes, nil)
	defer w.Close()
	if err := w.Add(c.Buffers); err != nil {
		t.Fatal(err)
	}
	return verify.Builtin(ctx, w, c, depth)
}

var noise = workload.Random{Seed: 1, Low: -1, High: 1}

func TestHarmIsFoundAndNamed(t *testing.T) {
	const n = 1_000_003
	for name, c := range map[string]struct {
		harm  func(workload.Addresses) []launch.Step
		depth verify.Depth
		want  string
		index int64
	}{
		"the first of many wrong": {overwrite("out", 4*300_000, 0, 4*700_000), verify.Full, "out[300000] is 0, expected", 300_000},
		"a NaN": {func(at workload.Addresses) []launch.Step {
			return []launch.Step{launch.Fill(at["out"].Offset(4*7), 0xff, 3), launch.Fill(at["out"].Offset(4*7+3), 0x7f, 1)}
		}, verify.Full, "out[7] is NaN", 7},
		"the last, by a sample":          {overwrite("out", 4*(n-1), 0, 4), verify.Sample, "out[1000002] is 0", n - 1},
		"a hole that a sample misses":    {overwrite("out", 4*2049, 0xff, 4), verify.Sample, "never written, the first at index 2049", 2049},
		"one byte past the end":          {overwrite("out", 4*n, 0, 1), verify.Full, "past the end of out", n},
		"before an input, with no check": {overwrite("x", -8, 0, 4), verify.Off, "before the start of x: element -2", -2},
		"one guard copied to another": {func(at workload.Addresses) []launch.Step {
			return []launch.Step{launch.Copy(at["out"], at["x"], 4*(n+4))}
		}, verify.Full, "past the end of out", n},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := check(t.Context(), t, copyCase(dtype.F32, n, noise, c.harm), c.depth)
			var wrong *workload.WrongResult
			if !errors.As(err, &wrong) || !strings.Contains(err.Error(), c.want) || wrong.Mismatch.Index != c.index {
				t.Errorf("got %v, want %q at %d", err, c.want, c.index)
			}
		})
	}
}

func TestVerdictSaysHowMuchWasRead(t *testing.T) {
	for _, c := range []struct {
		count int64
		depth verify.Depth
		want  record.Verdict
	}{
		{1e6, verify.Full, record.VerifiedFull}, {1e6, verify.Sample, record.VerifiedSample},
		{1000, verify.Sample, record.VerifiedFull}, {1000, verify.Off, record.VerifiedNone},
	} {
		if outcome, err := check(t.Context(), t, copyCase(dtype.F32, c.count, noise, nil), c.depth); err != nil || outcome.Verdict != c.want {
			t.Errorf("%d elements at %s: %q, %v; want %q", c.count, c.depth, outcome.Verdict, err, c.want)
		}
	}
}

// The check computes the inputs on the host, and the device makes them for itself.
func TestDeviceAndHostMakeTheSameRandomValues(t *testing.T) {
	for _, d := range dtype.Floats() {
		for _, content := range []workload.Random{noise, {Seed: 2, Stream: 1, Low: -1e-4, High: 0.3}, {Seed: 3, Low: -2, High: 2.1, Step: 0.25, Masked: true}} {
			if _, err := check(t.Context(), t, copyCase(d, 300_001, content, nil), verify.Full); err != nil {
				t.Errorf("%v: %v", d, err)
			}
		}
	}
}

func TestDeviceAndHostMakeTheSameRandomIntegers(t *testing.T) {
	for _, d := range []dtype.Type{dtype.I8, dtype.I16, dtype.I32, dtype.I64} {
		if _, err := check(t.Context(), t, copyCase(d, 10_001, workload.Random{Seed: 3, Low: -100, High: 100}, nil), verify.Full); err != nil {
			t.Errorf("%v: %v", d, err)
		}
	}
}

func TestLargeIntegersAreComparedExactly(t *testing.T) {
	c := copyCase(dtype.I64, 10, workload.Ramp{Start: 1 << 60}, overwrite("out", 8*3, 1, 1))
	c.Checks[0].Tolerance = workload.Tolerance{Rel: 1}
	if _, err := check(t.Context(), t, c, verify.Full); err == nil || !strings.Contains(err.Error(), "out[3] is 1152921504606846977") {
		t.Errorf("got %v", err)
	}
}

func TestNaNEqualsNothing(t *testing.T) {
	c := copyCase(dtype.F32, 10, workload.Ramp{Start: math.NaN()}, nil)
	c.Checks[0].Tolerance = workload.Tolerance{Abs: math.Inf(1)}
	if _, err := check(t.Context(), t, c, verify.Full); failure.KindOf(err) != failure.Input {
		t.Errorf("got %v", err)
	}
}

func TestSummaryKeepsItsDigitsFarFromZero(t *testing.T) {
	const n = 600_001
	outcome, err := check(t.Context(), t, copyCase(dtype.F64, n, workload.Ramp{Start: 1e12, Step: 1}, nil), verify.Full)
	if err != nil {
		t.Fatal(err)
	}
	s := outcome.Summary
	if s.Count != n || *s.Min != 1e12 || *s.Max != 1e12+n-1 || math.Abs(*s.Mean-(1e12+300_000)) > 1e-2 || math.Abs(*s.Stddev-math.Sqrt((n*n-1)/12.0)) > 1e-2 {
		t.Errorf("count %d, min %v, max %v, mean %v, stddev %v", s.Count, *s.Min, *s.Max, *s.Mean, *s.Stddev)
	}
}

func TestAnInterruptedCheckIsNoPass(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := check(ctx, t, copyCase(dtype.F32, 1000, noise, nil), verify.Full); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestEverySetIsRestoredAndExportsInOrder(t *testing.T) {
	w := workload.NewWorkspace(devicetest.Open(t), 100, nil)
	defer w.Close()
	buffers := []workload.Buffer{{Name: "y", Type: dtype.I32, Shape: []int64{300_000}, Role: workload.InOut, Content: workload.Ramp{Step: 1}}}
	y := buffers[0]
	if err := errors.Join(w.Add(buffers), w.Rotate(buffers, 3)); err != nil {
		t.Fatal(err)
	}
	steps, err := w.RestoreSteps(t.Context(), buffers, 3)
	current := y
	current.Content = w.Current(y)
	var exported bytes.Buffer
	want, last := make([]byte, y.Bytes()), make([]byte, y.Bytes())
	if err := errors.Join(err, w.Device.Run(steps...), y.Content.ReadAs(y.Type, 0, want),
		workload.WriteTo(t.Context(), current, &exported, nil), w.Device.Download(last, w.Addresses(buffers, 2)["y"])); err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(exported.Bytes(), want) || !bytes.Equal(last, want) || w.Addresses(buffers, 2)["y"] == w.Address(y) {
		t.Error("the first and third sets are not two copies of the ramp")
	}
}
