package verify

import (
	"context"
	"fmt"
	"math"

	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
)

// fingerprintSums is how many stretches of an output get a sum each.
const fingerprintSums = 16

// fingerprint sums up each output of the first launch, for `compare`.
func (k *candidate) fingerprint(ctx context.Context) error {
	if k.unstable || !k.probed || k.NoFingerprints {
		return nil
	}
	for _, b := range k.results() {
		if !b.IsWritten() {
			continue
		}
		f, err := k.fingerprintOf(ctx, b)
		if err != nil {
			return err
		}
		k.found.Fingerprints = append(k.found.Fingerprints, f)
	}
	return nil
}

func (k *candidate) fingerprintOf(ctx context.Context, b workload.Buffer) (record.Fingerprint, error) {
	a := k.first()[b.Peer]
	d, err := digestOf(k.w, b, a.address())
	f := record.Fingerprint{
		Buffer: b.Name, DType: b.Type.String(), Count: b.Count(), Hash: fmt.Sprintf("%016x", d.Hash), NonFinite: d.NonFinite,
		Unwritten: b.Count() - k.written[b.Name], Constant: d.UnlikeFirst == 0 && b.Count() > 1,
	}
	if known, found := k.screened.withHash(f); found {
		f.Sums, f.Slack = known.Sums, known.Slack
	} else if err == nil && b.Type.IsFloat() {
		f.Sums, f.Slack, err = k.sumsOf(ctx, a)
	}
	return f, err
}

func (k *candidate) sumsOf(ctx context.Context, a *array) (sums, slack []float64, err error) {
	tol, err := k.toleranceFor(a.Type, &expected{array: a})
	if err == nil && tol.PerSensitivity > 0 {
		// A sum over many elements needs only a rough sensitivity for each.
		draws := uint64(1)
		if a.Count() < 64*fingerprintSums {
			draws = sensitivityDraws
		}
		var all arrays
		all, err = k.self.sensitivitiesOn(ctx, given, draws)
		if all[a.Peer] != nil {
			tol.Sensitivity = all[a.Peer].native()
		}
	}
	stretches := min(fingerprintSums, a.Count())
	for i := int64(0); i < stretches && err == nil; i++ {
		first, end := a.Count()*i/stretches, a.Count()*(i+1)/stretches
		var totals struct{ Sum, Variance float64 }
		err = k.w.Reduce(&totals, "fingerprint", end-first, a.native(), tol, first, end-first)
		// The last term is the rounding of the sum itself, whose order varies.
		sums, slack = append(sums, totals.Sum), append(slack, min(math.Sqrt(totals.Variance), 1e300)+1e-13*math.Abs(totals.Sum))
	}
	return sums, slack, err
}
