package kernels

import (
	"math"

	"cudakit/internal/base/dtype"
	"cudakit/internal/launch"
)

// The launches of the tuned variants. They are fitted on an H100 and an H200, and reach other cards
// through the number of threads that an SM holds and the memory's bandwidth.

const (
	packBytes   = 16
	warpSize    = 32
	teamThreads = 128 // kTeamThreads in csrc/kernels/mat_gen.cuh
)

// tuning is how a tuned kernel is launched.
type tuning struct {
	packsPerThread int64
	blockThreads   int64
	// blocksPerSM is 0 for as many as fit. Fewer keep the accesses in flight closer together, which DRAM
	// serves better.
	blocksPerSM int64
	// prefetchBytes is how far ahead of a block L2 is asked for the inputs, or 0.
	prefetchBytes int64
}

// walk is Walk in csrc/kernels/elementwise.cuh.
type walk struct {
	Blocks                  uint32
	Threads, PrefetchBlocks uint16
}

func packsIn(t dtype.Type, shape Shape) int64 {
	return launch.CeilDiv(shape.Count(), packBytes/int64(t.Size()))
}

// waves is how many times a thread for each pack would fill the device.
func waves(device launch.Properties, packs int64) int64 {
	return launch.CeilDiv(packs, device.SMs*device.MaxThreadsPerSM)
}

// bytesInFlight is what the memory moves in that time.
func bytesInFlight(device launch.Properties, nanoseconds float64) int64 {
	return int64(device.PeakGBPerS * nanoseconds)
}

// hasLargeSMs reports whether an SM holds 2048 threads. So many can issue more loads than DRAM serves well.
func hasLargeSMs(device launch.Properties) bool { return device.GPU && device.MaxThreadsPerSM >= 2048 }

// packsPerShare is kPacksPerThread in csrc/kernels/mat_gen.cuh.
func packsPerShare(stream RandomSequence) int64 {
	if stream.Normal && stream.Type != dtype.F32 {
		return 16
	}
	return 8
}

// shareBlocks is how many of mat-gen's blocks take the unrolled path, where a thread writes packsPerShare
// packs. Their threads must be a multiple of teamThreads. The other blocks loop over what is left.
func shareBlocks(stream RandomSequence, count int64, geometry launch.Geometry) uint32 {
	perPack := packBytes / int64(stream.Type.Size())
	perShare, block := packsPerShare(stream)*perPack, geometry.Block.Count()
	// No block is unrolled if every pack has its own thread, as in a small array, or if the grid is too small.
	if geometry.Threads() >= count/perPack || geometry.Threads() < launch.CeilDiv(count, perShare) {
		return 0
	}
	blocks := count / perShare / block
	// block&-block is the greatest power of two that divides block.
	return uint32(blocks - blocks%max(1, teamThreads/(block&-block)))
}

func matGenTuning(device launch.Properties, stream RandomSequence, packs int64) tuning {
	if waves(device, packs) == 1 {
		return tuning{packsPerThread: 1, blockThreads: defaultBlockThreads}
	}
	tuned := tuning{packsPerThread: packsPerShare(stream), blockThreads: teamThreads}
	if stream.Type == dtype.F32 && hasLargeSMs(device) { // the other types wait on arithmetic
		tuned.blocksPerSM = 8
	}
	return tuned
}

// addTuning gives an SM the fewest threads whose loads cover the latency of DRAM.
func addTuning(device launch.Properties, inPlace bool) tuning {
	tooFew := func(threadsPerSM int64) bool {
		return device.SMs*threadsPerSM*2*packBytes < bytesInFlight(device, 1000)
	}
	switch {
	case !hasLargeSMs(device) || tooFew(3*512):
		return tuning{packsPerThread: 1, blockThreads: defaultBlockThreads}
	case tooFew(4*256) && inPlace:
		return tuning{packsPerThread: 1, blockThreads: 320, blocksPerSM: 5}
	case tooFew(4 * 256):
		return tuning{packsPerThread: 1, blockThreads: 512, blocksPerSM: 3}
	}
	return tuning{packsPerThread: 1, blockThreads: 256, blocksPerSM: 4, prefetchBytes: bytesInFlight(device, 150)}
}

