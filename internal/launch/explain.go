package launch

import (
	"fmt"
	"os"
	"strings"

	"cudakit/internal/base/failure"
)

// explanation is what a CUDA error means. After a sticky one the process can do no more CUDA work.
type explanation struct {
	kind          failure.Kind
	cause, remedy string
	sticky        bool
}

// explain follows cudaError in CUDA's driver_types.h, which also says which errors are sticky.
func (e *Error) explain() explanation {
	if cause := kernelFault(e.Code); cause != "" {
		return explanation{failure.Wrong, cause, "find the line with `cudakit check --sanitize`", true}
	}
	if cause, remedy := fatalTrouble(e.Code); cause != "" {
		return explanation{failure.Machine, cause, remedy, true}
	}
	if cause, remedy := e.refusedLaunch(); cause != "" {
		return explanation{failure.Input, cause, remedy, false}
	}
	switch e.Code {
	case 702:
		return explanation{failure.Timeout, "the display's watchdog stopped the kernel",
			"use a smaller size, or a GPU that drives no display", true}
	case 721:
		return explanation{failure.Wrong, "the kernel ended with tensor memory still allocated",
			"match each tcgen05.alloc with a tcgen05.dealloc, on every path", true}
	}
	cause, remedy := mpsTrouble(e.Code)
	if cause == "" {
		cause, remedy = e.machineTrouble()
	}
	return explanation{failure.Machine, cause, remedy, false}
}

// refusedLaunch explains the launches that no healthy GPU of this model would take.
func (e *Error) refusedLaunch() (cause, remedy string) {
	switch {
	case e.Code == CodeInvalidConfiguration, e.Code == CodeInvalidValue && e.Stage == AtLaunch:
		return "the device refused the launch", "check the block, the grid and the shared memory"
	case e.Code == 65:
		return "kernels launched kernels to too great a depth", "end the recursion sooner"
	case e.Code == 69:
		return "the kernel has too many launches of its own pending", "launch fewer, or raise cudaLimitDevRuntimePendingLaunchCount"
	case e.Code == 701:
		return "the block needs more registers than an SM has", "use a smaller --block"
	case e.Code == 720:
		return "the grid is too large for a cooperative launch", "use a smaller --grid"
	case e.Code == 812:
		return "the code mixes two versions of dynamic parallelism", "compile all of it without CUDA_FORCE_CDP1_IF_SUPPORTED"
	case e.Code == 912:
		return "the device refused the size of the cluster", "use a smaller one, or a grid that it divides"
	}
	return "", ""
}

func kernelFault(code int) string {
	return map[int]string{
		CodeIllegalAddress: "the kernel used an illegal address",
		710:                "an assert failed in the kernel",
		714:                "the kernel overflowed its stack",
		715:                "the kernel ran an illegal instruction",
		716:                "the kernel used a misaligned address",
		717:                "the kernel used an address in the wrong memory space",
		718:                "the kernel jumped to an invalid address",
		719:                "the kernel faulted or trapped",
	}[code]
}

// fatalTrouble explains the sticky errors that are not the kernel's doing.
func fatalTrouble(code int) (cause, remedy string) {
	switch code {
	case 214:
		return "the GPU's memory had an uncorrectable ECC error", "take the GPU out of service and read `nvidia-smi -q -d ECC,ROW_REMAPPER`"
	case 220:
		return "an NVLink had an uncorrectable error", "take the node out of service and read `nvidia-smi nvlink -e`"
	case 226:
		return "the GPU contained a hardware error", "look for Xid lines in `dmesg`"
	case 810:
		return "the MPS server ended this process's work", "run again, and read server.log in /var/log/nvidia-mps for the reason"
	case 911:
		return "a device that shares data with the GPU reported an error", "read that device's messages in `dmesg`"
	}
	return "", ""
}

// mpsTrouble explains the errors of the Multi-Process Service, through which programs share a GPU.
func mpsTrouble(code int) (cause, remedy string) {
	switch code {
	case 805:
		return "the MPS daemon cannot be reached", "start nvidia-cuda-mps-control, or correct CUDA_MPS_PIPE_DIRECTORY"
	case 806:
		return "a call to the MPS server failed", "read server.log in /var/log/nvidia-mps, and restart the daemon"
	case 807:
		return "the MPS server takes no new clients, as after another client's fault", "run again once its other clients have exited"
	case 808:
		return "the MPS server has all the clients that it can serve", "wait for one to exit, or choose another GPU with --device"
	case 809:
		return "the MPS server has no connection to the GPU left", "wait for a client to exit, or lower CUDA_DEVICE_MAX_CONNECTIONS"
	case 811:
		return "kernels cannot launch kernels here, as under MPS", "run it on a GPU that MPS does not serve"
	}
	return "", ""
}

