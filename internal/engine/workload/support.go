package workload

import (
	"encoding/binary"
	"fmt"
	"slices"

	"cudakit/internal/base/dtype"
	"cudakit/internal/launch"
)

// This file launches csrc/kernels/support.cuh.

const supportBlock = 256

// AnyArray is the struct of that name in csrc/kernels/any_array.cuh.
type AnyArray struct {
	Data       launch.Address
	Kind, Size int32
}

// IsSignedInteger reports whether t is an integer type that has negative values.
func IsSignedInteger(t dtype.Type) bool {
	return t == dtype.I8 || t == dtype.I16 || t == dtype.I32 || t == dtype.I64
}

// AnyArrayAt describes an array on the device to a kernel that takes any type.
func AnyArrayAt(address launch.Address, t dtype.Type) AnyArray {
	floats := []dtype.Type{dtype.F64, dtype.F32, dtype.F16, dtype.BF16, dtype.F8E4M3, dtype.F8E5M2}
	kind := 1 + slices.Index(floats, t) // and so 0 for an unsigned integer
	if IsSignedInteger(t) {
		kind = 1 + len(floats)
	}
	return AnyArray{address, int32(kind), int32(t.Size())}
}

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
			masked := map[bool]int64{true: 1}[content.Masked]
			return launch.Launch(fill, launch.Covering(b.Count(), supportBlock),
				address, b.Count(), content.key(), content.Low, content.High-content.Low, content.Step, masked), true
		}
		if fill := w.Device.Table().Find(launch.Key{Kernel: "support", Variant: "fill-random-integers"}); !b.Type.IsFloat() && content.High < 1<<62 {
			return launch.Launch(fill, launch.Covering(b.Count(), supportBlock),
				AnyArrayAt(address, b.Type), b.Count(), content.key(), content.Low, content.High-content.Low), true
		}
	case Snapshot:
		return launch.Copy(address, content.Address, b.Bytes()), content.Device == w.Device
	}
	return launch.Step{}, false
}

// RunSupport launches one of the support kernels over that many elements, or with 0 on one thread.
func (w *Workspace) RunSupport(name string, count int64, args ...any) error {
	kernel, err := w.Device.Table().Get(launch.Key{Kernel: "support", Variant: name})
	if err != nil {
		return err
	}
	// Each thread takes many elements, since it ends with atomics on the totals. The CPU executor
	// gets one thread, which reads memory in order and needs none.
	geometry := launch.Covering(1, 1)
	if p := w.Device.Properties(); w.Device.Table().OnGPU() && count > 0 {
		geometry = launch.Covering(min(launch.CeilDiv(count, 4), p.SMs*p.MaxThreadsPerSM), supportBlock)
	}
	return w.Device.Run(launch.Launch(kernel, geometry, args...))
}

// Reduce is RunSupport for a kernel whose last parameter points to totals that start as zeros. It
// decodes them into the value that totals points to.
func (w *Workspace) Reduce(totals any, name string, count int64, args ...any) (err error) {
	const mostBytes = 256
	if w.totals == 0 {
		w.totals, err = w.Alloc(launch.DeviceMemory, mostBytes)
		if err != nil {
			return err
		}
	}
	raw := make([]byte, binary.Size(totals))
	if err := w.Device.Upload(w.totals, raw); err != nil {
		return err
	}
	if err := w.RunSupport(name, count, append(args, w.totals)...); err != nil {
		return err
	}
	if err := w.Device.Download(raw, w.totals); err != nil {
		return err
	}
	_, err = binary.Decode(raw, binary.LittleEndian, totals)
	return err
}

// CountFilled counts the elements of a device array in which every byte is value.
func (w *Workspace) CountFilled(address launch.Address, t dtype.Type, count int64, value Filled) (total int64, err error) {
	err = w.Reduce(&total, fmt.Sprint("count-filled-", t.Size()), count, address, count, value)
	return total, err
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
