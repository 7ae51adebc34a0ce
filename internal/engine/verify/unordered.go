package verify

import (
	"encoding/binary"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
)

// An output that has no fixed order, such as a list that atomics fill, is sorted before it is compared.

// hostArray is an array in the host's memory, as a workload.Content.
type hostArray struct{ raw []byte }

func (a *hostArray) ReadAs(t dtype.Type, first int64, raw []byte) error {
	copy(raw, a.raw[first*int64(t.Size()):])
	return nil
}

// sortedContent returns a buffer's elements from the least to the greatest.
func sortedContent(b workload.Buffer) (workload.Content, error) {
	size := b.Type.Size()
	raw := make([]byte, b.Bytes())
	if err := b.Content.ReadAs(b.Type, 0, raw); err != nil {
		return nil, err
	}
	// The keys are the elements' bits, changed so that they sort as unsigned integers.
	sign := uint64(1) << (8*size - 1)
	flips := func(negative bool) uint64 {
		switch {
		case b.Type.IsFloat() && negative:
			return sign | (sign - 1)
		case b.Type.IsFloat(), workload.IsSignedInteger(b.Type):
			return sign
		}
		return 0
	}
	var word [8]byte
	keys := make([]uint64, b.Count())
	for i := range keys {
		copy(word[:], raw[i*size:][:size])
		bits := binary.LittleEndian.Uint64(word[:])
		keys[i] = bits ^ flips(bits&sign != 0)
	}
	for i, key := range radixSort(keys, size) {
		binary.LittleEndian.PutUint64(word[:], key^flips(key&sign == 0))
		copy(raw[i*size:], word[:size])
	}
	return &hostArray{raw}, nil
}

// radixSort sorts keys of so many bytes. A check sorts dozens of outputs, and slices.Sort would be most of its time.
func radixSort(keys []uint64, bytes int) []uint64 {
	spare := make([]uint64, len(keys))
	for shift := 0; shift < 8*bytes; shift += 8 {
		var starts [257]int
		for _, key := range keys {
			starts[1+int(byte(key>>shift))]++
		}
		for digit := range 256 {
			starts[digit+1] += starts[digit]
		}
		for _, key := range keys {
			digit := byte(key >> shift)
			spare[starts[digit]] = key
			starts[digit]++
		}
		keys, spare = spare, keys
	}
	return keys
}
