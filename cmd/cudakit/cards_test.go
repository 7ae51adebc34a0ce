package main

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cudakit/bench"
	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/testkit/devicetest"
	"cudakit/internal/testkit/nvmltest"
)

// These tests stand in for the cards that cudakit has not run on.

func forEachCard(t *testing.T, test func(t *testing.T, name string, card devicetest.Card)) {
	skipInGPUSuite(t)
	for name, card := range devicetest.Cards() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, name, card)
		})
	}
}

// plannerFor has a table that says, as a GPU's does, that all its kernels can run.
func plannerFor(card devicetest.Card) *kernels.Planner {
	var table launch.Table
	for _, k := range launch.CPU().Table() {
		runnable := *k
		runnable.Needs, table = "", append(table, &runnable)
	}
	return &kernels.Planner{Properties: card.Properties, Table: table}
}

func wantLaunchable(t *testing.T, p launch.Properties, c *workload.Case) {
	t.Helper()
	for _, step := range slices.Concat(c.SetupSteps(nil), c.Steps(nil)) {
		g := step.Geometry
		if err := g.Check(); step.Kernel != nil && (err != nil || g.SharedBytes > p.MaxSharedBytesPerBlock || g.Block.Count() > p.MaxThreadsPerSM) {
			t.Errorf("%s %s %v launches %+v: %v", c.Kernel, c.Variant, c.Params, g, err)
		}
	}
}

func TestEveryExperimentFitsEachCard(t *testing.T) {
	forEachCard(t, func(t *testing.T, _ string, card devicetest.Card) {
		free := card.Properties.MemoryBytes / 10 * 9
		for _, e := range bench.All() {
			groups, err := e.Plan(&bench.Setting{Planner: plannerFor(card), FreeBytes: free, Values: kernels.Values{"managed": "true"}})
			if err != nil {
				t.Fatalf("%s: %v", e.Name, err)
			}
			for _, c := range slices.Concat(groups...) {
				wantLaunchable(t, card.Properties, c)
				if bytes := workload.SetBytes(c.Buffers); bytes > free*3/4 || c.Skip != "" {
					t.Errorf("%s %s takes %d bytes of %d, and has the skip %q", e.Name, c.Variant, bytes, free, c.Skip)
				}
			}
		}
	})
}

func TestEveryBuiltinFitsEachCard(t *testing.T) {
	forEachCard(t, func(t *testing.T, _ string, card devicetest.Card) {
		planner := plannerFor(card)
		for _, spec := range kernels.Builtins() {
			dtypes, isTyped := spec.Param("dtype")
			if !isTyped {
				continue
			}
			for _, variant := range spec.VariantNames() {
				for _, dtype := range dtypes.Choices {
					for _, side := range []string{"1", "251", "1024", "4099", "16384"} {
						c, err := planner.Plan(spec, kernels.Values{"variant": variant, "dtype": dtype, "rows": side, "cols": side})
						if err != nil {
							t.Fatalf("%s %s %s %s: %v", spec.Name, variant, dtype, side, err)
						}
						wantLaunchable(t, card.Properties, c)
					}
				}
			}
		}
	})
}

func wantMatches(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("no match for %s in\n%s", pattern, text)
		}
	}
}

func TestInfoDescribesEachCard(t *testing.T) {
	particular := map[string][]string{
		"T4":      {`ECC uncorrected +0\nretired pages +1\n`, `PCIe width +8\n`, `power limit +70 W`},
		"L4":      {`L2 cache +48 MiB`, `throttle reasons +power_cap`, `row remap failed +no\nPCIe`},
		"A10":     {`compute capability +8\.6`, `other processes +none`},
		"A100":    {`peak bandwidth +1,555 GB/s`, `row remap pending +no`},
		"RTX4090": {`ECC enabled +unknown \(not supported`, `throttle reasons +reliability`, `graphics processes +pid 900 Xorg`},
		"B200":    {`compute capability +10\.0`, `power limit +1,000 W`},
		"MIG":     {`SMs +14\n`, `utilisation +unknown \(not supported`, `power limit +400 W`},
	}
	forEachCard(t, func(t *testing.T, name string, card devicetest.Card) {
		card.NVML.GPUs[len(card.NVML.GPUs)-1].HideCaller = true // info makes no context
		run := startPretending(t, nvmltest.Build(t, card.NVML), "card="+name, "info")
		r := run.finish(t, 0)
		wantMatches(t, run.output.String(), append(particular[name], card.Properties.Name)...)
		if len(r.Warnings) > 0 {
			t.Errorf("it warns %q", r.Warnings)
		}
		// NVIDIA rates some tensor cores at a little under the highest clock.
		for unit, published := range map[string]float64{"f32": card.F32TFLOPs, "tensor": card.TensorTFLOPs} {
			if peak := r.Devices[0].PeakGFLOPPerS[unit] / 1e3; math.Abs(peak/published-1) > 0.06 {
				t.Errorf("its %s peak is %.4g TFLOP/s, and the published one %.4g", unit, peak, published)
			}
		}
	})
}

// smokeOn shrinks L2, as the CPU has to compute twenty times as much for the bandwidth check.
func smokeOn(t *testing.T, name, faults string, wantExit int, flags ...string) *record.Record {
	t.Helper()
	library := nvmltest.Build(t, devicetest.Cards()[name].NVML)
	return startPretending(t, library, fmt.Sprintf("card=%s l2=65536 %s", name, faults), append([]string{"smoke"}, flags...)...).finish(t, wantExit)
}

func TestSmokePassesEachHealthyCard(t *testing.T) {
	const noNVLink = "skip nvlink"
	unpassed := map[string][]string{
		"T4": {"warn pcie", noNVLink}, "L4": {noNVLink}, "A10": {noNVLink}, "MIG": {noNVLink},
		"RTX4090": {"skip ecc", "skip row-remap", noNVLink, "warn processes"},
	}
	forEachCard(t, func(t *testing.T, name string, card devicetest.Card) {
		r := smokeOn(t, name, "", 0)
		var got []string
		for _, c := range r.Checks {
			if c.Status != record.Pass {
				got = append(got, string(c.Status)+" "+c.Name)
			}
		}
		if !slices.Equal(got, unpassed[name]) {
			t.Errorf("want %q in\n%s", unpassed[name], checkLines(r))
		}
		wantMatches(t, checkLines(r), fmt.Sprintf(`pass every-sm: %d of %[1]d`, card.Properties.SMs),
			`pass bandwidth: .* 8[45]\.\d% of peak`, `pass compute: f32 .*\(8\d\.\d% of peak\), tensor .*\(8\d\.\d% of peak\)`)
	})
}

func TestSmokeFailsEachCardAtAThirdOfItsSpeed(t *testing.T) {
	forEachCard(t, func(t *testing.T, name string, _ devicetest.Card) {
		lines := checkLines(smokeOn(t, name, "speed=33", 4, "--skip", "mat-gen,add,scale,every-sm,pcie"))
		bandwidth := `fail bandwidth: .*below the \d+% required`
		if name == "MIG" {
			bandwidth = `warn bandwidth: .*MIG slice`
		}
		wantMatches(t, lines, bandwidth, `fail compute: .*f32 is below`)
	})
}

func TestSmokeInAContainerDoesNotClaimToBeAlone(t *testing.T) {
	skipInGPUSuite(t)
	lines := checkLines(smokeOn(t, "T4", "container", 0, "--strict", "--skip", "pcie"))
	wantMatches(t, lines, `skip processes: .*in a container`, `pass row-remap: .*retires pages`)
	if strings.Contains(lines, "no other process") {
		t.Error(lines)
	}
}
