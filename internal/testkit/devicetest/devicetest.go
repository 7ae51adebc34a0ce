// Package devicetest gives tests their device: the CPU executor, or with the gpu build tag the first
// GPU. The same tests thus run in CI and in `make test-gpu`, which takes every package that imports
// this one.
package devicetest

import (
	"os"
	"testing"

	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// Backend returns the executor under test. The GPU suite fails, and never skips, without a GPU.
func Backend(t testing.TB) launch.Backend {
	t.Helper()
	name := launch.CPUName
	if OnGPU {
		name = launch.CUDAName
	}
	backend, _, err := launch.Select(name)
	if err == nil {
		_, err = backend.Devices()
	}
	if err != nil {
		t.Fatal(err)
	}
	return backend
}

// Open returns the first device of the executor under test.
func Open(t testing.TB) launch.Device {
	t.Helper()
	return OpenFirst(t, Backend(t))
}

// OpenFirst returns a backend's first device.
func OpenFirst(t testing.TB, backend launch.Backend) launch.Device {
	t.Helper()
	devices, err := backend.Devices()
	if err != nil {
		t.Fatal(err)
	}
	device, err := backend.Open(devices[0])
	if err != nil {
		t.Fatal(err)
	}
	return device
}

// NeedGPU skips a test outside the GPU suite, saying what it needs a GPU for.
func NeedGPU(t testing.TB, why string) {
	t.Helper()
	if !OnGPU {
		t.Skipf("needs a GPU for %s; run `make test-gpu`", why)
	}
}

// Verify runs a case once and checks all of its output. With CUDAKIT_TEST_NO_GUARDS set it leaves out
// the guard bands, so that compute-sanitizer sees stray reads as well.
func Verify(t testing.TB, device launch.Device, c *workload.Case) (verify.Outcome, error) {
	t.Helper()
	guard := int64(workload.DefaultGuardBytes)
	if os.Getenv("CUDAKIT_TEST_NO_GUARDS") != "" {
		guard = 0
	}
	w := workload.NewWorkspace(device, guard, nil)
	defer func() {
		if err := w.Close(); err != nil {
			t.Error(err)
		}
	}()
	if err := w.Add(c.Buffers); err != nil {
		return verify.Outcome{}, err
	}
	return verify.Builtin(t.Context(), w, c, verify.Full)
}
