package measure

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"cudakit/internal/engine/peaks"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/toolkit/telemetry"
)

// Sensors is the part of NVML that the engine uses. Tests script it.
type Sensors interface {
	// Watch polls on a goroutine of its own until stop is called.
	Watch() (between func(from, to time.Time) record.Conditions, stop func())
	EnergyJ() (float64, error)
}

// Target is an open device, and what the engine has learned of it.
type Target struct {
	Device  launch.Device
	Sensors Sensors // nil for the CPU executor
	// Probe, if not nil, reports whether another process is running work on the device.
	Probe func() (shared bool, err error)

	holdChecked, cannotHold bool
	floors                  map[floorKey]float64
	sharing                 sharing
	// What users' code has not given back, of the device's memory and of its heap.
	leakedBytes, heapUsedBytes int64
	setAsides                  map[codeKey]int64
}

// Machine is a backend with the NVML readings of its GPUs.
type Machine struct {
	Backend launch.Backend
	// Helpers are the PIDs of our other processes that hold a context, as Python does.
	Helpers []int
	monitor func() *telemetry.Monitor
}

// NewMachine starts NVML in the background, as it and CUDA each take a while to start.
func NewMachine(backend launch.Backend) *Machine {
	m := &Machine{Backend: backend, monitor: sync.OnceValue(telemetry.Open)}
	if backend.Name() == launch.CUDAName {
		go m.monitor()
	}
	return m
}

// Monitor returns NVML, once it has started.
func (m *Machine) Monitor() *telemetry.Monitor { return m.monitor() }

// Open creates a context on a device.
func (m *Machine) Open(p launch.Properties) (*Target, error) {
	device, err := m.Backend.Open(p)
	if err != nil {
		return nil, err
	}
	target := &Target{Device: device}
	if p.GPU {
		target.Sensors = nvmlSensors{m.Monitor().Device(p.UUID)}
	}
	if device.Table().OnGPU() {
		target.Probe = pauseProbe(device)
	}
	return target, nil
}

type nvmlSensors struct{ *telemetry.Device }

func (s nvmlSensors) Watch() (func(from, to time.Time) record.Conditions, func()) {
	watcher := s.Device.Watch(20 * time.Millisecond)
	return watcher.Between, watcher.Stop
}

// Identify returns what CUDA says of a device, with no call to NVML.
func (m *Machine) Identify(p launch.Properties) record.Device {
	d := record.Device{Index: p.Index, Name: p.Name, SMs: int(p.SMs), MemoryBytes: p.MemoryBytes, L2Bytes: p.L2Bytes}
	if !p.GPU {
		return d
	}
	versions := m.Backend.Versions()
	d.UUID, d.ComputeCapability = &p.UUID, new(fmt.Sprintf("%d.%d", p.Major, p.Minor))
	d.CUDADriver, d.CUDARuntime = new(versions.Driver.String()), new(versions.Runtime.String())
	d.PeakGFLOPPerS = peaks.Known(p)
	if p.PeakGBPerS > 0 {
		d.PeakGBPerS = &p.PeakGBPerS
	}
	return d
}

// withoutHelper removes one process: that with the PID or, in a container that hides PIDs, an unidentified one.
func withoutHelper(processes []record.Process, pid int) []record.Process {
	i := slices.IndexFunc(processes, func(p record.Process) bool { return p.PID == pid || p.PID == 0 })
	if pid == 0 || i < 0 {
		return processes
	}
	return slices.Delete(processes, i, i+1)
}

// Describe adds the NVML readings of this moment, and warns of what in them spoils a timing.
func (m *Machine) Describe(p launch.Properties, holdsContext bool) (d record.Device, warnings record.Notes) {
	d = m.Identify(p)
	if !p.GPU {
		return d, nil
	}
	sensors := m.Monitor().Device(p.UUID)
	d.Driver, d.NVML = m.Monitor().DriverVersion(), sensors.Read(holdsContext).NVML
	if err := sensors.Err(); err != nil {
		warnings = append(warnings, record.CodeNoReading.Notef("no NVML readings for device %d: %v", p.Index, err))
	}
	for _, pid := range m.Helpers {
		d.NVML.OtherProcesses = withoutHelper(d.NVML.OtherProcesses, pid)
	}
	if others := d.NVML.OtherProcesses; len(others) > 0 && holdsContext {
		warnings = append(warnings, record.CodeSharedGPU.Notef("other processes are using device %d: %s; stop them, or choose an idle GPU with --device",
			p.Index, telemetry.NameProcesses(others)).About(p.UUID))
	}
	return d, warnings
}
