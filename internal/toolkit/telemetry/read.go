package telemetry

import (
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"cudakit/internal/result/record"
)

// Readings are those that a record keeps, and the error behind each that is unknown, by its JSON key.
type Readings struct {
	*record.NVML
	Errors map[string]error
}

// Read takes every reading once, which can take tens of milliseconds. What NVML refuses is nil, with
// the reason in Unknown. holdsContext says whether this process has a CUDA context on the device,
// so that it is not listed as another process.
func (d *Device) Read(holdsContext bool) Readings {
	r := reader{d, map[string]error{}}
	out := &record.NVML{Conditions: r.conditions(), Unknown: map[string]string{}}
	r.load(out)
	r.limits(out)
	r.memoryHealth(out)
	r.link(out)
	r.processes(out, holdsContext)
	for key, err := range r.errors {
		out.Unknown[key] = err.Error()
	}
	return Readings{out, r.errors}
}

// reader collects the errors of refused readings under their JSON keys.
type reader struct {
	*Device
	errors map[string]error
}

// known reports whether err is nil, and otherwise keeps it as the error of these readings.
func (r reader) known(err error, keys ...string) bool {
	if err != nil {
		for _, key := range keys {
			r.errors[key] = err
		}
	}
	return err == nil
}

// measure reads one sensor, and divides by the number of NVML's units in one of ours.
func (r reader) measure(key string, b bounds, symbol string, get func(nvml.Device) (uint32, nvml.Return), divisor float64) *float64 {
	if value, err := askWithin(r.Device, b, get, symbol); r.known(err, key) {
		return new(float64(value) / divisor)
	}
	return nil
}

func count[T int | uint64](r reader, key string, b bounds, symbol string, get func(nvml.Device) (T, nvml.Return)) *int64 {
	if value, err := askWithin(r.Device, b, get, symbol); r.known(err, key) {
		return new(int64(value))
	}
	return nil
}

// with fixes the argument of a getter that takes one.
func with[A any](get func(nvml.Device, A) (uint32, nvml.Return), argument A) func(nvml.Device) (uint32, nvml.Return) {
	return func(handle nvml.Device) (uint32, nvml.Return) { return get(handle, argument) }
}

func (r reader) conditions() record.Conditions {
	const clock = "nvmlDeviceGetClockInfo"
	return record.Conditions{
		TemperatureC:    r.measure("temperature_c", degrees, "nvmlDeviceGetTemperature", with(nvml.Device.GetTemperature, nvml.TEMPERATURE_GPU), 1),
		PowerW:          r.power(),
		SMClockMHz:      r.measure("sm_clock_mhz", megahertz, clock, with(nvml.Device.GetClockInfo, nvml.CLOCK_SM), 1),
		MemoryClockMHz:  r.measure("memory_clock_mhz", megahertz, clock, with(nvml.Device.GetClockInfo, nvml.CLOCK_MEM), 1),
		ThrottleReasons: r.throttleReasons(),
	}
}

// power prefers the field for this instant. On most cards from Ampere on the older call averages the
// last second, in which a short run hardly shows.
func (r reader) power() *float64 {
	if value, err := r.field(milliwatts, nvml.FI_DEV_POWER_INSTANT, 0); err == nil {
		return new(float64(value) / 1000)
	}
	return r.measure("power_w", milliwatts, "nvmlDeviceGetPowerUsage", nvml.Device.GetPowerUsage, 1000)
}

func (r reader) throttleReasons() []string {
	mask, err := ask(r.Device, r.board, nvml.Device.GetCurrentClocksEventReasons, "nvmlDeviceGetCurrentClocksEventReasons")
	if err != nil { // drivers before 535 have only the older name
		if older, olderErr := ask(r.Device, r.board, nvml.Device.GetCurrentClocksThrottleReasons,
			"nvmlDeviceGetCurrentClocksThrottleReasons"); olderErr == nil {
			mask, err = older, nil
		}
	}
	mask, err = within(reasonBits, mask, err)
	if !r.known(err, "throttle_reasons") {
		return nil
	}
	reasons := []string{}
	for _, reason := range []struct {
		bit  uint64
		name string
	}{
		{nvml.ClocksEventReasonApplicationsClocksSetting, record.ThrottleAppClocks},
		{nvml.ClocksEventReasonSwPowerCap, record.ThrottlePowerCap},
		{nvml.ClocksThrottleReasonHwSlowdown, record.ThrottleHardware},
		{nvml.ClocksEventReasonSyncBoost, record.ThrottleSyncBoost},
		{nvml.ClocksEventReasonSwThermalSlowdown, record.ThrottleThermal},
		{nvml.ClocksThrottleReasonHwThermalSlowdown, record.ThrottleHardwareThermal},
		{nvml.ClocksThrottleReasonHwPowerBrakeSlowdown, record.ThrottlePowerBrake},
		{nvml.ClocksEventReasonDisplayClockSetting, record.ThrottleDisplayClocks},
		{nvml.ClocksEventReasonBoardLimit, record.ThrottleBoardLimit},
		{nvml.ClocksEventReasonReliability, record.ThrottleReliability},
		{^uint64(2*nvml.ClocksEventReasonReliability - 1), record.ThrottleOther},
	} {
		if mask&reason.bit != 0 {
			reasons = append(reasons, reason.name)
		}
	}
	return reasons
}

