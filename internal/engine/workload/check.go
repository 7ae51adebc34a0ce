package workload

import (
	"bytes"
	"fmt"
	"math"
	"strconv"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
	"cudakit/internal/result/record"
)

// Reference fills a Chunk's Want. It is called from many goroutines at once.
type Reference func(*Chunk) error

// Check says what a buffer must hold after one launch. Give a Reference or an Equals, a
// Distribution, or one of each.
type Check struct {
	Buffer       string
	Reference    Reference
	Equals       Content // integers must equal it exactly, whatever the Tolerance
	Tolerance    Tolerance
	Distribution *Distribution
}

// Tolerance allows an error of Abs + Rel*|expected| + ULPs units in the last place. The zero
// Tolerance requires the expected value exactly, once that is rounded to the buffer's type.
type Tolerance struct{ Abs, Rel, ULPs float64 }

// WrongResult is the error of a case that ran and did not do what it should.
type WrongResult struct {
	Reason string
	// Symptom, if not empty, is a shorter Reason that gives no advice.
	Symptom  string
	Mismatch *record.Mismatch // nil when no one element is to blame
	// Unwritten counts the elements that were still poison.
	Unwritten int64
	// NonFinite counts the wrong elements in which either side is an infinity or a NaN.
	NonFinite int64
}

func (e *WrongResult) Error() string { return e.Reason }

// FailureKind implements failure.Classified.
func (e *WrongResult) FailureKind() failure.Kind { return failure.Wrong }

// Unwritten stands in a Mismatch for an element that is still poison.
const Unwritten = "unwritten"

// ElementText shows an element in a Mismatch.
func ElementText(t dtype.Type, element []byte) string {
	if t.IsFloat() && bytes.Count(element, []byte{byte(Poison)}) == len(element) {
		return Unwritten
	}
	return string(t.AppendText(nil, element))
}

// allows reports whether got is near enough to want. It is false if either is a NaN.
func (tol Tolerance) allows(t dtype.Type, want, got float64) bool {
	if math.IsInf(want, 0) {
		return got == want
	}
	excess := math.Abs(got-want) - tol.Abs - tol.Rel*math.Abs(want)
	return excess <= 0 || tol.ULPs > 0 && excess <= tol.ULPs*t.ULP(want)
}

// compare checks one chunk. actual is its raw bytes and got their values; equal is Equals' bytes.
func (c Check) compare(b Buffer, chunk *Chunk, actual, equal []byte, got []float64) error {
	size := b.Type.Size()
	switch {
	case c.Equals != nil && !b.Type.IsFloat():
		for i := 0; !bytes.Equal(actual, equal); i++ {
			if have, want := actual[i*size:][:size], equal[i*size:][:size]; !bytes.Equal(have, want) {
				return c.mismatch(b, chunk.First+int64(i), string(b.Type.AppendText(nil, want)), have)
			}
		}
		return nil
	case c.Equals != nil:
		b.Type.Decode(chunk.Want, equal)
	case c.Reference == nil:
		return c.Distribution.checkRange(c, b, chunk.First, actual, got)
	default:
		if err := c.Reference(chunk); err != nil {
			return err
		}
		if c.Tolerance == (Tolerance{}) {
			rounded := resize(&chunk.raw, int64(len(actual)))
			b.Type.Encode(rounded, chunk.Want)
			b.Type.Decode(chunk.Want, rounded)
		}
	}
	for i, want := range chunk.Want {
		tolerance := c.Tolerance
		if chunk.allowances != nil {
			tolerance.Abs += chunk.allowances[i]
		}
		if got[i] == want || tolerance.allows(b.Type, want, got[i]) {
			continue
		}
		index := chunk.First + int64(i)
		if math.IsNaN(want) {
			return failure.Input.Errorf("the inputs make %s[%d] NaN, which no check passes; fix them, or use --verify off", b.Name, index)
		}
		return c.mismatch(b, index, strconv.FormatFloat(want, 'g', -1, 8*b.Type.Arithmetic().Size()), actual[i*size:][:size])
	}
	return nil
}

func (c Check) mismatch(b Buffer, index int64, expected string, element []byte) error {
	actual := ElementText(b.Type, element)
	reason := fmt.Sprintf("wrong result: %s[%d] is %s, expected %s", b.Name, index, actual, expected)
	return &WrongResult{Reason: reason, Mismatch: &record.Mismatch{Buffer: b.Name, Index: index, Expected: expected, Actual: actual}}
}
