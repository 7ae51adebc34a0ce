package telemetry

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"cudakit/internal/record"
)

var errProcessesHidden = errors.New("NVML lists no process, not even this one, so it hides them here; run nvidia-smi on the host")

// otherProcesses lists the compute processes on the device, less this one. Those that cannot be told
// from this one have the PID 0 and the name "unidentified".
func (d *Device) otherProcesses(holdsContext bool) ([]record.Process, error) {
	const symbol = "nvmlDeviceGetComputeRunningProcesses"
	listed, err := ask(d, d.own, nvml.Device.GetComputeRunningProcesses, symbol, symbol+"_v2", symbol+"_v3")
	if err != nil {
		return nil, err
	}
	if holdsContext && len(listed) == 0 {
		return nil, errProcessesHidden
	}
	listed, identified := withoutSelf(listed, uint32(os.Getpid()), holdsContext)
	others := []record.Process{}
	for _, info := range listed {
		process := record.Process{Name: "unidentified"}
		if identified {
			process = d.describe(info)
		}
		others = append(others, process)
	}
	return others, nil
}

// withoutSelf removes the one entry that is this process's context. In a container NVML gives the
// host's PIDs, or one PID for all, so which entry that is may be unknown: the number left is then
// right, but identified is false.
func withoutSelf(listed []nvml.ProcessInfo, pid uint32, holdsContext bool) (others []nvml.ProcessInfo, identified bool) {
	others = slices.DeleteFunc(slices.Clone(listed), func(info nvml.ProcessInfo) bool { return info.Pid == pid })
	if !holdsContext || len(others) == len(listed)-1 {
		return others, true
	}
	return listed[1:], false
}

func (d *Device) describe(info nvml.ProcessInfo) record.Process {
	process := record.Process{PID: int(info.Pid)}
	if info.UsedGpuMemory <= math.MaxInt64 { // all ones stands for "not available"
		process.MemoryBytes = new(int64(info.UsedGpuMemory))
	}
	name, err := query(d.monitor, func() (string, nvml.Return) { return d.monitor.library.SystemGetProcessName(process.PID) },
		"nvmlSystemGetProcessName")
	if err == nil && name != "" {
		process.Name = filepath.Base(name)
	}
	return process
}

// NameProcesses lists processes for a message, as "python3 (pid 12), unidentified".
func NameProcesses(processes []record.Process) string {
	names := make([]string, len(processes))
	for i, p := range processes {
		if names[i] = p.Name; p.PID != 0 {
			names[i] = strings.TrimSpace(fmt.Sprintf("%s (pid %d)", p.Name, p.PID))
		}
	}
	return strings.Join(names, ", ")
}
