package source

import (
	"math"

	"cudakit/internal/dtype"
	"cudakit/internal/workload"
)

// defaultRTol allows for another order of summation, and for fused or approximate arithmetic.
func defaultRTol(t dtype.Type) float64 {
	return map[dtype.Type]float64{dtype.F64: 1e-9, dtype.F32: 1e-4, dtype.F16: 4e-3, dtype.BF16: 3e-2}[t]
}

func valueOr(given *float64, otherwise float64) float64 {
	if given != nil {
		return *given
	}
	return otherwise
}

// agreement is the tolerance against a reference whose values are about that large. A sum that
// cancels is off by a share of its terms and not of itself, hence the absolute part.
func (f Flags) agreement(usual, rms float64) workload.Tolerance {
	rel := valueOr(f.RTol, usual)
	return workload.Tolerance{Rel: rel, Abs: valueOr(f.ATol, min(rel, usual)*rms/10)}
}

// repeatability is the tolerance between two launches of one kernel. Its default is wider, since
// millions of float atomics on one element come out differently each time.
func (f Flags) repeatability(t dtype.Type, rms float64) workload.Tolerance {
	rel := valueOr(f.RTol, min(10*defaultRTol(t), 0.1))
	return workload.Tolerance{Rel: rel, Abs: max(valueOr(f.ATol, 0), rel*rms)}
}

func readValues(content workload.Content, t dtype.Type, first, count int64) ([]float64, error) {
	raw, values := make([]byte, count*int64(t.Size())), make([]float64, count)
	err := content.ReadAs(t, first, raw)
	t.Decode(values, raw)
	return values, err
}

// rmsOf estimates the root mean square of an array's finite values, from windows spread over it.
func rmsOf(content workload.Content, b workload.Buffer) (float64, error) {
	const windows, windowElements = 8, 2048
	var norm, seen float64
	for first := int64(0); first < b.Count(); first += max(windowElements, b.Count()/windows) {
		values, err := readValues(content, b.Type, first, min(windowElements, b.Count()-first))
		if err != nil {
			return 0, err
		}
		for _, v := range values {
			if !math.IsNaN(v) && !math.IsInf(v, 0) {
				norm, seen = math.Hypot(norm, v/windowElements), seen+1 // scaled, so that it cannot overflow
			}
		}
	}
	return norm / math.Sqrt(max(seen, 1)) * windowElements, nil
}

// converted is a device array, readable as any floating-point type.
type converted struct {
	workload.Snapshot
	own dtype.Type
}

// ReadAs implements workload.Content.
func (c converted) ReadAs(t dtype.Type, first int64, raw []byte) error {
	values, err := readValues(c.Snapshot, c.own, first, int64(len(raw)/t.Size()))
	t.Encode(raw, values)
	return err
}
