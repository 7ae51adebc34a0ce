package capturefile

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"cudakit/internal/base/failure"
)

// File is an open capture. Its methods may be called from several goroutines.
type File struct {
	Manifest
	path    string
	file    *os.File
	members map[string]*zip.File
}

// maxWindowBytes lets in what other ZIP tools write at their usual levels.
const maxWindowBytes = 8 << 20

var decompressor = zstd.ZipDecompressor(zstd.WithDecoderMaxWindow(maxWindowBytes))

// Open reads the manifest, and sees that all the memory is there. Each chunk's checksum is checked when it is read.
func Open(path string) (*File, error) {
	info, err := os.Stat(path) // first, since opening a FIFO would wait
	if err == nil && !info.Mode().IsRegular() {
		return nil, notCapture(path)
	}
	file, err := os.Open(path)
	if problem, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, failure.Input.Errorf("cannot read %q: %w; give a file that cudakit capture wrote", path, problem.Err)
	}
	size, err := file.Seek(0, io.SeekEnd)
	f := &File{path: path, file: file}
	if err == nil {
		err = f.load(file, size)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return f, nil
}

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }

func notCapture(path string) error {
	return failure.Input.Errorf("%q is not a capture; give a file that cudakit capture wrote", path)
}

func (f *File) damaged(cause error) error {
	return failure.Input.Errorf("%q is damaged: %w; copy it again, or capture the launch again", f.path, cause)
}

func (f *File) load(in io.ReaderAt, size int64) error {
	archive, err := zip.NewReader(in, size)
	if err != nil {
		var start [2]byte
		if _, err := in.ReadAt(start[:], 0); err != nil || string(start[:]) != "PK" {
			return notCapture(f.path)
		}
		return f.damaged(errors.New("its index, which comes last, is cut off or unreadable"))
	}
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, decompressor)
	f.members = make(map[string]*zip.File, len(archive.File))
	for _, member := range archive.File {
		f.members[member.Name] = member
	}
	if err := f.loadManifest(); err != nil {
		return err
	}
	if f.members[codeMember] == nil {
		return f.damaged(errors.New("it has no code"))
	}
	for _, r := range f.Regions {
		for chunk := range r.chunks() {
			for _, moment := range []Moment{Before, After} {
				name := r.member(moment, chunk)
				if member := f.members[name]; member == nil || member.UncompressedSize64 != uint64(r.chunkSize(chunk)) {
					return f.damaged(fmt.Errorf("%s is missing or has the wrong size", name))
				}
			}
		}
	}
	return nil
}

func (f *File) loadManifest() error {
	if f.members[manifestMember] == nil {
		return notCapture(f.path)
	}
	text, err := f.readAll(manifestMember, maxManifestBytes)
	if err != nil {
		return err
	}
	var kind struct { // read alone, since a later version may give the other keys other types
		Format  string
		Version int
	}
	if json.Unmarshal(text, &kind) != nil || kind.Format != formatName || kind.Version < 1 {
		return notCapture(f.path)
	}
	if kind.Version > Version {
		return failure.Input.Errorf("%q is a capture of version %d, and this cudakit reads up to version %d; upgrade cudakit",
			f.path, kind.Version, Version)
	}
	err = json.Unmarshal(text, &f.Manifest)
	if err == nil {
		err = f.validate()
	}
	if err != nil {
		return f.damaged(err)
	}
	return nil
}

// Checksum tells one capture from another by its members' checksums, and so reads nothing.
func (f *File) Checksum() (sum uint64) {
	for name, member := range f.members {
		sum += uint64(crc32.ChecksumIEEE([]byte(name))|1) * uint64(member.CRC32)
	}
	return sum
}

// Code returns the cubin of the kernel's module.
func (f *File) Code() ([]byte, error) { return f.readAll(codeMember, MaxCodeBytes) }

// readAll allocates as it reads, so that a false size costs nothing.
func (f *File) readAll(name string, limit uint64) (data []byte, err error) {
	if f.members[name].UncompressedSize64 > limit {
		return nil, f.damaged(fmt.Errorf("%s is too large", name))
	}
	err = f.read(name, func(member io.Reader) (err error) {
		data, err = io.ReadAll(member)
		return err
	})
	return data, err
}

// read gives a member to take, and then reads to its end, which is where its checksum is compared.
func (f *File) read(name string, take func(io.Reader) error) error {
	member, err := f.members[name].Open()
	if err == nil {
		defer member.Close()
		err = take(member)
	}
	if err == nil {
		_, err = io.Copy(io.Discard, member)
	}
	if err != nil {
		return f.damaged(fmt.Errorf("%s: %w", name, err))
	}
	return nil
}

func (r Region) member(moment Moment, chunk int64) string {
	if _, changed := slices.BinarySearch(r.Changed, chunk); !changed {
		moment = Before
	}
	return chunkMember(moment, r.chunkAddress(chunk))
}

// Contents returns the bytes of the region with that index. A read decompresses every chunk that it touches, on
// all cores, so read many whole chunks at a time.
func (f *File) Contents(region int, moment Moment) *io.SectionReader {
	r := f.Regions[region]
	return io.NewSectionReader(contents{f, r, moment}, 0, r.Size)
}

type contents struct {
	file   *File
	region Region
	moment Moment
}

// ReadAt leaves it to the SectionReader to keep a read within the region.
func (c contents) ReadAt(p []byte, offset int64) (int, error) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for rest := p; len(rest) > 0; {
		name := c.region.member(c.moment, offset/ChunkBytes)
		skip := offset % ChunkBytes
		part := rest[:min(int64(len(rest)), ChunkBytes-skip)]
		group.Go(func() error {
			return c.file.read(name, func(member io.Reader) error {
				_, err := io.CopyN(io.Discard, member, skip)
				if err == nil {
					_, err = io.ReadFull(member, part)
				}
				return err
			})
		})
		rest = rest[len(part):]
		offset += int64(len(part))
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	return len(p), nil
}
