package measure

import (
	"context"
	"errors"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/testkit/devicetest"
)

type rig struct {
	*testing.T
	Engine
	device *devicetest.FaultyDevice
	target *Target
	export Export
}

func newRig(t *testing.T, faults devicetest.Faults) *rig {
	device := devicetest.OpenFirst(t, devicetest.Faulty(devicetest.Backend(t), faults))
	r := &rig{T: t, Engine: Engine{Options: DefaultOptions()}, device: device.(*devicetest.FaultyDevice), target: &Target{Device: device}}
	r.Options.Rounds, r.Options.MaxTime = record.MinRounds, time.Millisecond
	return r
}

func (r *rig) plan(spec *kernels.Spec, values kernels.Values) *workload.Case {
	c, err := kernels.NewPlanner(r.device).Plan(spec, values)
	if err != nil {
		r.Fatal(err)
	}
	return c
}

func (r *rig) small(spec *kernels.Spec) *workload.Case {
	return r.plan(spec, kernels.Values{"n": "1000"})
}

// expect runs a group and requires its statuses, the kind of its error, and no memory left behind.
func (r *rig) expect(ctx context.Context, kind failure.Kind, statuses string, cases ...*workload.Case) []record.Result {
	r.Helper()
	results, err := r.Engine.Run(ctx, Group{Target: r.target, Cases: cases, Export: r.export})
	var got []string
	for _, result := range results {
		got = append(got, string(result.Status))
		if timed := result.TimeUS != nil; timed != (result.Status == record.OK) || !timed && result.Reason == "" {
			r.Errorf("a result that is %s has time %v and reason %q", result.Status, result.TimeUS, result.Reason)
		}
	}
	if strings.Join(got, " ") != statuses || failure.KindOf(err) != kind {
		r.Fatalf("got %v and %v, want %s", got, err, statuses)
	}
	if live := r.device.LiveBytes(); live != 0 {
		r.Errorf("%d bytes were not freed", live)
	}
	return results
}

func TestAWrongCaseGetsNoTimeAndLosesNoOthers(t *testing.T) {
	r := newRig(t, devicetest.ParseFaults("kernel=add wrong-value"))
	results := r.expect(t.Context(), failure.Wrong, "ok failed ok", r.small(kernels.Scale()), r.small(kernels.Add()), r.small(kernels.MatGen()))
	if wrong := results[1]; wrong.Verified != record.VerifiedFailed || wrong.Mismatch.Index != 0 || wrong.Speedup != nil || results[2].Speedup == nil {
		t.Errorf("got %+v", results)
	}
	good := results[0]
	if want := float64(good.Bytes) / *good.TimeUS / 1e3; good.Bytes != 8000 || *good.GBPerS != want || len(good.RoundsUS) != record.MinRounds || good.LaunchFloorUS == nil {
		t.Errorf("got %+v", good)
	}
}

func TestAFaultLeavesTheRestNotRun(t *testing.T) {
	r := newRig(t, devicetest.Faults{Kernel: "add", RunError: launch.CodeIllegalAddress})
	r.expect(t.Context(), failure.None, "ok", r.small(kernels.Scale()))
	r.expect(t.Context(), failure.Wrong, "failed not-run", r.small(kernels.Add()), r.small(kernels.Scale()))
	r.expect(t.Context(), failure.Wrong, "not-run", r.small(kernels.Scale()))
}

func TestAnInterruptFreesMemoryAndIsNoFailure(t *testing.T) {
	r := newRig(t, devicetest.Faults{})
	ctx, cancel := context.WithCancel(t.Context())
	c := r.small(kernels.Add())
	r.export = func(context.Context, *workload.Workspace, *workload.Case) error {
		cancel()
		return nil
	}
	r.expect(ctx, failure.Interrupted, "not-run not-run", c, r.small(kernels.Scale()))
}

func TestLittleMemoryFallsBackOrFailsOneCase(t *testing.T) {
	l2 := devicetest.Open(t).Properties().L2Bytes
	r := newRig(t, devicetest.Faults{FreeBytes: 4 * l2})
	fits := r.plan(kernels.Scale(), kernels.Values{"rows": "16", "cols": strconv.FormatInt(l2/8/16, 10)})
	if !devicetest.OnGPU {
		fits.Repeats = 4 // on a busy CPU one launch may fill a round, which then needs no rotation
	}
	results := r.expect(t.Context(), failure.Machine, "failed ok", r.plan(kernels.Add(), kernels.Values{"n": "2^40"}), fits)
	if s := results[1].Sampling; !s.Evicts || s.LaunchesPerRound > s.BufferSets || !strings.Contains(strings.Join(results[1].Warnings.Texts(), ""), "no room to rotate") {
		t.Errorf("sampling %+v, warnings %v", s, results[1].Warnings)
	}
}

