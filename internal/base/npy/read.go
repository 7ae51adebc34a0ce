package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"cudakit/internal/base/dtype"
)

// pieceElements is how many elements are converted at a time: few enough to stay in the CPU's cache.
const pieceElements = 1 << 15

type workspace struct {
	stored [8 * pieceElements]byte
	values [pieceElements]float64
}

// ReadAs fills dst with little-endian elements of type t, from the row-major index first on.
// A float type rounds to nearest, but a finite value that is too large for it is an error.
// An integer type takes only the values that it holds exactly.
func (f *File) ReadAs(t dtype.Type, first int64, dst []byte) error {
	n := int64(len(dst) / t.Size())
	if len(dst)%t.Size() != 0 || first < 0 || first > f.count-n {
		return inputError(f.Path, fmt.Errorf("%d bytes of %s from index %d are not among its %d elements; use an array of the right size",
			len(dst), t, first, f.count))
	}
	var err error
	if t == f.layout.element {
		err = f.read(first, dst)
	} else {
		err = f.readConverted(t, first, dst)
	}
	if err != nil {
		return inputError(f.Path, err)
	}
	return nil
}

func (f *File) readConverted(to dtype.Type, first int64, dst []byte) error {
	space, ok := f.workspaces.Get().(*workspace)
	if !ok {
		space = new(workspace)
	}
	defer f.workspaces.Put(space)
	from := f.layout.element
	for len(dst) > 0 {
		n := min(len(dst)/to.Size(), pieceElements)
		stored := space.stored[:n*from.Size()]
		if err := f.read(first, stored); err != nil {
			return err
		}
		if bad := convert(to, dst, from, stored, space.values[:n]); bad >= 0 {
			return conversionError(to, from, stored[bad*from.Size():], first+int64(bad))
		}
		first, dst = first+int64(n), dst[n*to.Size():]
	}
	return nil
}

// read fills dst with elements of the file's own type, row-major and little-endian.
func (f *File) read(first int64, dst []byte) error {
	read := f.readStored
	if f.transposer != nil {
		read = f.transposer.read
	}
	if err := read(first, dst); err != nil {
		return err
	}
	if f.layout.bigEndian {
		swapBytes(dst, f.layout.element.Size())
	}
	return nil
}

// readStored fills dst with elements as they lie in the file.
func (f *File) readStored(first int64, dst []byte) error {
	_, err := f.data.ReadAt(dst, f.layout.offset+first*int64(f.layout.element.Size()))
	if errors.Is(err, io.EOF) {
		return errors.New("the file was cut short while it was being read; let its writer finish first")
	}
	return err
}

func swapBytes(raw []byte, size int) {
	switch size {
	case 2:
		for ; len(raw) >= 2; raw = raw[2:] {
			raw[0], raw[1] = raw[1], raw[0]
		}
	case 4:
		for ; len(raw) >= 4; raw = raw[4:] {
			binary.LittleEndian.PutUint32(raw, binary.BigEndian.Uint32(raw))
		}
	case 8:
		for ; len(raw) >= 8; raw = raw[8:] {
			binary.LittleEndian.PutUint64(raw, binary.BigEndian.Uint64(raw))
		}
	}
}
