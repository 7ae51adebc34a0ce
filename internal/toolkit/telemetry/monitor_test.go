package telemetry

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"cudakit/internal/testkit/nvmltest"
)

func wantUnusable(t *testing.T, m *Monitor, cause string) {
	t.Helper()
	d := m.Device(someUUID)
	_, energyErr := d.EnergyJ()
	for _, err := range []error{m.Err(), d.Err(), energyErr} {
		wantMachineError(t, err, cause)
	}
	if readings := d.Read(true); countKnown(t, readings) != 0 || !strings.Contains(readings.Unknown["power_w"], cause) {
		t.Errorf("got %s", asJSON(t, readings))
	}
	w := d.Watch(time.Millisecond)
	defer w.Stop()
	if m.DriverVersion() != nil || w.Between(time.Time{}, time.Now()).TemperatureC != nil {
		t.Error("a value came from an unusable library")
	}
}

func TestAbsentLibrary(t *testing.T) {
	t.Setenv(LibraryVariable, filepath.Join(t.TempDir(), "absent.so"))
	wantUnusable(t, Open(), "absent.so")
}

func TestFailedStart(t *testing.T) {
	for cause, config := range map[string]nvmltest.Config{
		"version mismatch":    {InitError: nvmltest.VersionMismatch},
		"module is not load":  {InitError: nvmltest.DriverNotLoaded},
		"no permission":       {InitError: nvmltest.NoPermission},
		"fallen off the bus":  {InitError: nvmltest.GPULost},
		"NVML error 999":      {InitError: 999},
		"not an NVML library": {Missing: []string{"nvmlInit*"}},
	} {
		withFake(t, cause, config, func(t *testing.T, m *Monitor) { wantUnusable(t, m, cause) })
	}
}

func TestEachSymbolMayBeMissing(t *testing.T) {
	// These have another version to fall back on, or give no reading of their own.
	dispensable := []string{"Init", "System", "Mig", "Energy", "Reasons", "MemoryInfo", "RunningProcesses", "NvLink", "Replay", "PowerUsage", "FieldValues"}
	for _, symbol := range nvmltest.Symbols() {
		withFake(t, symbol, nvmltest.Config{Missing: []string{symbol}}, func(t *testing.T, m *Monitor) {
			readings := m.Device(someUUID).Read(true)
			countKnown(t, readings)
			maps.DeleteFunc(readings.Unknown, func(_, reason string) bool { return reason == ErrNotSupported.Error() }) // the retired pages
			whole := slices.ContainsFunc(dispensable, func(part string) bool { return strings.Contains(symbol, part) })
			if whole != (len(readings.Unknown) == 0) {
				t.Errorf("unknown: %v", readings.Unknown)
			}
			for key, reason := range readings.Unknown {
				if !strings.Contains(reason, symbol) {
					t.Errorf("%s: %s", key, reason)
				}
			}
		})
	}
}

func TestAllButTheHandleMissing(t *testing.T) {
	missing := slices.DeleteFunc(nvmltest.Symbols(), func(symbol string) bool {
		return symbol == "nvmlInit" || symbol == "nvmlDeviceGetHandleByUUID"
	})
	config := nvmltest.Config{Missing: missing, GPUs: []nvmltest.GPU{{UUID: "MIG-1"}}}
	withFake(t, "bare", config, func(t *testing.T, m *Monitor) {
		d := m.Device("MIG-1")
		_, err := d.EnergyJ()
		wantMachineError(t, err, "lacks nvmlDeviceGetTotalEnergyConsumption")
		if d.Err() != nil || countKnown(t, d.Read(true)) != 0 || m.DriverVersion() != nil {
			t.Errorf("got %v, %s", d.Err(), asJSON(t, d.Read(true)))
		}
	})
}

func TestAWatcherNeverWaitsForTheDriver(t *testing.T) {
	withFake(t, "on a healthy driver", nvmltest.Config{}, func(t *testing.T, m *Monitor) {
		w := m.Device(someUUID).Watch(0)
		defer w.Stop()
		waitFor(t, func() bool { return w.Between(time.Time{}, time.Now()).PowerW != nil })
	})
	withFake(t, "on a hung driver", nvmltest.Config{Hang: "nvmlDeviceGetFieldValues"}, func(t *testing.T, m *Monitor) {
		w := m.Device(someUUID).Watch(time.Millisecond)
		time.Sleep(20 * time.Millisecond) // for the watcher to get stuck
		conditions := w.Between(time.Time{}, time.Now())
		w.Stop()
		if conditions.PowerW != nil {
			t.Errorf("got %s", asJSON(t, conditions))
		}
	})
}
