package launch_test

import (
	"errors"
	"strings"
	"testing"

	"cudakit/internal/base/failure"
	"cudakit/internal/launch"
	"cudakit/internal/testkit/devicetest"
)

func emptyKernel(t *testing.T, device launch.Device) *launch.Kernel {
	t.Helper()
	kernel, err := device.Table().Get(launch.Key{Kernel: "support", Variant: "empty"})
	if err != nil {
		t.Fatal(err)
	}
	return kernel
}

func TestARefusedLaunchIsReportedAtLaunchAndDoesNotLinger(t *testing.T) {
	device := devicetest.Open(t)
	empty := emptyKernel(t, device)
	err := device.Run(launch.Launch(empty, launch.Geometry{Grid: launch.Line(1), Block: launch.Line(2048)}))
	var refused *launch.Error
	if !errors.As(err, &refused) || refused.Stage != launch.AtLaunch || !strings.Contains(err.Error(), "cudaErrorInvalid") || launch.KillsContext(err) {
		t.Errorf("got %v", err)
	}
	if err := device.Run(launch.Launch(empty, launch.Covering(1, 1))); err != nil {
		t.Errorf("the next launch failed: %v", err)
	}
}

func TestArgumentsOfTheWrongSizeNeverReachTheKernel(t *testing.T) {
	device := devicetest.Open(t)
	spin := device.Table().Of("spin")[0]
	for _, args := range [][]any{{}, {launch.Address(0)}, {launch.Address(0), int32(1)}, {launch.Address(0), 1}} {
		if err := device.Run(launch.Launch(spin, launch.Covering(1, 1), args...)); err == nil || !strings.Contains(err.Error(), "[8 8] bytes") {
			t.Errorf("%v: got %v", args, err)
		}
	}
}

func TestTooLargeAnAllocationIsTheMachinesError(t *testing.T) {
	_, err := devicetest.Open(t).Alloc(launch.DeviceMemory, 1<<55)
	if failure.KindOf(err) != failure.Machine || !strings.Contains(err.Error(), "cudaErrorMemoryAllocation") {
		t.Errorf("got %v", err)
	}
}

func TestEveryTimerSeesASpin(t *testing.T) {
	device := devicetest.Open(t)
	out, err := device.Alloc(launch.DeviceMemory, 8)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = device.Free(launch.DeviceMemory, out) }()
	spin := []launch.Step{launch.Launch(device.Table().Of("spin")[0], launch.Covering(1, 1), out, int64(2e6))}
	for _, timer := range []launch.Timer{launch.HeldGraph, launch.Events, launch.Host, launch.HostGraph} {
		sampler, err := device.NewSampler(nil, spin, timer)
		if err != nil {
			t.Fatal(err)
		}
		// Only a lower bound, which no load on the machine can break.
		if timing, err := sampler.Sample(); err != nil || timing.Microseconds < 1990 {
			t.Errorf("%v read a 2000 µs spin as %v, error %v", timer, timing, err)
		}
		sampler.Close()
	}
}

func TestChoose(t *testing.T) {
	devices := []launch.Properties{{Index: 0, UUID: "GPU-ab12cd34-0000"}, {Index: 1, UUID: "GPU-ab99ef00-1111"}}
	for _, c := range []struct {
		names string
		want  []int
		kind  failure.Kind
	}{
		{"1 0 1", []int{1, 0}, failure.None}, {"ALL", []int{0, 1}, failure.None}, {"cuda:1", []int{1}, failure.None},
		{"GPU-AB99EF00-1111", []int{1}, failure.None}, {"ab12", []int{0}, failure.None},
		{"GPU-ab", nil, failure.Input}, {"-1", nil, failure.Input}, {"first", nil, failure.Input},
		{"2", nil, failure.Machine}, {"GPU-ffff", nil, failure.Machine},
	} {
		chosen, err := launch.Choose(devices, strings.Fields(c.names))
		if failure.KindOf(err) != c.kind || len(chosen) != len(c.want) {
			t.Errorf("%s: %v, %v", c.names, chosen, err)
			continue
		}
		for i, index := range c.want {
			if chosen[i].Index != index {
				t.Errorf("%s: %v, want %v", c.names, chosen, c.want)
			}
		}
	}
}
