package verify

import (
	"context"
	"fmt"
	"math"

	"cudakit/internal/engine/workload"
)

const (
	// sensitivityDelta is large enough to survive rounding to bfloat16.
	sensitivityDelta = 0x1p-5
	sensitivityDraws = 4
)

// sensitivitiesOn returns, for each element of each float output, its largest change over delta when
// every float input changes by a random share of delta. It is empty where that cannot be measured.
func (r *reference) sensitivitiesOn(ctx context.Context, set inputSet, draws uint64) (arrays, error) {
	return r.sensitivitiesAt(ctx, set, draws, sensitivityDelta)
}

func (r *reference) sensitivitiesAt(ctx context.Context, set inputSet, draws uint64, delta float64) (all arrays, err error) {
	key := fmt.Sprint(set.name, " ", delta)
	if known, tried := r.sensitivities[key]; tried && (known == nil || r.draws[key] >= draws) {
		return known, nil
	}
	r.sensitivities[key].release(r.w)
	r.sensitivities[key], r.draws[key] = nil, draws
	base, err := r.outputsOn(ctx, set)
	if err != nil || base == nil || r.run == nil || !hasRoom(r.w, 5*base.bytes()) {
		return nil, err
	}
	all = arrays{}
	for peer, a := range base {
		if !a.Type.IsFloat() {
			continue
		}
		s := &array{Buffer: workload.Buffer{Name: a.Name, Type: a.Type.Arithmetic(), Shape: a.Shape, Content: workload.Zeros}}
		if all[peer], err = s, s.upload(ctx, r.w); err != nil {
			return nil, err
		}
	}
	measured := true
	for set.draw = 1; set.draw <= draws && measured && err == nil; set.draw++ {
		for _, set.delta = range []float64{delta, -delta} {
			if measured && err == nil {
				measured, err = r.raiseSensitivities(ctx, set, base, all)
			}
		}
	}
	if measured && err == nil {
		measured, err = r.stillWorks(ctx)
	}
	if !measured || err != nil {
		all.release(r.w)
		return nil, err
	}
	r.sensitivities[key] = all
	return all, nil
}

func (r *reference) raiseSensitivities(ctx context.Context, set inputSet, base, all arrays) (ran bool, err error) {
	perturbed, err := r.run(ctx, set)
	defer perturbed.release(r.w)
	for peer, s := range all {
		if p := perturbed[peer]; p != nil && err == nil {
			err = r.w.RunSupport("raise-sensitivity", s.Count(), p.native(), base[peer].native(), s.native(), s.Count(), math.Abs(set.delta))
		}
	}
	return perturbed != nil, err
}

func (all arrays) bytes() (total int64) {
	for _, a := range all {
		total += a.Bytes()
	}
	return total
}