func (r reader) load(out *record.NVML) {
	busy, err := ask(r.Device, r.own, nvml.Device.GetUtilizationRates, "nvmlDeviceGetUtilizationRates")
	_, err = within(percentage, max(busy.Gpu, busy.Memory), err)
	if r.known(err, "utilization_percent", "memory_utilization_percent") {
		out.UtilizationPercent, out.MemoryUtilizationPercent = new(float64(busy.Gpu)), new(float64(busy.Memory))
	}
	if used, err := r.memoryUsed(); r.known(err, "memory_used_bytes") {
		out.MemoryUsedBytes = new(int64(used))
	}
}

// memoryUsed prefers the second version. The first counts the driver's own reservation as used, which
// nvidia-smi does not.
func (r reader) memoryUsed() (uint64, error) {
	if memory, err := ask(r.Device, r.own, nvml.Device.GetMemoryInfo_v2, "nvmlDeviceGetMemoryInfo_v2"); err == nil {
		return within(memoryBytes, memory.Used, nil)
	}
	memory, err := ask(r.Device, r.own, nvml.Device.GetMemoryInfo, "nvmlDeviceGetMemoryInfo")
	return within(memoryBytes, memory.Used, err)
}

func (r reader) limits(out *record.NVML) {
	const clock = "nvmlDeviceGetMaxClockInfo"
	out.PowerLimitW = r.measure("power_limit_w", powerLimit, "nvmlDeviceGetEnforcedPowerLimit", nvml.Device.GetEnforcedPowerLimit, 1000)
	out.MaxSMClockMHz = r.measure("max_sm_clock_mhz", megahertz, clock, with(nvml.Device.GetMaxClockInfo, nvml.CLOCK_SM), 1)
	out.MaxMemoryClockMHz = r.measure("max_memory_clock_mhz", megahertz, clock, with(nvml.Device.GetMaxClockInfo, nvml.CLOCK_MEM), 1)
}

func (r reader) memoryHealth(out *record.NVML) {
	enabled, err := ask(r.Device, r.board, func(handle nvml.Device) (bool, nvml.Return) {
		current, _, code := handle.GetEccMode()
		return current == nvml.FEATURE_ENABLED, code
	}, "nvmlDeviceGetEccMode")
	if r.known(err, "ecc_enabled") {
		out.ECCEnabled = &enabled
	}

	eccErrors := func(key string, kind nvml.MemoryErrorType) *int64 {
		return count(r, key, counter64, "nvmlDeviceGetTotalEccErrors", func(handle nvml.Device) (uint64, nvml.Return) {
			return handle.GetTotalEccErrors(kind, nvml.VOLATILE_ECC)
		})
	}
	out.ECCCorrected = eccErrors("ecc_corrected", nvml.MEMORY_ERROR_TYPE_CORRECTED)
	out.ECCUncorrected = eccErrors("ecc_uncorrected", nvml.MEMORY_ERROR_TYPE_UNCORRECTED)

	type remapping struct{ pending, failed bool }
	rows, err := ask(r.Device, r.board, func(handle nvml.Device) (remapping, nvml.Return) {
		_, _, pending, failed, code := handle.GetRemappedRows()
		return remapping{pending, failed}, code
	}, "nvmlDeviceGetRemappedRows")
	if r.known(err, "row_remap_pending", "row_remap_failed") {
		out.RowRemapPending, out.RowRemapFailed = &rows.pending, &rows.failed
	}
	r.retiredPages(out)
}

func (r reader) retiredPages(out *record.NVML) {
	out.RetiredPages = count(r, "retired_pages", counter32, "nvmlDeviceGetRetiredPages", func(handle nvml.Device) (int, nvml.Return) {
		worn, code := handle.GetRetiredPages(nvml.PAGE_RETIREMENT_CAUSE_MULTIPLE_SINGLE_BIT_ECC_ERRORS)
		if code != nvml.SUCCESS {
			return 0, code
		}
		broken, code := handle.GetRetiredPages(nvml.PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR)
		return len(worn) + len(broken), code
	})
	pending, err := ask(r.Device, r.board, nvml.Device.GetRetiredPagesPendingStatus, "nvmlDeviceGetRetiredPagesPendingStatus")
	if r.known(err, "page_retirement_pending") {
		out.PageRetirementPending = new(pending == nvml.FEATURE_ENABLED)
	}
}

func (r reader) link(out *record.NVML) {
	out.PCIeGeneration = count(r, "pcie_generation", generation, "nvmlDeviceGetCurrPcieLinkGeneration", nvml.Device.GetCurrPcieLinkGeneration)
	out.PCIeMaxGeneration = count(r, "pcie_max_generation", generation, "nvmlDeviceGetMaxPcieLinkGeneration", nvml.Device.GetMaxPcieLinkGeneration)
	out.PCIeWidth = count(r, "pcie_width", lanes, "nvmlDeviceGetCurrPcieLinkWidth", nvml.Device.GetCurrPcieLinkWidth)
	out.PCIeMaxWidth = count(r, "pcie_max_width", lanes, "nvmlDeviceGetMaxPcieLinkWidth", nvml.Device.GetMaxPcieLinkWidth)
}

// PCIeWidth returns the lanes that the link has at this moment. An idle link may have fewer.
func (d *Device) PCIeWidth() (int64, error) {
	width, err := askWithin(d, lanes, nvml.Device.GetCurrPcieLinkWidth, "nvmlDeviceGetCurrPcieLinkWidth")
	return int64(width), err
}
