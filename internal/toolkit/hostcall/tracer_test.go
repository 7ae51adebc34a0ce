package hostcall

import (
	"debug/elf"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cudakit/internal/launch"
)

// fakeCUPTI loads a stand-in under the name that a tracer needs, so that the loader looks no further.
func fakeCUPTI(t *testing.T, nvcc, tracer string) {
	t.Helper()
	file, err := elf.Open(tracer)
	must(t, err)
	needed, err := file.ImportedLibraries()
	must(t, err)
	must(t, file.Close())
	name := needed[slices.IndexFunc(needed, func(name string) bool { return strings.HasPrefix(name, "libcupti") })]

	// The tracer asks for its symbols by version, which is the library's name.
	fake := filepath.Join(t.TempDir(), "fake.so")
	log, err := exec.CommandContext(t.Context(), nvcc, "-shared", "-nodlink", "-cudart=none", "-w", "-Xcompiler=-fPIC",
		"-Xlinker=-soname="+name+",--default-symver", "-I"+filepath.Dir(nvcc)+"/../extras/CUPTI/include",
		"-o", fake, "testdata/cupti.cpp").CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, log)
	}
	_, _, err = load(fake)
	must(t, err)
}

func TestTracer(t *testing.T) {
	compiler := findCompiler(t)
	path, err := compiler.CompileTracer(t.Context())
	if err != nil && strings.Contains(err.Error(), "needs CUPTI") {
		t.Skip(err)
	}
	must(t, err)
	fakeCUPTI(t, compiler.Path, path)
	tracer, err := OpenTracer(path)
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
