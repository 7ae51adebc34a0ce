// Package npy streams arrays from .npy, .npz, .safetensors and raw files, and to .npy, raw and CSV
// files. Memory use does not grow with the size of an array.
package npy

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"
	"sync"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
	"cudakit/internal/base/lfs"
)

// File is an array on disk. It is safe for concurrent use.
type File struct {
	Path  string // as given, with any :NAME
	Type  dtype.Type
	Shape []int64 // empty for a scalar

	file       *os.File
	data       io.ReaderAt // what the layout describes: the file, or a *zipEntry in it
	layout     layout      // reads go by this, since a caller may change Type and Shape
	count      int64
	transposer *transposer // nil for C order
	workspaces sync.Pool
}

// layout says where a file's elements are and how they are stored.
type layout struct {
	element            dtype.Type
	shape              []int64
	offset, end        int64
	bigEndian, fortran bool
}

var errCutData = errors.New("the data is cut short; save or copy the file again")

// Open opens a .npy file of version 1 to 3, or an array in an .npz or .safetensors file, and checks
// its header and length. spec is FILE or FILE:NAME; a file with one array needs no name. The file's
// contents decide its format.
func Open(spec string) (*File, error) {
	path, name := SplitName(spec)
	f, size, err := openFile(spec, path)
	if err != nil {
		return nil, err
	}
	switch start := f.start(); {
	case isZip(start):
		f.layout, f.data, err = findInNPZ(f.file, size, name)
	case strings.HasPrefix(start, magic) && name != "":
		err = errors.New("it is a .npy file, whose one array has no name; leave out the :NAME")
	case lfs.IsPointer([]byte(start)):
		err = lfs.ErrPointer
	case !strings.HasPrefix(start, magic) && isSafetensors(start, path):
		f.layout, err = findInSafetensors(f.file, size, name)
	default:
		f.layout, err = readHeader(f.file)
		f.layout.end = size
	}
	if errors.Is(err, errNoMagic) && extension(path) == ".csv" {
		err = errors.New("cudakit writes CSV but does not read it; save the array as .npy or .bin")
	} else if errors.Is(err, errNoMagic) && slices.Contains(pyTorchExtensions, extension(path)) {
		err = errPyTorch
	}
	return f.finishOpening(err)
}

// OpenRaw opens a file of little-endian elements with no header, as a 1-D array.
func OpenRaw(path string, t dtype.Type) (*File, error) {
	f, size, err := openFile(path, path)
	if err != nil {
		return nil, err
	}
	f.layout = layout{element: t, shape: []int64{size / int64(t.Size())}, end: size}
	switch start := f.start(); {
	case strings.HasPrefix(start, magic):
		err = notRaw(".npy")
	case lfs.IsPointer([]byte(start)):
		err = lfs.ErrPointer
	case isZip(start) && isCheckpoint(f.file, size): // as pytorch_model.bin is
		err = errPyTorch
	case isZip(start) && namesNPY(f.file):
		err = notRaw(".npz")
	case isSafetensors(start, path) && hasTensorList(f.file, size):
		err = notRaw(".safetensors")
	case size%int64(t.Size()) != 0:
		err = fmt.Errorf("its %d bytes are not a whole number of %d-byte %s elements; check its type and that it is complete",
			size, t.Size(), t)
	}
	return f.finishOpening(err)
}

func notRaw(format string) error {
	return fmt.Errorf("it is a %s file, whose header would be read as numbers; rename it to end in %[1]s", format)
}

// openFile returns a File that has no layout yet, and its size.
func openFile(spec, path string) (*File, int64, error) {
	info, err := os.Stat(path) // first, because opening a FIFO waits for a writer
	switch {
	case err != nil:
	case info.IsDir():
		err = errors.New("it is a folder; name an array file")
	case !info.Mode().IsRegular():
		err = errors.New("it is a pipe or device, which cannot be read twice; save the array to a file")
	case info.Size() == 0:
		err = errors.New("the file is empty; save the array again")
	}
	if err != nil {
		return nil, 0, inputError(spec, err)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, inputError(spec, err)
	}
	return &File{Path: spec, file: file, data: file}, info.Size(), nil
}

// start returns enough of the file to tell its format. An error will come again on the next read.
func (f *File) start() string {
	var start [32]byte
	n, _ := f.file.ReadAt(start[:], 0)
	return string(start[:n])
}

// finishOpening checks the layout and makes f ready to read. It closes f if that fails, or err is set.
func (f *File) finishOpening(err error) (*File, error) {
	if err == nil {
		f.count, err = f.layout.check()
	}
	if err != nil {
		f.file.Close()
		return nil, inputError(f.Path, err)
	}
	f.Type, f.Shape = f.layout.element, append([]int64{}, f.layout.shape...)
	if f.layout.fortran {
		f.transposer = newTransposer(f.layout.shape, f.Type.Size(), f.readStored)
	}
	return f, nil
}

// check returns the number of elements, if the data is exactly long enough for those.
func (l layout) check() (int64, error) {
	count, err := countOf(l.shape, l.element)
	if err != nil {
		return 0, err
	}
	have, want := l.end-l.offset, count*int64(l.element.Size())
	switch {
	case count == 0:
		return 0, fmt.Errorf("the array is empty, with shape %s; save one with at least one element", tuple(l.shape))
	case have < want:
		return 0, fmt.Errorf("the data is cut short: shape %s of %s needs %d bytes and there are %d; save or copy the file again",
			tuple(l.shape), l.element, want, have)
	case have > want:
		return 0, fmt.Errorf("there are %d bytes of trailing data after the array; save one array to a file", have-want)
	}
	return count, nil
}

// countOf multiplies out a shape, and makes sure that its bytes can be counted too.
func countOf(shape []int64, t dtype.Type) (int64, error) {
	count := int64(1)
	for _, n := range shape {
		if n < 0 || (n > 0 && count > math.MaxInt64/int64(t.Size())/n) {
			return 0, fmt.Errorf("the shape %s is negative or past the limit of 2^63 - 1 bytes; check how the array was made", tuple(shape))
		}
		count *= n
	}
	return count, nil
}

func inputError(path string, err error) error {
	if failure.KindOf(err) == failure.Machine {
		return fmt.Errorf("%s: %w", path, err)
	}
	var system *fs.PathError
	if errors.As(err, &system) {
		return failure.Input.Errorf("%s: %w; check the path and that you can read it", path, system.Err)
	}
	return failure.Input.Errorf("%s: %w", path, err)
}

// Count is the number of elements, which is at least 1.
func (f *File) Count() int64 { return f.count }

// Close releases the file.
func (f *File) Close() error {
	if entry, ok := f.data.(*zipEntry); ok {
		entry.close()
	}
	return f.file.Close()
}
