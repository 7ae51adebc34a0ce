package workload

import (
	"math"

	"cudakit/internal/base/dtype"
	"cudakit/internal/launch"
)

// Content supplies the elements of a buffer, any range at a time and from many goroutines, so that
// no array is ever whole in host memory. An *npy.File is one. Values must be comparable: cases whose
// buffers are equal share them.
type Content interface {
	// ReadAs fills raw with elements of type t, from index first on.
	ReadAs(t dtype.Type, first int64, raw []byte) error
}

// Copier is a Content that may reach a device without passing through this process.
type Copier interface {
	CopyTo(device launch.Device, address launch.Address, bytes int64) (copied bool, err error)
}

// Filled is a buffer with every byte the same.
type Filled byte

// Poison is a NaN in every floating-point type, and not the NaN that arithmetic makes.
const Poison Filled = 0xff

// Zeros is zero in every type.
const Zeros Filled = 0

// ReadAs implements Content.
func (f Filled) ReadAs(_ dtype.Type, _ int64, raw []byte) error {
	for i := range raw {
		raw[i] = byte(f)
	}
	return nil
}

// Repeated is the bytes of one element, for all of them.
type Repeated string

// ReadAs implements Content. It does not convert: t must be the element's own type.
func (r Repeated) ReadAs(_ dtype.Type, _ int64, raw []byte) error {
	for filled := copy(raw, r); filled < len(raw); {
		filled += copy(raw[filled:], raw[:filled])
	}
	return nil
}

// Random is uniform in (Low, High] for floats, and in [Low, High) for integers. Buffers that share
// a Seed differ by their Stream.
type Random struct {
	Seed, Stream uint64
	Draw         Draw
	Low, High    float64
	// Step, if not 0, leaves only the floats that are a multiple of it above Low.
	Step float64
	// Masked makes 30% of the floats -inf, singly and in runs.
	Masked bool
}

const goldenGamma = 0x9e3779b97f4a7c15

func splitMix(h uint64) uint64 {
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return h ^ h>>31
}

func (r Random) key() uint64 { return r.Draw.mix(splitMix(splitMix(r.Seed+goldenGamma) + r.Stream)) }

// randomUnit is uniform in (0, 1].
func randomUnit(key uint64, i int64) float64 {
	return float64(int64(splitMix(key+uint64(i)*goldenGamma)>>11+1)) * 0x1p-53
}

// value gives the same bits as fill_random in csrc/kernels/support.cuh.
func (r Random) value(key uint64, i int64) float64 {
	const run = 128 // so that whole tiles are masked
	switch {
	case r.Masked && (randomUnit(^key, i) < 0.2 || randomUnit(^key, ^(i/run)) < 0.125):
		return math.Inf(-1)
	case r.Step != 0:
		return math.FMA(math.Ceil(randomUnit(key, i)*math.Floor((r.High-r.Low)/r.Step+1e-9)), r.Step, r.Low)
	}
	return math.FMA(randomUnit(key, i), r.High-r.Low, r.Low)
}

// Float32At returns one element of an f32 buffer, for references that read out of order.
func (r Random) Float32At(i int64) float32 { return float32(r.value(r.key(), i)) }

// ReadAs implements Content.
func (r Random) ReadAs(t dtype.Type, first int64, raw []byte) error {
	key := r.key()
	return generate(t, first, raw, func(first int64, values []float64) {
		for i := range values {
			values[i] = r.value(key, first+int64(i))
		}
		if !t.IsFloat() {
			for i, v := range values {
				values[i] = max(r.Low, math.Ceil(v)-1)
			}
		}
	})
}

// Converted is an array of a known type, readable as any other.
type Converted struct {
	Content
	From dtype.Type
}

// ReadAs implements Content.
func (c Converted) ReadAs(t dtype.Type, first int64, raw []byte) error {
	if t == c.From {
		return c.Content.ReadAs(t, first, raw)
	}
	values, err := ReadValues(c.Content, c.From, first, int64(len(raw)/t.Size()))
	t.Encode(raw, values)
	return err
}

// ReadValues returns some elements of an array of type t.
func ReadValues(content Content, t dtype.Type, first, count int64) ([]float64, error) {
	raw, values := make([]byte, count*int64(t.Size())), make([]float64, count)
	err := content.ReadAs(t, first, raw)
	t.Decode(values, raw)
	return values, err
}

// Ramp is Start + Step*index. With no Step it is a constant.
type Ramp struct{ Start, Step float64 }

// ReadAs implements Content.
func (r Ramp) ReadAs(t dtype.Type, first int64, raw []byte) error {
	return generate(t, first, raw, func(first int64, values []float64) {
		for i := range values {
			values[i] = r.Start + r.Step*float64(first+int64(i))
		}
	})
}

func generate(t dtype.Type, first int64, raw []byte, produce func(first int64, values []float64)) error {
	batch := make([]float64, min(256, len(raw)/t.Size()))
	for len(raw) > 0 {
		values := batch[:min(len(batch), len(raw)/t.Size())]
		produce(first, values)
		t.Encode(raw, values)
		first, raw = first+int64(len(values)), raw[len(values)*t.Size():]
	}
	return nil
}
