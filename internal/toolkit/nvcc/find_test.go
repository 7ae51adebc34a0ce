package nvcc

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"cudakit/internal/base/failure"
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

// bareMachine hides this machine's toolkits, and returns a folder that stands for its root.
func bareMachine(t *testing.T) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, name := range []string{compilerVariable, "CUDA_HOME", "CUDA_PATH", "XDG_DATA_HOME"} {
		t.Setenv(name, "")
	}
	t.Setenv("PATH", dir+"/usr/bin")
	t.Setenv("HOME", dir+"/home")
	before := systemFolder
	systemFolder = dir + "/usr/local"
	t.Cleanup(func() { systemFolder = before })
	return dir
}

func toolkit(t *testing.T, root, version string) string {
	t.Helper()
	write(t, root+"/include/cuda_runtime_api.h", fmt.Sprintf("// CUDA\n#define CUDART_VERSION  %d\n", ParseVersion(version)))
	return write(t, root+"/bin/nvcc", "")
}

func TestTheCompilerSuitsTheDriver(t *testing.T) {
	dir := bareMachine(t)
	found := func(gpu GPU) string {
		t.Helper()
		compiler, err := FindFor(gpu)
		must(t, err)
		return compiler.Path
	}
	old := toolkit(t, dir+"/usr", "12.0")
	equal(t, found(GPU{Driver: 13000}), old)

	paths := map[string]string{}
	for _, version := range []string{"12.9", "13.0", "13.2", "13.10"} {
		paths[version] = toolkit(t, dir+"/home/.local/share/cudakit/cuda-"+version, version)
	}
	for gpu, want := range map[GPU]string{
		{}: "13.10", {Driver: 13000}: "13.0", {Driver: 13030}: "13.2", {Driver: 12040}: "12.9", {Driver: 13000, Capability: 70}: "12.9",
	} {
		equal(t, found(gpu), paths[want])
	}

	linked := toolkit(t, dir+"/usr/local/cuda", "13.2")
	equal(t, found(GPU{Driver: 13000, Capability: 75}), linked)
	equal(t, found(GPU{Driver: 12080}), paths["12.9"])
	beside := write(t, filepath.Dir(paths["12.9"])+"/compute-sanitizer", "")
	write(t, filepath.Dir(linked)+"/compute-sanitizer", "")
	tool, err := FindToolFor("compute-sanitizer", GPU{Driver: 12080})
	must(t, err)
	equal(t, tool, beside)

	t.Setenv(compilerVariable, linked)
	_, err = FindFor(GPU{Driver: 12080})
	fails(t, err, failure.Machine, "is CUDA 13.2, whose code a driver for CUDA 12.8 cannot load", "unset "+compilerVariable)
}

func TestWithNoCompilerOneCommandInstallsOne(t *testing.T) {
	dir := bareMachine(t)
	toolkit(t, dir+"/usr/local/cuda-13.2", "13.2")
	_, err := FindFor(GPU{Driver: 12040})
	fails(t, err, failure.Machine, "is CUDA 13.2", "`micromamba create -y -p "+dir+"/home/.local/share/cudakit/cuda-12.9 ", "cuda-version=12.9")

	must(t, os.RemoveAll(dir+"/usr/local"))
	t.Setenv("XDG_DATA_HOME", dir+"/my data")
	write(t, dir+"/usr/bin/conda", "")
	_, err = Find()
	fails(t, err, failure.Machine, "was not found", "`conda create -y -p '"+dir+"/my data/cudakit/cuda-13.0' ")
	want := toolkit(t, dir+"/my data/cudakit/cuda-13.0", "13.0")
	compiler, err := Find()
	must(t, err)
	equal(t, compiler.Path, want)
}

func TestTheCommandInstallsWhatTheMakefileDoes(t *testing.T) {
	makefile, err := os.ReadFile("../../../make/cuda.mk")
	must(t, err)
	var packages []string
	for _, line := range regexp.MustCompile(`(?m)^CUDA_PACKAGES [:+]= ((?:.*\\\n)*.*)`).FindAllSubmatch(makefile, -1) {
		for _, word := range strings.Fields(string(line[1])) {
			if !strings.ContainsAny(word, `$\`) {
				packages = append(packages, word)
			}
		}
	}
	equal(t, packages, strings.Fields(toolchainPackages))
	contains(t, string(makefile), cuptiFor13)
}