func (e *Error) machineTrouble() (cause, remedy string) {
	switch e.Code {
	case CodeOutOfMemory:
		return "the device is out of memory", "use a smaller size or dtype, or stop other programs on it"
	case 3:
		return "the driver could not be initialised", "check that /dev/nvidia* exist and are readable, and that nvidia-uvm is loaded"
	case 34:
		return "libcuda is the toolkit's stub, not a driver", "take the stubs folder out of LD_LIBRARY_PATH"
	case CodeInsufficientDriver:
		return e.driverTrouble()
	case 36:
		return fmt.Sprintf("a call needs a newer driver than this one, which runs CUDA %v", e.Versions.Driver),
			fmt.Sprintf("update the driver to one for CUDA %v or later", e.Versions.Runtime)
	case 46:
		return "the GPU is busy or unavailable", "stop the process that holds it in exclusive mode, or check its compute mode with nvidia-smi"
	case CodeNoDevice:
		if visible, set := os.LookupEnv("CUDA_VISIBLE_DEVICES"); set {
			return fmt.Sprintf("no GPU is visible with CUDA_VISIBLE_DEVICES=%q", visible), "unset it, or name a GPU that `nvidia-smi -L` lists"
		}
		return "the driver found no GPU", "check `nvidia-smi -L`, and that the job or container was given one"
	case 101:
		return "the device ordinal is not valid", "check CUDA_VISIBLE_DEVICES for repeated or missing GPUs"
	case 102:
		return "the virtual GPU has no licence", "read the licence status in `nvidia-smi -q`, and check that nvidia-gridd runs"
	case 200:
		return fmt.Sprintf("the driver (CUDA %v) cannot load the compiled code, as when nvcc is a major version ahead", e.Versions.Driver),
			"set CUDAKIT_NVCC to an nvcc of the driver's major version, or update the driver"
	case CodeAddressTaken:
		return "memory must lie at an address that this process already uses", "run again, since each process is laid out anew"
	case codeBadPTX, codeNoJIT, codeJITOff:
		return fmt.Sprintf("this binary has no machine code for %s, and the driver cannot compile its PTX", e.Device.Architecture()), e.rebuild()
	case 304:
		return "the operating system refused a call of the driver's", "check the container's seccomp profile, and `ulimit -l` and `ulimit -v`"
	case CodeNoKernelImage, codeInvalidFunction:
		return fmt.Sprintf("this binary has code for %s, but the GPU is %s", e.built(), e.Device.Architecture()), e.rebuild()
	case codePTXTooNew:
		return fmt.Sprintf("this binary has no machine code for %s, and the driver (CUDA %v) is too old for the PTX among %s",
			e.Device.Architecture(), e.Versions.Driver, e.built()), e.rebuild() + ", or update the driver"
	case 801:
		return "this GPU or driver does not support the operation", "use a whole GPU under Linux, since vGPU and WSL offer less"
	case 802:
		return "the system is not ready for CUDA", "on an NVSwitch machine start nvidia-fabricmanager, at the driver's version"
	case 803:
		return "the driver's library and kernel module differ in version", "reboot after a driver update, or remove a stray libcuda from the library path"
	case 804:
		return "a forward-compatibility libcuda is in use on a GPU that does not support it", "take the cuda-compat folder off the library path, or update the driver"
	case 999:
		return "the driver failed for a reason it does not give", "look for Xid lines in `dmesg`; after a suspend, reload nvidia-uvm"
	}
	return "a CUDA call failed", "run `cudakit smoke` to check the machine"
}

func (e *Error) driverTrouble() (cause, remedy string) {
	if e.Versions.Driver == 0 {
		return "no NVIDIA driver was found", "install one, or start the container with --gpus all; --backend cpu needs none"
	}
	cause = fmt.Sprintf("the driver runs CUDA %v, but this binary was built with %v", e.Versions.Driver, e.Versions.Runtime)
	if e.Versions.Runtime >= 13000 {
		return cause, "update the driver to 580 or later, or rebuild with `make build NVCC= CUDA_VERSION=12.9`"
	}
	return cause, "update the driver to 525 or later"
}

func (e *Error) built() string { return strings.Join(e.Versions.Architectures, ", ") }

func (e *Error) rebuild() string {
	return fmt.Sprintf("rebuild with `make build CUDA_ARCH=%d%d`", e.Device.Major, e.Device.Minor)
}
