package npy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantInputError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range append(parts, "; ") {
		if failure.KindOf(err) != failure.Input || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want one line of bad input with %q", err, part)
		}
	}
}

func save(t testing.TB, contents []byte) string {
	path := filepath.Join(t.TempDir(), "array")
	must(t, os.WriteFile(path, contents, 0o600))
	return path
}

func opened(t testing.TB, path string) *File {
	t.Helper()
	f, err := Open(path)
	must(t, err)
	t.Cleanup(func() { f.Close() })
	return f
}

func withHeader(header string, data []byte) []byte {
	return slices.Concat(binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(header))), []byte(header), data)
}

func encoded(t dtype.Type, values ...float64) []byte {
	raw := make([]byte, len(values)*t.Size())
	t.Encode(raw, values)
	return raw
}

func ramp(t dtype.Type, n int) []byte {
	values := make([]float64, n)
	for i := range values {
		values[i] = float64(i)
	}
	return encoded(t, values...)
}

func wantContents(t *testing.T, f *File, as dtype.Type, want []byte) {
	t.Helper()
	got := make([]byte, f.Count()*int64(as.Size()))
	if err := f.ReadAs(as, 0, got); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s as %s: got %.64x, %v; want %.64x", f.Path, as, got, err, want)
	}
}

func TestFilesFromNumPy(t *testing.T) {
	for _, name := range []string{"f32", "f16-big-version2", "f64-big-fortran-version3", "u8-fortran", "i32-big", "bf16"} {
		f := opened(t, "testdata/good-"+name+".npy")
		if !strings.HasPrefix(name, f.Type.String()) || !slices.Equal(f.Shape, []int64{2, 3, 4}) {
			t.Errorf("%s: got %s %v", name, f.Type, f.Shape)
		}
		for as := dtype.F32; as < dtype.Bool; as++ {
			wantContents(t, f, as, ramp(as, 24))
		}
	}
	scalar := opened(t, "testdata/scalar.npy")
	if scalar.Type != dtype.Bool || len(scalar.Shape) != 0 {
		t.Errorf("got %s %v", scalar.Type, scalar.Shape)
	}
	wantContents(t, scalar, dtype.F32, encoded(dtype.F32, 1))
}

func TestHeadersFromOtherWriters(t *testing.T) {
	for _, header := range []string{
		`{"shape":(2,),"fortran_order":False,"descr":"<i2"}`,
		"{ 'descr' : '=i2' ,\r\n 'fortran_order' : True , 'shape' : ( 1L , 2L ) , }  \n",
	} {
		wantContents(t, opened(t, save(t, withHeader(header, ramp(dtype.I16, 2)))), dtype.F32, ramp(dtype.F32, 2))
	}
}

func TestRefusedFiles(t *testing.T) {
	good := append(formatHeader(dtype.F32, []int64{2}), ramp(dtype.F32, 2)...)
	shaped := func(shape string) string {
		return save(t, withHeader("{'descr':'<f4','fortran_order':False,'shape':"+shape+"}", nil))
	}
	fifo := filepath.Join(t.TempDir(), "fifo")
	must(t, syscall.Mkfifo(fifo, 0o600))
	cases := map[string]string{
		"testdata/bad-complex.npy": "complex numbers", "testdata/bad-dates.npy": "dates or times", "testdata/bad-empty.npy": "is empty",
		"testdata/bad-objects.npy": "Python objects", "testdata/bad-strings.npy": "holds strings", "testdata/bad-checkpoint.pt": "save_file",
		"testdata/bad-structured.npy": "structured array", "testdata/generate.py": "not a .npy", "testdata": "folder",
		"testdata/absent": "no such file", fifo: "pipe",
	}
	cases[save(t, nil)] = "is empty"
	cases[save(t, append(good, 0))] = "trailing data"
	cases[save(t, []byte(magic+"\x02\x00\xff\xff\xff\xff{"))] = "claims 4294967295 bytes"
	cases[save(t, []byte(magic+"\x04\x00\x00\x00\x00\x00"))] = "version 4.0"
	cases[save(t, withHeader("{'descr':'<f4'}", nil))] = `lacks "fortran_order"`
	cases[save(t, withHeader("{'descr':'<f16'}", nil))] = "unsupported type"
	cases[save(t, withHeader("{'descr':''}", nil))] = "unsupported type"
	cases[save(t, withHeader("{'descr':'|V1'}", nil))] = "save fp8 as .safetensors"
	cases[save(t, []byte("version https://git-lfs.github.com/spec/v1\n"))] = "git lfs pull"
	cases[shaped("(4294967296,4294967296)")] = "past the limit"
	cases[shaped("("+strings.Repeat("1,", 65)+")")] = "64 dimensions"
	for _, shape := range []string{"(-1,)", "(1 2)", "[1]", "(99999999999999999999,)", "(1,)}x"} {
		cases[shaped(shape)] = "malformed"
	}
	for _, length := range []int{3, 9, 40, len(good) - 8, len(good) - 1} {
		cases[save(t, good[:length])] = "cut short"
	}
	for path, cause := range cases {
		_, err := Open(path)
		wantInputError(t, err, path, cause)
	}
}

