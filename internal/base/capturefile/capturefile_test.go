package capturefile

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"cudakit/internal/base/failure"
)

// example is a launch that changes one byte of its second region.
type example struct {
	Manifest
	code   []byte
	memory map[Moment][][]byte
}

func newExample(arrayBytes int) *example {
	array := make([]byte, arrayBytes)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(array[:arrayBytes/2]) // half of it compresses
	result := slices.Clone(array)
	result[arrayBytes-1]++
	variable := []byte{1, 2, 3}
	return &example{
		Manifest: Manifest{
			Program: []string{"./app", "in.mtx"}, Folder: "/src",
			Device: Device{"NVIDIA H100", "sm_90", 13000}, Symbol: "_Z4spmvPf", Launch: 2,
			Grid: [3]int64{4, 2, 1}, Block: [3]int64{128, 1, 1}, SharedBytes: 64, Cluster: [3]int64{2, 1, 1}, Cooperative: true,
			LaunchAttributes: map[int]int64{5: 1}, FunctionAttributes: map[int]int64{8: 65536},
			Params: []Param{{Bytes: []byte{7, 0, 0, 0}}, {Offset: 8, Bytes: []byte{0, 0, 0, 0, 0, 0x7f, 0, 0}}},
			Regions: []Region{
				{Address: 0x1000, Size: 3, Variable: "taps"},
				{Address: 0x7f00_0000_0000, Size: int64(arrayBytes), AddressStored: true},
			},
		},
		code:   bytes.Repeat([]byte("code"), 100),
		memory: map[Moment][][]byte{Before: {variable, array}, After: {variable, result}},
	}
}

func (e *example) write(out io.Writer) error {
	w := NewWriter(out)
	for _, moment := range []Moment{Before, After} {
		for i, r := range e.Regions {
			_ = w.Write(moment, r.Address, e.memory[moment][i]) // Finish has the error too
		}
	}
	return w.Finish(&e.Manifest, e.code)
}

func (e *example) bytes(t testing.TB) []byte {
	var out bytes.Buffer
	if err := e.write(&out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func open(data []byte) (*File, error) {
	f := &File{path: "a.capture"}
	return f, f.load(bytes.NewReader(data), int64(len(data)))
}

// readExample reads all of a file.
func readExample(data []byte) (*example, error) {
	f, err := open(data)
	if err != nil {
		return nil, err
	}
	e := &example{Manifest: f.Manifest, memory: map[Moment][][]byte{}}
	for _, moment := range []Moment{Before, After} {
		for i, r := range f.Regions {
			contents := make([]byte, r.Size)
			if _, err := io.ReadFull(f.Contents(i, moment), contents); err != nil {
				return nil, err
			}
			e.memory[moment] = append(e.memory[moment], contents)
		}
	}
	e.code, err = f.Code()
	return e, err
}

func TestRoundTrip(t *testing.T) {
	want := newExample(2*ChunkBytes + 5)
	data := want.bytes(t)
	got, err := readExample(data)
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("what was read differs from what was written; error %v", err)
	}
	if changed := got.Regions[1].Changed; !slices.Equal(changed, []int64{2}) {
		t.Errorf("changed chunks: %v", changed)
	}
	if len(data) > ChunkBytes+ChunkBytes/10 {
		t.Errorf("one chunk of noise took %d bytes", len(data))
	}
	f, _ := open(data)
	part := make([]byte, 100)
	if _, err := f.Contents(1, After).ReadAt(part, ChunkBytes-98); err != nil || !bytes.HasPrefix(want.memory[After][1][ChunkBytes-98:], part) {
		t.Errorf("a read across two chunks gave %v, %v", part, err)
	}
}

func TestVersion1StillOpens(t *testing.T) {
	data, err := os.ReadFile("testdata/version1.capture")
	if err != nil {
		t.Fatal(err)
	}
	want := newExample(600)
	want.Format, want.Version = "cudakit-capture", 1
	want.Regions[1].Changed = []int64{0}
	if got, err := readExample(data); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestDamageIsNeverSilent(t *testing.T) {
	want := newExample(600)
	data := want.bytes(t)
	for i := range data {
		if _, err := readExample(data[:i]); err == nil {
			t.Fatalf("a file cut to %d bytes was read", i)
		}
		flipped := slices.Clone(data)
		flipped[i] ^= 0x10
		got, err := readExample(flipped)
		if err == nil && !reflect.DeepEqual(got, want) {
			t.Fatalf("a flip in byte %d changed what was read", i)
		}
		if err != nil && (failure.KindOf(err) != failure.Input || !strings.HasPrefix(err.Error(), `"a.capture" is `)) {
			t.Fatalf("a flip in byte %d: %v", i, err)
		}
	}
}

// withManifest returns a file with another manifest, and a right checksum for it.
func withManifest(data []byte, edit func(string) string) []byte {
	archive, _ := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, member := range archive.File {
		if member.Name != manifestMember {
			_ = w.Copy(member)
			continue
		}
		in, _ := member.Open()
		text, _ := io.ReadAll(in)
		edited, _ := w.CreateHeader(&zip.FileHeader{Name: manifestMember})
		_, _ = io.WriteString(edited, edit(string(text)))
	}
	w.Close()
	return out.Bytes()
}

func TestBadManifests(t *testing.T) {
	data := newExample(600).bytes(t)
	for _, c := range []struct{ old, changed, want string }{
		{`"version": 1`, `"version": 2, "grid": "new"`, "version 2, and this cudakit reads up to version 1; upgrade"},
		{`"cudakit-capture"`, `"other"`, "is not a capture"},
		{`"size": 600`, `"size": 601`, "has the wrong size"},
		{`"size": 600`, `"size": 100000000000000000`, "has the wrong size"},
		{`"size": 3`, `"size": -3`, "out of place"},
		{`"address": 4096`, `"address": 139637976727551`, "out of place"},
		{`"offset": 8`, `"offset": 2`, "parameter 1"},
		{`128`, `0`, "out of range"},
		{`"variable": "taps"`, `"changed": [0]`, "after/0000000000001000 is missing"},
		{`"variable": "taps"`, `"changed": [1]`, "out of place"},
	} {
		_, err := open(withManifest(data, func(text string) string { return strings.Replace(text, c.old, c.changed, 1) }))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.changed, err, c.want)
		}
	}
	for path, want := range map[string]string{t.TempDir(): "is not a capture", filepath.Join(t.TempDir(), "none"): "no such file"} {
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestWriteErrorsAreReported(t *testing.T) {
	if err := newExample(ChunkBytes).write(fullDisk{}); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v", err)
	}
}

// FuzzRead also changes the manifest under a right checksum, which damage to the file would never get past.
func FuzzRead(f *testing.F) {
	valid := newExample(600).bytes(f)
	withManifest(valid, func(text string) string {
		f.Add(valid, text)
		return text
	})
	f.Fuzz(func(t *testing.T, data []byte, manifest string) {
		for _, file := range [][]byte{data, withManifest(valid, func(string) string { return manifest })} {
			if _, err := readExample(file); err != nil && failure.KindOf(err) != failure.Input {
				t.Error(err)
			}
		}
	})
}
