package nvcc

import (
	"os"
	"path/filepath"
	"testing"

	"cudakit/internal/failure"
)

func TestFindOrder(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, name := range []string{compilerVariable, "PATH", "CUDA_HOME", "CUDA_PATH"} {
		t.Setenv(name, "")
	}
	for _, step := range [][2]string{{"CUDA_PATH", ""}, {"CUDA_HOME", ""}, {"PATH", "/bin"}, {compilerVariable, "/bin/nvcc"}} {
		root := filepath.Join(dir, step[0])
		want := write(t, root+"/bin/nvcc", "")
		t.Setenv(step[0], root+step[1])
		compiler, err := Find()
		must(t, err)
		equal(t, compiler.Path, want)
	}

	write(t, dir+"/PATH/bin/cuobjdump", "")
	beside := write(t, filepath.Join(dir, compilerVariable, "bin/cuobjdump"), "")
	must(t, os.Symlink(filepath.Join(dir, compilerVariable, "bin/nvcc"), dir+"/nvcc"))
	t.Setenv(compilerVariable, dir+"/nvcc")
	tool, err := FindTool("cuobjdump")
	must(t, err)
	equal(t, tool, beside)

	_, err = FindTool("absent")
	fails(t, err, failure.Machine, "absent was not found", "cuda-absent")
	t.Setenv(compilerVariable, dir)
	_, err = Find()
	fails(t, err, failure.Machine, compilerVariable, "not a program")
}

func TestToolchainOfACheckout(t *testing.T) {
	dir := t.TempDir()
	older, newer := write(t, dir+"/.toolchain/cuda-12.9/bin/nvcc", ""), write(t, dir+"/.toolchain/cuda-13.0/bin/nvcc", "")
	write(t, dir+"/.toolchain/lint/bin/nvcc", "")
	equal(t, toolchainPlaces(dir+"/bin/cudakit", "nvcc"), []string{newer, older})
}