// Doubling a half overflows it within 17 launches, and halving makes it subnormal as soon.
func TestInPlaceValuesDoNotDrift(t *testing.T) {
	for _, alpha := range []string{"2", "0.5"} {
		r := newRig(t, devicetest.Faults{})
		r.Options.Hot = true
		c := r.plan(kernels.Scale(), kernels.Values{"n": "256", "dtype": "f16", "in-place": "true", "alpha": alpha})
		if s := r.expect(t.Context(), failure.None, "ok", c)[0].Sampling; s.LaunchesPerRound > 16 {
			t.Errorf("alpha %s: %d launches run between restores", alpha, s.LaunchesPerRound)
		}
	}
}

func TestAnIntegerUpdatedInPlaceIsRestoredForEveryLaunch(t *testing.T) {
	r := newRig(t, devicetest.Faults{})
	c := r.small(kernels.Scale())
	c.Buffers = append(c.Buffers, workload.Buffer{Name: "counter", Type: dtype.I32, Shape: []int64{1}, Role: workload.InOut, Content: workload.Zeros})
	r.Options.Hot = true
	if s := r.expect(t.Context(), failure.None, "ok", c)[0].Sampling; s.LaunchesPerRound != 1 {
		t.Errorf("%d launches share one counter", s.LaunchesPerRound)
	}
}

func TestAFailedCaseDoesNotSpoilTheInputsOfTheOthers(t *testing.T) {
	r := newRig(t, devicetest.Faults{})
	r.Options.Hot = true
	good, vandal := r.small(kernels.Scale()), r.small(kernels.Scale())
	vandal.Steps = func(at workload.Addresses) []launch.Step { return []launch.Step{launch.Fill(at["x"], 0, 4000)} }
	var first [4]byte
	good.Setup = func(at workload.Addresses) []launch.Step {
		if err := r.device.Download(first[:], at["x"]); err != nil {
			t.Error(err)
		}
		return nil
	}
	r.expect(t.Context(), failure.Wrong, "ok failed", good, vandal)
	if first == [4]byte{} {
		t.Error("the good case was timed on the zeros that the other left")
	}
}

func TestACaseThatWasComparedWithNothingGetsNoSpeedup(t *testing.T) {
	r := newRig(t, devicetest.Faults{})
	unchecked := r.small(kernels.Scale())
	unchecked.Checks = nil
	if second := r.expect(t.Context(), failure.None, "ok ok", r.small(kernels.Scale()), unchecked)[1]; second.Speedup != nil {
		t.Errorf("got %+v", second.Speedup)
	}
}

func TestAnIncompleteCaseMustBeIncomplete(t *testing.T) {
	r := newRig(t, devicetest.Faults{})
	complete, partial := r.small(kernels.Add()), r.small(kernels.Add())
	complete.Incomplete, partial.Incomplete = true, true
	partial.Steps = r.plan(kernels.Add(), kernels.Values{"n": "250"}).Steps
	r.expect(t.Context(), failure.Wrong, "failed", complete)
	if undone := r.expect(t.Context(), failure.None, "expected-incomplete", partial)[0].Metrics[UndoneMetric]; undone != 75 {
		t.Errorf("%v%% undone, want 75", undone)
	}
}

// scriptedGPU makes the device look like a GPU with a 100 GB/s peak on which every launch takes 2 µs,
// and an empty one 1 µs.
type scriptedGPU struct {
	launch.Device
	breaksHolds bool
}

func (g scriptedGPU) Properties() launch.Properties {
	p := g.Device.Properties()
	p.GPU, p.PeakGBPerS, p.L2Bytes = true, 100, 1<<20
	return p
}

func (scriptedGPU) Resources(*launch.Kernel, launch.Geometry) (launch.Resources, error) {
	return launch.Resources{MaxThreads: 256}, nil
}

func (g scriptedGPU) NewSampler(_, timed []launch.Step, timer launch.Timer) (launch.Sampler, error) {
	each := map[bool]float64{true: 1, false: 2}[timed[0].Kernel.Variant == "empty"]
	return scriptedSampler{Microseconds: each * float64(len(timed)), HoldBroken: g.breaksHolds && timer == launch.HeldGraph}, nil
}

type scriptedSampler launch.Timing

func (s scriptedSampler) Sample() (launch.Timing, error) { return launch.Timing(s), nil }
func (scriptedSampler) Close()                           {}

// scriptedSensors is a throttled GPU that draws 300 W, on a counter that moves every 50 ms.
type scriptedSensors struct{ start time.Time }

func (scriptedSensors) Watch() (func(time.Time, time.Time) record.Conditions, func()) {
	return func(time.Time, time.Time) record.Conditions {
		return record.Conditions{ThrottleReasons: []string{record.ThrottleAppClocks, record.ThrottlePowerCap, record.ThrottleReliability}}
	}, func() {}
}

func (s scriptedSensors) EnergyJ() (float64, error) {
	return 300 * time.Since(s.start).Truncate(50*time.Millisecond).Seconds(), nil
}

