package ceilings

import (
	"math"
	"math/bits"
	"runtime"
	"sync"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// A thread reads four words at a time.
const wordsPerRead, bytesPerRead = 4, 16

// DRAM returns a case that reads each byte of a buffer once. The buffer has at most that many bytes,
// unless that is less than a round for each thread.
func (p Planner) DRAM(bytes int64) (*workload.Case, error) {
	threads := p.fullWave().Threads()
	rows := int64(1) << (bits.Len64(uint64(max(chains, bytes/threads/bytesPerRead))) - 1)
	c, err := p.reading(DRAM, "global", rows, threads, rows/chains)
	c.Hot, c.OnChip = false, false
	return c, err
}

// L2 returns a case that keeps reading a buffer of a quarter of L2, past L1.
func (p Planner) L2() (*workload.Case, error) {
	// With several rounds of rows, no thread has two reads of one address under way, which could be merged.
	const roundsPerLap, roughBytesPerClock = 4, 32
	const rows = roundsPerLap * chains
	columns := blockThreads * max(1, p.Properties.L2Bytes/4/(rows*blockThreads*bytesPerRead))
	laps := p.roundsFor(rows*bytesPerRead, roughBytesPerClock)
	return p.reading(L2, "global", rows, min(columns, p.fullWave().Threads()), laps*roundsPerLap)
}

// Shared returns a case that keeps reading shared memory, with no bank conflicts.
func (p Planner) Shared() (*workload.Case, error) {
	const rows, roughBytesPerClock = 2, 128
	return p.reading(Shared, "shared", rows, blockThreads, p.roundsFor(chains*bytesPerRead, roughBytesPerClock))
}

// reading returns a case in which each thread sums the bits of a column of x, going round its rows a
// whole number of times.
func (p Planner) reading(variant, entry string, rows, columns, rounds int64) (*workload.Case, error) {
	wave, values := p.fullWave(), workload.Random{Low: -1, High: 1}
	x := workload.Buffer{Name: "x", Type: dtype.F32, Shape: []int64{rows, columns, wordsPerRead}, Content: values}
	out := workload.Buffer{Type: dtype.U32, Shape: []int64{wave.Threads()}}
	c := newCase("memory", variant, out, repeating(func() []float64 {
		return columnSums(values, rows, columns, uint32(rounds*chains/rows))
	}), x)
	if entry == "shared" {
		wave.SharedBytes = x.Bytes()
	}
	kernel, err := p.Table.Get(launch.Key{Kernel: "ceilings", Variant: entry})
	c.Bytes, c.OnChip = wave.Threads()*rounds*chains*bytesPerRead, true
	c.Steps = func(at workload.Addresses) []launch.Step {
		return []launch.Step{launch.Launch(kernel, wave, at["x"], at["out"], int32(rows), int32(columns), int32(rounds))}
	}
	return c, err
}

func columnSums(values workload.Random, rows, columns int64, laps uint32) []float64 {
	sums, workers := make([]float64, columns), int64(runtime.GOMAXPROCS(0))
	var running sync.WaitGroup
	for worker := range workers {
		running.Go(func() {
			for column := worker; column < columns; column += workers {
				var sum uint32
				for i := range rows * wordsPerRead {
					sum += math.Float32bits(values.Float32At((i/wordsPerRead*columns+column)*wordsPerRead + i%wordsPerRead))
				}
				sums[column] = float64(sum * laps)
			}
		})
	}
	running.Wait()
	return sums
}
