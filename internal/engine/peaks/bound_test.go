package peaks

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"testing"

	"cudakit/internal/result/record"
)

func TestJudge(t *testing.T) {
	gpu := card("NVIDIA H100", 90, 100, 1000) // 25,600 GFLOP/s of f32
	for name, test := range map[string]struct {
		unit                       Unit
		gflopPerS, memory, floorUS float64
		blocks                     int64
		atMost                     bool
		share                      float64
		bound                      record.Bound
		says                       string
	}{
		"a product":             {unit: F32, gflopPerS: 12800, memory: 1.5, share: 50, bound: record.BoundCompute},
		"one of doubles":        {unit: F64, gflopPerS: 12800, memory: 1.5, share: 100, bound: record.BoundCompute},
		"a slow stream":         {unit: F32, gflopPerS: 256, memory: 30, share: 1, bound: record.BoundMemory},
		"a gather":              {unit: F32, gflopPerS: 256, memory: 90, atMost: true, share: 1},
		"a fast stream":         {memory: 90, bound: record.BoundMemory},
		"uncounted operations":  {memory: 1.5},
		"a tiny launch":         {unit: F32, gflopPerS: 256, memory: 2, floorUS: 60, blocks: 1, share: 1, bound: record.BoundLaunch},
		"one block":             {unit: F32, gflopPerS: 256, memory: 2, blocks: 1, share: 1, bound: record.BoundLatency},
		"too many operations":   {unit: F32, gflopPerS: 51200, memory: 2, says: "check --flops"},
		"no arithmetic in view": {gflopPerS: 256, memory: 2, says: "cannot see which"},
		"an unknown peak":       {unit: TensorOther, gflopPerS: 256, memory: 2, says: "does not know this GPU's tensor-other peak"},
	} {
		r := record.Result{
			TimeUS: new(100.0), PercentOfPeak: &test.memory, LaunchFloorUS: &test.floorUS, BytesAtMost: test.atMost,
			Grid: [3]int64{cmp.Or(test.blocks, 1000), 1, 1},
		}
		if test.gflopPerS > 0 {
			r.GFLOPPerS = &test.gflopPerS
		}
		Judge(&r, gpu, test.unit)
		share, said := *cmp.Or(r.PercentOfComputePeak, new(0.0)), strings.Join(slices.Concat(r.Notes.Texts(), r.Warnings.Texts()), "\n")
		if math.Abs(share-test.share) > 1e-9 || r.Bound != test.bound || !strings.Contains(said, test.says) || (said == "") != (test.says == "") {
			t.Errorf("%s: %g%%, bound %q, %q", name, share, r.Bound, said)
		}
	}
}

func TestACardMayRunAboveItsRatedClock(t *testing.T) {
	r := record.Result{TimeUS: new(100.0), GFLOPPerS: new(32000.0), Conditions: &record.Conditions{SMClockMHz: new(1300.0)}}
	Judge(&r, card("NVIDIA GeForce RTX 4060", 89, 100, 1000), F32)
	if r.PercentOfComputePeak == nil || *r.PercentOfComputePeak != 125 {
		t.Errorf("got %+v", r)
	}
}
