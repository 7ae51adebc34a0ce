package npy

import (
	"errors"
	"os"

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
