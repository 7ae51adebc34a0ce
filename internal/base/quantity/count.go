// Package quantity reads numbers as people type them: counts, sizes, fractions and
// durations. An error is one line, "cause; remedy", to which callers add the flag's name.
package quantity

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strings"
)

// Count reads a non-negative whole number, exactly: 1000000, 1_000_000, 1e6, 2.5e6, 2^20, 2**20,
// 0x100, or a number with a decimal (k, M, G, T, P) or binary (Ki, Mi, ...) suffix in any case.
func Count(text string) (int64, error) {
	n, err := whole(text, text, 63)
	return int64(n), err
}

// Uint64 is Count with the full range of a seed.
func Uint64(text string) (uint64, error) { return whole(text, text, 64) }

// Bytes is Count with an optional B, as in 64KiB. A kB is 1000 bytes and a KiB 1024.
func Bytes(text string) (int64, error) {
	number := strings.ToLower(strings.TrimSpace(text))
	if !strings.HasPrefix(number, "0x") { // in hexadecimal, B is a digit
		number = strings.TrimSuffix(number, "b")
	}
	n, err := whole(text, number, 63)
	return int64(n), err
}

// whole reads number as an integer below 2^bits. Errors quote typed, of which number is a part.
func whole(typed, number string, bits int) (uint64, error) {
	typed = strings.TrimSpace(typed)
	if strings.Contains(number, ",") {
		return 0, commaError(typed, false)
	}
	magnitude, negative := cutSign(number)
	value, err := exact(magnitude)
	switch {
	case errors.Is(err, errSyntax):
		return 0, fmt.Errorf("%q is not a count; write it like 1000000, 1e6, 2^20, 1M or 1Mi", typed)
	case negative && (err != nil || value.Sign() != 0):
		return 0, fmt.Errorf("%q is negative; use a whole number without a minus sign", typed)
	case errors.Is(err, errTiny), err == nil && !value.IsInt():
		return 0, fmt.Errorf("%q is not a whole number; round it", typed)
	case err != nil, value.Num().BitLen() > bits:
		limit := uint64(math.MaxUint64) >> (64 - bits)
		return 0, fmt.Errorf("%q is past the limit of %d (2^%d - 1); use a smaller number", typed, limit, bits)
	}
	return value.Num().Uint64(), nil
}

// Float reads a finite number: a decimal or hexadecimal float, or any form of Count, with a sign.
func Float(text string) (float64, error) {
	text = strings.TrimSpace(text)
	magnitude, negative := cutSign(text)
	switch lower := strings.ToLower(magnitude); {
	case strings.Contains(text, ","):
		return 0, commaError(text, true)
	case lower == "nan", lower == "inf", lower == "infinity":
		return 0, fmt.Errorf("%q is not finite; use a finite number", text)
	}
	value, err := exact(magnitude)
	switch {
	case errors.Is(err, errSyntax):
		return 0, fmt.Errorf("%q is not a number; write it like 2, -0.5, 1e-3 or 2^20", text)
	case strings.HasSuffix(text, "m"):
		return 0, fmt.Errorf("%q is ambiguous, as m may be milli or mega; write e-3 or M in its place", text)
	case err == nil:
		return nearest(text, value, negative)
	}
	return 0, floatRangeError(text)
}

// nearest rounds value once, and refuses to turn it into zero or infinity.
func nearest(typed string, value *big.Rat, negative bool) (float64, error) {
	f, _ := value.Float64()
	if math.IsInf(f, 0) || (f == 0 && value.Sign() != 0) {
		return 0, floatRangeError(typed)
	}
	if negative {
		f = -f
	}
	return f, nil
}

func floatRangeError(typed string) error {
	return fmt.Errorf("%q is past the limits of a 64-bit float; use 0 or a magnitude from 5e-324 to 1.79e308", typed)
}

// commaError spells out what a comma in a single number may have meant.
func commaError(typed string, hasDecimals bool) error {
	groups := strings.Split(typed, ",")
	remedy := "write one number with no comma"
	switch {
	case IsGrouped(groups) && groups[0] != "0":
		remedy = fmt.Sprintf("write %s or %s", strings.Join(groups, ""), strings.Join(groups, "_"))
	case hasDecimals && len(groups) == 2 && isDigits(groups[0]) && isDigits(strings.TrimSuffix(groups[1], "%")):
		remedy = fmt.Sprintf("write one number, such as %s.%s", groups[0], groups[1])
	}
	return fmt.Errorf("%q is ambiguous, as a comma may group thousands, mark decimals or separate a list; %s",
		typed, remedy)
}

// IsGrouped reports whether the parts between commas could be one number in groups of thousands.
func IsGrouped(groups []string) bool {
	for i, group := range groups {
		if !isDigits(group) || len(group) > 3 || (i > 0 && len(group) < 3) {
			return false
		}
	}
	return len(groups) > 1
}
