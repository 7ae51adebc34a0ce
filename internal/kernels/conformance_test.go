package kernels_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"cudakit/internal/base/dtype"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/testkit/devicetest"
)

func elementwiseSpecs() []*kernels.Spec {
	return []*kernels.Spec{kernels.MatGen(), kernels.Add(), kernels.Scale()}
}

func with(sets ...kernels.Values) kernels.Values {
	merged := kernels.Values{}
	for _, set := range sets {
		maps.Copy(merged, set)
	}
	return merged
}

// conforms checks one case in full, and returns what it launched.
func conforms(t *testing.T, device launch.Device, spec *kernels.Spec, values kernels.Values) *launch.Kernel {
	t.Helper()
	return conformsAsPlanned(t, device, kernels.NewPlanner(device), spec, values)
}

func conformsAsPlanned(t *testing.T, device launch.Device, planner *kernels.Planner, spec *kernels.Spec, values kernels.Values) *launch.Kernel {
	t.Helper()
	c, err := planner.Plan(spec, values)
	if err != nil {
		t.Fatalf("%s %v: %v", spec.Name, values, err)
	}
	if reason := c.SkipReason(); reason != "" {
		t.Skip(reason)
	}
	want := record.VerifiedFull
	if c.Variant == kernels.Textbook {
		want = record.VerifiedStatistical
	}
	if outcome, err := devicetest.Verify(t, device, c); err != nil || outcome.Verdict != want {
		t.Errorf("%s %v: verdict %q, error %v", spec.Name, values, outcome.Verdict, err)
	}
	step, _ := c.MainLaunch()
	return step.Kernel
}

// eachVariant runs a subtest for every kernel, variant and dtype.
func eachVariant(t *testing.T, test func(*testing.T, *kernels.Spec, kernels.Values)) {
	for _, spec := range elementwiseSpecs() {
		for _, variant := range spec.VariantNames() {
			for _, d := range dtype.Floats() {
				t.Run(fmt.Sprintf("%s/%s/%v", spec.Name, variant, d), func(t *testing.T) {
					test(t, spec, kernels.Values{"variant": variant, "dtype": d.String()})
				})
			}
		}
	}
}

func modesOf(spec *kernels.Spec) []kernels.Values {
	switch spec.Name {
	case "mat-gen":
		return []kernels.Values{{"mean": "3", "stddev": "0.25", "seed": "0xfedcba9876543210"}, {"dist": "uniform", "low": "-2", "high": "5"}}
	case "scale":
		return []kernels.Values{{"alpha": "-0.3"}, {"in-place": "true", "alpha": "1e-3"}}
	}
	return []kernels.Values{{}, {"in-place": "true"}}
}

func TestConformanceOnAwkwardShapes(t *testing.T) {
	device := devicetest.Open(t)
	shapes := []kernels.Values{
		{"rows": "1", "cols": "1"}, {"rows": "1", "cols": "257"}, {"rows": "257", "cols": "1"}, {"rows": "67", "cols": "131"},
		{"depth": "1", "rows": "1", "cols": "1"}, {"depth": "5", "rows": "7", "cols": "11"}, {"depth": "67", "rows": "2", "cols": "65"},
	}
	// One either side of a pack of each dtype, a warp, a block and a tile; and primes.
	for _, n := range []int{1, 2, 3, 4, 5, 7, 8, 9, 33, 255, 257, 1025, 2047, 2049, 4097, 8193, 20011} {
		shapes = append(shapes, kernels.Values{"n": fmt.Sprint(n)})
	}
	eachVariant(t, func(t *testing.T, spec *kernels.Spec, variant kernels.Values) {
		for _, mode := range modesOf(spec) {
			for _, shape := range shapes {
				conforms(t, device, spec, with(variant, mode, shape))
			}
		}
	})
}

