package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"

	"cudakit/internal/base/lossless"
)

// Encode writes r as indented JSON.
func Encode(w io.Writer, r *Record) error { return WriteJSON(w, r) }

// WriteJSON writes any value as indented JSON. Use List, Numbers and Metrics in it where encoding/json
// would write null for an empty list or refuse a NaN.
func WriteJSON(w io.Writer, value any) error {
	data, err := lossless.Marshal(value)
	if err != nil {
		return err
	}
	var out bytes.Buffer
	if err := json.Indent(&out, append(data, '\n'), "", "  "); err != nil {
		return err
	}
	_, err = out.WriteTo(w)
	return err
}

// marshalMap converts each value, and writes a nil map as {}.
func marshalMap[V, W any](values map[string]V, convert func(V) W) ([]byte, error) {
	converted := make(map[string]W, len(values))
	for key, value := range values {
		converted[key] = convert(value)
	}
	return lossless.Marshal(converted)
}

// List is a slice that is written as [] when it is nil.
type List[T any] []T

// MarshalJSON implements json.Marshaler.
func (l List[T]) MarshalJSON() ([]byte, error) { return lossless.Marshal(append([]T{}, l...)) }

// Numbers is a list in which a number that is not finite is written as null.
type Numbers []float64

// MarshalJSON implements json.Marshaler.
func (n Numbers) MarshalJSON() ([]byte, error) {
	finite := make([]*float64, len(n))
	for i, value := range n {
		finite[i] = Finite(value)
	}
	return lossless.Marshal(finite)
}

// Metrics are named figures. One that is not finite is written as null, and null is read as NaN.
type Metrics map[string]float64

// MarshalJSON implements json.Marshaler.
func (m Metrics) MarshalJSON() ([]byte, error) { return marshalMap(m, Finite) }

// UnmarshalJSON implements json.Unmarshaler.
func (m *Metrics) UnmarshalJSON(data []byte) error {
	var values map[string]*float64
	if json.Unmarshal(data, &values) != nil {
		return errors.New(`"metrics" or "error" holds something other than numbers`)
	}
	*m = make(Metrics, len(values))
	for name, value := range values {
		(*m)[name] = math.NaN()
		if value != nil {
			(*m)[name] = *value
		}
	}
	return nil
}

// MarshalJSON treats the figures as Metrics, since an error relative to zero is infinite.
func (e WorstError) MarshalJSON() ([]byte, error) {
	return lossless.Marshal(Metrics{"absolute": e.Absolute, "relative": e.Relative, "share_of_tolerance": e.ShareOfTolerance})
}

// UnmarshalJSON implements json.Unmarshaler.
func (e *WorstError) UnmarshalJSON(data []byte) error {
	var m Metrics
	err := m.UnmarshalJSON(data)
	*e = WorstError{m["absolute"], m["relative"], m["share_of_tolerance"]}
	return err
}

// MarshalJSON writes null for a number that is not finite.
func (p Params) MarshalJSON() ([]byte, error) {
	return marshalMap(p, func(value any) any {
		if _, err := json.Marshal(value); err != nil {
			return nil
		}
		return value
	})
}

// Reasons says why readings are missing, by their JSON keys.
type Reasons map[string]string

// MarshalJSON writes {} when there are none.
func (r Reasons) MarshalJSON() ([]byte, error) {
	return marshalMap(r, func(reason string) string { return reason })
}

// MarshalJSON writes null for a figure that is not finite.
func (r Result) MarshalJSON() ([]byte, error) {
	type plain Result // without this method
	dropNonFinite(append(r.timedFigures(), &r.LaunchFloorUS)...)
	if r.Output != nil {
		r.Output = new(*r.Output)
		dropNonFinite(&r.Output.Min, &r.Output.Max, &r.Output.Mean, &r.Output.Stddev)
	}
	return lossless.Marshal(struct {
		plain
		savedFacts
	}{plain(r), savedFacts{r.Notes.facts(), r.Warnings.facts()}})
}

// MarshalJSON adds the facts of the warnings.
func (r Record) MarshalJSON() ([]byte, error) {
	type plain Record
	return lossless.Marshal(struct {
		plain
		savedFacts
	}{plain(r), savedFacts{Warnings: r.Warnings.facts()}})
}

// MarshalJSON adds from_old, which scripts read.
func (m Mismatch) MarshalJSON() ([]byte, error) {
	type plain Mismatch
	return lossless.Marshal(struct {
		plain
		FromOld bool `json:"from_old,omitempty"`
	}{plain(m), m.From == RoleOld})
}

// MarshalJSON writes null for a peak that is not finite.
func (d Device) MarshalJSON() ([]byte, error) {
	type plain Device
	dropNonFinite(&d.PeakGBPerS)
	return lossless.Marshal(plain(d))
}

func dropNonFinite(fields ...**float64) {
	for _, field := range fields {
		if *field != nil {
			*field = Finite(**field)
		}
	}
}