func TestOpenRaw(t *testing.T) {
	path := save(t, ramp(dtype.BF16, 3))
	f, err := OpenRaw(path, dtype.BF16)
	must(t, err)
	defer f.Close()
	wantContents(t, f, dtype.F64, ramp(dtype.F64, 3))
	_, err = OpenRaw(path, dtype.F32)
	wantInputError(t, err, "6 bytes")
	_, err = OpenRaw("testdata/good-f32.npy", dtype.F32)
	wantInputError(t, err, "is a .npy file")
	_, err = OpenRaw("testdata/bad-checkpoint.pt", dtype.U8)
	wantInputError(t, err, "PyTorch checkpoint")

	renamed := filepath.Join(t.TempDir(), "x.bin")
	for _, name := range []string{"good-stored.npz", "good-deflated.npz", "good.safetensors"} {
		data, err := os.ReadFile("testdata/" + name)
		must(t, err)
		must(t, os.WriteFile(renamed, data[:len(data)-1], 0o600))
		_, err = OpenRaw(renamed, dtype.U8)
		wantInputError(t, err, "is a "+filepath.Ext(name)+" file")
	}
	for _, numbers := range []string{"PK\x03\x04....", "\x01\x00\x00\x00\x00\x00\x00\x00{\x00\x00\x00"} {
		must(t, os.WriteFile(renamed, []byte(numbers), 0o600))
		f, err := OpenRaw(renamed, dtype.I32)
		must(t, err)
		f.Close()
	}
}

func FuzzOpen(f *testing.F) {
	fixtures, err := filepath.Glob("testdata/*-*")
	must(f, err)
	for _, fixture := range append(fixtures, "testdata/scalar.npy", "testdata/good.safetensors") {
		contents, err := os.ReadFile(fixture)
		must(f, err)
		for _, name := range []string{"", ":f32", ":i16"} {
			f.Add(contents, name)
		}
	}
	path := save(f, nil)
	f.Fuzz(func(t *testing.T, contents []byte, name string) {
		if name != "" && name[0] != ':' || strings.ContainsAny(name, "\n/") {
			name = "" // it would be another path
		}
		must(t, os.WriteFile(path, contents, 0o600))
		file, err := Open(path + name)
		if err != nil {
			wantInputError(t, err, path)
			return
		}
		defer file.Close()
		size := file.Type.Size()
		whole := make([]byte, file.Count()*int64(size))
		if err := file.ReadAs(file.Type, 0, whole); err != nil {
			wantInputError(t, err, "archive is damaged") // only a checksum can fail this late
			return
		}
		last := make([]byte, 8)
		must(t, file.ReadAs(dtype.F64, file.Count()-1, last))
		if got, want := dtype.F64.Value(last), file.Type.Value(whole[len(whole)-size:]); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("the last element is %v alone and %v with the rest", got, want)
		}
	})
}
