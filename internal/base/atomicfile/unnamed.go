package atomicfile

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// An output has no name until it is whole, so that a process that is killed leaves nothing behind.

func createUnnamed(folder string) (*os.File, error) {
	if file, err := os.OpenFile(folder, os.O_RDWR|unix.O_TMPFILE, 0o666); err == nil {
		return file, nil
	}
	return createAndUnlink(folder) // NFS, for one, has no O_TMPFILE
}

func createAndUnlink(folder string) (*os.File, error) {
	file, err := os.OpenFile(temporaryName(folder), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func temporaryName(folder string) string {
	return filepath.Join(folder, "cudakit-"+rand.Text()[:12]+".tmp")
}

// putInPlace gives an unnamed file the name target, and the mode of any file that had that name.
func putInPlace(file *os.File, target string, isPrivate bool) error {
	info, err := os.Stat(target)
	if err != nil {
		info, err = file.Stat()
	}
	if err != nil {
		return err
	}
	mode := info.Mode().Perm()
	if isPrivate {
		mode = 0o600
	}
	// A link cannot replace a file, so the name comes in two steps.
	folder := filepath.Dir(target)
	temporary := temporaryName(folder)
	err = link(file, temporary, mode)
	if err == nil {
		err = os.Rename(temporary, target)
	}
	if err != nil {
		_ = os.Remove(temporary) // it may not exist
		return err
	}
	if opened, err := os.Open(folder); err == nil {
		defer opened.Close()
		_ = opened.Sync() // so that the name outlasts a power cut, where the file system can promise that
	}
	return nil
}

// link names a file from createUnnamed. One that was unlinked can never be named again, and is copied.
func link(file *os.File, name string, mode fs.FileMode) error {
	_ = file.Chmod(mode) // some file systems have no modes
	if err := file.Sync(); err != nil {
		return err
	}
	if unix.Linkat(unix.AT_FDCWD, fmt.Sprint("/proc/self/fd/", file.Fd()), unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW) == nil {
		return nil
	}
	named, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_ = named.Chmod(mode) // past the umask
	_, err = io.Copy(named, io.NewSectionReader(file, 0, math.MaxInt64))
	return cmp.Or(err, named.Sync(), named.Close())
}
