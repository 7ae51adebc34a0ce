package npy

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
)

func zipped(t testing.TB, method uint16, contents []byte, names ...string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range names {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: method})
		must(t, err)
		_, err = w.Write(contents)
		must(t, err)
	}
	must(t, archive.Close())
	return out.Bytes()
}

func safetensors(header string, data []byte) []byte {
	return slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), []byte(header), data)
}

func npyOf(t dtype.Type, n int) []byte {
	return append(formatHeader(t, []int64{int64(n)}), ramp(t, n)...)
}

func TestArraysFromNumPyAndSafetensors(t *testing.T) {
	check := func(file string, element dtype.Type) {
		f := opened(t, "testdata/"+file+":"+element.String())
		if f.Type != element || !slices.Equal(f.Shape, []int64{2, 3, 4}) {
			t.Errorf("%s: got %s %v", f.Path, f.Type, f.Shape)
		}
		wantContents(t, f, element, ramp(element, 24))
	}
	for element := dtype.F32; element <= dtype.Bool; element++ {
		check("good.safetensors", element)
	}
	for _, file := range []string{"good-stored.npz", "good-deflated.npz"} {
		check(file, dtype.F32)
		check(file, dtype.I16)
	}
}

func TestColonsInPathsAndNames(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "12:30")
	must(t, os.Mkdir(folder, 0o700))
	must(t, os.WriteFile(folder+"/a:b.npz", zipped(t, zip.Store, npyOf(dtype.F32, 2), "dense/w:0.bin.npy", "__MACOSX/._w.npy", "notes.txt"), 0o600))
	must(t, os.WriteFile(folder+"/a", npyOf(dtype.F32, 3), 0o600))
	for spec, count := range map[string]int{"/a:b.npz": 2, "/a:b.npz:dense/w:0.bin": 2, "/a": 3} {
		wantContents(t, opened(t, folder+spec), dtype.F32, ramp(dtype.F32, count))
		if NamesRaw(folder+spec) || NamesArray(folder+spec) != (count == 2) {
			t.Errorf("%s is taken for the wrong format", spec)
		}
	}
}

// With 65,535 entries or more, the directory needs zip64's records. NumPy's fixtures have its entries.
func TestZip64(t *testing.T) {
	names := make([]string, 1<<16+1)
	for i := range names {
		names[i] = fmt.Sprintf("a%d.npy", i)
	}
	path := save(t, zipped(t, zip.Store, npyOf(dtype.U8, 2), names...))
	wantContents(t, opened(t, path+":a65536"), dtype.U8, []byte{0, 1})
	_, err := Open(path + ":b")
	wantInputError(t, err, "and 65525 more")
	_, err = Open(path + ":A6553")
	wantInputError(t, err, `from "a6553", "a65530"`)
}

