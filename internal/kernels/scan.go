package kernels

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"cudakit/internal/launch"
	"cudakit/internal/workload"
)

// Doubling is the variant of scan that follows Hillis and Steele.
const Doubling = "doubling"

const (
	// maxSegment keeps two f64 copies of a segment within the 64 KiB that every GPU gives a block.
	maxSegment = 4096
	// scanRowPacks is kScanRow in csrc/kernels/scan.cuh.
	scanRowPacks = 16
)

// Scan is the inclusive prefix sum of each segment of an array.
func Scan() *Spec {
	return &Spec{
		Name: "scan", Summary: "Take running sums that start again every --segment elements, whatever --block is", Example: "--n 2^20 --segment 256",
		Params: append(inputParams("x"),
			Param{Name: "segment", Kind: Count, Default: "1024", Help: fmt.Sprintf("elements that one block sums, up to %d", maxSegment)}),
		Variants: []Variant{
			{Doubling, "each step in shared memory doubles the run that a sum covers"},
			{Tuned, "sums 16 bytes in registers, and only their totals in shared memory"},
		},
		plan: planScan,
	}
}

func planScan(p *planning) error {
	in, err := p.inputs("x")
	if err != nil {
		return err
	}
	x, segment := in[0], p.extent("segment")
	if segment > maxSegment {
		return fmt.Errorf("--segment %d does not fit in a block's shared memory; give 1 to %d", segment, maxSegment)
	}
	kernel, err := p.entry(x.Type, x.Shape)
	if err != nil {
		return err
	}
	// additions is the most that lie between an element and a sum that it is part of.
	sharedSums, additions, threads := 2*segment, int64(bits.Len64(uint64(segment-1))), min(segment, defaultBlockThreads)
	if p.Variant == Tuned {
		pack := int64(packBytes / x.Type.Size())
		rows := launch.CeilDiv(segment, pack*scanRowPacks)
		sharedSums, additions, threads = rows*(scanRowPacks+1), 2*pack+scanRowPacks+rows+1, min(rows*scanRowPacks, 128)
	}
	geometry := launch.Geometry{
		Grid:        cmp.Or(p.grid, launch.Covering(x.Count(), segment).Grid),
		Block:       cmp.Or(p.block, launch.Line(launch.CeilDiv(threads, warpSize)*warpSize)),
		SharedBytes: sharedSums * int64(x.Type.Arithmetic().Size()),
	}
	tolerance, err := scanTolerance(x, segment, additions)
	if err != nil {
		return err
	}
	p.Buffers = []workload.Buffer{x, {Name: "out", Type: x.Type, Shape: x.Shape, Role: workload.Output}}
	p.Bytes = workload.BytesMoved(p.Buffers)
	p.Checks = []workload.Check{{Buffer: "out", Reference: runningSums(x, segment), Tolerance: tolerance}}
	p.Steps = func(at workload.At) []launch.Step {
		return []launch.Step{launch.Launch(kernel, geometry, at["x"], at["out"], x.Count(), int32(segment))}
	}
	return nil
}

// runningSums is the reference. It reads back to the start of the segment that a block begins in.
func runningSums(x workload.Buffer, segment int64) workload.Reference {
	return func(b *workload.Block) error {
		lead := b.First % segment
		sums, err := b.ReadRange(x, b.First-lead, int(lead)+len(b.Want))
		if err != nil {
			return err
		}
		for own := range slices.Chunk(sums, int(segment)) {
			for i := 1; i < len(own); i++ {
				own[i] += own[i-1]
			}
		}
		for i, sum := range sums[lead:] {
			if b.Want[i] = sum; math.Abs(sum) > x.Type.Max() {
				b.Want[i] = x.Type.Round(sum) // a sum that overflows its type must be infinite
			}
		}
		return nil
	}
}

// scanTolerance is the classic bound on a sum's error: half a unit of rounding for each addition that
// an element passes through, times the sum of the magnitudes. The reference's own additions count
// too, and storing the result costs one more unit.
func scanTolerance(x workload.Buffer, segment, additions int64) (workload.Tolerance, error) {
	magnitude, err := largestSegmentMagnitude(x, segment)
	rounding := float64(additions)*x.Type.Arithmetic().ULP(1)/2 + float64(segment)*0x1p-53
	return workload.Tolerance{Abs: rounding * magnitude, ULPs: 1}, err
}

// largestSegmentMagnitude bounds the sum of a segment's finite magnitudes. A file has to be read.
func largestSegmentMagnitude(x workload.Buffer, segment int64) (largest float64, err error) {
	if random, isRandom := x.Content.(workload.Random); isRandom {
		return float64(min(segment, x.Count())) * max(-random.Low, random.High), nil
	}
	chunk := segment * (16 * maxSegment / segment)
	raw, values := make([]byte, chunk*int64(x.Type.Size())), make([]float64, chunk)
	for first := int64(0); first < x.Count(); first += chunk {
		values = values[:min(chunk, x.Count()-first)]
		if err := x.Content.ReadAs(x.Type, first, raw[:len(values)*x.Type.Size()]); err != nil {
			return 0, err
		}
		x.Type.Decode(values, raw)
		for own := range slices.Chunk(values, int(segment)) {
			var sum float64
			for _, v := range own {
				if magnitude := math.Abs(v); magnitude <= math.MaxFloat64 {
					sum += magnitude
				}
			}
			largest = max(largest, min(sum, math.MaxFloat64))
		}
	}
	return largest, nil
}
