package npy

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"
)

// maxDeflateRatio is the most that deflate can achieve. An entry that claims more is damaged.
const maxDeflateRatio = 1032

var errIndexTooLong = fmt.Errorf("its list of arrays is past the limit of %d bytes; save fewer arrays to a file", maxIndex)

func isZip(start string) bool {
	return strings.HasPrefix(start, "PK\x03\x04") || strings.HasPrefix(start, "PK\x05\x06")
}

func isCheckpoint(file io.ReaderAt, size int64) bool {
	_, _, err := listMembers(file, size)
	return errors.Is(err, errPyTorch)
}

// namesNPY looks at the first names of a zip archive, which even a file that was cut short has.
func namesNPY(file io.ReaderAt) bool {
	var start [4096]byte
	n, _ := file.ReadAt(start[:], 0)
	return strings.Contains(string(start[:n]), ".npy")
}

// findInNPZ reads a zip archive of .npy files. The layout is that of the entry that it returns.
func findInNPZ(file io.ReaderAt, size int64, name string) (layout, *zipEntry, error) {
	names, members, err := listMembers(file, size)
	if err != nil {
		return layout{}, nil, err
	}
	i, err := choose(names, name)
	if err != nil {
		return layout{}, nil, err
	}
	member := members[i]
	offset, err := member.DataOffset()
	switch {
	case err != nil:
		return layout{}, nil, damagedZip(err)
	case member.Flags&1 != 0 || member.Method != zip.Store && member.Method != zip.Deflate:
		return layout{}, nil, errors.New("it is encrypted, or not compressed with deflate; unpack it, or save it with numpy.savez")
	case member.CompressedSize64 > uint64(max(size-offset, 0)), member.UncompressedSize64/maxDeflateRatio > member.CompressedSize64,
		member.Method == zip.Store && member.UncompressedSize64 != member.CompressedSize64:
		return layout{}, nil, errCutData
	}
	var start bytes.Buffer
	if err := copyMember(&start, member, maxPreamble+maxHeader); err != nil {
		return layout{}, nil, err
	}
	l, err := readHeader(bytes.NewReader(start.Bytes()))
	l.end = int64(member.UncompressedSize64)
	return l, &zipEntry{member: member, data: io.NewSectionReader(file, offset, l.end)}, err
}

func listMembers(file io.ReaderAt, size int64) (names []string, members []*zip.File, err error) {
	limited := &limitedReaderAt{ReaderAt: file, left: maxIndex}
	archive, err := zip.NewReader(limited, size)
	if errors.Is(err, errIndexTooLong) {
		return nil, nil, errIndexTooLong
	} else if err != nil {
		return nil, nil, damagedZip(err)
	}
	limited.lifted = true
	for _, member := range archive.File {
		base := path.Base(member.Name)
		if base == "data.pkl" {
			return nil, nil, errPyTorch
		}
		// macOS adds a ._ file of attributes beside each file that it zips.
		if name, isArray := strings.CutSuffix(member.Name, ".npy"); isArray && !strings.HasPrefix(base, "._") {
			names = append(names, name)
			members = append(members, member)
		}
	}
	return names, members, nil
}

// limitedReaderAt keeps archive/zip from loading a directory of any length.
type limitedReaderAt struct {
	io.ReaderAt
	left   int
	lifted bool
}

func (r *limitedReaderAt) ReadAt(dst []byte, offset int64) (int, error) {
	if !r.lifted {
		r.left -= len(dst)
		if r.left < 0 {
			return 0, errIndexTooLong
		}
	}
	return r.ReaderAt.ReadAt(dst, offset)
}

// copyMember unpacks at most limit bytes. If that reaches the end, the checksum is tested too.
func copyMember(w io.Writer, member *zip.File, limit int64) error {
	r, err := member.Open()
	if err != nil {
		return damagedZip(err)
	}
	defer r.Close()
	_, err = io.Copy(w, io.LimitReader(r, limit))
	if system, ok := errors.AsType[*fs.PathError](err); ok && system.Op == "write" {
		return scratchError(system.Err)
	} else if err != nil {
		return damagedZip(err)
	}
	return nil
}

func damagedZip(err error) error {
	return fmt.Errorf("the archive is damaged or cut short (%w); save or copy the file again", err)
}

// zipEntry gives random access to one file of an archive. The first read tests its checksum, and
// unpacks it to a temporary file if it is deflated: a deflate stream can be read only from its start.
type zipEntry struct {
	member   *zip.File
	once     sync.Once
	data     io.ReaderAt
	unpacked *os.File
	err      error
}

func (e *zipEntry) ReadAt(dst []byte, offset int64) (int, error) {
	e.once.Do(e.unpack)
	if e.err != nil {
		return 0, e.err
	}
	return e.data.ReadAt(dst, offset)
}

func (e *zipEntry) unpack() {
	w := io.Discard
	if e.member.Method != zip.Store {
		e.unpacked, e.err = createScratch()
		if e.err != nil {
			return
		}
		w, e.data = e.unpacked, e.unpacked
	}
	e.err = copyMember(w, e.member, int64(e.member.UncompressedSize64)+1)
}

func (e *zipEntry) close() {
	e.once.Do(func() { e.err = os.ErrClosed })
	if e.unpacked != nil {
		e.unpacked.Close()
	}
}
