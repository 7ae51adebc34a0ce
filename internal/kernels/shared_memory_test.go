package kernels_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/testkit/devicetest"
)

// The sizes here are small, so that compute-sanitizer's racecheck can follow them.

func inEveryVariantAndType(t *testing.T, spec *kernels.Spec, cases ...kernels.Values) {
	device := devicetest.Open(t)
	for _, variant := range spec.VariantNames() {
		for _, d := range dtype.Floats() {
			for _, values := range cases {
				conforms(t, device, spec, with(values, kernels.Values{"variant": variant, "dtype": d.String()}))
			}
		}
	}
}

func matrices(depth, rows, cols int) kernels.Values {
	return kernels.Values{"depth": fmt.Sprint(depth), "rows": fmt.Sprint(rows), "cols": fmt.Sprint(cols)}
}

// With one block, or few, a block reuses its shared memory, which is where a missing barrier shows.
func awkwardLaunches(size kernels.Values) []kernels.Values {
	return []kernels.Values{
		with(size, kernels.Values{"block": "1"}), with(size, kernels.Values{"block": "33", "grid": "3"}),
		with(size, kernels.Values{"block": "5x7x3", "grid": "2x2x2"}), with(size, kernels.Values{"block": "1024", "grid": "1"}),
	}
}

func TestTransposeOfAnyShape(t *testing.T) {
	inEveryVariantAndType(t, kernels.Transpose(), matrices(1, 1, 1), matrices(1, 1, 77), matrices(1, 77, 1), matrices(1, 33, 65),
		matrices(1, 128, 128), matrices(1, 136, 264), matrices(1, 64, 66), matrices(5, 8, 16), matrices(3, 35, 3),
		with(matrices(3, 776, 40), kernels.Values{"band": "1"}), with(matrices(1, 1544, 8), kernels.Values{"band": "3"}))
}

func TestTransposeInAnyGeometry(t *testing.T) {
	inEveryVariantAndType(t, kernels.Transpose(), awkwardLaunches(with(matrices(2, 520, 136), kernels.Values{"band": "1"}))...)
}

func TestTransposeIsRightWithPrefetches(t *testing.T) {
	device := devicetest.Open(t)
	for _, d := range dtype.Floats() {
		for _, band := range []string{"1", "64"} {
			conformsAsPlanned(t, device, plannerForOneSM(device, 400), kernels.Transpose(),
				with(matrices(2, 520, 392), kernels.Values{"dtype": d.String(), "band": band}))
		}
	}
}

// It is too large for racecheck, and is named so as to stay out of that run.
func TestRowsOf128KiBAreTransposed(t *testing.T) {
	device := devicetest.Open(t)
	for _, d := range dtype.Floats() {
		for _, rows := range []int{136, 131} {
			conformsAsPlanned(t, device, plannerForOneSM(device, 4800), kernels.Transpose(),
				with(matrices(1, rows, 128<<10/d.Size()), kernels.Values{"dtype": d.String()}))
		}
	}
}

func TestTransposeFoldsALinearGridOverItsTiles(t *testing.T) {
	device, values := devicetest.Open(t), with(matrices(1, 128, 1024), kernels.Values{"grid": "21"})
	conforms(t, device, kernels.Transpose(), values)
	if step, _ := plan(t, device, kernels.Transpose(), values).MainLaunch(); step.Geometry.Grid.String() != "2x10" {
		t.Errorf("the grid is %v", step.Geometry.Grid)
	}
}

func TestTransposeTakesThePaddedKernelForUnalignedRows(t *testing.T) {
	device := devicetest.Open(t)
	for cols, want := range map[int]string{8: "transpose<float>", 6: "transpose_padded<float>"} {
		if got := conforms(t, device, kernels.Transpose(), matrices(1, 4, cols)).Instantiation; got != want {
			t.Errorf("4x%d launched %s, want %s", cols, got, want)
		}
	}
}

// It launches too many blocks for racecheck, and is named so as to stay out of that run.
func TestMoreMatricesOrColumnsThanAGridHolds(t *testing.T) {
	for _, size := range []kernels.Values{matrices(70_000, 4, 4), matrices(1, 1, 70_000*32)} {
		conforms(t, devicetest.Open(t), kernels.Transpose(), with(size, kernels.Values{"block": "32"}))
	}
}

