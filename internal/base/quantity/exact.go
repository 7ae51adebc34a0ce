package quantity

import (
	"errors"
	"math/big"
	"strconv"
	"strings"
)

var (
	errSyntax = errors.New("not a number")
	errHuge   = errors.New("too large to compute")
	errTiny   = errors.New("too small to compute")
)

// These bound the work on hostile text, and are far past anything that fits 64 bits.
const (
	maxLength    = 1200
	maxPowerBits = 1 << 16
)

// exact reads an unsigned number with no rounding.
func exact(text string) (*big.Rat, error) {
	if len(text) > maxLength {
		return nil, errSyntax
	}
	text = strings.ToLower(strings.Replace(text, "**", "^", 1))
	baseText, exponentText, isPower := strings.Cut(text, "^")
	base, err := literal(strings.TrimSpace(baseText))
	if err != nil || !isPower {
		return base, err
	}
	return power(base, strings.TrimSpace(exponentText))
}

// literal reads lower-case digits with an optional point, exponent and suffix.
func literal(text string) (*big.Rat, error) {
	radix, digits, marker, markerBase := 10, "0123456789", "e", int64(10)
	scale := big.NewRat(1, 1)
	if hex, isHex := strings.CutPrefix(text, "0x"); isHex {
		text = hex
		radix, digits = 16, "0123456789abcdef"
		marker, markerBase = "p", 2
	} else {
		text, scale = cutSuffix(text)
	}
	mantissa, exponent, hasExponent := strings.Cut(text, marker)
	integer, fraction, _ := strings.Cut(mantissa, ".")
	if !isRun(integer, digits) || !isRun(fraction, digits) || integer+fraction == "" {
		return nil, errSyntax
	}
	fraction = strings.ReplaceAll(fraction, "_", "")
	numerator, _ := new(big.Int).SetString(strings.ReplaceAll(integer, "_", "")+fraction, radix)
	denominator := new(big.Int).Exp(big.NewInt(int64(radix)), big.NewInt(int64(len(fraction))), nil)
	value := new(big.Rat).SetFrac(numerator, denominator)
	if hasExponent {
		factor, err := power(big.NewRat(markerBase, 1), exponent)
		switch {
		case err == nil:
			value.Mul(value, factor)
		case value.Sign() != 0, errors.Is(err, errSyntax):
			return nil, err
		}
	}
	return value.Mul(value, scale), nil
}

// cutSuffix removes a multiplier such as k or mi. A lone e is an unfinished exponent, and never means 10^18.
func cutSuffix(text string) (string, *big.Rat) {
	number, binary := strings.CutSuffix(text, "i")
	step, letters := int64(1000), "kmgtp"
	if binary {
		step, letters = 1024, "kmgtpe"
	}
	scale := int64(1)
	for _, letter := range letters {
		scale *= step
		if rest, found := strings.CutSuffix(number, string(letter)); found {
			return strings.TrimSpace(rest), big.NewRat(scale, 1)
		}
	}
	return text, big.NewRat(1, 1)
}

// power raises base to a signed decimal exponent. It refuses a huge one before it computes anything.
func power(base *big.Rat, exponentText string) (*big.Rat, error) {
	digits, negative := cutSign(exponentText)
	if !isDigits(digits) || (negative && base.Sign() == 0) {
		return nil, errSyntax
	}
	exponent, _ := strconv.ParseInt(digits, 10, 32) // on overflow this is the largest int32, which is refused too
	if negative {
		base = new(big.Rat).Inv(base)
	}
	if bits := max(base.Num().BitLen(), base.Denom().BitLen()) - 1; int64(bits)*exponent > maxPowerBits {
		if base.Num().Cmp(base.Denom()) > 0 {
			return nil, errHuge
		}
		return nil, errTiny
	}
	e := big.NewInt(exponent)
	return new(big.Rat).SetFrac(new(big.Int).Exp(base.Num(), e, nil), new(big.Int).Exp(base.Denom(), e, nil)), nil
}

// cutSign trims text and removes one sign, which may be the minus of a typeset page.
func cutSign(text string) (magnitude string, negative bool) {
	text = strings.TrimSpace(text)
	for _, minus := range []string{"-", "−"} {
		if rest, found := strings.CutPrefix(text, minus); found {
			return rest, true
		}
	}
	return strings.TrimPrefix(text, "+"), false
}

// isRun reports whether text is empty, or digits with single underscores between them.
func isRun(text, digits string) bool {
	return strings.Trim(text, digits+"_") == "" && !strings.Contains("_"+text+"_", "__") || text == ""
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