func TestWarningsNameWhatSpoilsATime(t *testing.T) {
	for want, arrange := range map[string]func(*rig){
		"near the launch floor":                  func(*rig) {},
		"fits in L2":                             func(r *rig) { r.Options.Hot = true },
		"throttled (power_cap) in 6 of 6 rounds": func(r *rig) { r.target.Sensors = scriptedSensors{} },
		"give no interval":                       func(r *rig) { r.Options.Rounds = 2 },
		"no energy reading":                      func(r *rig) { r.Options.Energy = true },
	} {
		r := newRig(t, devicetest.Faults{})
		r.target.Device = scriptedGPU{Device: r.device}
		arrange(r)
		result := r.expect(t.Context(), failure.None, "ok", r.small(kernels.Scale()))[0]
		if !strings.Contains(strings.Join(result.Warnings.Texts(), "\n"), want) || *result.TimeUS != 2 || *result.LaunchFloorUS != 1 || *result.PercentOfPeak != 4 {
			t.Errorf("want %q, 2 µs over a floor of 1 and 4%% of peak; got %+v", want, result)
		}
	}
}

func TestBlockingLaunchesGetEventsAndOneWarning(t *testing.T) {
	r := newRig(t, devicetest.Faults{})
	r.target.Device = scriptedGPU{Device: r.device, breaksHolds: true}
	results := r.expect(t.Context(), failure.None, "ok ok", r.small(kernels.Scale()), r.small(kernels.Add()))
	if s := results[1].Sampling; len(r.Warnings) != 1 || s.Timer != "events" || s.LaunchesPerRound != 1 {
		t.Errorf("warnings %v, sampling %+v", r.Warnings, s)
	}
}

func TestABlockTooLargeForTheKernelIsRefused(t *testing.T) {
	r := newRig(t, devicetest.Faults{})
	r.target.Device = scriptedGPU{Device: r.device}
	r.expect(t.Context(), failure.Input, "failed", r.plan(kernels.Add(), kernels.Values{"n": "1", "block": "512"}))
}

// pacedSampler takes 10 ms for a round, of which it reports a share as work.
type pacedSampler float64

func (share pacedSampler) Sample() (launch.Timing, error) {
	start := time.Now()
	time.Sleep(10 * time.Millisecond)
	return launch.Timing{Microseconds: float64(share) * float64(time.Since(start).Microseconds())}, nil
}
func (pacedSampler) Close() {}

func TestAFunctionThatMostlyWaitsGetsNoEnergy(t *testing.T) {
	function := &workload.Case{Steps: func(workload.Addresses) []launch.Step {
		return []launch.Step{{Kind: launch.CallFunction, Kernel: &launch.Kernel{}}}
	}}
	for share, wanted := range map[pacedSampler]bool{0.1: false, 1: true} {
		g := &groupRun{target: &Target{Sensors: scriptedSensors{time.Now()}}}
		m := &member{Case: function, sampler: share, layout: layout{launches: 1}}
		err := g.energy(t.Context(), m)
		if got := m.result.EnergyJ != nil; err != nil || got != wanted || got == m.result.Warnings.Has(record.CodeNoReading) {
			t.Errorf("busy for %v of the time: got %+v and %v", share, m.result, err)
		}
	}
}

func TestMeanPowerReadsASteppingCounter(t *testing.T) {
	watts, err := meanPower(t.Context(), scriptedSensors{time.Now()})
	if err != nil || math.Abs(watts-300) > 60 {
		t.Errorf("%v W, %v; want about 300", watts, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := meanPower(ctx, scriptedSensors{}); !errors.Is(err, context.Canceled) {
		t.Errorf("after an interrupt: %v", err)
	}
}

func TestRoundsOnASharedGPUAreRepeatedOrMarked(t *testing.T) {
	for busyProbes, want := range map[int]int{0: 0, 3: 0, 1000: record.MinRounds} {
		r, probes := newRig(t, devicetest.Faults{}), 0
		r.target.Device, r.target.sharing.waited = scriptedGPU{Device: r.device}, maxIdleWait-200*time.Millisecond
		r.target.Probe = func() (bool, error) {
			probes++
			return probes > 1 && probes <= busyProbes, nil // the other program arrives while the case is timed
		}
		result := r.expect(t.Context(), failure.None, "ok", r.small(kernels.Scale()))[0]
		warned := strings.Contains(strings.Join(result.Warnings.Texts(), ""), "another program used the GPU")
		if result.Sampling.SharedRounds != want || warned != (want > 0) || busyProbes == 3 && probes < 6 {
			t.Errorf("busy for %d of %d probes: %d shared rounds, and %q", busyProbes, probes, result.Sampling.SharedRounds, result.Warnings)
		}
	}
}

func TestABurstIsTooShortForThePowerSensor(t *testing.T) {
	sensors := func(time.Time, time.Time) record.Conditions {
		return record.Conditions{PowerW: new(130.0), TemperatureC: new(45.0)}
	}
	for span, hasPower := range map[time.Duration]bool{50 * time.Millisecond: false, 300 * time.Millisecond: true} {
		start := time.Now()
		if seen := whileTimed(sensors, start, start.Add(span)); (seen.PowerW != nil) != hasPower || seen.TemperatureC == nil {
			t.Errorf("after %v it has %+v", span, seen)
		}
	}
}
