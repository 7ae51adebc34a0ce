package telemetry

import (
	"errors"
	"fmt"
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"cudakit/internal/base/failure"
)

// ErrNotSupported is the error of reading something that the GPU does not have.
var ErrNotSupported error = refusal(nvml.ERROR_NOT_SUPPORTED)

// MeansTrouble reports whether an error means that the GPU or its driver is broken. It is false if
// NVML is only absent, too old or closed to this process.
func MeansTrouble(err error) bool {
	return errors.Is(err, ErrImpossible) || refusedWith(err, nvml.ERROR_INSUFFICIENT_POWER, nvml.ERROR_TIMEOUT, nvml.ERROR_IRQ_ISSUE, nvml.ERROR_CORRUPTED_INFOROM,
		nvml.ERROR_GPU_IS_LOST, nvml.ERROR_RESET_REQUIRED, nvml.ERROR_LIB_RM_VERSION_MISMATCH)
}

// refusal is an NVML return code other than success.
type refusal nvml.Return

func check(code nvml.Return) error {
	if code == nvml.SUCCESS {
		return nil
	}
	return refusal(code)
}

// refusedWith reports whether err is one of the codes.
func refusedWith(err error, codes ...nvml.Return) bool {
	var r refusal
	return errors.As(err, &r) && slices.Contains(codes, nvml.Return(r))
}

func (refusal) FailureKind() failure.Kind { return failure.Machine }

func (r refusal) Error() string {
	cause, remedy := r.explain()
	if remedy == "" {
		return cause
	}
	return fmt.Sprintf("%s (NVML error %d); %s", cause, int(r), remedy)
}

// Remedy is for failure.Split.
func (r refusal) Remedy() string {
	_, remedy := r.explain()
	return remedy
}

func (r refusal) explain() (cause, remedy string) {
	switch nvml.Return(r) {
	case nvml.ERROR_NOT_SUPPORTED:
		return "not supported on this GPU", "" // ordinary, and nothing can be done
	case nvml.ERROR_NO_PERMISSION:
		return "no permission", "give this user or container access to /dev/nvidia*, or run as root"
	case nvml.ERROR_NOT_FOUND, nvml.ERROR_GPU_NOT_FOUND:
		return "the GPU was not found", "check that nvidia-smi -L lists it"
	case nvml.ERROR_INSUFFICIENT_POWER:
		return "a GPU has too little external power", "check its power cables"
	case nvml.ERROR_DRIVER_NOT_LOADED:
		return "the NVIDIA kernel module is not loaded", "run 'sudo modprobe nvidia' or reboot, and read dmesg if that fails"
	case nvml.ERROR_TIMEOUT:
		return "the driver did not answer in time", "look for Xid messages in dmesg"
	case nvml.ERROR_IRQ_ISSUE:
		return "the kernel found a problem with a GPU's interrupts", "read dmesg, then reboot"
	case nvml.ERROR_LIBRARY_NOT_FOUND, nvml.ERROR_FUNCTION_NOT_FOUND:
		return "part of the NVML library is missing", "reinstall or update the NVIDIA driver"
	case nvml.ERROR_CORRUPTED_INFOROM:
		return "the GPU's infoROM is corrupt", "take the GPU out of service and ask its vendor"
	case nvml.ERROR_GPU_IS_LOST:
		return "the GPU is lost: it has fallen off the bus", "reboot the machine, and check its power and cooling if it recurs"
	case nvml.ERROR_RESET_REQUIRED:
		return "the GPU needs a reset", "stop its jobs and run 'sudo nvidia-smi --gpu-reset', or reboot"
	case nvml.ERROR_OPERATING_SYSTEM:
		return "the operating system blocks access to the GPU", "check the device rules of the container or cgroup"
	case nvml.ERROR_LIB_RM_VERSION_MISMATCH:
		return "driver/library version mismatch: the loaded kernel module and the NVML library differ",
			"reboot to finish the driver upgrade, or reload the nvidia modules"
	case nvml.ERROR_MEMORY:
		return "NVML ran out of memory", "free some host memory"
	case nvml.ERROR_NO_DATA, nvml.ERROR_NOT_READY:
		return "the driver has no data yet", "try again shortly"
	}
	return "NVML failed", "see whether nvidia-smi works, and look for Xid messages in dmesg"
}
