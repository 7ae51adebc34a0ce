package tool

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func TestAScratchFolderDoesNotOutliveAKilledProcess(t *testing.T) {
	if os.Getenv("BE_KILLED") != "" {
		path, _, _ := ScratchFolder("scratch-")
		_ = os.WriteFile(filepath.Join(path, "output"), nil, 0o600)
		fmt.Print(path)
		_ = syscall.Kill(-os.Getpid(), syscall.SIGKILL)
	}
	parent := t.TempDir()
	cmd := exec.Command(os.Args[0], "-test.run", t.Name())
	cmd.Env = append(os.Environ(), "BE_KILLED=1", "TMPDIR="+parent)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	path, _ := cmd.Output()
	if filepath.Dir(string(path)) != parent {
		t.Fatalf("the process printed %q", path)
	}
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(string(path)); err != nil {
			return
		}
	}
	t.Error("the folder is left")
}
