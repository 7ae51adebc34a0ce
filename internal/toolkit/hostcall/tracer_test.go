package hostcall

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cudakit/internal/launch"
)

// fakeCUPTI builds a stand-in, which lays its records out as the toolkit's header does.
func fakeCUPTI(t *testing.T, nvcc string) string {
	t.Helper()
	fake := filepath.Join(t.TempDir(), "fake.so")
	log, err := exec.CommandContext(t.Context(), nvcc, "-shared", "-nodlink", "-cudart=none", "-w", "-Xcompiler=-fPIC",
		"-I"+filepath.Dir(nvcc)+"/../extras/CUPTI/include",
		"-o", fake, "testdata/cupti.cpp").CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, log)
	}
	return fake
}

func TestTracer(t *testing.T) {
	compiler := findCompiler(t)
	if _, err := compiler.FindCUPTI(t.Context()); err != nil {
		t.Skip(err)
	}
	tracer, err := OpenTracer(fakeCUPTI(t, compiler.Path))
	must(t, err)
	for range 3 {
		must(t, tracer.Start())
		activities, err := tracer.Stop()
		must(t, err)
		equal(t, activities, []launch.Recorded{{Name: "fill", Start: 10, End: 15, Transfer: true}, {Name: "ns::blur<float, 16>", Start: 20, End: 25, Transfer: false}, {Name: "copy", Start: 30, End: 35, Transfer: true}})
	}

	t.Setenv("FAKE_CUPTI_DROPS", "1")
	must(t, tracer.Start())
	if _, err := tracer.Stop(); err == nil || !strings.Contains(err.Error(), "lost the times of 2") {
		t.Errorf("got %v", err)
	}
}
