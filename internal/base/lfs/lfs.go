// Package lfs recognises the few lines of text that git checks out in place of a file in Git LFS, when
// the file itself has not been fetched.
package lfs

import (
	"bytes"
	"errors"
)

// ErrPointer follows the file's name in a message.
var ErrPointer = errors.New("it is a Git LFS pointer, not the data; fetch that with `git lfs pull`")

// IsPointer needs only the first 32 bytes of a file.
func IsPointer(start []byte) bool { return bytes.HasPrefix(start, []byte("version https://git-lfs")) }
