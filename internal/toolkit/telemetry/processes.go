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

	"cudakit/internal/result/record"
)

var (
	errProcessesHidden = errors.New("NVML lists no process, not even this one, so it hides them here; run nvidia-smi on the host")
	errContainer       = errors.New("NVML lists none, but in a container it leaves out those outside; run nvidia-smi on the host")
)

// InContainer reports whether this process has PIDs of its own, apart from the host's. Tests replace it.
var InContainer = func() bool {
	const host = "pid:[4026531836]" // Linux gives its first namespace this number
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return namespace != host
}

func (r reader) processes(out *record.NVML, holdsContext bool) {
	compute, err := r.list(nvml.Device.GetComputeRunningProcesses, "nvmlDeviceGetComputeRunningProcesses")
	if err == nil && holdsContext && len(compute) == 0 {
		err = errProcessesHidden
	}
	if r.known(err, "other_processes") {
		out.OtherProcesses = r.unlessHidden(r.otherProcesses(compute, holdsContext), "other_processes")
	}

	graphics, err := r.list(nvml.Device.GetGraphicsRunningProcesses, "nvmlDeviceGetGraphicsRunningProcesses")
	if !r.known(err, "graphics_processes") {
		return
	}
	drawing := []record.Process{}
	for _, info := range graphics {
		if !slices.ContainsFunc(compute, func(other nvml.ProcessInfo) bool { return other.Pid == info.Pid }) {
			drawing = append(drawing, r.describe(info))
		}
	}
	out.GraphicsProcesses = r.unlessHidden(drawing, "graphics_processes")
}

// unlessHidden turns an empty list into an unknown one in a container, where NVML may not see every process.
func (r reader) unlessHidden(found []record.Process, key string) []record.Process {
	if len(found) == 0 && InContainer() {
		r.known(errContainer, key)
		return nil
	}
	return found
}

func (d *Device) list(get func(nvml.Device) ([]nvml.ProcessInfo, nvml.Return), symbol string) ([]nvml.ProcessInfo, error) {
	return ask(d, d.own, get, symbol, symbol+"_v2", symbol+"_v3")
}

// otherProcesses describes the compute processes, less this one. Those that cannot be told from this
// one have the PID 0 and the name "unidentified".
func (d *Device) otherProcesses(listed []nvml.ProcessInfo, holdsContext bool) []record.Process {
	listed, identified := withoutSelf(listed, uint32(os.Getpid()), holdsContext)
	others := []record.Process{}
	for _, info := range listed {
		process := record.Process{Name: "unidentified"}
		if identified {
			process = d.describe(info)
		}
		others = append(others, process)
	}
	return others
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
		names[i] = p.Name
		if p.PID != 0 {
			names[i] = strings.TrimSpace(fmt.Sprintf("%s (pid %d)", p.Name, p.PID))
		}
	}
	return strings.Join(names, ", ")
}
