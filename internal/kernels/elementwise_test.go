package kernels

import (
	"testing"

	"cudakit/internal/launch"
)

func TestAddHoldsBackBlocksOnlyWhereThatPays(t *testing.T) {
	hopper := launch.Properties{GPU: true, SMs: 132, MaxThreadsPerSM: 2048, MaxSharedBytesPerBlock: 227 << 10, PeakGBPerS: 4814}
	fasterMemory, smallerSM := hopper, hopper
	fasterMemory.PeakGBPerS, smallerSM.MaxThreadsPerSM = 8000, 1536
	for name, c := range map[string]struct {
		device launch.Properties
		packs  int64
		block  launch.Dim
		want   int64
	}{
		"a large array":    {hopper, 1 << 26, launch.Dim{}, 5},
		"a few waves":      {hopper, 1 << 20, launch.Dim{}, 8},
		"the user's block": {hopper, 1 << 26, launch.Dim{256, 1, 1}, 8},
		"faster memory":    {fasterMemory, 1 << 26, launch.Dim{}, 8},
		"a smaller SM":     {smallerSM, 1 << 26, launch.Dim{}, 6},
	} {
		p := planning{Planner: &Planner{Properties: c.device}, block: c.block}
		geometry := p.tunedGeometry(c.packs, tuning{packsPerThread: 1, blockThreads: 256, blocksPerSM: addBlocksPerSM(c.device)})
		// An SM has 1 KiB more than a block may ask for, and the driver takes as much from each block.
		byShared := (c.device.MaxSharedBytesPerBlock + 1024) / (geometry.SharedBytes + 1024)
		if got := min(byShared, c.device.MaxThreadsPerSM/256); got != c.want {
			t.Errorf("%s: %d blocks fit on an SM, want %d", name, got, c.want)
		}
	}
}
