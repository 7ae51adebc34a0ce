package verify

import (
	"context"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
)

const (
	// sensitivityDelta is large enough to survive rounding to bfloat16.
	sensitivityDelta = 0x1p-5
	sensitivityDraws = 4
	manyDraws        = 16
)

type sensitivityKey struct {
	set   string
	delta float64
	// many keeps those from more draws apart, so that one kernel's check does not change the next one's.
	many bool
}

// sensitivitiesOn returns, for each element of each output, its largest change over delta when
// every float input changes by a random share of delta. It is empty where that cannot be measured.
func (r *reference) sensitivitiesOn(ctx context.Context, set inputSet, draws uint64) (arrays, error) {
	return r.sensitivitiesAt(ctx, set, draws, sensitivityDelta)
}

func (r *reference) sensitivitiesAt(ctx context.Context, set inputSet, draws uint64, delta float64) (all arrays, err error) {
	key := sensitivityKey{set.name, delta, draws > sensitivityDraws}
	if known, tried := r.sensitivities[key]; tried && (known == nil || r.draws[key] >= draws) {
		return known, nil
	}
	r.sensitivities[key].release(r.w)
	r.sensitivities[key] = nil
	r.draws[key] = draws
	base, err := r.outputsOn(ctx, set)
	if err != nil || base == nil || r.run == nil || !hasRoom(r.w, 5*base.bytes()) {
		return nil, err
	}
	all = arrays{}
	for peer, a := range base {
		s := &array{Buffer: workload.Buffer{Name: a.Name, Type: dtype.F32, Shape: a.Shape, Content: workload.Zeros}}
		if a.Type == dtype.F64 {
			s.Type = dtype.F64
		}
		all[peer] = s
		if err := s.upload(ctx, r.w); err != nil {
			return nil, err
		}
	}
	measured, err := r.raiseSensitivities(ctx, set, draws, delta, all)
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

// raiseSensitivities runs each draw with both signs, and reports whether the reference took them all.
func (r *reference) raiseSensitivities(ctx context.Context, set inputSet, draws uint64, delta float64, all arrays) (ran bool, err error) {
	base := r.outputs[set.name]
	for run := range 2 * draws {
		set.draw = run / 2
		set.delta = []float64{delta, -delta}[run%2]
		perturbed, err := r.call(ctx, set)
		for peer, s := range all {
			if p := perturbed[peer]; p != nil && err == nil {
				err = r.w.RunSupport("raise-sensitivity", s.Count(), p.native(), base[peer].native(), s.native(), s.Count(), delta)
			}
		}
		perturbed.release(r.w)
		if perturbed == nil || err != nil {
			return false, err
		}
	}
	return true, nil
}

func (all arrays) bytes() (total int64) {
	for _, a := range all {
		total += a.Bytes()
	}
	return total
}
