// Package fakegpu makes the CPU executor pass for a GPU on which Go functions play the kernels
// of a cubin, so that everything between a user's flags and the verdict is tested without one.
package fakegpu

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/base/dtype"
	"cudakit/internal/launch"
)

// Kernels are the functions that play kernels, each under a part of its symbol.
type Kernels map[string]func(*Launch)

// Backend returns the pretended GPU.
func Backend(kernels Kernels) launch.Backend { return backend{launch.CPU(), kernels} }

type backend struct {
	launch.Backend
	kernels Kernels
}

func (b backend) Devices() ([]launch.Properties, error) {
	devices, err := b.Backend.Devices()
	devices = slices.Clone(devices)
	for i := range devices {
		devices[i].GPU, devices[i].Major, devices[i].MaxSharedBytesPerBlock = true, 9, 48<<10
	}
	return devices, err
}

func (b backend) Open(p launch.Properties) (launch.Device, error) {
	cpu := p
	cpu.GPU = false
	native, err := b.Backend.Open(cpu)
	return &device{native, p, b.kernels, map[launch.Handle]func(*Launch){}, map[string]launch.Address{}}, err
}

type device struct {
	launch.Device
	properties launch.Properties
	kernels    Kernels
	loaded     map[launch.Handle]func(*Launch)
	variables  map[string]launch.Address
}

func (d *device) Properties() launch.Properties { return d.properties }

func (d *device) Load(string) (launch.Module, error) { return d, nil }
func (d *device) Unload() error                      { return nil }

// Kernel returns a handle that no real kernel has, as no pointer is so small.
func (d *device) Kernel(symbol string) (launch.Handle, error) {
	for name, play := range d.kernels {
		if strings.Contains(symbol, name) {
			handle := launch.Handle(len(d.loaded) + 1)
			d.loaded[handle] = play
			return handle, nil
		}
	}
	return 0, fmt.Errorf("nothing plays %s", symbol)
}

func (d *device) Variable(symbol string) (address launch.Address, err error) {
	if d.variables[symbol] == 0 {
		d.variables[symbol], err = d.Alloc(launch.DeviceMemory, 64<<10)
	}
	return d.variables[symbol], err
}

// player returns the function that plays a step, or nil.
func (d *device) player(step launch.Step) func(*Launch) {
	if step.Kernel == nil {
		return nil
	}
	return d.loaded[step.Kernel.Handle]
}

func (d *device) Resources(*launch.Kernel, launch.Geometry) (launch.Resources, error) {
	return launch.Resources{Registers: 32, MaxThreads: launch.MaxBlockThreads, BlocksPerSM: 8, Occupancy: 1, LimitedBy: "threads"}, nil
}

func (d *device) Run(steps ...launch.Step) error {
	for _, step := range steps {
		l := &Launch{Step: step, device: d.Device}
		if play := d.player(step); play != nil {
			play(l)
		} else {
			l.Err = d.Device.Run(step)
		}
		if l.Err != nil {
			return l.Err
		}
	}
	return nil
}

// NewSampler times an empty kernel in place of each that is played.
func (d *device) NewSampler(setup, timed []launch.Step, timer launch.Timer) (launch.Sampler, error) {
	timed = slices.Clone(timed)
	for i, step := range timed {
		if d.player(step) != nil {
			timed[i] = launch.Launch(d.Table().Find(launch.Key{Kernel: "support", Variant: "empty"}), launch.Covering(1, 1))
		}
	}
	return d.Device.NewSampler(setup, timed, timer)
}

// Launch is what a played kernel is given. Parameters are named by position.
type Launch struct {
	launch.Step
	// Err is the launch's outcome.
	Err    error
	device launch.Device
}

// Number returns a scalar parameter.
func (l *Launch) Number(param int, t dtype.Type) float64 { return t.Value(l.Args[param]) }

func (l *Launch) address(param int, t dtype.Type, index int) launch.Address {
	return launch.Address(binary.LittleEndian.Uint64(l.Args[param])).Offset(int64(index * t.Size()))
}

// Read returns the first elements behind a pointer.
func (l *Launch) Read(param int, t dtype.Type, count int) []float64 {
	raw, values := make([]byte, count*t.Size()), make([]float64, count)
	if err := l.device.Download(raw, l.address(param, t, 0)); err != nil {
		l.Err = err
	}
	t.Decode(values, raw)
	return values
}

// Write stores values behind a pointer, from an index that may be outside its buffer.
func (l *Launch) Write(param int, t dtype.Type, first int, values ...float64) {
	raw := make([]byte, len(values)*t.Size())
	t.Encode(raw, values)
	if err := l.device.Upload(l.address(param, t, first), raw); err != nil {
		l.Err = err
	}
}
