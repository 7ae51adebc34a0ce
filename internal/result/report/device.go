package report

import (
	"cmp"
	"slices"
	"strings"

	"cudakit/internal/base/quantity"
	"cudakit/internal/result/record"
)

// property is one thing known about a device. Text and value are empty when it is unknown.
type property struct {
	name  string
	key   string // in JSON, and in NVML.Unknown
	text  string // for people
	value string // for programs
}

func describe[T any](name, key string, value *T, format func(T) string) property {
	return property{name, key, ifKnown(value, format), ifKnown(value, verbatim)}
}

func measure(name, key string, value *float64, unit string) property {
	return property{name, key, around("", ifKnown(value, reading), unit), ifKnown(value, exact)}
}

// nilIfZero treats the zero of a field that cannot be nil as unknown.
func nilIfZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func yesNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

// listed tells a list that is unknown from one that is empty.
func listed[T any](name, key string, items []T, format func(T) string) property {
	if items == nil {
		return property{name: name, key: key}
	}
	text := cmp.Or(strings.Join(mapped(items, format), ", "), "none")
	return property{name, key, text, text}
}

func deviceProperties(d record.Device) []property {
	return []property{
		describe("UUID", "uuid", d.UUID, verbatim),
		describe("compute capability", "compute_capability", d.ComputeCapability, verbatim),
		describe("SMs", "sms", nilIfZero(d.SMs), verbatim),
		describe("memory", "memory_bytes", nilIfZero(d.MemoryBytes), quantity.FormatBytes),
		describe("L2 cache", "l2_bytes", nilIfZero(d.L2Bytes), quantity.FormatBytes),
		measure("peak bandwidth", "peak_gb_per_s", d.PeakGBPerS, " GB/s"),
		describe("driver", "driver", d.Driver, verbatim),
		describe("driver's CUDA", "cuda_driver", d.CUDADriver, verbatim),
		describe("CUDA runtime", "cuda_runtime", d.CUDARuntime, verbatim),
	}
}

func conditionReadings(c record.Conditions) []property {
	return []property{
		measure("temperature", "temperature_c", c.TemperatureC, " °C"),
		measure("power", "power_w", c.PowerW, " W"),
		measure("SM clock", "sm_clock_mhz", c.SMClockMHz, " MHz"),
		measure("memory clock", "memory_clock_mhz", c.MemoryClockMHz, " MHz"),
		listed("throttle reasons", "throttle_reasons", c.ThrottleReasons, verbatim),
	}
}

func nvmlReadings(n record.NVML) []property {
	process := func(p record.Process) string {
		return joined(" ", "pid "+verbatim(p.PID), p.Name, around("(", ifKnown(p.MemoryBytes, quantity.FormatBytes), ")"))
	}
	return append(conditionReadings(n.Conditions),
		measure("power limit", "power_limit_w", n.PowerLimitW, " W"),
		measure("max SM clock", "max_sm_clock_mhz", n.MaxSMClockMHz, " MHz"),
		measure("max memory clock", "max_memory_clock_mhz", n.MaxMemoryClockMHz, " MHz"),
		measure("utilisation", "utilization_percent", n.UtilizationPercent, "%"),
		measure("memory utilisation", "memory_utilization_percent", n.MemoryUtilizationPercent, "%"),
		describe("memory used", "memory_used_bytes", n.MemoryUsedBytes, quantity.FormatBytes),
		describe("ECC enabled", "ecc_enabled", n.ECCEnabled, yesNo),
		describe("ECC corrected", "ecc_corrected", n.ECCCorrected, thousands),
		describe("ECC uncorrected", "ecc_uncorrected", n.ECCUncorrected, thousands),
		describe("row remap pending", "row_remap_pending", n.RowRemapPending, yesNo),
		describe("row remap failed", "row_remap_failed", n.RowRemapFailed, yesNo),
		describe("retired pages", "retired_pages", n.RetiredPages, thousands),
		describe("retirement pending", "page_retirement_pending", n.PageRetirementPending, yesNo),
		describe("PCIe generation", "pcie_generation", n.PCIeGeneration, verbatim),
		describe("PCIe max generation", "pcie_max_generation", n.PCIeMaxGeneration, verbatim),
		describe("PCIe width", "pcie_width", n.PCIeWidth, verbatim),
		describe("PCIe max width", "pcie_max_width", n.PCIeMaxWidth, verbatim),
		listed("other processes", "other_processes", n.OtherProcesses, process),
		listed("graphics processes", "graphics_processes", n.GraphicsProcesses, process),
	)
}

// shownReadings leaves out the way of repairing memory that the card does not use.
func shownReadings(n record.NVML) []property {
	unused := []string{"retired_pages", "page_retirement_pending"}
	if n.PageRetirementPending != nil {
		unused = []string{"row_remap_pending", "row_remap_failed"}
	}
	return filtered(nvmlReadings(n), func(p property) bool { return p.text != "" || !slices.Contains(unused, p.key) })
}

func (d *document) info(r *record.Record) {
	if len(r.Devices) == 0 {
		d.add(findingBlock, caution, "No device was found.")
	}
	for _, device := range r.Devices {
		d.add(headingBlock, plain, joined(": ", deviceName(r, device.Index), device.Name))
		var f facts
		if r.Backend == record.BackendCPU {
			f.add("cores", ifKnown(nilIfZero(device.SMs), verbatim))
			f.add("memory", ifKnown(nilIfZero(device.MemoryBytes), quantity.FormatBytes))
			f.add("L2 cache", ifKnown(nilIfZero(device.L2Bytes), quantity.FormatBytes))
		} else {
			f.addProperties(deviceProperties(device), device.NVML)
			f.add("peak arithmetic", arithmeticPeaks(device))
			f.addReadings(device.NVML)
		}
		d.addTable(f.table())
	}
}

func (f *facts) addReadings(n *record.NVML) {
	if n == nil {
		f.addCell("NVML readings", cell{text: "unknown (NVML was not read)", tone: faint})
		return
	}
	f.addProperties(shownReadings(*n), n)
}

func (f *facts) addProperties(properties []property, n *record.NVML) {
	for _, p := range properties {
		if p.text != "" {
			f.add(p.name, p.text)
			continue
		}
		reason := ifKnown(n, func(n record.NVML) string { return n.Unknown[p.key] })
		f.addCell(p.name, cell{text: "unknown (" + cmp.Or(reason, "not reported") + ")", tone: faint})
	}
}
