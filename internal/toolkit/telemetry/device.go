package telemetry

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// Device is one GPU, or one MIG instance of a GPU.
type Device struct {
	monitor *Monitor
	// own answers for memory and processes, and board for sensors. They differ only under MIG.
	own, board nvml.Device
	fault      atomic.Pointer[error] // once set, NVML is not asked about this device again
}

// Device finds a GPU by the UUID that CUDA gives; the two libraries number GPUs differently.
// It is never nil: if there is no such GPU, Err says why and every reading is unknown.
func (m *Monitor) Device(uuid string) *Device {
	d := &Device{monitor: m}
	if err := d.find(uuid); err != nil {
		d.fault.Store(&err)
	}
	return d
}

func (d *Device) find(uuid string) error {
	m := d.monitor
	if err := m.Err(); err != nil {
		return err
	}
	// CUDA gives 16 bytes, which don't say whether they name a GPU or a MIG instance.
	bare := strings.TrimPrefix(strings.TrimPrefix(uuid, "GPU-"), "MIG-")
	var err error
	for _, prefix := range []string{"GPU-", "MIG-"} {
		d.own, err = query(m, func() (nvml.Device, nvml.Return) { return m.library.DeviceGetHandleByUUID(prefix + bare) },
			"nvmlDeviceGetHandleByUUID")
		if refusedWith(err, nvml.ERROR_NOT_FOUND, nvml.ERROR_INVALID_ARGUMENT) {
			err = refusal(nvml.ERROR_NOT_FOUND)
			continue
		}
		d.board = d.own
		if err == nil && prefix == "MIG-" {
			if parent, err := query(m, d.own.GetDeviceHandleFromMigDeviceHandle, "nvmlDeviceGetDeviceHandleFromMigDeviceHandle"); err == nil {
				d.board = parent
			}
		}
		break
	}
	if err != nil {
		return fmt.Errorf("NVML cannot open %s: %w", uuid, err)
	}
	return nil
}

// Err says why the device cannot be read at all, as a failure.Machine, or is nil. It does not ask
// NVML: a GPU that is lost after it was found shows here once a reading has met the loss.
func (d *Device) Err() error {
	if fault := d.fault.Load(); fault != nil {
		return *fault
	}
	return nil
}

// EnergyJ returns the joules used since the driver was loaded. It moves about ten times a second.
func (d *Device) EnergyJ() (float64, error) {
	millijoules, err := askWithin(d, counter64, nvml.Device.GetTotalEnergyConsumption, "nvmlDeviceGetTotalEnergyConsumption")
	if err != nil {
		return 0, fmt.Errorf("the energy counter cannot be read: %w", err)
	}
	return float64(millijoules) / 1000, nil
}

// ask puts one question to a handle of d, and remembers an answer that means the GPU is gone.
func ask[T any](d *Device, handle nvml.Device, get func(nvml.Device) (T, nvml.Return), symbols ...string) (T, error) {
	if err := d.Err(); err != nil {
		var none T
		return none, err
	}
	value, err := query(d.monitor, func() (T, nvml.Return) { return get(handle) }, symbols...)
	if refusedWith(err, nvml.ERROR_GPU_IS_LOST, nvml.ERROR_RESET_REQUIRED) {
		d.fault.CompareAndSwap(nil, &err)
	}
	return value, err
}

// askWithin asks the board for a number, and refuses one that is out of bounds.
func askWithin[T int | uint32 | uint64](d *Device, b bounds, get func(nvml.Device) (T, nvml.Return), symbol string) (T, error) {
	value, err := ask(d, d.board, get, symbol)
	return within(b, value, err)
}

// field reads one of NVML's numbered fields. The scope of an NVLink counter is its link.
func (d *Device) field(b bounds, id uint32, scope int) (uint64, error) {
	return askWithin(d, b, func(handle nvml.Device) (uint64, nvml.Return) {
		fields := []nvml.FieldValue{{FieldId: id, ScopeId: uint32(scope)}}
		code := handle.GetFieldValues(fields)
		code = cmp.Or(code, nvml.Return(fields[0].NvmlReturn))
		switch nvml.ValueType(fields[0].ValueType) {
		case nvml.VALUE_TYPE_UNSIGNED_INT:
			return uint64(binary.NativeEndian.Uint32(fields[0].Value[:])), code
		case nvml.VALUE_TYPE_UNSIGNED_LONG, nvml.VALUE_TYPE_UNSIGNED_LONG_LONG:
			return binary.NativeEndian.Uint64(fields[0].Value[:]), code
		}
		return 0, cmp.Or(code, nvml.ERROR_NOT_SUPPORTED)
	}, "nvmlDeviceGetFieldValues")
}