func scaleTuning(device launch.Properties) tuning {
	tuned := tuning{packsPerThread: 1, blockThreads: defaultBlockThreads}
	if hasLargeSMs(device) {
		tuned.prefetchBytes = bytesInFlight(device, 650)
	}
	return tuned
}

// smallScaleTuning chooses scale_one_pack or scale_four_packs. The form is empty if the array is too large.
func smallScaleTuning(device launch.Properties, packs int64) (form string, tuned tuning) {
	switch n := waves(device, packs); {
	case !hasLargeSMs(device) || n > 4:
		return "", tuning{}
	case waves(device, 4*packs) == 1:
		return "one-pack", tuning{packsPerThread: 1, blockThreads: 192}
	case n == 1 && waves(device, 2*packs) > 1:
		return "one-pack", tuning{packsPerThread: 1, blockThreads: 512}
	}
	return "four-packs", tuning{packsPerThread: 4, blockThreads: defaultBlockThreads}
}

// transposePrefetchBytes is how far ahead of a block L2 is asked for a tile, or 0.
func transposePrefetchBytes(device launch.Properties, packs int64) int64 {
	if !hasLargeSMs(device) || waves(device, packs) <= 8 {
		return 0
	}
	return bytesInFlight(device, 400)
}

// transposeSkew is skew_cols in csrc/kernels/transpose.cuh, or 0. An H200's memory serves a column
// slowly if its rows are a multiple of 128 KiB apart. An H100's does not.
func transposeSkew(device launch.Properties, t dtype.Type, cols int64) int64 {
	half := 64 << 10 / int64(t.Size())
	if device.PeakGBPerS < 4000 || cols%(2*half) != 0 {
		return 0
	}
	return half
}

// forSize adapts the tuning of an elementwise kernel, which is made for large arrays, to that many packs.
func (t tuning) forSize(device launch.Properties, packs int64) tuning {
	switch n := waves(device, packs); {
	case waves(device, 4*packs) == 1: // smaller blocks spread so little work over more SMs
		return tuning{packsPerThread: 2, blockThreads: 192}
	case n <= 2: // every load is then in flight at once
		return tuning{packsPerThread: 2, blockThreads: defaultBlockThreads}
	case n <= 8:
		t.prefetchBytes = 0
	}
	return t
}

// isShapedByUser reports whether the user gave a block or a grid. Such a launch is not tuned further.
func (p *caseBuilder) isShapedByUser() bool { return !p.block.IsZero() || !p.grid.IsZero() }

func (p *caseBuilder) tunedGeometry(packs int64, tuned tuning) launch.Geometry {
	threads := launch.CeilDiv(packs, tuned.packsPerThread)
	geometry := alongX(p.block, p.grid, threads, min(tuned.blockThreads, launch.CeilDiv(threads, warpSize)*warpSize))
	if tuned.blocksPerSM > 0 && !p.isShapedByUser() {
		// Unused shared memory limits the blocks on an SM. This is just too much for one more to fit.
		geometry.SharedBytes = p.Properties.MaxSharedBytesPerBlock / (tuned.blocksPerSM + 1) &^ 127
	}
	return geometry
}

func (p *caseBuilder) walk(geometry launch.Geometry, tuned tuning) walk {
	w := walk{Blocks: uint32(geometry.Grid.Count()), Threads: uint16(geometry.Block.Count())}
	if !p.isShapedByUser() {
		w.PrefetchBlocks = uint16(min(tuned.prefetchBytes/(packBytes*geometry.Block.Count()), math.MaxUint16))
	}
	return w
}
