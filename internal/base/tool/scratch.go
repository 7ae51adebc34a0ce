package tool

import (
	"os"
	"os/exec"
	"syscall"
)

// ScratchFolder makes a temporary folder that lasts until remove is called, or until this process is killed.
func ScratchFolder(prefix string) (path string, remove func(), err error) {
	path, err = os.MkdirTemp("", prefix)
	if err != nil {
		return "", nil, err
	}
	// The shell's input ends when we do, however that happens. In a session of its own, a signal to our group misses it.
	cleaner := exec.Command("/bin/sh", "-c", `read line; command -p rm -rf -- "$0"`, path)
	cleaner.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, err := cleaner.StdinPipe()
	if err == nil {
		err = cleaner.Start()
	}
	hasCleaner := err == nil
	return path, func() {
		_ = os.RemoveAll(path)
		if hasCleaner {
			_ = input.Close()
			_ = cleaner.Wait()
		}
	}, nil
}
