// Package atomicfile writes an output file so that it appears whole or not at all.
package atomicfile

import (
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
)

// File is an output in the making. Defer Discard, write, then Commit.
type File struct {
	path      string // as the user typed it
	target    string // absolute, and with no link in it
	out       *os.File
	isStream  bool
	isPrivate bool
	writeErr  atomic.Pointer[error]

	ending sync.Mutex // never held by Write, so that a stuck write cannot hold up Discard
	ended  bool
}

// Create starts a file that replaces path on Commit, and fails now if that could not work.
// It follows symbolic links, keeps an existing file's mode and otherwise honours the umask.
// What cannot be replaced, such as /dev/stdout or a FIFO, is written straight away.
func Create(path string) (*File, error) {
	f := &File{path: path}
	if err := f.open(); err != nil {
		return nil, Explain(path, err)
	}
	return f, nil
}

// Target returns the absolute path, past any links, that the file will have.
func (f *File) Target() string { return f.target }

// IsStream reports whether writes go straight to a device, a pipe or a descriptor.
func (f *File) IsStream() bool { return f.isStream }

// Replaces reports whether Commit would take the place of a file that holds something.
func (f *File) Replaces() bool {
	info, err := os.Stat(f.target)
	return !f.isStream && err == nil && info.Size() > 0
}

// MakePrivate lets only the owner read the file, whatever the umask and the mode of the one that it replaces.
func (f *File) MakePrivate() { f.isPrivate = true }

// Write appends to the file. After a failed Write, Commit fails too.
func (f *File) Write(p []byte) (int, error) {
	n, err := f.out.Write(p)
	if err != nil {
		explained := Explain(f.path, err)
		f.writeErr.CompareAndSwap(nil, &explained)
		return n, explained
	}
	return n, nil
}

// Commit syncs the file and puts it in place. If it fails, the old file stays as it was.
func (f *File) Commit() error {
	f.ending.Lock()
	defer f.ending.Unlock()
	if f.ended {
		return Explain(f.path, fs.ErrClosed)
	}
	defer f.release()
	if failed := f.writeErr.Load(); failed != nil {
		return *failed
	}
	var err error
	if f.isStream {
		err = f.out.Close()
	} else {
		err = putInPlace(f.out, f.target, f.isPrivate)
	}
	if err != nil {
		return Explain(f.path, err)
	}
	return nil
}

// Discard removes what was written, unless it was committed. It may be called at any time and from
// any goroutine; later writes fail.
func (f *File) Discard() {
	f.ending.Lock()
	defer f.ending.Unlock()
	if !f.ended {
		f.release()
	}
}

func (f *File) release() {
	f.ended = true
	_ = f.out.Close()
}

// OS returns the open file, for a child process to write. Explain words that process's errors.
func (f *File) OS() *os.File { return f.out }
