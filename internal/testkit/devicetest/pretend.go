package devicetest

import (
	"cmp"
	"slices"

	"cudakit/internal/launch"
)

// pretendBackend is the CPU executor passed off as a small GPU.
type pretendBackend struct {
	launch.Backend
	faults Faults
}

func (pretendBackend) Name() string { return launch.CUDAName }

func (pretendBackend) Build() (launch.Version, []string) { return 13000, []string{"sm_80"} }

func (b pretendBackend) Versions() launch.Versions {
	runtime, architectures := b.Build()
	return launch.Versions{Driver: runtime, Runtime: runtime, Architectures: architectures}
}

func (b pretendBackend) Devices() ([]launch.Properties, error) {
	// However many SMs it claims, it holds 2,048 threads, which keeps a full wave quick.
	sms := int64(cmp.Or(b.faults.SMs, 1))
	p := launch.Properties{
		GPU: true, Name: "Pretend GPU", UUID: "GPU-" + pretendUUID, Major: 9,
		SMs: sms, MaxThreadsPerSM: 2048 / sms,
		MemoryBytes: 1 << 30, L2Bytes: 64 << 10, PeakGBPerS: float64(b.faults.PeakGBPerS),
		SMClockMHz: float64(b.faults.SMClockMHz),
	}
	if b.faults.MIG {
		p.Name += " MIG 1g.10gb"
	}
	return []launch.Properties{p}, nil
}

func (b pretendBackend) Open(p launch.Properties) (launch.Device, error) {
	p.GPU = false // so that the CPU executor counts the host's memory
	device, err := b.Backend.Open(p)
	return pretendDevice{device}, err
}

type pretendDevice struct{ launch.Device }

func (pretendDevice) Resources(*launch.Kernel, launch.Geometry) (launch.Resources, error) {
	return launch.Resources{MaxThreads: launch.MaxBlockThreads, BlocksPerSM: 1, LimitedBy: "threads"}, nil
}

// Run passes over the kernels that only a GPU can run.
func (d pretendDevice) Run(steps ...launch.Step) error {
	return d.Device.Run(slices.DeleteFunc(slices.Clone(steps), func(s launch.Step) bool { return s.Kernel != nil && s.Kernel.Needs != "" })...)
}
