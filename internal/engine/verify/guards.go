package verify

import (
	"context"
	"fmt"

	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
)

// guard is one guard band of one buffer.
type guard struct {
	buffer workload.Buffer
	side   workload.Side
}

func (k *candidate) allGuards() (all []guard) {
	for _, b := range k.c.Buffers {
		all = append(all, guard{b, workload.After}, guard{b, workload.Before})
	}
	return all
}

func (k *candidate) fillGuards(value workload.Filled, guards []guard) error {
	for _, g := range guards {
		fill := value
		if !g.buffer.Type.IsFloat() && value > 0x7f {
			fill = workload.Zeros // the usual pattern is already a large integer
		}
		if err := k.w.FillGuard(g.buffer, g.side, fill); err != nil {
			return err
		}
	}
	return nil
}

// findStrayReads fails a kernel whose result depends on what lies just outside its buffers.
func (k *candidate) findStrayReads(ctx context.Context) error {
	if !k.probed || !k.w.HasGuards() {
		return nil
	}
	all := k.allGuards()
	// As floats these are huge, of each sign, so that a sum, a maximum and a minimum all show one. They
	// are finite, so a stray value that the kernel multiplies by zero is harmless.
	for _, value := range []workload.Filled{0x7b, 0xfb} {
		changed, err := k.changesWith(ctx, value, all...)
		if err != nil {
			return err
		}
		for i := 0; changed && i < len(all); i++ {
			if err := k.blame(ctx, value, all[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// blame fails the kernel if one guard band changes its result. A race might do so by chance, but not
// twice with the band changed and then twice not without.
func (k *candidate) blame(ctx context.Context, value workload.Filled, g guard) error {
	for _, guards := range [][]guard{{g}, {g}, nil, nil} {
		if changed, err := k.changesWith(ctx, value, guards...); err != nil || changed != (guards != nil) {
			return err
		}
	}
	index := map[workload.Side]int64{workload.Before: -1, workload.After: g.buffer.Count()}[g.side]
	return &workload.WrongResult{
		Reason: fmt.Sprintf("read %v of %s, which has %d elements, and the result depends on what it found; check the kernel's bounds and the buffer's length",
			g.side, g.buffer.Name, g.buffer.Count()),
		Mismatch: &record.Mismatch{Buffer: g.buffer.Name, Index: index, Expected: "guard band", Actual: "read"},
	}
}

// changesWith reports whether the result changes when these guard bands hold another value.
func (k *candidate) changesWith(ctx context.Context, value workload.Filled, guards ...guard) (bool, error) {
	if err := k.fill(ctx, given); err != nil {
		return false, err
	}
	if err := k.fillGuards(value, guards); err != nil {
		return false, err
	}
	// The inputs are the user's own, so a fault here is the kernel's.
	if err := k.run(ctx, workload.Activity{}, nil); err != nil {
		return false, err
	}
	return k.resultHasChanged(ctx)
}
