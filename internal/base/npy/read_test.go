package npy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"cudakit/internal/base/dtype"
)

func vector(t *testing.T, element dtype.Type, raw []byte) *File {
	return opened(t, save(t, append(formatHeader(element, []int64{int64(len(raw) / element.Size())}), raw...)))
}

func fortranHeader(t dtype.Type, shape []int64) []byte {
	return bytes.Replace(formatHeader(t, shape), []byte("False"), []byte("True "), 1)
}

func TestConversionsThatFit(t *testing.T) {
	largest := binary.LittleEndian.AppendUint64(nil, math.MaxInt64)
	wantContents(t, vector(t, dtype.I64, largest), dtype.U64, largest)
	wantContents(t, vector(t, dtype.U64, largest), dtype.I64, largest)
	for to, values := range map[dtype.Type][]float64{
		dtype.I8: {-128, 127}, dtype.I64: {-0x1p63, 0x1p63 - 1024}, dtype.U64: {0x1p64 - 2048}, dtype.Bool: {0, 1},
		dtype.F8E4M3: {464, math.NaN()}, dtype.F8E5M2: {61439, math.Inf(1)},
		dtype.F16: {65519, 1e-30, math.Inf(-1), math.NaN()},
	} {
		wantContents(t, vector(t, dtype.F64, encoded(dtype.F64, values...)), to, encoded(to, values...))
	}
}

func TestConversionsThatDoNotFit(t *testing.T) {
	const index = pieceElements + 5
	for _, c := range []struct {
		from, to dtype.Type
		value    float64
		cause    string
	}{
		{dtype.I64, dtype.U64, -1, "range"}, {dtype.U64, dtype.I64, 0x1p63, "range"}, {dtype.I64, dtype.I32, 0x1p31, "range"},
		{dtype.I16, dtype.I8, -129, "range"}, {dtype.I8, dtype.U32, -1, "range"}, {dtype.U8, dtype.Bool, 2, "range"},
		{dtype.F64, dtype.I64, 0x1p63, "range"}, {dtype.F32, dtype.I32, math.Inf(1), "range"},
		{dtype.F32, dtype.I32, 1.5, "whole"}, {dtype.F32, dtype.I32, math.NaN(), "whole"},
		{dtype.F32, dtype.F8E4M3, -464.5, "range"}, {dtype.F16, dtype.F8E4M3, math.Inf(1), "range"}, {dtype.F16, dtype.F8E5M2, 61440, "range"},
		{dtype.F64, dtype.F32, -1e39, "range"}, {dtype.U16, dtype.F16, 65520, "range"}, {dtype.F32, dtype.BF16, math.MaxFloat32, "range"},
	} {
		f := vector(t, c.from, append(make([]byte, index*c.from.Size()), c.from.Bytes(c.value)...))
		err := f.ReadAs(c.to, 1, make([]byte, index*c.to.Size()))
		wantInputError(t, err, f.Path, c.cause, fmt.Sprintf("%s at index %d", c.from.AppendText(nil, c.from.Bytes(c.value)), index))
	}
}

func TestReadsOutsideTheFile(t *testing.T) {
	f := vector(t, dtype.F32, ramp(dtype.F32, 4))
	for first, size := range map[int64]int{-1: 4, 0: 3, 1: 16, math.MaxInt64: 4} {
		wantInputError(t, f.ReadAs(dtype.F32, first, make([]byte, size)), "4 elements")
	}
	must(t, os.Truncate(f.Path, f.layout.offset+4))
	wantInputError(t, f.ReadAs(dtype.F32, 0, make([]byte, 8)), "cut short")
}

// toFortran reorders row-major elements by the definition, one at a time.
func toFortran(raw []byte, shape []int64, size int64) []byte {
	stored := make([]byte, len(raw))
	for i := range product(shape) {
		var at int64
		for axis, rest := len(shape)-1, i; axis >= 0; axis-- {
			at, rest = at*shape[axis]+rest%shape[axis], rest/shape[axis]
		}
		copy(stored[at*size:], raw[i*size:][:size])
	}
	return stored
}

func noise(n int64) []byte {
	raw := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(raw)
	return raw
}

