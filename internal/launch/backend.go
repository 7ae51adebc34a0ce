// Package launch is the Go side of the two executors, and the only package that uses cgo for them:
// devices, memory, the dispatch table, launch geometry and typed errors.
package launch

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"cudakit/internal/base/failure"
)

// The names of the backends.
const (
	CUDAName = "cuda"
	CPUName  = "cpu"
)

// Backend is an executor. It and Device are interfaces so that tests can inject faults.
type Backend interface {
	Name() string
	// Build is the part of Versions that is known without loading the driver, which may hang.
	Build() (runtime Version, architectures []string)
	Versions() Versions
	// Table needs no device.
	Table() Table
	// Devices lists at least one device, or fails with the reason why there is none.
	Devices() ([]Properties, error)
	// Open creates a context on one of Devices.
	Open(Properties) (Device, error)
}

// Versions describes the CUDA on this machine and in this binary.
type Versions struct {
	Driver, Runtime Version
	// Architectures are those compiled in: sm_90 is machine code, and compute_90 is PTX.
	Architectures []string
}

// Version is a CUDA version as 1000*major + 10*minor; 0 is none.
type Version int

func (v Version) String() string { return fmt.Sprintf("%d.%d", v/1000, v%1000/10) }

// Selector is Select, or a test's stand-in for it.
type Selector func(name string) (backend Backend, notice string, err error)

// Select returns the backend for a --backend value, and a notice if auto had to take the CPU.
func Select(name string) (backend Backend, notice string, err error) {
	gpu := CUDA()
	const howToBuild = "run `make build` with nvcc or micromamba on the PATH"
	switch strings.ToLower(name) {
	case CPUName:
		return CPU(), "", nil
	case CUDAName, "gpu":
		if gpu == nil {
			return nil, "", failure.WithRemedy(failure.Machine.Errorf("this binary was built without CUDA"), howToBuild)
		}
		return gpu, "", nil
	case "auto", "":
		if gpu == nil {
			return CPU(), "this binary was built without CUDA, so the CPU executor runs the kernels; for a GPU, " + howToBuild, nil
		}
		if lacksDriver(gpu) {
			return CPU(), "this machine has no NVIDIA driver, so the CPU executor runs the kernels", nil
		}
		return gpu, "", nil
	}
	return nil, "", fmt.Errorf("unknown backend %q; use auto, cuda or cpu", name)
}

// lacksDriver tells a machine that never had a GPU from one whose GPU is broken or hidden.
func lacksDriver(gpu Backend) bool {
	if gpu.Versions().Driver != 0 {
		return false
	}
	// A container may have the device but not the driver's library.
	if _, err := os.Stat("/dev/nvidiactl"); err == nil {
		return false
	}
	var cudaErr *Error
	_, err := gpu.Devices()
	return errors.As(err, &cudaErr) && cudaErr.Code == CodeInsufficientDriver
}