func TestRefusedCollections(t *testing.T) {
	array := npyOf(dtype.F32, 2)
	tensor := func(fields string) string { return save(t, safetensors(`{"x":{`+fields+`}}`, make([]byte, 8))) }
	pickle := filepath.Join(t.TempDir(), "old.PTH")
	must(t, os.WriteFile(pickle, []byte("\x80\x02\x8a\x0a and so on"), 0o600))
	cases := map[string]string{
		"testdata/good-stored.npz": `2 arrays; choose one with FILE:NAME, from "f32", "i16"`, "testdata/good-stored.npz:y": `named "y"; choose from "f32", "i16"`,
		"testdata/good.safetensors": "15 arrays", "testdata/good.safetensors:__metadata__": "no array named",
		"testdata/good-f32.npy:x": "leave out the :NAME", "testdata/absent.npz:x": "no such file",
		"testdata/bad-checkpoint.pt:x": "save_file", pickle: "save_file",
	}
	cases[save(t, zipped(t, zip.Store, nil))] = "no arrays"
	cases[save(t, zipped(t, zip.Store, array, "x.npy", "x.npy"))+":x"] = "two arrays"
	cases[save(t, zipped(t, zip.Store, array, "x.npy")[:200])] = "damaged"
	cases[save(t, zipped(t, zip.Deflate, array[:len(array)-1], "x.npy"))] = "cut short"
	cases[save(t, zipped(t, zip.Deflate, append(array, make([]byte, 1<<20)...), "x.npy"))] = "trailing data"
	cases[save(t, zipped(t, zip.Store, nil, slices.Repeat([]string{strings.Repeat("x", 60000)}, 300)...))] = "past the limit"
	cases[save(t, safetensors(`{}`, nil))] = "no arrays"
	cases[save(t, safetensors(`{"x":{},"x":{}}`, nil))+":x"] = "two arrays"
	cases[save(t, safetensors(`{"x":{}`, nil))] = "malformed"
	cases[save(t, safetensors(`{"x":{}}`, nil)[:12])] = "cut short"
	cases[save(t, []byte("\xff\xff\xff\xff\x00\x00\x00\x00{"))] = "past the limit"
	cases[tensor(`"dtype":"F4","shape":[2],"data_offsets":[0,1]`)] = `unsupported type "F4"`
	for fields, cause := range map[string]string{
		`"shape":[2],"data_offsets":[4,12]`: "cut short", `"shape":[2],"data_offsets":[0,4]`: "cut short", `"shape":[1],"data_offsets":[0,8]`: "trailing",
		`"shape":[2],"data_offsets":[-8,0]`: "malformed", `"data_offsets":[0,4]`: "malformed", `"shape":[2]`: "malformed",
		`"shape":[0],"data_offsets":[0,0]`: "is empty", `"shape":[-1,-2],"data_offsets":[0,8]`: "negative",
		`"shape":[` + strings.Repeat("1,", 64) + `2],"data_offsets":[0,8]`: "64 dimensions",
	} {
		cases[tensor(`"dtype":"F32",`+fields)] = cause
	}
	for spec, cause := range cases {
		_, err := Open(spec)
		wantInputError(t, err, spec, cause)
	}
}

func TestDamagedDataIsNotRead(t *testing.T) {
	for _, method := range []uint16{zip.Store, zip.Deflate} {
		archive := zipped(t, method, append(formatHeader(dtype.U8, []int64{1 << 18}), noise(1<<18)...), "x.npy")
		archive[200_000] ^= 1
		wantInputError(t, opened(t, save(t, archive)).ReadAs(dtype.U8, 0, make([]byte, 1)), "damaged")
	}
}

func TestDeflatedArraysStream(t *testing.T) {
	const count, chunk = 1 << 21, 1 << 16
	want := ramp(dtype.I32, count)
	path, scratch := save(t, zipped(t, zip.Deflate, npyOf(dtype.I32, count), "x.npy")), t.TempDir()
	got := make([]byte, len(want))
	t.Setenv("TMPDIR", scratch)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f := opened(t, path)
	var readers sync.WaitGroup
	for first := int64(count - chunk); first >= 0; first -= chunk {
		readers.Go(func() {
			if err := f.ReadAs(dtype.I32, first, got[4*first:][:4*chunk]); err != nil {
				t.Error(err)
			}
		})
	}
	readers.Wait()
	runtime.ReadMemStats(&after)
	left, _ := os.ReadDir(scratch)
	if allocated := after.TotalAlloc - before.TotalAlloc; !bytes.Equal(got, want) || allocated > uint64(len(want)/2) || len(left) > 0 {
		t.Errorf("wrong elements, %d bytes allocated, or files left: %v", allocated, left)
	}
	t.Setenv("TMPDIR", filepath.Join(scratch, "absent"))
	if err := opened(t, path).ReadAs(dtype.I32, 0, got); failure.KindOf(err) != failure.Machine || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("with no temporary folder: got %v", err)
	}
}
