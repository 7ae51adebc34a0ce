package kernels

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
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

func planScan(p *caseBuilder) error {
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
	// additions is the longest chain of additions from an element to a sum, which bounds the rounding error.
	sharedSums, additions, threads := 2*segment, int64(bits.Len64(uint64(segment-1))), min(segment, defaultBlockThreads)
	if p.Variant == Tuned {
		pack := int64(packBytes / x.Type.Size())
		rows := launch.CeilDiv(segment, pack*scanRowPacks)
		sharedSums = rows * (scanRowPacks + 1)
		additions = 2*pack + scanRowPacks + rows + 1
		threads = min(rows*scanRowPacks, 128)
	}
	geometry := launch.Geometry{
		Grid:        cmp.Or(p.grid, launch.Covering(x.Count(), segment).Grid),
		Block:       cmp.Or(p.block, launch.Line(launch.CeilDiv(threads, warpSize)*warpSize)),
		SharedBytes: sharedSums * int64(x.Type.Arithmetic().Size()),
	}
	p.Buffers = []workload.Buffer{x, {Name: "out", Type: x.Type, Shape: x.Shape, Role: workload.Output}}
	p.Bytes = workload.BytesMoved(p.Buffers)
	p.Checks = []workload.Check{{Buffer: "out", Reference: runningSums(x, segment, additions), Tolerance: workload.Tolerance{ULPs: 1}}}
	p.Steps = func(at workload.Addresses) []launch.Step {
		return []launch.Step{launch.Launch(kernel, geometry, at["x"], at["out"], x.Count(), int32(segment))}
	}
	return nil
}

// runningSums is the reference. It reads back to the start of the segment that a block begins in.
//
// Each sum is allowed the classic bound on its error: half a unit of rounding for each addition that
// an element passes through, the reference's own included, times the sum of the magnitudes so far.
func runningSums(x workload.Buffer, segment, additions int64) workload.Reference {
	arithmetic := x.Type.Arithmetic()
	rounding := float64(additions)*arithmetic.ULP(1)/2 + float64(segment)*0x1p-53
	return func(b *workload.Chunk) error {
		lead := int(b.First % segment)
		values, err := b.ReadRange(x, b.First-int64(lead), lead+len(b.Want))
		if err != nil {
			return err
		}
		allowed := b.Allowances()
		var sum, magnitude float64
		for i, v := range values {
			if i%int(segment) == 0 {
				sum, magnitude = 0, 0
			}
			sum += v
			if math.Abs(v) <= math.MaxFloat64 {
				magnitude += math.Abs(v)
			}
			if magnitude > arithmetic.Max() {
				return failure.Input.Errorf("x is so large by index %d that its sums may overflow %v in one order and not another; scale it down",
					b.First+int64(i-lead), arithmetic)
			}
			if i < lead {
				continue
			}
			b.Want[i-lead], allowed[i-lead] = sum, rounding*magnitude
			if math.Abs(sum) > x.Type.Max() {
				b.Want[i-lead] = x.Type.Round(sum) // a sum that overflows its type must be infinite
			}
		}
		return nil
	}
}
