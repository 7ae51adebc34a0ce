package nvcc

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"cudakit/internal/base/failure"
)

const emptyKernel = "__global__ void k(int* x) {}\n"

// testArch lets one run of the tests try another architecture.
func testArch() string {
	if arch := os.Getenv("CUDAKIT_TEST_ARCH"); arch != "" {
		return arch
	}
	return "sm_90"
}

// realCompiler finds nvcc and gives the test a cache of its own.
func realCompiler(t *testing.T) *Compiler {
	t.Helper()
	compiler, err := Find()
	if err != nil {
		t.Skip(err)
	}
	t.Setenv(cacheVariable, t.TempDir())
	compiler.Session = "" // each call stands for a new command
	return compiler
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o755))
	return path
}

func compile(t *testing.T, c *Compiler, r Request) *Module {
	t.Helper()
	r.Arch = testArch()
	module, err := c.Compile(t.Context(), r)
	must(t, err)
	return module
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q in:\n%s", part, text)
		}
	}
}

func fails(t *testing.T, err error, kind failure.Kind, parts ...string) {
	t.Helper()
	if failure.KindOf(err) != kind {
		t.Fatalf("error %v has kind %d, want %d", err, failure.KindOf(err), kind)
	}
	contains(t, err.Error(), parts...)
	lacks(t, err.Error(), "cudakit-build", "cudakit.cu", "cudakit_instance")
}

func signatures(kernels []Kernel) []string {
	var all []string
	for _, k := range kernels {
		all = append(all, k.Signature())
	}
	return all
}
