package bench

import (
	"fmt"

	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// Coalescing compares copies that differ in which elements a warp touches together.
func Coalescing() *Experiment {
	return &Experiment{
		Name:     "coalescing",
		Question: "How much does it matter that neighbouring threads touch neighbouring addresses?",
		Flags:    []kernels.Param{powerOfTwoFlag()},
		Charts: []record.Chart{
			{Title: "Useful bandwidth, by the stride between threads", Kernel: "stride", X: "stride", LogX: true, Y: "gb_per_s"},
			{Title: "Bandwidth, by the offset from alignment", Kernel: "offset", X: "offset", Y: "gb_per_s"},
			{Title: "Bandwidth, by the direction of a warp", Kernel: "order", Y: "gb_per_s"},
		},
		MaxTime: shortBudget,
		plan:    planCoalescing,
		finding: coalescingFinding,
	}
}

const (
	widestStride = 64
	rowOrder     = "row order"
	columnOrder  = "column order"
)

func planCoalescing(d *planBuilder) {
	for _, n := range d.powersOfTwo(1 << 27) {
		reading := func(pattern string, value int64, source func(i int64) int64) *workload.Case {
			c := mapping(pattern, pattern, n, workload.Check{Reference: gathered(source)})
			c.Params[pattern] = value
			c.Steps = oneLaunch(d.kernel("coalescing", pattern), launch.Covering(n, blockThreads), int32(log2(n)), value)
			return c
		}
		var strides, offsets []*workload.Case
		for stride := int64(1); stride <= widestStride; stride *= 2 {
			perPass := n / stride
			strides = append(strides, reading("stride", stride, func(i int64) int64 { return i%perPass*stride + i/perPass }))
		}
		// Eight floats make a sector, and 32 a cache line.
		for _, offset := range []int64{0, 1, 4, 8, 16, 32} {
			offsets = append(offsets, reading("offset", offset, func(i int64) int64 { return (i + offset) % n }))
		}
		matrix, block := folded(n, 2), launch.Dim{32, blockThreads / 32, 1}
		rows, cols := matrix[0], matrix[1]
		copying := func(order string, alongX, alongY int64) *workload.Case {
			c := mapping("order", order, n, workload.Check{Equals: inputValues()})
			grid := launch.Dim{launch.CeilDiv(alongX, block[0]), launch.CeilDiv(alongY, block[1]), 1}
			c.Steps = oneLaunch(d.kernel("coalescing", order), launch.Geometry{Grid: grid, Block: block}, rows, cols)
			return c
		}
		d.group(strides...)
		d.group(offsets...)
		d.group(copying(rowOrder, cols, rows), copying(columnOrder, rows, cols))
	}
}

// gathered is the reference for out[i] = x[source(i)].
func gathered(source func(i int64) int64) workload.Reference {
	x := inputValues()
	return func(b *workload.Chunk) error {
		for i := range b.Want {
			b.Want[i] = float64(x.Float32At(source(b.First + int64(i))))
		}
		return nil
	}
}

func coalescingFinding(all results) string {
	rs := all.largest()
	stride := func(value int) record.Result { return rs.with("stride", value).variant("stride") }
	misaligned := rs.ofKernel("offset").where(func(r record.Result) bool { return r.Params.Text("offset") != "0" }).slowest()
	return fmt.Sprintf("A stride of 2 %s consecutive reads, and one of %d %s. The worst offset, %s, %s none. Column order %s row order.",
		versus(stride(2), stride(1)), widestStride, versus(stride(widestStride), stride(1)).alone,
		misaligned.Params.Text("offset"), versus(misaligned, rs.with("offset", 0).variant("offset")),
		versus(rs.variant(columnOrder), rs.variant(rowOrder)))
}
