// Package expr evaluates the small integer expressions that give buffer lengths and grids,
// and the conditions that choose among settings.
//
// An expression has + - * / % and ^ (or **), parentheses, signs, cdiv (or ceil_div), min, max, any
// literal that quantity.Count reads, and names such as n or p.rows. Division truncates, as in C.
// ^ binds tightest and from the right, so -2^2 is -4. Nothing wraps: overflow is an error.
//
// A condition joins expressions with == != < <= > >=, &&, || and !; see ParseCondition.
package expr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/base/quantity"
)

// Eval returns the value of text, whose names are looked up in vars.
func Eval(text string, vars map[string]int64) (int64, error) {
	p := parser{rest: text, vars: vars}
	value, err := p.value()
	if err == nil {
		err = p.end()
	}
	if err != nil {
		return 0, within(text, err)
	}
	return value, nil
}

// EvalDims reads one to three positive expressions joined by x, as in "w/16 x h/16". Missing ones
// are 1. An x separates wherever an operator could stand, so a variable may be called x or nx.
// Outside parentheses "0x16" is two dimensions, and not hexadecimal.
func EvalDims(text string, vars map[string]int64) ([3]int64, error) {
	dims := [3]int64{1, 1, 1}
	given, err := evalJoined(text, vars, []string{"x", "y", "z"})
	if err != nil {
		return [3]int64{}, err
	}
	copy(dims[:], given)
	return dims, nil
}

// EvalShape is EvalDims for an array's shape, which has up to eight dimensions and no missing ones.
func EvalShape(text string, vars map[string]int64) ([]int64, error) {
	return evalJoined(text, vars, strings.Fields("1 2 3 4 5 6 7 8"))
}

// value reads an expression and evaluates it.
func (p *parser) value() (int64, error) {
	tree, err := p.sum()
	if err != nil {
		return 0, err
	}
	return tree.eval(p.vars)
}

// evalJoined reads at most one dimension for each of the names that its errors give them.
func evalJoined(text string, vars map[string]int64, names []string) (dims []int64, err error) {
	p := parser{rest: text, vars: vars, joined: true}
	for _, name := range names {
		extent, err := p.value()
		if err == nil && extent < 1 {
			err = fmt.Errorf("dimension %s is %d; make each 1 or more (cdiv(a, b) divides rounding up)", name, extent)
		}
		dims = append(dims, extent)
		if err == nil && p.takeSeparator() {
			continue
		}
		if err = cmp.Or(err, p.end()); err != nil {
			return nil, within(text, err)
		}
		return dims, nil
	}
	return nil, within(text, fmt.Errorf("there are more than %d dimensions; give at most %[1]d, as in 8x8x4", len(names)))
}

func within(text string, err error) error {
	return fmt.Errorf("in %.80q, %w", strings.TrimSpace(text), err)
}

// Names returns the variables that an expression or dimensions mention, once each, in order.
// It does not check the syntax, and with no variables to go by it takes "wxh" for one name.
func Names(text string) []string {
	var names []string
	p := parser{rest: text}
	for afterValue := false; p.skipSpace() != ""; {
		name, number := leadingName(p.rest), leadingNumber(p.rest, true)
		switch {
		case afterValue && p.takeSeparator():
			afterValue = false
		case name != "":
			p.rest = p.rest[len(name):]
			afterValue = !p.take("(")
			if afterValue && !slices.Contains(names, name) {
				names = append(names, name)
			}
		case number != "":
			p.rest, afterValue = p.rest[len(number):], true
		default:
			p.rest, afterValue = p.rest[1:], p.rest[0] == ')'
		}
	}
	return names
}

// SplitList splits text at the commas outside (), <> and [], and trims each item.
// Empty items are kept for the caller to refuse, but blank text has none.
func SplitList(text string) []string {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	var items []string
	var open []rune
	start := 0
	for i, c := range text {
		switch c {
		case '(', '[', '<':
			open = append(open, c)
		case '>':
			if n := len(open); n > 0 && open[n-1] == '<' {
				open = open[:n-1]
			}
		case ')', ']':
			// Any < still open within these was a comparison or a shift.
			for closed := false; !closed && len(open) > 0; open = open[:len(open)-1] {
				closed = open[len(open)-1] != '<'
			}
		case ',':
			if len(open) == 0 {
				items = append(items, strings.TrimSpace(text[start:i]))
				start = i + 1
			}
		}
	}
	return append(items, strings.TrimSpace(text[start:]))
}

// Count reads a whole number that is not negative: a literal, or an expression with no names.
func Count(text string) (int64, error) {
	n, err := quantity.Count(text)
	if err == nil || !strings.ContainsAny(strings.TrimLeft(text, " +-"), "+-*/%(") {
		return n, err // it has no operator, so the error about a number is the more useful
	}
	n, err = Eval(text, nil)
	if err == nil && n < 0 {
		return 0, fmt.Errorf("%q is negative; give 0 or more", text)
	}
	return n, err
}

// Seed is Count with the full range of a uint64.
func Seed(text string) (uint64, error) {
	if seed, err := quantity.Uint64(text); err == nil || !strings.ContainsAny(text, "+*/%(") {
		return seed, err
	}
	n, err := Count(text)
	return uint64(n), err
}
