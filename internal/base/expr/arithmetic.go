package expr

import (
	"errors"
	"fmt"
	"math/big"
)

var errDivision = errors.New("there is a division by zero; check the divisor's value")

// apply does one operation. Operands of 32 bits cannot overflow, so they skip the slow exact way.
func apply(left int64, operator string, right int64) (int64, error) {
	if right == 0 && (operator == "/" || operator == "%" || operator == "cdiv") {
		return 0, errDivision
	}
	if left != int64(int32(left)) || right != int64(int32(right)) {
		return applyExactly(left, operator, right)
	}
	switch operator {
	case "+":
		return left + right, nil
	case "-":
		return left - right, nil
	case "*":
		return left * right, nil
	case "/":
		return left / right, nil
	case "%":
		return left % right, nil
	case "cdiv":
		return left/right + roundsUp(left, right), nil
	}
	if left == 2 && right >= 0 && right < 63 {
		return 1 << right, nil
	}
	return applyExactly(left, operator, right)
}

// roundsUp returns what to add to a truncated quotient to round it up.
func roundsUp(left, right int64) int64 { return truth(left%right != 0 && (left < 0) == (right < 0)) }

// applyExactly computes with integers of any size, then sees whether the result fits.
func applyExactly(left int64, operator string, right int64) (int64, error) {
	a, b := big.NewInt(left), big.NewInt(right)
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
		a.Add(a.Quo(a, b), big.NewInt(roundsUp(left, right)))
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
