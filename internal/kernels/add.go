package kernels

import (
	"cudakit/internal/launch"
	"cudakit/internal/workload"
)

// Add is out = x + y.
func Add() *Spec {
	return &Spec{
		Name: "add", Summary: "Add two arrays", Example: "--n 2^20",
		Params: mapParams("x", "y"), Variants: mapVariants(), plan: planAdd,
	}
}

func planAdd(p *planning) error {
	in, out, err := p.mapBuffers("x", "y")
	if err != nil {
		return err
	}
	p.Checks = []workload.Check{{Buffer: out.Name, Reference: SumOf(in[0], in[1])}}
	tuned := tuning{packsPerThread: 1, blockThreads: defaultBlockThreads, blocksPerSM: addBlocksPerSM(p.Properties)}
	return p.launchOver(out.Type, out.Shape, tuned, func(at workload.At) []any {
		return []any{at["x"], at["y"], at[out.Name]}
	})
}

// addBlocksPerSM is 0 for as many as fit. With two loads a thread, an SM of 2,048 threads has more in
// flight than DRAM serves best, unless the memory is so fast that five blocks cannot cover its latency.
func addBlocksPerSM(device launch.Properties) int64 {
	const blocks, latencyNS = 5, 1000
	inFlight := float64(device.SMs * blocks * defaultBlockThreads * 2 * packBytes)
	if !device.GPU || device.MaxThreadsPerSM < 2048 || inFlight < device.PeakGBPerS*latencyNS {
		return 0
	}
	return blocks
}

// SumOf is the reference for x + y. Rounded to the buffer's type it is exact.
func SumOf(x, y workload.Buffer) workload.Reference {
	return func(b *workload.Block) error {
		xs, err := b.Read(x)
		if err != nil {
			return err
		}
		ys, err := b.Read(y)
		if err != nil {
			return err
		}
		for i := range b.Want {
			b.Want[i] = xs[i] + ys[i]
		}
		return nil
	}
}
