package pyhost

import (
	"os"
	"os/exec"
	"testing"

	"cudakit/internal/base/tool"
	"cudakit/internal/testkit/devicetest"
)

func TestTheGPUSide(t *testing.T) {
	devicetest.NeedGPU(t, "it runs PyTorch's and CuPy's kernels")
	python := tool.Python()
	if exec.Command(python, "-c", "import cupy, torch, triton").Run() != nil {
		t.Skipf("%s lacks PyTorch, Triton or CuPy", python)
	}
	folder, err := install(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(python, "-B", "testdata/gpu_test.py")
	cmd.Env = append(os.Environ(), "PYTHONPATH="+folder)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, output)
	}
}