func TestAnyRangeOfAFortranArray(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// One long axis takes the reads across tiles, and past the gap that is read through.
		shape := rapid.SliceOfN(rapid.Int64Range(1, 4), 1, 3).Draw(t, "short axes")
		shape = append(shape, rapid.SampledFrom([]int64{2, 33, 700, 5000}).Draw(t, "long axis"))
		shape = rapid.Permutation(shape).Draw(t, "shape")
		size, count := rapid.SampledFrom([]int64{1, 2, 4, 8}).Draw(t, "size"), product(shape)
		want := noise(count * size)
		stored := toFortran(want, shape, size)
		reader := newTransposer(shape, int(size), func(first int64, dst []byte) error {
			copy(dst, stored[first*size:][:len(dst)])
			return nil
		})
		if reader == nil {
			if !bytes.Equal(stored, want) {
				t.Fatal("the orders differ, yet nothing is reordered")
			}
			return
		}
		reader.bandElements = count/rapid.Int64Range(1, 4).Draw(t, "bands") + 1
		for range 4 {
			first := rapid.Int64Range(0, count-1).Draw(t, "first")
			got := make([]byte, (count-first-rapid.Int64Range(0, count-first).Draw(t, "left out"))*size)
			if err := reader.read(first, got); err != nil || !bytes.Equal(got, want[first*size:][:len(got)]) {
				t.Fatalf("wrong elements, or %v", err)
			}
		}
	})
}

func TestSmallReadsInOrderFetchEachBandOnce(t *testing.T) {
	const side, bands = 2048, 4
	calls := 0
	reader := newTransposer([]int64{side, side}, 4, func(int64, []byte) error { calls++; return nil })
	reader.bandElements = side * side / bands
	chunk := make([]byte, 4*1000)
	for first := int64(0); first+1000 <= side*side; first += 1000 {
		must(t, reader.read(first, chunk))
	}
	if calls > bands*side {
		t.Errorf("%d reads for %d bands of %d columns", calls, bands, side)
	}
}

func TestConcurrentReads(t *testing.T) {
	shape := []int64{8, 50, 25}
	want := ramp(dtype.F64, 10000)
	f := opened(t, save(t, append(fortranHeader(dtype.I16, shape), toFortran(ramp(dtype.I16, 10000), shape, 2)...)))
	f.transposer.bandElements = 999
	got := make([]byte, len(want))
	var readers sync.WaitGroup
	for first := int64(0); first < f.Count(); first += 100 {
		readers.Go(func() {
			if err := f.ReadAs(dtype.F64, first, got[first*8:][:800]); err != nil {
				t.Error(err)
			}
		})
	}
	readers.Wait()
	if !bytes.Equal(got, want) {
		t.Error("wrong elements")
	}
}

func BenchmarkReadAs(b *testing.B) {
	square := []int64{8192, 8192}
	data := bytes.Repeat(ramp(dtype.F32, 8192), 8192)
	for _, c := range []struct {
		name   string
		header []byte
		as     dtype.Type
	}{
		{"c", formatHeader(dtype.F32, square), dtype.F32},
		{"c-big-endian", bytes.Replace(formatHeader(dtype.F32, square), []byte("<"), []byte(">"), 1), dtype.F32},
		{"c-to-f64", formatHeader(dtype.F32, square), dtype.F64},
		{"c-to-f16", formatHeader(dtype.F32, square), dtype.F16},
		{"c-to-bf16", formatHeader(dtype.F32, square), dtype.BF16},
		{"fortran-square", fortranHeader(dtype.F32, square), dtype.F32},
		{"fortran-tall", fortranHeader(dtype.F32, []int64{1 << 24, 4}), dtype.F32},
		{"fortran-wide", fortranHeader(dtype.F32, []int64{4, 1 << 24}), dtype.F32},
		{"fortran-cube", fortranHeader(dtype.F32, []int64{256, 512, 512}), dtype.F32},
	} {
		b.Run(c.name, func(b *testing.B) {
			f := opened(b, save(b, append(c.header, data...)))
			const chunkElements = 1 << 18
			chunk := make([]byte, chunkElements*c.as.Size())
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				for first := int64(0); first < f.Count(); first += chunkElements {
					must(b, f.ReadAs(c.as, first, chunk))
				}
			}
		})
	}
}
