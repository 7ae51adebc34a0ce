package bind

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/base/expr"
	"cudakit/internal/engine/workload"
)

// Other sizes are always smaller than the given ones. A buffer whose length was given as a number is then
// still long enough, and so is work space that a function allocated in its first call.

// leastVaried is the smallest size that is changed. Smaller ones are counts of channels or dimensions.
const leastVaried = 4

// size is a flag that gives a size as a number.
type size struct {
	name  string // of the --arg, or empty for --n
	value int64
	// setsLength means that the length of some buffer follows it.
	setsLength bool
}

func (s size) flag() string {
	if s.name == "" {
		return "--n"
	}
	return "--arg " + s.name
}

// OtherSizes also returns round but unequal ones if some are equal, as a function may refuse odd sizes and
// still mix up two strides.
func (b *binding) OtherSizes() (all []workload.Flags) {
	hasOwnData := slices.ContainsFunc(b.arrays, func(a *array) bool { return a.file != nil || a.expected != nil })
	if !b.canChange() || hasOwnData || b.takesTensors() && len(b.sweep.expected) > 0 {
		return nil
	}
	if flags := b.otherShapes(); flags != nil {
		return []workload.Flags{flags}
	}
	sides, products := b.sizes()
	for _, values := range [][]int64{oddAndUnequal(sides), roundAndUnequal(sides)} {
		flags := workload.Flags{}
		for i, s := range sides {
			if values[i] != s.value {
				flags[s.flag()] = fmt.Sprint(values[i])
			}
		}
		if len(flags) == 0 {
			continue
		}
		for _, s := range products {
			if value := followProduct(s.value, sides, values); value != s.value {
				flags[s.flag()] = fmt.Sprint(value)
			}
		}
		if other := b.with(flags); other != nil && b.launchFits(other) {
			all = append(all, flags)
		}
	}
	return all
}

// sizes returns the sides, of which those that set lengths come first, and the sizes that only repeat a
// product of sides, as --n 65536 does beside a width and a height of 256.
func (b *binding) sizes() (sides, products []size) {
	var lengths []string
	for _, a := range b.arrays {
		lengths = append(lengths, a.spec.length)
	}
	lengths = append(lengths, b.problem.size)

	var all, unused []size
	for _, arg := range b.args {
		value, err := expr.Eval(arg.text, nil)
		s := size{arg.name, value, mentions(arg.name, lengths...)}
		if err == nil && value >= leastVaried && b.inputs != nil && b.inputs.Takes(arg.name) {
			s.setsLength = b.changesShapes(b.with(workload.Flags{s.flag(): fmt.Sprint(value - 1)}))
		}
		switch {
		case err != nil || arg.who != "" || !s.setsLength && !looksLikeSize(arg.name) || !b.canVary(s):
		case s.setsLength:
			all = append(all, s)
		default:
			unused = append(unused, s)
		}
	}
	// Among equal sizes the later ones become the smaller. With --n 'M*N', a K that exceeded them would not fit.
	all = append(all, unused...)

	for _, s := range all {
		others := slices.DeleteFunc(slices.Clone(all), func(other size) bool { return other.value >= s.value })
		isTotal := sizeName.MatchString(plainName(s.name)) && !hasSide(all, "m") // beside an m, n is one side of a matrix
		if isTotal && len(factorsOf(s.value, others)) > 0 {
			products = append(products, s)
		} else {
			sides = append(sides, s)
		}
	}
	if value, err := expr.Eval(b.problem.size, nil); err == nil {
		n := size{"", value, true}
		if len(factorsOf(value, sides)) > 0 {
			products = append(products, n)
		} else if len(sides) == 0 && b.canVary(n) {
			sides = append(sides, n)
		}
	}
	return sides, products
}

func hasSide(all []size, name string) bool {
	return slices.ContainsFunc(all, func(s size) bool { return strings.EqualFold(s.name, name) })
}

// canVary reports whether the code is told of a size, and so could follow it. One that is compiled in, or
// that was typed again as a dimension of the grid or the block, has to stay.
func (b *binding) canVary(s size) bool {
	if s.value < leastVaried {
		return false
	}
	other := b.with(workload.Flags{s.flag(): fmt.Sprint(s.value - 1)})
	if other == nil || slices.EqualFunc(b.values, other.values, bytes.Equal) && (!b.takesTensors() || !b.changesShapes(other)) {
		return false
	}
	before, after := slices.Concat(b.geometry.Grid[:], b.geometry.Block[:]), slices.Concat(other.geometry.Grid[:], other.geometry.Block[:])
	for i, extent := range before {
		wasTyped := i < len(b.geometry.Grid) && b.choice.grid != "" || i >= len(b.geometry.Grid) && b.choice.block != ""
		if wasTyped && extent == s.value && after[i] == extent {
			return false
		}
	}
	return true
}

// launchFits is false if a grid that was given as numbers is left far larger than the work.
func (b *binding) launchFits(other *binding) bool {
	isFixed := b.choice.grid != "" && other.geometry.Grid == b.geometry.Grid
	for name, value := range other.vars {
		if isFixed && 2*value <= b.vars[name] && b.vars[name] > 2*leastVaried {
			return false
		}
	}
	return true
}

// oddAndUnequal gives each side the largest odd value, up to its own, that no other has.
func oddAndUnequal(sides []size) (values []int64) {
	for _, s := range sides {
		value := (s.value - 1) | 1
		for slices.Contains(values, value) && value > leastVaried {
			value -= 2
		}
		values = append(values, value)
	}
	return values
}

// roundAndUnequal halves a side for as long as an earlier one is equal to it.
func roundAndUnequal(sides []size) (values []int64) {
	for _, s := range sides {
		value := s.value
		for slices.Contains(values, value) && value%2 == 0 && value >= 2*leastVaried {
			value /= 2
		}
		values = append(values, value)
	}
	return values
}

// factorsOf returns each choice of sides whose product is value, as bits by position.
func factorsOf(value int64, sides []size) (choices []uint) {
	const mostSides = 10
	for choice := uint(1); choice < 1<<min(len(sides), mostSides); choice++ {
		product := 1.0
		for i, s := range sides {
			if choice>>i&1 == 1 {
				product *= float64(s.value)
			}
		}
		if product == float64(value) {
			choices = append(choices, choice)
		}
	}
	return choices
}

// followProduct returns what a product becomes when the sides take those values. Where it could be of
// several choices of sides it takes the largest, which is enough for all.
func followProduct(value int64, sides []size, values []int64) (largest int64) {
	for _, choice := range factorsOf(value, sides) {
		product := int64(1)
		for i := range sides {
			if choice>>i&1 == 1 {
				product *= values[i]
			}
		}
		largest = max(largest, product)
	}
	return cmp.Or(largest, value)
}
