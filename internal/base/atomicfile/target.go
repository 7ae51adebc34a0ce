package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// maxLinks is how many symbolic links Linux follows.
const maxLinks = 40

func (f *File) open() error {
	target, descriptor, err := resolve(f.path)
	if err != nil {
		return err
	}
	f.target = target
	if descriptor >= 0 {
		f.isStream = true
		f.out, err = share(descriptor, f.path)
		return err
	}
	switch info, err := os.Stat(target); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		f.isStream = true
		f.out, err = os.OpenFile(target, os.O_WRONLY, 0) // a folder fails here
		return err
	default:
		// A rename would replace a read-only file without asking.
		if err := unix.Access(target, unix.W_OK); err != nil {
			return err
		}
	}
	f.out, err = createUnnamed(filepath.Dir(target))
	return err
}

// resolve follows links to a name that need not exist yet. A name for one of this process's own
// descriptors, such as /dev/stdout, gives that descriptor; any other gives -1.
func resolve(path string) (target string, descriptor int, err error) {
	descriptors, _ := filepath.EvalSymlinks("/dev/fd")
	if !filepath.IsAbs(path) { // now, as the command may change its working folder
		here, err := os.Getwd()
		if err != nil {
			return "", -1, err
		}
		path = here + "/" + path
	}
	for range maxLinks {
		folder, name := filepath.Split(path)
		if folder, err = filepath.EvalSymlinks(folder + "."); err != nil {
			return "", -1, err
		}
		path = filepath.Join(folder, name)
		if n, err := strconv.ParseUint(name, 10, 31); err == nil && folder == descriptors {
			return path, int(n), nil
		}
		link, _ := os.Readlink(path) // whatever is wrong with path shows when it is opened
		switch {
		case link == "":
			return path, -1, nil
		case filepath.IsAbs(link):
			path = link
		default:
			path = folder + "/" + link // Join would fold a ".." that follows another link
		}
	}
	return "", -1, syscall.ELOOP
}

// share duplicates a descriptor. When standard output is redirected to a file, opening it afresh
// would write over the program's other output, and replacing it would lose that output.
func share(descriptor int, name string) (*os.File, error) {
	duplicate, err := unix.FcntlInt(uintptr(descriptor), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(duplicate), name), nil
}

// Explain turns an error from writing path into one with a remedy. It names the user's path rather than
// a temporary one, and keeps the errno in the chain.
func Explain(path string, err error) error {
	var errno syscall.Errno
	if !errors.As(err, &errno) {
		return fmt.Errorf("cannot write %q: %w", path, err)
	}
	remedy := "choose another path"
	switch errno {
	case syscall.ENOENT:
		remedy = "create its folder first"
	case syscall.EISDIR:
		remedy = "give the name of a file"
	case syscall.EACCES, syscall.EPERM:
		remedy = "make the file and its folder writable, or choose another path"
	case syscall.ENOSPC, syscall.EDQUOT:
		remedy = "free some space, or choose another disk"
	case syscall.EPIPE:
		remedy = "keep its reader running to the end"
	}
	return fmt.Errorf("cannot write %q: %w; %s", path, errno, remedy)
}
