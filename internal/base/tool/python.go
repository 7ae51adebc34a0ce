package tool

import (
	"cmp"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
)

// PythonVariable names the interpreter that the user has chosen.
const PythonVariable = "CUDAKIT_PYTHON"

// Python returns the user's interpreter: the one chosen, or that of the environment into which our wheel
// was installed, or python3.
func Python() string {
	self, _ := os.Executable() // if unknown, there is no environment to find
	return cmp.Or(os.Getenv(PythonVariable), pythonOfWheel(self), "python3")
}

// pythonOfWheel is "" for a program that merely shares a folder with a Python, as in /usr/bin.
func pythonOfWheel(program string) string {
	bin := filepath.Dir(program)
	installed, _ := fs.Glob(os.DirFS(filepath.Dir(bin)), "lib*/python3*/site-packages/cudakit-*.dist-info")
	python, err := exec.LookPath(filepath.Join(bin, "python3"))
	if len(installed) == 0 || err != nil || !filepath.IsAbs(program) {
		return ""
	}
	return python
}
