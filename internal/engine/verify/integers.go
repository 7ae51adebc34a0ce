package verify

import (
	"context"
	"fmt"
	"math"
	"slices"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
)

// This file has the input sets of integers, and tells which integers are indexes.

// negativeIntegers shows a remainder that is taken for a modulus, and keys that are taken as unsigned.
func (k *candidate) negativeIntegers(ctx context.Context) ([]inputSet, error) {
	data, err := k.dataIntegers(ctx)
	data = slices.DeleteFunc(data, func(b workload.Buffer) bool { return !workload.IsSignedInteger(b.Type) })
	set := integersIn("negative", data, func(_ dtype.Type, r *workload.Random) { r.Low = -r.High })
	set.text = "integers of both signs in " + join(namesOf(data))
	return []inputSet{set}, err
}

// hugeIntegers shows a sum or a product that overflows, and a sort that skips the upper bits.
func (k *candidate) hugeIntegers(ctx context.Context) ([]inputSet, error) {
	data, err := k.dataIntegers(ctx)
	return []inputSet{hugeIn(data...)}, err
}

func hugeIn(buffers ...workload.Buffer) inputSet {
	set := integersIn("huge", buffers, func(t dtype.Type, r *workload.Random) {
		r.High = min(t.Max()+1, 1<<52) // past that, random values would all be even
		if workload.IsSignedInteger(t) {
			r.Low = -r.High
		}
	})
	set.text = "huge integers in " + join(namesOf(buffers))
	return set
}

// integersIn is a coarse set that changes the range of some integer buffers.
func integersIn(kind string, buffers []workload.Buffer, change func(dtype.Type, *workload.Random)) inputSet {
	types := map[string]dtype.Type{}
	for _, b := range buffers {
		types[b.Peer] = b.Type
	}
	replace := changeRandom(func(b workload.Buffer, r *workload.Random) {
		if t, chosen := types[b.Peer]; chosen && b.DefaultRange {
			change(t, r)
		}
	})
	return inputSet{name: fmt.Sprint(kind, " integers in ", types), kind: kind + " integer", replace: replace, look: coarse, integers: true}
}

// dataIntegers returns the integer inputs whose range cudakit chose, and which are no indexes or lengths.
func (k *candidate) dataIntegers(ctx context.Context) (data []workload.Buffer, err error) {
	if !k.canAskReferences() {
		return nil, nil
	}
	for _, b := range k.chosenInputs(false) {
		if b.Type.Size() == 1 {
			continue // the signed set covers those
		}
		isData, err := k.staysInsideOnLarge(ctx, b)
		if isData {
			isData, err = k.referencesTakeAny(ctx, b)
		}
		if err != nil {
			return nil, err
		}
		if isData {
			data = append(data, b)
		}
	}
	return data, nil
}

// staysInsideOnLarge reports whether the kernel keeps within its buffers on large values of an integer
// input. One that only mistakes the sign of a remainder does.
//
// The values go up through the likely ends of a table. An index then strays into a guard band, where it
// does no harm, before it could fault.
func (k *candidate) staysInsideOnLarge(ctx context.Context, b workload.Buffer) (inside bool, err error) {
	for _, end := range k.likelyEnds(b) {
		set := integersIn(fmt.Sprint(end), []workload.Buffer{b}, func(_ dtype.Type, r *workload.Random) { r.Low, r.High = end, end+1 })
		if _, known := k.self.inside[set.name]; !known {
			if outputs, err := k.self.outputsOn(ctx, set); outputs == nil {
				return false, err
			}
		}
		inside, err := k.self.staysInside(ctx, set)
		k.self.forget(set)
		if !inside {
			return false, err
		}
	}
	return true, nil
}

// likelyEnds returns, in order, the values at which an index would leave a buffer: its length, its number
// of rows, or the length of a row. The last is far past them all.
func (k *candidate) likelyEnds(index workload.Buffer) []float64 {
	widths := []int64{index.Count()}
	for _, b := range k.c.Buffers {
		if b.Count()%index.Count() == 0 {
			widths = append(widths, b.Count()/index.Count()) // of the row that each index selects
		}
	}
	largest := min(index.Type.Max(), math.MaxInt32)
	ends := []float64{largest}
	for _, b := range k.c.Buffers {
		for _, width := range widths {
			if end := float64(b.Count() / width); b.Count()%width == 0 && end >= index.Content.(workload.Random).High && end < largest {
				ends = append(ends, end)
			}
		}
	}
	slices.Sort(ends)
	return slices.Compact(ends)
}

// referencesTakeAny reports whether the references stay within their buffers just outside an integer
// input's range, and neither fault nor hang on huge values.
func (k *candidate) referencesTakeAny(ctx context.Context, b workload.Buffer) (bool, error) {
	justOutside := integersIn("outside", []workload.Buffer{b}, func(t dtype.Type, r *workload.Random) {
		if workload.IsSignedInteger(t) {
			r.Low, r.High = -1, 1
		} else {
			r.Low, r.High = r.High, r.High+1
		}
	})
	justOutside.kind = "negative integer"
	if inside, err := k.referencesStayInside(ctx, justOutside); !inside {
		return false, err
	}
	return k.referencesTake(ctx, hugeIn(b))
}

func namesOf(buffers []workload.Buffer) (names []string) {
	for _, b := range buffers {
		names = append(names, b.Name)
	}
	return names
}
