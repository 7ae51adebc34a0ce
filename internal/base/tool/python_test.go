package tool

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyAWheelBringsItsEnvironmentsPython(t *testing.T) {
	environment := filepath.Join(t.TempDir(), "a [b]")
	program, python := filepath.Join(environment, "bin", "cudakit"), filepath.Join(environment, "bin", "python3")
	expect := func(err error, want string) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		if got := pythonOfWheel(program); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	expect(os.MkdirAll(filepath.Dir(python), 0o755), "")
	expect(os.WriteFile(python, nil, 0o755), "")
	expect(os.MkdirAll(filepath.Join(environment, "lib/python3.12/site-packages/cudakit-1.0.dist-info"), 0o755), python)
	expect(os.Remove(python), "") // as after pip install --user
}
