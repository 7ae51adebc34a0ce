package bench

import (
	"slices"
	"strings"
	"testing"

	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

func managedBuffers(groups [][]*workload.Case) map[string]int64 {
	sizes := map[string]int64{}
	for _, c := range slices.Concat(groups...) {
		for _, b := range c.Buffers {
			if b.Memory == launch.Managed {
				sizes[b.Name] = max(sizes[b.Name], b.Bytes()+2*workload.DefaultGuardBytes)
			}
		}
	}
	return sizes
}

func TestManagedMemoryIsOptIn(t *testing.T) {
	for _, e := range All() {
		for _, values := range []kernels.Values{nil, {"managed": "false"}} {
			if found := managedBuffers(planned(t, e, imaginedGPU(values, plentyFree))); len(found) > 0 {
				t.Errorf("%s %v uses managed memory: %v", e.Name, values, found)
			}
		}
	}
}

func TestManagedMemoryStaysUnderItsCap(t *testing.T) {
	for free, limit := range map[int64]int64{plentyFree: 1 << 30, 2 << 30: 512 << 20, 100 << 20: 25 << 20} {
		var total int64
		for _, bytes := range managedBuffers(planned(t, Transfer(), imaginedGPU(kernels.Values{"managed": "true", "n": "2^34"}, free))) {
			total += bytes
		}
		if total > limit || total < limit/4 {
			t.Errorf("with %d bytes free it takes %d, want much of %d and no more", free, total, limit)
		}
	}
}

func TestEveryLaunchIsWithinCUDAsLimits(t *testing.T) {
	for _, e := range All() {
		for _, values := range []kernels.Values{nil, {"n": "2^10"}, {"n": "2^31"}, {"n": "2^32"}} {
			for _, c := range slices.Concat(planned(t, e, imaginedGPU(values, plentyFree))...) {
				for _, step := range slices.Concat(c.SetupSteps(nil), c.Steps(nil)) {
					if err := step.Geometry.Check(); step.Kernel != nil && err != nil {
						t.Errorf("%s %s %v: %v", e.Name, c.Variant, values, err)
					}
				}
			}
		}
	}
}

func TestDefaultsShrinkToFitASmallGPU(t *testing.T) {
	const free = 1 << 30
	for _, e := range All() {
		for _, c := range slices.Concat(planned(t, e, imaginedGPU(nil, free))...) {
			if bytes := workload.SetBytes(c.Buffers); bytes > free*3/4 {
				t.Errorf("%s %s takes %d bytes of %d", e.Name, c.Variant, bytes, free)
			}
		}
	}
}

func TestBadSizesAreRefused(t *testing.T) {
	for n, want := range map[string]string{"1000": "give a power of two", "512": "give a power of two", "0": "out of range", "many": "--n"} {
		if _, err := Coalescing().Plan(imaginedGPU(kernels.Values{"n": n}, plentyFree)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("--n %s: got %v, want %q", n, err, want)
		}
	}
}

func TestManagedMemoryNeedsConcurrentAccess(t *testing.T) {
	for _, concurrent := range []bool{true, false} {
		setting := imaginedGPU(kernels.Values{"managed": "true"}, plentyFree)
		setting.Properties.ConcurrentManaged = concurrent
		for _, c := range slices.Concat(planned(t, Transfer(), setting)...) {
			if skipped := c.Skip != ""; skipped != (c.Kernel == "managed" && !concurrent) {
				t.Errorf("with concurrent access %t, %s %s has the skip %q", concurrent, c.Kernel, c.Variant, c.Skip)
			}
		}
	}
	all := scripted(t, Transfer(), kernels.Values{"managed": "true"}, nil)
	for i, r := range all {
		if r.Kernel == "managed" {
			all[i] = record.Result{Kernel: r.Kernel, Variant: r.Variant, Status: record.Skipped}
		}
	}
	if finding := Transfer().Conclude(all, true).Finding; !strings.Contains(finding, "pinned") || strings.Contains(finding, "managed") {
		t.Errorf("with the managed cases skipped it finds %q", finding)
	}
}
