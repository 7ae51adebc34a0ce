package launch

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cudakit/internal/base/failure"
)

// Address is a place in a device's memory.
type Address uint64

// Offset returns the address that many bytes further on.
func (a Address) Offset(bytes int64) Address { return Address(int64(a) + bytes) }

// Range is a stretch of memory.
type Range struct {
	Address Address
	Bytes   int64
}

// Memory is a kind of allocation.
type Memory int

// The kinds of memory, in the order of ck_memory.
const (
	DeviceMemory Memory = iota
	Pageable
	Pinned
	Managed
)

// Device is an open GPU, or the CPU executor. Upload and Download may be called concurrently.
type Device interface {
	Properties() Properties
	Table() Table
	FreeBytes() (int64, error)
	// HeapBytes describes the heap from which kernels malloc. Its size cannot be changed afterwards.
	HeapBytes() (free, size int64, err error)
	// L2SetAside is the part of L2 that persisting lines may take. It is 0 where there are none.
	L2SetAside() int64
	SetL2SetAside(bytes int64) error
	// EnablePeer lets copies go straight to another open device. If they cannot, they pass through the host.
	EnablePeer(peer Properties) (direct bool, err error)
	Alloc(memory Memory, bytes int64) (Address, error)
	Free(memory Memory, address Address) error
	// Map allocates device memory that covers a range, or fails with CodeAddressTaken. Callers that ask for the
	// same range share the memory, until the last has unmapped it.
	Map(Range) (unmap func() error, err error)
	// Share returns the CUDA IPC handle with which another process opens an allocation of DeviceMemory,
	// given its start. That process must close it before it is freed. The CPU executor has no such thing.
	Share(allocation Address) ([]byte, error)
	Upload(dst Address, src []byte) error
	Download(dst []byte, src Address) error
	Load(cubinPath string) (Module, error)
	// Resources describes a kernel as it would run with the geometry's block and shared memory.
	Resources(kernel *Kernel, geometry Geometry) (Resources, error)
	// Run queues the steps and waits for them, checking for errors at both points.
	Run(steps ...Step) error
	// Hold keeps kernels from starting on any stream while queue runs, and then waits for the device. The
	// hold breaks by itself after 25 ms, as it must if queue waits for the device.
	Hold(queue func() error) (broken bool, err error)
	NewSampler(setup, timed []Step, timer Timer) (Sampler, error)
}

// Module is code that is loaded on a device. Symbols are mangled names.
type Module interface {
	Kernel(symbol string) (Handle, error)
	// Variable returns the place of a __constant__ or __device__ variable.
	Variable(symbol string) (Address, error)
	Unload() error
}

// Properties describes a device. For the CPU executor an SM is a core.
type Properties struct {
	Index                  int
	GPU                    bool
	Name                   string
	UUID                   string // as NVML writes it: GPU-xxxxxxxx-...
	Major, Minor           int
	SMs                    int64
	MaxThreadsPerSM        int64
	MemoryBytes            int64
	L2Bytes                int64
	MaxSharedBytesPerBlock int64
	PeakGBPerS             float64 // 0 when unknown
	SMClockMHz             float64 // the rated boost clock; 0 when unknown
	// ConcurrentManaged means that managed memory moves on demand and can be prefetched. WSL lacks it.
	ConcurrentManaged bool
}

// Architecture is the device's name for nvcc, such as sm_90.
func (p Properties) Architecture() string { return fmt.Sprintf("sm_%d%d", p.Major, p.Minor) }

// Resources is what a kernel takes of an SM.
type Resources struct {
	Registers         int
	StaticSharedBytes int64
	LocalBytes        int64
	MaxThreads        int64 // the largest block that can be launched
	BlocksPerSM       int64 // 0 if the block does not fit
	Occupancy         float64
	LimitedBy         string
}

// Choose returns the devices that --device values name: ordinals, UUIDs or their prefixes, or "all".
func Choose(devices []Properties, names []string) ([]Properties, error) {
	var chosen []Properties
	for _, name := range names {
		matches := slices.DeleteFunc(slices.Clone(devices), func(d Properties) bool { return !d.isNamed(name) })
		all := strings.EqualFold(name, "all")
		switch {
		case len(matches) == 0 && !looksLikeDevice(name):
			return nil, fmt.Errorf("--device %q is not a device; give an ordinal such as 0, a UUID or all, or --backend cpu for the CPU", name)
		case len(matches) == 0:
			return nil, failure.WithRemedy(failure.Machine.Errorf("there is no device %s among the %d visible", name, len(devices)), "`cudakit info` lists them")
		case len(matches) > 1 && !all:
			return nil, fmt.Errorf("--device %s matches %d devices; give more of the UUID", name, len(matches))
		}
		for _, match := range matches {
			if !slices.Contains(chosen, match) {
				chosen = append(chosen, match)
			}
		}
	}
	return chosen, nil
}

// ChooseFrom is Choose among a backend's devices, for a --device value or else the command's default.
func ChooseFrom(backend Backend, flag, otherwise string) ([]Properties, error) {
	devices, err := backend.Devices()
	if err != nil {
		return nil, err
	}
	return Choose(devices, DeviceNames(flag, otherwise))
}

// DeviceNames splits a --device value, or the command's default if there is none.
func DeviceNames(flag, otherwise string) []string {
	names := strings.Split(cmp.Or(flag, otherwise), ",")
	for i, name := range names {
		names[i] = strings.TrimSpace(name)
	}
	return names
}

// bareUUID drops the prefix, which is MIG- in nvidia-smi for what CUDA reports like any GPU.
func bareUUID(name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(name), "gpu-"), "mig-")
}

func ordinal(name string) (int, bool) {
	n, err := strconv.ParseUint(strings.TrimPrefix(name, "cuda:"), 10, 16)
	return int(n), err == nil
}

func looksLikeDevice(name string) bool {
	_, isOrdinal := ordinal(name)
	uuid := bareUUID(name)
	return isOrdinal || uuid != "" && uuid[0] != '-' && strings.Trim(uuid, "0123456789abcdef-") == ""
}

func (p Properties) isNamed(name string) bool {
	if index, isOrdinal := ordinal(name); isOrdinal {
		return index == p.Index
	}
	return strings.EqualFold(name, "all") || looksLikeDevice(name) && strings.HasPrefix(bareUUID(p.UUID), bareUUID(name))
}