func TestConformanceInAnyGeometry(t *testing.T) {
	device := devicetest.Open(t)
	eachVariant(t, func(t *testing.T, spec *kernels.Spec, variant kernels.Values) {
		geometries := []kernels.Values{{"block": "1"}, {"block": "1024"}, {"block": "96"}, {"block": "5x3x2"}, {"block": "16x16", "grid": "9x5x2"}}
		if v := variant["variant"]; v == kernels.Tuned || v == kernels.GridStride {
			geometries = append(geometries, kernels.Values{"block": "1", "grid": "1"}, kernels.Values{"block": "33", "grid": "1x3"})
		}
		for _, geometry := range geometries {
			// In place, an element that two threads share comes out wrong.
			for _, mode := range modesOf(spec) {
				conforms(t, device, spec, with(variant, mode, geometry, kernels.Values{"rows": "67", "cols": "131"}))
			}
		}
	})
}

// Whole shares take a path of their own, which only an array that is large for the card reaches.
func TestConformanceOfMatGensShares(t *testing.T) {
	device, spec := devicetest.Open(t), kernels.MatGen()
	for _, d := range dtype.Floats() {
		for _, mode := range modesOf(spec) {
			for _, block := range []string{"1", "33", "96", "128", "384"} {
				for _, n := range []string{"65536", "65537", "700003"} {
					conformsAsPlanned(t, device, plannerForOneSM(device, 30), spec, with(mode, kernels.Values{"dtype": d.String(), "n": n, "block": block}))
				}
			}
		}
	}
}

// The radius is hardest to get right where u is a few floats below 1, which is too rare to meet by chance.
func TestConformanceOfNormalValuesNearTheMean(t *testing.T) {
	device, spec := devicetest.Open(t), kernels.MatGen()
	seeds := map[float64]uint64{0: 16390493, 1: 27283984, 2: 8958351, 3: 18819844, 5: 5985477, 9: 24456376, 40: 6776818, 300: 21369717, 16384: 1016096}
	for floatsBelowOne, seed := range seeds {
		var pair [2]float64
		kernels.RandomSequence{Type: dtype.F32, Seed: seed, Normal: true, Spread: 1}.Exact(0, pair[:])
		if u := math.Exp(-(pair[0]*pair[0] + pair[1]*pair[1]) / 2); math.Round((1-u)*0x1p24) != floatsBelowOne {
			t.Fatalf("seed %d starts with u = %v", seed, u)
		}
		// A float cannot hold the square of the outer two.
		for _, stddev := range []string{"1e-25", "1e-12", "0.3", "1", "1e12", "1e25"} {
			for _, variant := range []string{kernels.Tuned, kernels.PerElement} {
				values := kernels.Values{"seed": fmt.Sprint(seed), "stddev": stddev, "variant": variant, "n": "8200"}
				conformsAsPlanned(t, device, plannerForOneSM(device, 30), spec, values)
			}
		}
	}
}

// Planned for a card of one SM, a small array gets the launches of a large one, prefetches included.
func plannerForOneSM(device launch.Device, peakGBPerS float64) *kernels.Planner {
	planner := kernels.NewPlanner(device)
	card := &planner.Properties
	card.GPU, card.SMs, card.MaxThreadsPerSM, card.PeakGBPerS = true, 1, 2048, peakGBPerS
	return planner
}

func TestConformanceOfEveryTuning(t *testing.T) {
	device := devicetest.Open(t)
	for _, peakGBPerS := range []float64{30, 40, 60} {
		planner := plannerForOneSM(device, peakGBPerS)
		for _, spec := range elementwiseSpecs() {
			for _, d := range dtype.Floats() {
				for _, mode := range modesOf(spec) {
					for _, packs := range []int{509, 4095, 4099, 20011} {
						n := packs*16/d.Size() + 1
						conformsAsPlanned(t, device, planner, spec, with(mode, kernels.Values{"dtype": d.String(), "n": fmt.Sprint(n)}))
					}
				}
			}
		}
	}
}

