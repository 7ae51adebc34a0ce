package npy

import (
	"bytes"
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"cudakit/internal/base/dtype"
)

// written passes raw to a Writer in chunks of five elements.
func written(t *testing.T, path string, element dtype.Type, shape []int64, raw []byte) []byte {
	t.Helper()
	var out bytes.Buffer
	w, err := NewWriter(&out, path, element, shape)
	must(t, err)
	for chunk := range slices.Chunk(raw, 5*element.Size()) {
		if n, err := w.Write(chunk); n != len(chunk) || err != nil {
			t.Fatalf("wrote %d of %d bytes: %v", n, len(chunk), err)
		}
	}
	must(t, w.Close())
	return out.Bytes()
}

func TestWritesTheSameBytesAsNumPy(t *testing.T) {
	want, err := os.ReadFile("testdata/good-f32.npy")
	must(t, err)
	for _, element := range []dtype.Type{dtype.F32, dtype.BF16} {
		if got := written(t, "a.NPY", element, []int64{2, 3, 4}, ramp(element, 24)); !bytes.Equal(got, want) {
			t.Errorf("%s: got %q", element, got)
		}
	}
}

func TestFP8IsWidened(t *testing.T) {
	for _, element := range []dtype.Type{dtype.F8E4M3, dtype.F8E5M2} {
		values := []float64{-0.375, 448, element.ULP(0)}
		f := opened(t, save(t, written(t, "a.npy", element, []int64{3}, encoded(element, values...))))
		wantContents(t, f, dtype.F32, encoded(dtype.F32, values...))
		if f.Type != dtype.F32 {
			t.Errorf("%s is saved as %s", element, f.Type)
		}
	}
}

func TestEveryTypeReadsBack(t *testing.T) {
	for element := dtype.F32; element <= dtype.Bool; element++ {
		raw := encoded(element, 1, 0, 0, 1, 1, 0, 1)
		wantContents(t, opened(t, save(t, written(t, "a.npy", element, []int64{7}, raw))), element, raw)
		if got := written(t, "a.bin", element, []int64{7}, raw); !bytes.Equal(got, raw) {
			t.Errorf("%s: got %x", element, got)
		}
	}
}

func TestCSV(t *testing.T) {
	raw := encoded(dtype.F32, 0.1, -2, 1e30, math.Inf(1), math.NaN(), 6)
	for want, shape := range map[string][]int64{
		"0.1\n-2\n1e+30\n+Inf\nNaN\n6\n": {6}, "0.1,-2,1e+30\n+Inf,NaN,6\n": {2, 3}, "0.1,-2\n1e+30,+Inf\nNaN,6\n": {3, 1, 2}, "0.1\n": {},
	} {
		if got := written(t, "a.csv", dtype.F32, shape, raw[:4*product(shape)]); string(got) != want {
			t.Errorf("%v: got %q, want %q", shape, got, want)
		}
	}
	const n = 100_000 // more than the buffer holds
	lines := strings.Fields(string(written(t, "a.csv", dtype.I32, []int64{n}, ramp(dtype.I32, n))))
	for i := range n {
		if lines[i] != strconv.Itoa(i) {
			t.Fatalf("line %d is %q", i, lines[i])
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestWriterErrors(t *testing.T) {
	for _, path := range []string{"a.txt", "a", "a.npy/b", "a.npz", "a.safetensors", "a.pt"} {
		_, err := NewWriter(io.Discard, path, dtype.F32, nil)
		wantInputError(t, err, path, ".npy, .bin or .csv")
	}
	w, err := NewWriter(io.Discard, "a.bin", dtype.F32, []int64{2})
	must(t, err)
	for _, size := range []int{3, 12} {
		if _, err := w.Write(make([]byte, size)); err == nil {
			t.Errorf("%d bytes were taken", size)
		}
	}
	if err := w.Close(); err == nil || !strings.Contains(err.Error(), "0 of 2") {
		t.Errorf("got %v", err)
	}
	for _, n := range []int64{1, 1 << 20} {
		w, err := NewWriter(fullDisk{}, "a.csv", dtype.U8, []int64{n})
		must(t, err)
		_, _ = w.Write(make([]byte, n))
		if err := w.Close(); !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("%d elements: got %v", n, err)
		}
	}
}
