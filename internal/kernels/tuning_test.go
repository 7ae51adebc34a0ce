package kernels

import (
	"testing"

	"cudakit/internal/base/dtype"
	"cudakit/internal/launch"
)

func TestMapsAreTunedByTheDevicesProperties(t *testing.T) {
	h200 := launch.Properties{GPU: true, SMs: 132, MaxThreadsPerSM: 2048, MaxSharedBytesPerBlock: 227 << 10, PeakGBPerS: 4814}
	h100, fasterMemory, smallerSM := h200, h200, h200
	h100.PeakGBPerS, fasterMemory.PeakGBPerS, smallerSM.MaxThreadsPerSM = 3352, 8000, 1536
	add := func(device launch.Properties) tuning { return addTuning(device, false) }
	addInPlace := func(device launch.Properties) tuning { return addTuning(device, true) }
	type launched struct{ packsPerThread, threadsPerSM, prefetchBlocks int64 }
	for name, c := range map[string]struct {
		tuning func(launch.Properties) tuning
		device launch.Properties
		packs  int64
		block  launch.Dim
		want   launched
	}{
		"add on an H200":       {add, h200, 1 << 26, launch.Dim{}, launched{1, 1536, 0}},
		"add in place":         {addInPlace, h200, 5 << 26, launch.Dim{}, launched{1, 1600, 0}},
		"add of little":        {add, h200, 3 << 14, launch.Dim{}, launched{2, 2048, 0}},
		"add on an H100":       {add, h100, 1 << 26, launch.Dim{}, launched{1, 1024, 122}},
		"add in a few waves":   {add, h100, 1 << 21, launch.Dim{}, launched{1, 1024, 0}},
		"add in two waves":     {add, h100, 1 << 19, launch.Dim{}, launched{2, 2048, 0}},
		"the user's block":     {add, h100, 1 << 26, launch.Line(256), launched{1, 2048, 0}},
		"add on faster memory": {add, fasterMemory, 1 << 26, launch.Dim{}, launched{1, 2048, 0}},
		"add on smaller SMs":   {add, smallerSM, 1 << 26, launch.Dim{}, launched{1, 1536, 0}},
		"scale on an H200":     {scaleTuning, h200, 1 << 26, launch.Dim{}, launched{1, 2048, 763}},
		"scale on smaller SMs": {scaleTuning, smallerSM, 1 << 26, launch.Dim{}, launched{1, 1536, 0}},
	} {
		p := caseBuilder{Planner: &Planner{Properties: c.device}, block: c.block}
		tuned := c.tuning(c.device).forSize(c.device, c.packs)
		geometry := p.tunedGeometry(c.packs, tuned)
		// An SM has 1 KiB more than a block may ask for, and the driver takes as much from each block.
		byShared := (c.device.MaxSharedBytesPerBlock + 1024) / (geometry.SharedBytes + 1024)
		got := launched{
			c.packs / geometry.Threads(), min(byShared*geometry.Block.Count(), c.device.MaxThreadsPerSM),
			int64(p.walk(geometry, tuned).PrefetchBlocks),
		}
		if got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestMatGenGivesSharesToWholeTeamsOfAGridThatCoversTheArray(t *testing.T) {
	stream := RandomSequence{Type: dtype.F32, Normal: true}
	for _, c := range []struct{ count, grid, block, want int64 }{
		{8192, 2, 128, 2}, {8193, 3, 128, 2}, {8193, 2, 128, 0}, {8192, 15, 128, 2}, {8192, 16, 128, 0}, {4095, 1, 128, 0},
		{96 * 32 * 7, 7, 96, 4}, {33 * 32 * 130, 130, 33, 128}, {384 * 32 * 5, 5, 384, 5},
	} {
		if got := shareBlocks(stream, c.count, launch.Geometry{Grid: launch.Line(c.grid), Block: launch.Line(c.block)}); int64(got) != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestTransposeIsTunedByTheDeviceAndTheShape(t *testing.T) {
	h200 := launch.Properties{GPU: true, SMs: 132, MaxThreadsPerSM: 2048, PeakGBPerS: 4814}
	h100 := h200
	h100.PeakGBPerS = 3352
	got := [...]int64{
		transposeSkew(h200, dtype.F64, 16384), transposeSkew(h200, dtype.F32, 16384), transposeSkew(h100, dtype.F64, 16384),
		transposePrefetchBytes(h200, 1<<26), transposePrefetchBytes(h200, 1<<20),
	}
	if want := [...]int64{8192, 0, 0, 1925600, 0}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	m, grid := tiling(Shape{2, 1544, 640}, 128, 1, 7)
	want := matrices{Depth: 2, Rows: 1544, Cols: 640, BandRows: 384, BandBits: 3, AheadRows: 128, AheadCols: 256}
	if m != want || grid != (launch.Dim{3, 5, 13}) {
		t.Errorf("got %+v in a grid of %v", m, grid)
	}
}
