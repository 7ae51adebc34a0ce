package devicetest

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"cudakit/internal/launch"
)

// Faulty wraps a backend in faults.
func Faulty(backend launch.Backend, faults Faults) launch.Backend {
	if faults.GPU {
		backend = pretendBackend{backend, faults}
	}
	if card, found := Cards()[faults.Card]; found {
		backend = cardBackend{backend, card, faults}
	}
	return faultyBackend{backend, faults, new(atomic.Int64)}
}

type faultyBackend struct {
	launch.Backend
	faults   Faults
	launches *atomic.Int64 // shared, as a device may be opened twice
}

func injected(code int, stage launch.Stage) *launch.Error {
	return &launch.Error{Code: code, Name: "cudaErrorInjected", Text: "injected by a test", Stage: stage, Doing: "testing"}
}

func (b faultyBackend) Devices() ([]launch.Properties, error) {
	if b.faults.ListHang {
		time.Sleep(time.Hour)
	}
	if b.faults.ListError != 0 {
		return nil, injected(b.faults.ListError, launch.AtCall)
	}
	devices, err := b.Backend.Devices()
	if err != nil || b.faults.Devices == 0 {
		return devices, err
	}
	devices = slices.Repeat(devices[:1], b.faults.Devices)
	for i := range devices {
		devices[i].Index = i
	}
	return devices, nil
}

func (b faultyBackend) Open(p launch.Properties) (launch.Device, error) {
	if b.faults.OpenError != 0 && p.Index == b.faults.Device {
		err := injected(b.faults.OpenError, launch.AtCall)
		err.Versions, err.Device = b.Versions(), p
		return nil, err
	}
	underlying := p
	if b.faults.Devices != 0 {
		underlying.Index = 0
	}
	device, err := b.Backend.Open(underlying)
	return &FaultyDevice{Device: device, faults: b.faults, properties: p, launches: b.launches, live: map[launch.Address]int64{}}, err
}

// FaultyDevice is what a Faulty backend opens. It also keeps account of memory.
type FaultyDevice struct {
	launch.Device
	faults     Faults
	properties launch.Properties
	launches   *atomic.Int64

	mutex sync.Mutex
	live  map[launch.Address]int64
}

// Properties implements launch.Device.
func (d *FaultyDevice) Properties() launch.Properties { return d.properties }

// LiveBytes is the memory that has been allocated and not freed.
func (d *FaultyDevice) LiveBytes() (total int64) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	for _, bytes := range d.live {
		total += bytes
	}
	return total
}

// FreeBytes implements launch.Device.
func (d *FaultyDevice) FreeBytes() (int64, error) {
	if d.faults.FreeBytes == 0 {
		return d.Device.FreeBytes()
	}
	return d.faults.FreeBytes - d.LiveBytes(), nil
}

// EnablePeer implements launch.Device.
func (d *FaultyDevice) EnablePeer(launch.Properties) (bool, error) {
	d.faults.BadCopies = d.faults.BadCopies || d.faults.BadPeer && d.properties.Index == d.faults.Device
	return true, nil
}

// Alloc implements launch.Device.
func (d *FaultyDevice) Alloc(memory launch.Memory, bytes int64) (launch.Address, error) {
	if d.faults.FreeBytes != 0 && d.LiveBytes()+bytes > d.faults.FreeBytes {
		return 0, injected(launch.CodeOutOfMemory, launch.AtCall)
	}
	address, err := d.Device.Alloc(memory, bytes)
	if err == nil {
		d.mutex.Lock()
		defer d.mutex.Unlock()
		d.live[address] = bytes
	}
	return address, err
}

// Free implements launch.Device.
func (d *FaultyDevice) Free(memory launch.Memory, address launch.Address) error {
	d.mutex.Lock()
	delete(d.live, address)
	d.mutex.Unlock()
	return d.Device.Free(memory, address)
}

// Run implements launch.Device.
func (d *FaultyDevice) Run(steps ...launch.Step) error {
	err := d.Device.Run(steps...)
	if d.faults.HideErrors {
		return nil
	}
	if last := len(steps) - 1; err == nil && d.faults.BadCopies && last >= 0 && steps[last].Kind == launch.CopyBytes {
		return d.Upload(steps[last].Dst, []byte(wrongValue))
	}
	i := slices.IndexFunc(steps, func(s launch.Step) bool {
		return s.Kernel != nil && s.Kernel.Kernel == d.faults.Kernel && (d.faults.Variant == "" || s.Kernel.Variant == d.faults.Variant)
	})
	if err != nil || i < 0 || d.faults.Kernel == "" || d.properties.Index != d.faults.Device {
		return err
	}
	if d.launches.Add(1) <= int64(d.faults.After) {
		return nil
	}
	switch {
	case d.faults.Hang:
		time.Sleep(time.Hour)
	case d.faults.Crash:
		os.Exit(99)
	case d.faults.RunError != 0:
		return injected(d.faults.RunError, launch.AtCompletion)
	case d.faults.Corrupt != nil:
		return d.corrupt(steps[i])
	}
	return nil
}

func (d *FaultyDevice) corrupt(step launch.Step) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	for _, arg := range slices.Backward(step.Args) {
		if len(arg) != 8 {
			continue
		}
		address := launch.Address(binary.LittleEndian.Uint64(arg))
		for base, bytes := range d.live {
			if address >= base && address < base.Offset(bytes) {
				return d.Upload(address, d.faults.Corrupt)
			}
		}
	}
	return fmt.Errorf("%s has no buffer to corrupt", step.Kernel.Instantiation)
}
