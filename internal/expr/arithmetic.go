package expr

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
)

var errDivision = errors.New("there is a division by zero; check the divisor's value")

// apply computes exactly, then sees whether the result fits.
func apply(left int64, operator string, right int64) (int64, error) {
	a, b := big.NewInt(left), big.NewInt(right)
	if right == 0 && (operator == "/" || operator == "%" || operator == "cdiv") {
		return 0, errDivision
	}
	switch operator {
	case "+":
		a.Add(a, b)
	case "-":
		a.Sub(a, b)
	case "*":
		a.Mul(a, b)
	case "/":
		a.Quo(a, b)
	case "%":
		a.Rem(a, b)
	case "cdiv":
		if a.Quo(a, b); left%right != 0 && (left < 0) == (right < 0) {
			a.Add(a, big.NewInt(1))
		}
	case "^":
		if right < 0 {
			return 0, fmt.Errorf("the exponent %d is negative; divide instead", right)
		}
		// Past 64 only 0, 1 and -1 still fit, and for them only the exponent's parity matters.
		a.Exp(a, big.NewInt(min(right, 64+right%2)), nil)
	}
	if !a.IsInt64() {
		return 0, fmt.Errorf("%d %s %d overflows the limit of 2^63 - 1; use smaller numbers", left, operator, right)
	}
	return a.Int64(), nil
}

// function returns the usual name of a function, or "" if there is none such.
func function(name string) string {
	switch name {
	case "cdiv", "ceil_div", "ceildiv":
		return "cdiv"
	case "min", "max":
		return name
	}
	return ""
}

func call(name string, arguments []int64) (int64, error) {
	switch f := function(name); {
	case f == "":
		return 0, fmt.Errorf("the function %q is unknown; use cdiv, ceil_div, min or max, or * to multiply", name)
	case len(arguments) < 2, f == "cdiv" && len(arguments) > 2:
		return 0, fmt.Errorf("%s cannot take %d argument(s); write %s(a, b)", name, len(arguments), name)
	case f == "min":
		return slices.Min(arguments), nil
	case f == "max":
		return slices.Max(arguments), nil
	}
	return apply(arguments[0], "cdiv", arguments[1])
}
