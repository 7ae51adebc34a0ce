package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, path, text string) *File {
	t.Helper()
	f, err := Create(path)
	must(t, err)
	t.Cleanup(f.Discard)
	_, err = io.WriteString(f, text)
	must(t, err)
	return f
}

// wantFiles compares the regular files of the working folder, as "name:mode:contents".
func wantFiles(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	must(t, filepath.Walk(".", func(path string, info fs.FileInfo, err error) error {
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		text, err := os.ReadFile(path)
		got = append(got, fmt.Sprintf("%s:%o:%s", path, info.Mode().Perm(), text))
		return err
	}))
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func inEmptyFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	old := syscall.Umask(0o027)
	t.Cleanup(func() { syscall.Umask(old) })
}

func TestAPrivateFileIgnoresTheOldMode(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	must(t, os.WriteFile(path, nil, 0o644))
	file, err := Create(path)
	must(t, err)
	file.MakePrivate()
	must(t, file.Commit())
	info, err := os.Stat(path)
	must(t, err)
	if info.Mode() != 0o600 {
		t.Errorf("its mode is %v", info.Mode())
	}
}

func TestCommitAndDiscard(t *testing.T) {
	inEmptyFolder(t)
	f := start(t, "out", "old")
	if _, err := os.Stat("out"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the file appeared before Commit: %v", err)
	}
	must(t, f.Commit())
	f.Discard()
	wantFiles(t, "out:640:old")

	must(t, os.Chmod("out", 0o664))
	f = start(t, "out", "dropped")
	f.Discard()
	if f.Commit() == nil {
		t.Error("Commit after Discard succeeded")
	}
	wantFiles(t, "out:664:old")

	must(t, start(t, "out", "new").Commit())
	wantFiles(t, "out:664:new")
}

func TestDiscardDuringWrites(t *testing.T) {
	inEmptyFolder(t)
	f := start(t, "out", "")
	done := make(chan error)
	go func() {
		var err error
		for err == nil {
			_, err = f.Write([]byte("more"))
		}
		done <- errors.Join(err, f.Commit())
	}()
	f.Discard()
	if err := <-done; !errors.Is(err, fs.ErrClosed) {
		t.Errorf("got %v", err)
	}
	wantFiles(t)
}

func TestLinksAreFollowed(t *testing.T) {
	inEmptyFolder(t)
	must(t, os.MkdirAll("real/deep", 0o700))
	must(t, errors.Join(os.Symlink("real/deep", "folder"), os.Symlink("../target", "folder/hop"), os.Symlink("folder/hop", "link")))
	for _, text := range []string{"through a dangling link", "through a live one"} {
		must(t, start(t, "link", text).Commit())
		wantFiles(t, "real/target:640:"+text)
	}
}

func TestOwnDescriptorKeepsItsPlace(t *testing.T) {
	inEmptyFolder(t)
	log, err := os.Create("log")
	must(t, err)
	defer log.Close()
	must(t, os.Symlink(fmt.Sprintf("/dev/fd/%d", log.Fd()), "stdout"))
	fmt.Fprint(log, "before ")
	must(t, start(t, "stdout", "ours").Commit())
	fmt.Fprint(log, " after")
	wantFiles(t, "log:640:before ours after")
}

func TestFIFO(t *testing.T) {
	inEmptyFolder(t)
	must(t, syscall.Mkfifo("fifo", 0o600))
	reader, err := os.OpenFile("fifo", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	must(t, start(t, "fifo", "streamed").Commit())
	if text, err := io.ReadAll(reader); string(text) != "streamed" {
		t.Errorf("got %q, %v", text, err)
	}

	f := start(t, "fifo", "")
	must(t, reader.Close())
	_, err = f.Write([]byte("unread"))
	if commitErr := f.Commit(); !errors.Is(err, syscall.EPIPE) || !errors.Is(commitErr, syscall.EPIPE) {
		t.Errorf("Write gave %v and Commit %v", err, commitErr)
	}
	wantFiles(t)
}

func TestCreateFailsEarly(t *testing.T) {
	inEmptyFolder(t)
	must(t, errors.Join(os.Mkdir("locked", 0o500), os.WriteFile("readonly", nil, 0o400), os.Symlink("loop", "loop")))
	cases := map[string]syscall.Errno{
		"absent/out": syscall.ENOENT, "absent/": syscall.ENOENT, "locked": syscall.EISDIR, "locked/": syscall.EISDIR,
		"": syscall.EISDIR, "readonly/out": syscall.ENOTDIR, "loop": syscall.ELOOP,
	}
	if os.Geteuid() != 0 { // root may write anywhere
		cases["locked/out"], cases["readonly"] = syscall.EACCES, syscall.EACCES
	}
	for path, want := range cases {
		_, err := Create(path)
		if !errors.Is(err, want) || !strings.Contains(err.Error(), fmt.Sprintf("%q: %v; ", path, want)) {
			t.Errorf("%q: got %v, want %v and a remedy", path, err, want)
		}
	}
	wantFiles(t, "readonly:400:")
}

func TestFailedRenameLeavesNothing(t *testing.T) {
	inEmptyFolder(t)
	f := start(t, "out", "text")
	must(t, os.Mkdir("out", 0o700))
	if f.Commit() == nil {
		t.Error("a file replaced a folder")
	}
	wantFiles(t)
}

func TestNothingHasANameBeforeCommit(t *testing.T) {
	for _, create := range []func(string) (*os.File, error){createUnnamed, createAndUnlink} {
		inEmptyFolder(t)
		must(t, errors.Join(os.WriteFile("out", []byte("old"), 0o600), os.Chmod("out", 0o664)))
		file, err := create(".")
		must(t, err)
		_, err = file.WriteString("new")
		must(t, err)
		wantFiles(t, "out:664:old")
		must(t, errors.Join(putInPlace(file, "out", false), file.Close()))
		wantFiles(t, "out:664:new")
	}
}
