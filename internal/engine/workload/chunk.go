package workload

import "slices"

// Chunk is the stretch of an array that a Reference is asked about. One worker reuses it for all its
// stretches, so that checking allocates nothing.
type Chunk struct {
	First int64     // the index of Want[0]
	Want  []float64 // for the Reference to fill

	allowances    []float64
	arrays        [][]float64
	arraysInUse   int
	raw           []byte
	actual, other []byte
}

func (b *Chunk) begin(first int64, count int) {
	b.First, b.arraysInUse, b.allowances = first, 0, nil
	b.Want = b.array(count)
}

func (b *Chunk) array(count int) []float64 {
	if b.arraysInUse == len(b.arrays) {
		b.arrays = append(b.arrays, nil)
	}
	array := &b.arrays[b.arraysInUse]
	b.arraysInUse++
	return resize(array, int64(count))
}

func (b *Chunk) bytes(bytes int64) []byte { return resize(&b.actual, bytes) }

func resize[T any](s *[]T, n int64) []T {
	*s = slices.Grow((*s)[:0], int(n))[:n]
	return *s
}

// Allowances returns an array for the Reference to fill with an error for each element of Want, which
// is allowed on top of the check's Tolerance.
func (b *Chunk) Allowances() []float64 {
	b.allowances = b.array(len(b.Want))
	return b.allowances
}

// Read returns what an input held at the start, at the indexes of Want.
func (b *Chunk) Read(input Buffer) ([]float64, error) {
	return b.ReadRange(input, b.First, len(b.Want))
}

// ReadRange is Read for any range. The values last until the Reference returns.
func (b *Chunk) ReadRange(input Buffer, first int64, count int) ([]float64, error) {
	raw := resize(&b.raw, int64(count*input.Type.Size()))
	if err := input.content().ReadAs(input.Type, first, raw); err != nil {
		return nil, err
	}
	values := b.array(count)
	input.Type.Decode(values, raw)
	return values, nil
}
