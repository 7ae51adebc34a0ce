package nvcc

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestProjectFlagsComeFromTheNearestDatabaseThatHasTheFile(t *testing.T) {
	root := t.TempDir()
	source := write(t, filepath.Join(root, "src/k.cu"), emptyKernel)
	write(t, filepath.Join(root, "src/compile_commands.json"), `[{"directory": ".", "file": "other.cu", "arguments": ["nvcc", "-DOTHER"]}]`)
	write(t, filepath.Join(root, "build/includes.rsp"), `-I"../my headers" -isystem /opt/include`)
	database := write(t, filepath.Join(root, "build/compile_commands.json"), `[{"directory": ".", "file": "../src/k.cu", "command":
		"nvcc -ccbin /bin/evil -Xcompiler -DHOST -DNAME=\\\"k\\\" -DTILE=8 --options-file includes.rsp -arch=sm_60 --use_fast_math -std=c++20 -c ../src/k.cu -o k.o"}]`)

	flags, from, err := ProjectFlags(source, []string{"TILE=16,32"})
	want := []string{`-DNAME="k"`, "-I" + root + "/my headers", "-isystem", "/opt/include", "--use_fast_math", "-std=c++20"}
	if err != nil || from != database || !slices.Equal(flags, want) {
		t.Errorf("got %q from %s, and the error %v", flags, from, err)
	}
	if flags, _, err := ProjectFlags(write(t, filepath.Join(root, "src/new.cu"), emptyKernel), nil); flags != nil || err != nil {
		t.Errorf("a file that no database has got %q and %v", flags, err)
	}
	write(t, database, "[{")
	if _, _, err := ProjectFlags(source, nil); err == nil || !strings.Contains(err.Error(), database) {
		t.Errorf("a damaged database gave %v", err)
	}
}
