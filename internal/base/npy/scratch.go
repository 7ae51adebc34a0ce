package npy

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
)

// createScratch returns a temporary file with no name, so that even a killed process leaves nothing.
func createScratch() (*os.File, error) {
	file, err := os.CreateTemp("", "cudakit-")
	if err == nil {
		if err = os.Remove(file.Name()); err != nil {
			file.Close()
		}
	}
	if err != nil {
		return nil, scratchError(errors.Unwrap(err))
	}
	return file, nil
}

func scratchError(err error) error {
	return failure.Machine.Errorf("cannot write a temporary file in %s: %w; set TMPDIR to a folder with room", os.TempDir(), err)
}

// Receive copies one array of little-endian elements from r to a temporary file, which Close removes.
// name stands for its path in messages. An error from r is returned as it is.
func Receive(r io.Reader, name string, t dtype.Type, shape []int64) (*File, error) {
	count, err := countOf(shape, t)
	if err != nil {
		return nil, inputError(name, err)
	}
	file, err := createScratch()
	if err != nil {
		return nil, err
	}
	f := &File{Path: name, file: file, data: file, layout: layout{element: t, shape: shape, end: count * int64(t.Size())}}
	_, err = io.CopyN(file, r, f.layout.end)
	if system, ok := errors.AsType[*fs.PathError](err); ok && system.Op == "write" {
		err = scratchError(system.Err)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return f.finishOpening(nil)
}