func TestTransposedReadsAnyStretch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows, cols := rapid.Int64Range(1, 9).Draw(t, "rows"), rapid.Int64Range(1, 9).Draw(t, "cols")
		var want []float64
		for i := range 3 * rows * cols {
			matrix, col, row := i/(rows*cols), i/rows%cols, i%rows
			want = append(want, float64((matrix*rows+row)*cols+col))
		}
		first := rapid.IntRange(0, len(want)-1).Draw(t, "first")
		got := make([]float64, rapid.IntRange(1, len(want)-first).Draw(t, "count"))
		raw := make([]byte, 4*len(got))
		err := kernels.Transposed{Of: workload.Ramp{Step: 1}, Rows: rows, Cols: cols}.ReadAs(dtype.F32, int64(first), raw)
		dtype.F32.Decode(got, raw)
		if err != nil || !slices.Equal(got, want[first:][:len(got)]) {
			t.Fatalf("got %v and %v, want %v", got, err, want[first:][:len(got)])
		}
	})
}

func segments(n, segment int) kernels.Values {
	return kernels.Values{"n": fmt.Sprint(n), "segment": fmt.Sprint(segment)}
}

func TestScanOfAnySegment(t *testing.T) {
	inEveryVariantAndType(t, kernels.Scan(), segments(1, 1024), segments(9, 1), segments(100, 7), segments(3*1024, 1024),
		segments(5003, 1000), segments(2500, 1023), segments(2*4096+5, 4096), matrices(2, 3, 200))
}

// outputOf checks a case and returns the bytes that it wrote.
func outputOf(t *testing.T, device launch.Device, c *workload.Case) []byte {
	t.Helper()
	w := workload.NewWorkspace(device, workload.DefaultGuardBytes, nil)
	defer w.Close()
	var output bytes.Buffer
	result, _ := c.Result()
	if err := w.Add(c.Buffers); err != nil {
		t.Fatal(err)
	}
	_, err := verify.Builtin(context.Background(), w, c, verify.Full)
	if err = errors.Join(err, workload.WriteTo(t.Context(), workload.Buffer{Type: result.Type, Shape: result.Shape, Content: w.Current(result)}, &output, nil)); err != nil {
		t.Errorf("%s %v: %v", c.Variant, c.Params, err)
	}
	return output.Bytes()
}

func TestScanGivesTheSameBytesInAnyGeometry(t *testing.T) {
	device := devicetest.Open(t)
	for _, variant := range kernels.Scan().VariantNames() {
		size := with(segments(5003, 520), kernels.Values{"variant": variant})
		want := outputOf(t, device, plan(t, device, kernels.Scan(), size))
		for _, values := range awkwardLaunches(size) {
			if !bytes.Equal(outputOf(t, device, plan(t, device, kernels.Scan(), values)), want) {
				t.Errorf("%v changes the result", values)
			}
		}
	}
}

// The tolerance must follow a file's magnitudes: wide enough for large values, tight for small ones.
func TestScanToleranceFollowsAFile(t *testing.T) {
	device := devicetest.Open(t)
	for _, scale := range []float64{1e-20, 1e20} {
		raw, path := make([]byte, 4*3000), filepath.Join(t.TempDir(), "x.bin")
		if err := errors.Join(workload.Random{Low: -scale, High: scale}.ReadAs(dtype.F32, 0, raw), os.WriteFile(path, raw, 0o600)); err != nil {
			t.Fatal(err)
		}
		file := kernels.Values{"x": path}
		conforms(t, device, kernels.Scan(), file)
		isCaught(t, device, kernels.Scan(), file, with(file, kernels.Values{"segment": "1023"}), "out[1023] is")
	}
}

func isCaught(t *testing.T, device launch.Device, spec *kernels.Spec, right, wrong kernels.Values, want string) {
	t.Helper()
	c := plan(t, device, spec, right)
	c.Steps = plan(t, device, spec, wrong).Steps
	if _, err := devicetest.Verify(t, device, c); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s %v in place of %v: got %v, want %q", spec.Name, wrong, right, err, want)
	}
}

func TestTransposeAndScanReferencesCatchAWrongLaunch(t *testing.T) {
	device := devicetest.Open(t)
	isCaught(t, device, kernels.Transpose(), matrices(1, 8, 16), matrices(1, 16, 8), "out[1] is")
	isCaught(t, device, kernels.Transpose(), matrices(2, 8, 8), matrices(1, 8, 8), "never written")
	isCaught(t, device, kernels.Scan(), segments(4096, 1024), segments(4096, 2048), "out[1024] is")
	for _, d := range dtype.Floats() {
		typed := kernels.Values{"dtype": d.String()}
		isCaught(t, device, kernels.Scan(), with(segments(4096, 4096), typed), with(segments(4096, 4000), typed), "out[4000] is")
	}
}
