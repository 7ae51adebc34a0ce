package bench

import (
	"fmt"
	"math"

	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// Divergence splits the same work between two branches, within warps and between them.
func Divergence() *Experiment {
	return &Experiment{
		Name:     "divergence",
		Question: "What does a branch cost when the threads of a warp disagree?",
		Flags:    []kernels.Param{sizeFlag()},
		Charts:   []record.Chart{{Title: "Time, by which threads take the other branch", X: "n", LogX: true, Y: "time_us"}},
		plan:     planDivergence,
		finding:  divergenceFinding,
	}
}

const (
	oneBranch        = "one branch"
	alternateWarps   = "alternate warps"
	halfWarps        = "halves of a warp"
	alternateThreads = "alternate threads"

	// hashRounds make arithmetic take ten times as long as the memory.
	hashRounds = 256
	// clearBit is 0 in every index, so that all threads take the first branch.
	clearBit = 62
)

func planDivergence(d *planBuilder) {
	for _, n := range d.sizes([]int64{1 << 23}, []int64{1 << 12}, 2*4) {
		variant := func(label string, bit int32) *workload.Case {
			c := mapping("hash", label, n, workload.Check{Reference: hashed(bit, hashRounds)})
			c.Bytes, c.Hot = 0, true // bandwidth is not what limits it
			c.Steps = oneLaunch(d.kernel("divergence", "hash"), launch.Covering(n, blockThreads), n, bit, int32(hashRounds))
			return c
		}
		d.group(variant(oneBranch, clearBit), variant(alternateWarps, 5), variant(halfWarps, 4), variant(alternateThreads, 0))
	}
}

// hashed is the reference for hash_either_way in csrc/experiments/divergence.cuh.
func hashed(bit int32, rounds int) workload.Reference {
	x := inputValues()
	return func(b *workload.Chunk) error {
		for k := range b.Want {
			i := b.First + int64(k)
			h, second := math.Float32bits(x.Float32At(i)), i>>bit&1 == 1
			for range rounds {
				if second {
					h *= 0x297a2d39
					h ^= h >> 13
				} else {
					h ^= h >> 15
					h *= 0x2c1b3c6d
				}
			}
			b.Want[k] = float64(h >> 8)
		}
		return nil
	}
}

func divergenceFinding(all results) string {
	rs := all.largest()
	between := rs.variant(alternateWarps)
	return fmt.Sprintf("Branching between warps %s taking one branch. Branching by alternate threads %s branching between warps, and by halves of a warp %s.",
		versus(between, rs.variant(oneBranch)), versus(rs.variant(alternateThreads), between), versus(rs.variant(halfWarps), between).alone)
}
