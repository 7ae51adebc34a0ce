package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"testing/fstest"

	"cudakit/internal/base/tool"
)

func TestPipInstallsTheWheel(t *testing.T) {
	if exec.Command(tool.Python(), "-m", "pip", "--version").Run() != nil {
		t.Skip("this needs pip")
	}
	folder, prefix := t.TempDir(), t.TempDir()
	tree := fstest.MapFS{
		"bin/cudakit":                 {Data: []byte("#!/bin/sh\necho ran\n")},
		"share/doc/cudakit/README.md": {Data: []byte("text")},
	}
	if err := (release{version: "1.0+cuda13.0", glibc: "2.17", driver: "580"}).write(tree, folder); err != nil {
		t.Fatal(err)
	}
	wheel := filepath.Join(folder, "cudakit-1.0+cuda13.0-py3-none-manylinux_2_17_x86_64.whl")
	install := exec.Command(tool.Python(), "-m", "pip", "install", "--no-index", "--ignore-installed", "--root", prefix, "--prefix", "/env", wheel)
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	// Debian's pip adds a folder, local.
	programs, _ := filepath.Glob(filepath.Join(prefix, "env", "local", "bin", "cudakit"))
	program := append(programs, filepath.Join(prefix, "env", "bin", "cudakit"))[0]
	if output, err := exec.Command(program).Output(); err != nil || string(output) != "ran\n" {
		t.Errorf("the installed program gave %q, %v", output, err)
	}
	if _, err := os.Stat(filepath.Join(program, "../../share/doc/cudakit/README.md")); err != nil {
		t.Error(err)
	}
}
