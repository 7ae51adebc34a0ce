package main

import (
	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/ceilings"
	"cudakit/internal/engine/peaks"
	"cudakit/internal/engine/workload"
)

const (
	productSide  = 1 << 13
	productFlops = 2 * productSide * productSide * productSide
)

// repeatedRows is a matrix of the tensor ceiling's values, with so few different rows that its
// products are quick to check.
type repeatedRows struct {
	values   workload.Random
	distinct int64
}

func (m repeatedRows) ReadAs(t dtype.Type, first int64, raw []byte) error {
	values := make([]float64, len(raw)/t.Size())
	for i := range values {
		values[i] = m.at(first + int64(i))
	}
	t.Encode(raw, values)
	return nil
}

func (m repeatedRows) at(i int64) float64 {
	return float64(m.values.Float32At(i % (m.distinct * productSide)))
}

// tensorCases returns the tensor ceiling, and cuBLAS's product of matrices with the same kind of values.
func tensorCases(planner ceilings.Planner, l libraries) ([]*workload.Case, error) {
	own, err := planner.Tensor()
	own.Variant = ours
	if !l.has("cublas") {
		return []*workload.Case{own}, err
	}
	const alpha = 0x1p-12 // keeps the results within f16's range
	const distinct = 31
	x, y := repeatedRows{ceilings.Factors, distinct}, repeatedRows{ceilings.Factors, distinct}
	y.values.Stream++
	var products [distinct][distinct]float64
	for i := range int64(distinct) {
		for j := range int64(distinct) {
			for k := range int64(productSide) {
				products[i][j] += alpha * x.at(i*productSide+k) * y.at(j*productSide+k)
			}
		}
	}
	shape := []int64{productSide, productSide}
	peer := &workload.Case{
		Kernel: own.Kernel, Variant: cuBLAS, Flops: productFlops, Unit: peaks.Tensor, Hot: true,
		Buffers: []workload.Buffer{
			{Name: "x", Type: dtype.F16, Shape: shape, Content: x},
			{Name: "y", Type: dtype.F16, Shape: shape, Content: y},
			{Name: "out", Type: dtype.F16, Shape: shape, Role: workload.Output},
		},
		Steps: l.steps("cublas_product", arguments{Count: productSide, Alpha: alpha}),
		Checks: []workload.Check{{Buffer: "out", Reference: func(c *workload.Chunk) error {
			for k := range c.Want {
				i := c.First + int64(k)
				c.Want[k] = products[i/productSide%distinct][i%productSide%distinct]
			}
			return nil
		}}},
	}
	return []*workload.Case{own, peer}, err
}
