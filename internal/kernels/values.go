package kernels

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/expr"
	"cudakit/internal/base/quantity"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// values reads a Spec's parameters. Each one read goes into the record's params, and the first that
// cannot be read sets err, so that a plan need not check each.
type values struct {
	spec   *Spec
	given  Values
	params record.Params
	err    error
	// impossible is the error of a block or grid that was read, and that no GPU can launch.
	impossible error
}

func (v *values) has(name string) bool {
	_, given := v.given[name]
	return given
}

func (v *values) text(name string) string {
	if v.has(name) {
		return v.given[name]
	}
	param, _ := v.spec.Param(name)
	return param.Default
}

func read[T any](v *values, name string, parse func(string) (T, error)) T {
	value, err := parse(v.text(name))
	if err != nil && v.err == nil {
		v.err = fmt.Errorf("--%s: %w", name, err)
	}
	v.params[name] = value
	return value
}

func (v *values) count(name string) int64    { return read(v, name, expr.Count) }
func (v *values) number(name string) float64 { return read(v, name, quantity.Float) }
func (v *values) seed() uint64               { return read(v, "seed", expr.Seed) }

// extent is a count that is never below 1, even after an error.
func (v *values) extent(name string) int64 {
	return max(1, read(v, name, func(text string) (int64, error) {
		n, err := expr.Count(text)
		if err == nil && n == 0 {
			err = fmt.Errorf("a size of 0 holds nothing; give 1 or more")
		}
		return n, err
	}))
}

// isOn reads a Switch, whose key in the record has underscores like every other key.
func (v *values) isOn(name string) bool {
	on := v.has(name) && read(v, name, strconv.ParseBool)
	delete(v.params, name)
	v.params[strings.ReplaceAll(name, "-", "_")] = on
	return on
}

func (v *values) choice(name string) string {
	param, _ := v.spec.Param(name)
	return read(v, name, func(text string) (string, error) {
		choice := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(text)), "_", "-")
		if !slices.Contains(param.Choices, choice) {
			return "", fmt.Errorf("%s has no %q; choose from %s", v.spec.Name, text, strings.Join(param.Choices, ", "))
		}
		return choice, nil
	})
}

func (v *values) dtype() dtype.Type {
	t := read(v, "dtype", dtype.ParseFloat)
	v.params["dtype"] = t.String()
	return t
}

// dims returns the zero Dim, and records nothing, unless the user gave one.
func (v *values) dims(name string, check func(launch.Dim) error) launch.Dim {
	if !v.has(name) {
		return launch.Dim{}
	}
	d := read(v, name, func(text string) (launch.Dim, error) { return expr.EvalDims(text, nil) })
	v.params[name] = d.String()
	if err := check(d); err != nil {
		v.impossible = cmp.Or(v.impossible, fmt.Errorf("--%s: %w", name, err))
		return launch.Dim{}
	}
	return d
}

// refuse returns an error for the first of these parameters that the user gave.
func (v *values) refuse(why string, names ...string) error {
	for _, name := range names {
		if v.has(name) {
			return fmt.Errorf("--%s %s", name, why)
		}
	}
	return nil
}
