// Package sweep turns flags that may be lists or ranges into every combination of their values, for
// built-ins, experiments and users' files alike. It keeps the values as text, for expr to evaluate.
package sweep

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
)

// MaxCases is the most that one command runs.
const MaxCases = 10_000

// ErrTooMany is the error of a sweep past MaxCases.
var ErrTooMany = fmt.Errorf("this is more than %d cases, the limit for one command; split the sweep", MaxCases)

// maxBlockThreads is CUDA's limit. No block has 32768 threads, so --block 32,768 is a list.
const maxBlockThreads = 1024

// Axis is the values that one flag takes in a sweep.
type Axis struct {
	Flag   string // as a message names it: "--n", "--arg rows", "-D TILE"
	Values []string
}

// NewAxis reads a flag's text, or its texts if it was given several times.
func NewAxis(flag string, texts ...string) (Axis, error) {
	axis, most := Axis{Flag: flag}, uint64(math.MaxUint64)
	if flag == "--block" {
		most = maxBlockThreads
	}
	for _, text := range texts {
		some, err := values(text, most)
		if err != nil {
			return axis, failure.InFlag(flag, err)
		}
		axis.Values = append(axis.Values, some...)
	}
	return axis, nil
}

// Name is the flag's last word, without dashes: "n", "rows", "TILE".
func (a Axis) Name() string {
	return strings.TrimLeft(a.Flag[strings.LastIndexByte(a.Flag, ' ')+1:], "-")
}

// Space is every combination of one value from each axis. An axis with no values counts as one
// with the value "", which stands for a flag that was not given.
type Space []Axis

// Size is the number of combinations, or MaxCases+1 if there are more than MaxCases.
func (s Space) Size() int {
	size := 1
	for _, axis := range s {
		size = min(size*max(1, len(axis.Values)), MaxCases+1)
	}
	return size
}

// Points yields the combinations one at a time, with the last axis changing fastest.
func (s Space) Points() iter.Seq[[]string] {
	return func(yield func([]string) bool) { s.extend(nil, yield) }
}

func (s Space) extend(point []string, yield func([]string) bool) bool {
	if len(point) == len(s) {
		return yield(slices.Clone(point))
	}
	values := s[len(point)].Values
	if len(values) == 0 {
		values = []string{""}
	}
	for _, value := range values {
		if !s.extend(append(point, value), yield) {
			return false
		}
	}
	return true
}

// FirstSwept returns the first axis that has several values.
func (s Space) FirstSwept() (Axis, bool) {
	i := slices.IndexFunc(s, func(a Axis) bool { return len(a.Values) > 1 })
	if i < 0 {
		return Axis{}, false
	}
	return s[i], true
}
