package record

import "slices"

// AssumptionKind is what a kernel needs of its arguments.
type AssumptionKind string

// The kinds of assumption.
const (
	AssumesSize       AssumptionKind = "size"       // round or equal sizes
	AssumesScalar     AssumptionKind = "scalar"     // the value that a scalar was given
	AssumesAlignment  AssumptionKind = "alignment"  // pointers aligned to more than one element
	AssumesZeroed     AssumptionKind = "zeroed"     // an output that starts as zeros
	AssumesRange      AssumptionKind = "range"      // values that are not far from zero
	AssumesFinite     AssumptionKind = "finite"     // no -inf masks
	AssumesNoTies     AssumptionKind = "no-ties"    // no equal values, and none exactly on a threshold
	AssumesContiguous AssumptionKind = "contiguous" // tensors without strides
)

// Assumption is something that a kernel was seen to depend on, though it is right for the arguments given.
type Assumption struct {
	Kind AssumptionKind `json:"kind"`
	// Detail says which values it fails on, and how.
	Detail string `json:"detail"`
	// With has the values that show it, by flag, as in "--arg rows": "7". Command is the case's own
	// command line with those flags.
	With    map[string]string `json:"with,omitempty"`
	Command string            `json:"command,omitempty"`
}

// AssumedKinds returns the kinds of the result's assumptions, each once.
func (r Result) AssumedKinds() (kinds []string) {
	for _, a := range r.Assumes {
		if !slices.Contains(kinds, string(a.Kind)) {
			kinds = append(kinds, string(a.Kind))
		}
	}
	return kinds
}