func TestConformanceOfScalesSmallKernels(t *testing.T) {
	device, spec := devicetest.Open(t), kernels.Scale()
	launched := func(values kernels.Values) string {
		name, _, _ := strings.Cut(conformsAsPlanned(t, device, plannerForOneSM(device, 30), spec, values).Instantiation, "<")
		return name
	}
	for packs, want := range map[int]string{1: "scale_one_pack", 509: "scale_one_pack", 2047: "scale_one_pack", 2049: "scale_four_packs", 8191: "scale_four_packs", 8193: "scale"} {
		for _, d := range dtype.Floats() {
			for _, mode := range modesOf(spec) {
				if got := launched(with(mode, kernels.Values{"dtype": d.String(), "n": fmt.Sprint(packs * 16 / d.Size())})); got != want {
					t.Errorf("%d packs of %v launched %s, want %s", packs, d, got, want)
				}
			}
		}
	}
	for _, values := range []kernels.Values{{"n": "33"}, {"n": "32", "block": "4"}, {"n": "32", "dispatch": "generic"}, {"rows": "4", "cols": "8"}} {
		if got := launched(values); got != "scale" {
			t.Errorf("%v launched %s", values, got)
		}
	}
}

func TestConformanceWhereGridYWouldOverflow(t *testing.T) {
	device := devicetest.Open(t)
	for _, variant := range kernels.MatGen().VariantNames() {
		t.Run(variant, func(t *testing.T) {
			for _, shape := range []kernels.Values{
				{"rows": "2097153", "cols": "1"}, {"rows": "1", "cols": "2097153"},
				{"rows": "65537", "cols": "1", "block": "4x1"}, {"depth": "65537", "rows": "1", "cols": "2", "block": "2"},
			} {
				conforms(t, device, kernels.MatGen(), with(shape, kernels.Values{"variant": variant}))
			}
		})
	}
}

// This one takes every built-in, so a new kernel is checked from the day that it is declared.
func TestEveryTableEntryLaunches(t *testing.T) {
	device := devicetest.Open(t)
	for _, spec := range kernels.Builtins() {
		entries := device.Table().Of(spec.Name)
		for _, variant := range spec.VariantNames() {
			if !slices.ContainsFunc(entries, func(k *launch.Kernel) bool { return k.Variant == variant }) {
				t.Errorf("%s %s has no line in csrc/table", spec.Name, variant)
			}
		}
		for _, entry := range entries {
			if strings.Contains(entry.Variant, "/") {
				continue // a form is chosen by size, and has a test of its own
			}
			t.Run(entry.Instantiation, func(t *testing.T) {
				values := kernels.Values{"variant": entry.Variant, "dtype": entry.DType, "rows": "24", "cols": "40"}
				if entry.Specialized() {
					values = with(values, kernels.Values{"rows": fmt.Sprint(entry.Rows), "cols": fmt.Sprint(entry.Cols), "dispatch": "exact"})
				} else if spec.Name == "scale" {
					values["dispatch"] = "generic" // and not a small kernel
				}
				maps.DeleteFunc(values, func(name, _ string) bool {
					_, takes := spec.Param(name)
					return !takes
				})
				if launched := conforms(t, device, spec, values); launched.Key != entry.Key {
					t.Errorf("dispatch chose %s", launched.Instantiation)
				}
			})
		}
	}
}

func TestIndexesPast32Bits(t *testing.T) {
	devicetest.NeedGPU(t, "arrays of many gigabytes")
	device := devicetest.Open(t)
	if free, _ := device.FreeBytes(); free < 26<<30 {
		t.Skip("needs a GPU with 26 GiB free")
	}
	for _, variant := range kernels.Scale().VariantNames() {
		conforms(t, device, kernels.Scale(), kernels.Values{"n": "2147483649", "variant": variant})
	}
	for _, variant := range []string{kernels.Tuned, kernels.PerElement} {
		conforms(t, device, kernels.Add(), kernels.Values{"rows": "65537", "cols": "65536", "dtype": "f16", "variant": variant})
	}
}
