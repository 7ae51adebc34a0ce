// Package npy streams arrays from .npy and raw files, and to .npy, raw and CSV files.
// Memory use does not grow with the size of an array.
package npy

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"sync"

	"cudakit/internal/dtype"
	"cudakit/internal/failure"
)

// File is an array on disk. It is safe for concurrent use.
type File struct {
	Path  string
	Type  dtype.Type
	Shape []int64 // empty for a scalar

	file       *os.File
	layout     layout // not the exported fields, which a caller may change
	count      int64
	transposer *transposer // nil for C order
	scratch    sync.Pool
}

// layout says where a file's elements are and how they are stored.
type layout struct {
	element            dtype.Type
	shape              []int64
	offset             int64
	bigEndian, fortran bool
}

// Open opens a .npy file of version 1 to 3, whatever its name, and checks its header and length.
func Open(path string) (*File, error) {
	return open(path, func(file io.ReaderAt, _ int64) (layout, error) {
		l, err := readHeader(file)
		if errors.Is(err, errNoMagic) && extension(path) == ".csv" {
			err = errors.New("cudakit writes CSV but does not read it; save the array as .npy or .bin")
		}
		return l, err
	})
}

// OpenRaw opens a file of little-endian elements with no header, as a 1-D array.
func OpenRaw(path string, t dtype.Type) (*File, error) {
	return open(path, func(file io.ReaderAt, size int64) (layout, error) {
		start := make([]byte, len(magic))
		if n, _ := file.ReadAt(start, 0); string(start[:n]) == magic {
			return layout{}, errors.New("it is a .npy file, whose header would be read as numbers; rename it to end in .npy")
		}
		if size%int64(t.Size()) != 0 {
			return layout{}, fmt.Errorf("its %d bytes are not a whole number of %d-byte %s elements; check its type and that it is complete",
				size, t.Size(), t)
		}
		return layout{element: t, shape: []int64{size / int64(t.Size())}}, nil
	})
}

func open(path string, describe func(file io.ReaderAt, size int64) (layout, error)) (*File, error) {
	info, err := os.Stat(path) // first, because opening a FIFO waits for a writer
	switch {
	case err != nil:
		return nil, inputError(path, err)
	case info.IsDir():
		return nil, inputError(path, errors.New("it is a folder; name an array file"))
	case !info.Mode().IsRegular():
		return nil, inputError(path, errors.New("it is a pipe or device, which cannot be read twice; save the array to a file"))
	case info.Size() == 0:
		return nil, inputError(path, errors.New("the file is empty; save the array again"))
	}
	f := &File{Path: path}
	if f.file, err = os.Open(path); err != nil {
		return nil, inputError(path, err)
	}
	if f.layout, err = describe(f.file, info.Size()); err == nil {
		f.count, err = f.layout.check(info.Size())
	}
	if err != nil {
		f.file.Close()
		return nil, inputError(path, err)
	}
	f.Type, f.Shape = f.layout.element, append([]int64{}, f.layout.shape...)
	if f.layout.fortran {
		f.transposer = newTransposer(f.layout.shape, f.Type.Size(), f.readStored)
	}
	return f, nil
}

// check returns the number of elements, if a file of this size holds exactly those.
func (l layout) check(fileSize int64) (int64, error) {
	count, err := countOf(l.shape, l.element)
	if err != nil {
		return 0, err
	}
	have, want := fileSize-l.offset, count*int64(l.element.Size())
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
	var system *fs.PathError
	if errors.As(err, &system) {
		return failure.Input.Errorf("%s: %w; check the path and that you can read it", path, system.Err)
	}
	return failure.Input.Errorf("%s: %w", path, err)
}

// Count is the number of elements, which is at least 1.
func (f *File) Count() int64 { return f.count }

// Close releases the file.
func (f *File) Close() error { return f.file.Close() }
