package smoke

import (
	"encoding/binary"
	"math"

	"cudakit/internal/base/failure"
	"cudakit/internal/base/quantity"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

const (
	wordBytes = 8
	// Free memory is seldom in one piece, so it is taken in chunks, smaller ones as it runs out.
	largestChunk  = 1 << 30
	smallestChunk = 2 << 20
)

type chunk struct {
	address launch.Address
	words   int64
}

// memory writes a pattern over all the chunks before it reads any back, so that two addresses that
// share a cell show. The pattern's inverse follows, so that every bit has held both values.
func (s *session) memory() verdict {
	w := workload.NewWorkspace(s.target.Device, 0, nil)
	defer w.Close()
	tally, err := w.Alloc(launch.DeviceMemory, 2*wordBytes)
	if err != nil {
		return failedWith(err)
	}
	free, err := w.Device.FreeBytes()
	if err != nil {
		return failedWith(err)
	}
	wanted := max(1, int64(s.Memory*float64(free))/wordBytes)
	chunks, words, err := claim(w, wanted)
	if err != nil {
		return failedWith(err)
	}
	tested := quantity.FormatBytes(words * wordBytes)
	for _, flip := range []uint64{0, math.MaxUint64} {
		right, wrongAddress, err := s.sweep(chunks, flip, tally)
		if err != nil {
			return failedWith(err)
		}
		if right != words {
			return fail(failure.Wrong, "wrong result: %d of the %d words in %s lost their pattern, one at address %#x",
				words-right, words, tested, wrongAddress)
		}
	}
	switch {
	case words < wanted/10*9:
		return warn("only %s of the %s asked for could be allocated and tested", tested, quantity.FormatBytes(wanted*wordBytes)).remedy(freeTheGPU)
	case s.properties.GPU && words*wordBytes < leastL2Multiple*s.properties.L2Bytes:
		return warn("%s kept its patterns, but so little may never have left L2", tested).remedy("raise --memory")
	case s.properties.GPU && free < s.properties.MemoryBytes/2:
		return warn("%s kept its patterns, but that is only %.2g%% of the card's %s, as most of it is taken", tested,
			100*float64(words*wordBytes)/float64(s.properties.MemoryBytes), quantity.FormatBytes(s.properties.MemoryBytes)).remedy(freeTheGPU)
	}
	return pass("%s of the %s free kept a pattern and its inverse", tested, quantity.FormatBytes(free))
}

// claim allocates as many of the wanted words as it can, and fails only if that is none.
func claim(w *workload.Workspace, wanted int64) (chunks []chunk, words int64, err error) {
	for size := int64(largestChunk); words < wanted; {
		size = min(size, (wanted-words)*wordBytes)
		address, err := w.Alloc(launch.DeviceMemory, size)
		switch {
		case err == nil:
			chunks = append(chunks, chunk{address, size / wordBytes})
			words += size / wordBytes
		case launch.KillsContext(err), size <= smallestChunk && words == 0:
			return nil, 0, err
		case size <= smallestChunk:
			return chunks, words, nil
		default:
			size = size / 2 / wordBytes * wordBytes
		}
	}
	return chunks, words, nil
}

// sweep writes one pattern and has the device count the words that kept it.
func (s *session) sweep(chunks []chunk, flip uint64, tally launch.Address) (right int64, wrongAddress uint64, err error) {
	var counted [2 * wordBytes]byte // a PatternTally
	if err := s.target.Device.Upload(tally, counted[:]); err != nil {
		return 0, 0, err
	}
	if err := s.overChunks("write-pattern", chunks, flip); err != nil {
		return 0, 0, err
	}
	if err := s.overChunks("check-pattern", chunks, flip, tally); err != nil {
		return 0, 0, err
	}
	err = s.target.Device.Download(counted[:], tally)
	return int64(binary.LittleEndian.Uint64(counted[:])), binary.LittleEndian.Uint64(counted[wordBytes:]), err
}

func (s *session) overChunks(variant string, chunks []chunk, args ...any) error {
	kernel, err := s.kernel(variant)
	if err != nil {
		return err
	}
	steps := make([]launch.Step, len(chunks))
	for i, c := range chunks {
		geometry := s.fullWave()
		if !s.properties.GPU {
			// The CPU executor runs threads in turn, so one that strides would miss the cache on every word.
			geometry = launch.Covering(c.words, geometry.Block.Count())
		}
		steps[i] = launch.Launch(kernel, geometry, append([]any{c.address, c.words}, args...)...)
	}
	return s.target.Device.Run(steps...)
}
