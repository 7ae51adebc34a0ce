package bench

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/testkit/devicetest"
)

func settingOf(t *testing.T, device launch.Device, values kernels.Values) *Setting {
	t.Helper()
	free, err := device.FreeBytes()
	if err != nil {
		t.Fatal(err)
	}
	return &Setting{Planner: kernels.NewPlanner(device), FreeBytes: free, Values: values}
}

// smallCases includes those that the CPU executor skips only because their times would mean nothing.
func smallCases(t *testing.T, device launch.Device, e *Experiment, n string) []*workload.Case {
	t.Helper()
	values := kernels.Values{"n": n}
	if !devicetest.OnGPU {
		values["managed"] = "true" // plain memory there
	}
	return slices.DeleteFunc(slices.Concat(planned(t, e, settingOf(t, device, values))...), func(c *workload.Case) bool {
		c.Skip = ""
		return c.Incomplete || c.SkipReason() != ""
	})
}

func isWrong(err error) bool {
	var wrong *workload.WrongResult
	return errors.As(err, &wrong)
}

func TestEveryCasePassesAndCanFail(t *testing.T) {
	device := devicetest.Open(t)
	for _, e := range All() {
		for _, c := range smallCases(t, device, e, "2^13") {
			if outcome, err := devicetest.Verify(t, device, c); err != nil || outcome.Verdict == record.VerifiedNone {
				t.Errorf("%s %s %v: verdict %q, error %v", e.Name, c.Variant, c.Params, outcome.Verdict, err)
			}
			// The same launches, on an input that is not the one that the check knows.
			if _, readsX := c.Buffer("x"); readsX {
				for i, b := range c.Buffers {
					if _, isRandom := b.Content.(workload.Random); isRandom {
						c.Buffers[i].Content = workload.Random{Seed: 1, Low: -1, High: 1}
					}
				}
				if _, err := devicetest.Verify(t, device, c); !isWrong(err) {
					t.Errorf("%s %s %v on another input: %v", e.Name, c.Variant, c.Params, err)
				}
			}
		}
	}
}

func TestSizesThatNoBlockDivides(t *testing.T) {
	device := devicetest.Open(t)
	var cases []*workload.Case
	for _, e := range []*Experiment{RNG(), Divergence(), Transfer()} {
		cases = append(cases, smallCases(t, device, e, "3,5003")...)
	}
	d := &planBuilder{Setting: settingOf(t, device, nil)}
	for _, shape := range []kernels.Shape{{1001}, {37, 70}, {3, 5, 70}} {
		cases = append(cases, boundsCases(d, shape)...)
	}
	for _, c := range cases {
		if _, err := devicetest.Verify(t, device, c); err != nil || d.err != nil {
			t.Errorf("%s %s %v: %v", c.Kernel, c.Variant, c.Params, errors.Join(err, d.err))
		}
	}
}

// A variant that quietly did its neighbour's work would make the experiment a false tie.
func TestChecksTellAccessPatternsAndBranchesApart(t *testing.T) {
	device := devicetest.Open(t)
	for _, e := range []*Experiment{Coalescing(), Divergence()} {
		cases := smallCases(t, device, e, "2^13")
		for i, c := range cases[:len(cases)-1] {
			if next := cases[i+1]; next.Kernel == c.Kernel && c.Kernel != "order" {
				c.Steps = next.Steps
				if _, err := devicetest.Verify(t, device, c); !isWrong(err) {
					t.Errorf("%s %s %v passes with the next case's launch: %v", e.Name, c.Variant, c.Params, err)
				}
			}
		}
	}
}

func runBriefly(t *testing.T, device launch.Device, e *Experiment, values kernels.Values) (all results) {
	t.Helper()
	engine, target := &measure.Engine{Options: measure.DefaultOptions()}, &measure.Target{Device: device}
	engine.Options.MaxTime = 5 * time.Millisecond
	for _, cases := range planned(t, e, settingOf(t, device, values)) {
		rs, err := engine.Run(t.Context(), measure.Group{Target: target, Cases: cases})
		all = append(all, rs...)
		if err != nil {
			t.Errorf("%s: %v", e.Name, err)
		}
	}
	return all
}

func TestEveryExperimentConcludesWithItsDefaults(t *testing.T) {
	device := devicetest.Open(t)
	for _, e := range All() {
		rs := runBriefly(t, device, e, nil)
		for _, r := range rs.withStatus(record.Skipped) {
			if devicetest.OnGPU || !strings.Contains(r.Reason, "CPU executor") {
				t.Errorf("%s was skipped: %q", r.Label(), r.Reason)
			}
		}
		finding := e.Conclude(rs, devicetest.OnGPU).Finding
		t.Logf("%s: %s", e.Name, finding)
		if strings.HasPrefix(finding, "No finding") {
			t.Errorf("%s reached no finding", e.Name)
		}
	}
}

func TestOccupancyIsLimitedByWhatEachCaseVaries(t *testing.T) {
	devicetest.NeedGPU(t, "registers and occupancy")
	rs := runBriefly(t, devicetest.Open(t), Occupancy(), kernels.Values{"n": "2^16"})
	for variant, want := range map[string]string{blockLabel(32): "blocks", blockLabel(256): "threads", "48 KiB shared": "shared memory", "192 live values": "registers"} {
		if got := resourcesOf(rs.variant(variant)); got.LimitedBy != want || got.LocalBytes != 0 {
			t.Errorf("%s: %+v, want a limit of %s and nothing spilled", variant, got, want)
		}
	}
}
