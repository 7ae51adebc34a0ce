package verify

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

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

// findStranger fails a sorted output that has a value which the reference lacks.
//
// Where floats lie closer together than the tolerance, one wrong value only shifts the others by a place,
// and each still agrees with its new partner. So if nearly all have an exact partner, the rest are compared
// among themselves.
func findStranger(actual *array, e *expected, tol tolerance) error {
	const nearlyAll, fewRepeats, plainly = 100, 10, 100
	if !actual.Type.IsFloat() || actual.Type.Size() < 4 {
		return nil
	}
	ours, err := workload.ReadValues(actual.Content, actual.Type, 0, actual.Count())
	if err != nil {
		return err
	}
	theirs, err := workload.ReadValues(e.Content, e.Type, 0, e.Count())
	if err != nil {
		return err
	}
	repeats := 0
	for i, v := range theirs {
		theirs[i] = actual.Type.Round(v)
		if i > 0 && v != 0 && theirs[i] == theirs[i-1] {
			repeats++
		}
	}
	ours, theirs = withoutPartners(ours, theirs)
	// Among many repeats, a value that was rounded the other way finds an exact partner by chance.
	if count := int(actual.Count()); nearlyAll*len(ours) > count || fewRepeats*repeats > count || len(ours) != len(theirs) {
		return nil
	}
	for i, v := range ours {
		if math.Abs(v-theirs[i]) > plainly*(tol.Absolute+tol.Relative*math.Abs(theirs[i])) {
			symptom := fmt.Sprintf("%s holds %.8g and lacks %.8g", actual.Name, v, theirs[i])
			return &workload.WrongResult{Symptom: symptom, Reason: fmt.Sprintf("wrong result: %s, unlike %s", symptom, e.label)}
		}
	}
	return nil
}

// withoutPartners removes from two sorted lists the values that both have, and any NaNs.
func withoutPartners(a, b []float64) (onlyA, onlyB []float64) {
	a, b = slices.DeleteFunc(a, math.IsNaN), slices.DeleteFunc(b, math.IsNaN)
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] < b[0]:
			onlyA = append(onlyA, a[0])
			a = a[1:]
		case b[0] < a[0]:
			onlyB = append(onlyB, b[0])
			b = b[1:]
		default:
			a, b = a[1:], b[1:]
		}
	}
	return append(onlyA, a...), append(onlyB, b...)
}
