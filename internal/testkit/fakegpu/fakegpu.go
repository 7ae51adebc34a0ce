// Package fakegpu makes the CPU executor pass for a GPU on which Go functions play the kernels
// of a cubin, so that everything between a user's flags and the verdict is tested without one.
//
// A launch takes the time that its player sets, or else the value of the variable fake_us in the
// compiled file, or else DefaultMicroseconds. So `__device__ float fake_us = 50 * STAGES;` makes a
// macro or an edit change the time.
package fakegpu

import (
	"encoding/binary"
	"slices"

	"cudakit/internal/base/dtype"
	"cudakit/internal/launch"
)

// The times of a played launch that sets none, and of any step that is not played.
const (
	DefaultMicroseconds = 1000
	FloorMicroseconds   = 1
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
	return &device{Device: native, properties: p, kernels: b.kernels}, err
}

type device struct {
	launch.Device
	properties launch.Properties
	kernels    Kernels
	// loaded is indexed by a handle less 1. No real kernel has such a handle, as no pointer is so small.
	loaded   []playedKernel
	heapUsed int64
}

type playedKernel struct {
	play   func(*Launch)
	module *module
}

func (d *device) Properties() launch.Properties { return d.properties }

// heapBytes is the size of the heap from which played kernels allocate.
const heapBytes = 8 << 20

func (d *device) HeapBytes() (free, size int64, err error) {
	return heapBytes - d.heapUsed, heapBytes, nil
}

func (d *device) isPlayed(step launch.Step) bool {
	return step.Kernel != nil && step.Kernel.Handle > 0 && step.Kernel.Handle <= launch.Handle(len(d.loaded))
}

func (d *device) Resources(*launch.Kernel, launch.Geometry) (launch.Resources, error) {
	return launch.Resources{Registers: 32, MaxThreads: launch.MaxBlockThreads, BlocksPerSM: 8, Occupancy: 1, LimitedBy: "threads"}, nil
}

func (d *device) Run(steps ...launch.Step) error {
	_, err := d.runAndTime(steps)
	return err
}

func (d *device) runAndTime(steps []launch.Step) (microseconds float64, err error) {
	for _, step := range steps {
		l := &Launch{Step: step, Microseconds: FloorMicroseconds, device: d.Device}
		if d.isPlayed(step) {
			kernel := d.loaded[step.Kernel.Handle-1]
			l.module, l.Microseconds = kernel.module, kernel.module.microseconds()
			kernel.play(l)
		} else {
			l.Err = d.Device.Run(step)
		}
		if l.Err != nil {
			return 0, l.Err
		}
		microseconds += l.Microseconds
	}
	return microseconds, nil
}

// NewSampler leaves the built-in kernels to the host's clock, except the empty one.
func (d *device) NewSampler(setup, timed []launch.Step, timer launch.Timer) (launch.Sampler, error) {
	isEmpty := func(step launch.Step) bool { return step.Kernel != nil && step.Kernel.Variant == "empty" }
	if slices.ContainsFunc(timed, d.isPlayed) || slices.ContainsFunc(timed, isEmpty) {
		return sampler{d, setup, timed}, nil
	}
	return d.Device.NewSampler(setup, timed, timer)
}

type sampler struct {
	device       *device
	setup, timed []launch.Step
}

func (sampler) Close() {}

func (s sampler) Sample() (launch.Timing, error) {
	if err := s.device.Run(s.setup...); err != nil {
		return launch.Timing{}, err
	}
	microseconds, err := s.device.runAndTime(s.timed)
	return launch.Timing{Microseconds: microseconds}, err
}

// Launch is what a played kernel is given. Parameters are named by position.
type Launch struct {
	launch.Step
	// Err is the launch's outcome.
	Err error
	// Microseconds is the time that the launch takes. The player may change it.
	Microseconds float64

	device launch.Device
	module *module
}

// Variable returns the value of a variable of the compiled file, or 0 if the file has none of that name.
func (l *Launch) Variable(symbol string, t dtype.Type) float64 {
	raw := make([]byte, t.Size())
	if address, exists := l.module.variables[symbol]; exists {
		l.keep(l.device.Download(raw, address))
	}
	return t.Value(raw)
}

// SetVariable stores a value in a variable of the compiled file.
func (l *Launch) SetVariable(symbol string, t dtype.Type, value float64) {
	address, err := l.module.Variable(symbol)
	l.keep(err)
	if err == nil {
		l.store(address, t, value)
	}
}

// Malloc takes bytes from the device's heap, and reports whether there was room.
func (l *Launch) Malloc(bytes int64) bool {
	d := l.module.device
	if d.heapUsed+bytes > heapBytes {
		return false
	}
	d.heapUsed += bytes
	return true
}

// Free gives back what Malloc took.
func (l *Launch) Free(bytes int64) { l.module.device.heapUsed -= bytes }

func (l *Launch) keep(err error) {
	if err != nil {
		l.Err = err
	}
}

// Number returns a scalar parameter.
func (l *Launch) Number(param int, t dtype.Type) float64 { return t.Value(l.Args[param]) }

func (l *Launch) address(param int, t dtype.Type, index int) launch.Address {
	return launch.Address(binary.LittleEndian.Uint64(l.Args[param])).Offset(int64(index * t.Size()))
}

// Read returns the first elements behind a pointer.
func (l *Launch) Read(param int, t dtype.Type, count int) []float64 {
	raw, values := make([]byte, count*t.Size()), make([]float64, count)
	l.keep(l.device.Download(raw, l.address(param, t, 0)))
	t.Decode(values, raw)
	return values
}

// Write stores values behind a pointer, from an index that may be outside its buffer.
func (l *Launch) Write(param int, t dtype.Type, first int, values ...float64) {
	l.store(l.address(param, t, first), t, values...)
}

func (l *Launch) store(address launch.Address, t dtype.Type, values ...float64) {
	raw := make([]byte, len(values)*t.Size())
	t.Encode(raw, values)
	l.keep(l.device.Upload(address, raw))
}
