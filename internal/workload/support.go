package workload

import (
	"encoding/binary"
	"fmt"

	"cudakit/internal/dtype"
	"cudakit/internal/launch"
)

// This file launches csrc/kernels/support.cuh.

const supportBlock = 256

// fillStep returns the step that makes a buffer's Content on the device, if there is one.
func (w *Workspace) fillStep(b Buffer, address launch.Address) (launch.Step, bool) {
	if b.Memory != launch.DeviceMemory {
		return launch.Step{}, false
	}
	switch content := b.content().(type) {
	case Filled:
		return launch.Fill(address, byte(content), b.Bytes()), true
	case Random:
		if fill := w.Device.Table().Find(launch.Key{Kernel: "support", Variant: "fill-random", DType: b.Type.String()}); fill != nil {
			return launch.Launch(fill, launch.Covering(b.Count(), supportBlock),
				address, b.Count(), content.key(), content.Low, content.High-content.Low), true
		}
	case Snapshot:
		return launch.Copy(address, content.Address, b.Bytes()), true
	}
	return launch.Step{}, false
}

func (w *Workspace) runSupport(name string, t dtype.Type, count int64, args ...any) error {
	kernel, err := w.Device.Table().Get(launch.Key{Kernel: "support", Variant: fmt.Sprint(name, "-", t.Size())})
	if err != nil {
		return err
	}
	return w.Device.Run(launch.Launch(kernel, launch.Covering(count, supportBlock), args...))
}

// CountFilled counts the elements of a device array in which every byte is value.
func (w *Workspace) CountFilled(address launch.Address, t dtype.Type, count int64, value Filled) (total int64, err error) {
	var raw [8]byte
	if w.tally == 0 {
		if w.tally, err = w.Alloc(launch.DeviceMemory, int64(len(raw))); err != nil {
			return 0, err
		}
	}
	if err := w.Device.Upload(w.tally, raw[:]); err != nil {
		return 0, err
	}
	if err := w.runSupport("count-filled", t, count, address, count, value, w.tally); err != nil {
		return 0, err
	}
	err = w.Device.Download(raw[:], w.tally)
	return int64(binary.LittleEndian.Uint64(raw[:])), err
}

// MarkChanges sets a byte of marks for each element of a buffer that differs from before.
func (w *Workspace) MarkChanges(b Buffer, before Snapshot, marks launch.Address) error {
	return w.runSupport("mark-changes", b.Type, b.Count(), before.Address, w.Address(b), b.Count(), marks)
}

// Snapshot is an array in device memory, as a Content.
type Snapshot struct {
	Device  launch.Device
	Address launch.Address
}

// ReadAs implements Content. It does not convert: t must be the array's own type.
func (s Snapshot) ReadAs(t dtype.Type, first int64, raw []byte) error {
	return s.Device.Download(raw, s.Address.Offset(first*int64(t.Size())))
}

// Current returns a view of what a buffer holds.
func (w *Workspace) Current(b Buffer) Snapshot { return Snapshot{w.Device, w.Address(b)} }

// Keep copies what a buffer holds now. Release takes the copy's address.
func (w *Workspace) Keep(b Buffer) (Snapshot, error) {
	address, err := w.Alloc(launch.DeviceMemory, b.Bytes())
	if err != nil {
		return Snapshot{}, err
	}
	return Snapshot{w.Device, address}, w.Device.Run(launch.Copy(address, w.Address(b), b.Bytes()))
}
