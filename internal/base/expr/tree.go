package expr

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// node is part of a parsed expression: an operator with two sides, a variable, or else a number.
type node struct {
	operator    string
	left, right *node
	name        string
	value       int64
	suffixed    *suffixed
}

// suffixed is a number that ends in a name, such as 2k or 2n. It can be judged only once the
// variables are known.
type suffixed struct {
	text, suffix string
	err          error // why it is not a number, if it is not
}

// eval returns the value of a tree. As in C, true is 1, false is 0, and anything but 0 counts as true.
func (n *node) eval(vars map[string]int64) (int64, error) {
	if n.left == nil {
		return n.leaf(vars)
	}
	left, err := n.left.eval(vars)
	if err != nil || (left == 0 && n.operator == "&&") || (left != 0 && n.operator == "||") {
		return truth(left != 0), err
	}
	right, err := n.right.eval(vars)
	if err != nil {
		return 0, err
	}
	switch n.operator {
	case "&&", "||":
		return truth(right != 0), nil
	case "==":
		return truth(left == right), nil
	case "!=":
		return truth(left != right), nil
	case "<":
		return truth(left < right), nil
	case "<=":
		return truth(left <= right), nil
	case ">":
		return truth(left > right), nil
	case ">=":
		return truth(left >= right), nil
	case "min":
		return min(left, right), nil
	case "max":
		return max(left, right), nil
	}
	return apply(left, n.operator, right)
}

func (n *node) leaf(vars map[string]int64) (int64, error) {
	if n.suffixed != nil {
		return n.value, n.suffixed.check(vars)
	}
	if n.name == "" {
		return n.value, nil
	}
	if value, known := vars[n.name]; known {
		return value, nil
	}
	if len(vars) == 0 {
		return 0, fmt.Errorf("the name %q is unknown, and none has a value here; use a number", n.name)
	}
	return 0, fmt.Errorf("the name %q is unknown; use one of %s", n.name, strings.Join(slices.Sorted(maps.Keys(vars)), ", "))
}

// check refuses 2n, and also 2k where k is a variable: that could be 2000 or twice k.
func (s *suffixed) check(vars map[string]int64) error {
	if _, known := vars[s.suffix]; known {
		return fmt.Errorf("%q is ambiguous, as %s is a variable; write %s*%s to multiply, or the number in digits",
			s.text, s.suffix, strings.TrimSuffix(s.text, s.suffix), s.suffix)
	}
	return s.err
}

func truth(holds bool) int64 {
	if holds {
		return 1
	}
	return 0
}
