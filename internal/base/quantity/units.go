package quantity

import (
	"fmt"
	"math"
	"math/big"
	"strings"
	"time"
)

// Fraction reads a share that is not negative, as "5%" or "0.05". A bare number of 1 or more is
// refused, because it could be either. A percentage may pass 100%.
func Fraction(text string) (float64, error) {
	text = strings.Join(strings.Fields(text), " ") // an error may quote it, and must stay on one line
	if strings.Contains(text, ",") {
		return 0, commaError(text, true)
	}
	number, isPercent := strings.CutSuffix(text, "%")
	magnitude, negative := cutSign(number)
	value, err := exact(magnitude)
	switch {
	case err != nil:
		return 0, fmt.Errorf("%q is not a percentage; write it like 5%% or 0.05", text)
	case negative:
		return 0, fmt.Errorf("%q is negative; use 0%% or more", text)
	case isPercent:
		value.Quo(value, big.NewRat(100, 1))
	case value.Cmp(big.NewRat(1, 1)) >= 0:
		return 0, fmt.Errorf("%q is ambiguous, as it may be a percentage or a ratio; write %s%%, or a fraction below 1 such as 0.05",
			text, text)
	}
	return nearest(text, value, false)
}

// Duration reads a time that is not negative: Go's forms ("1m30s", "250ms"), the same with longer
// units ("2min", "10 seconds"), or a bare number of seconds.
func Duration(text string) (time.Duration, error) {
	text = strings.TrimSpace(text)
	if strings.Contains(text, ",") {
		return 0, commaError(text, true)
	}
	magnitude, negative := cutSign(text)
	nanoseconds, ok := sumOfTerms(strings.ToLower(magnitude))
	if !ok {
		return 0, fmt.Errorf("%q is not a duration; write it like 500ms, 30s, 2min or 1h", text)
	}
	// Rounded up, because a limit of zero often means no limit.
	n, rest := new(big.Int).QuoRem(nanoseconds.Num(), nanoseconds.Denom(), new(big.Int))
	n.Add(n, big.NewInt(int64(rest.Sign())))
	switch {
	case negative && n.Sign() != 0:
		return 0, fmt.Errorf("%q is negative; use a duration such as 30s", text)
	case !n.IsInt64():
		return 0, fmt.Errorf("%q is past the limit of %dh; use a shorter time", text, math.MaxInt64/int64(time.Hour))
	}
	return time.Duration(n.Int64()), nil
}

// sumOfTerms adds up terms such as "1h 30 min", in nanoseconds.
func sumOfTerms(text string) (*big.Rat, bool) {
	const numeric = "0123456789._e+-^" // no unit starts with e
	if strings.Trim(text, numeric) == "" {
		text += "s"
	}
	sum := new(big.Rat)
	for text != "" {
		rest := strings.TrimLeft(text, numeric)
		value, err := exact(text[:len(text)-len(rest)])
		end := strings.IndexAny(rest, "0123456789.")
		if end < 0 {
			end = len(rest)
		}
		unit := timeUnit(strings.TrimSpace(rest[:end]))
		if err != nil || unit == 0 {
			return nil, false
		}
		sum.Add(sum, value.Mul(value, big.NewRat(int64(unit), 1)))
		text = rest[end:]
	}
	return sum, true
}

func timeUnit(name string) time.Duration {
	switch name {
	case "ns":
		return time.Nanosecond
	case "us", "µs", "μs": // the micro sign and the Greek letter
		return time.Microsecond
	case "ms", "msec":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	}
	return 0
}
