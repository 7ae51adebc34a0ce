package quantity

import (
	"math"
	"reflect"
	"strings"
	"testing"
	"time"
)

// check runs a parser over text that it must accept, and text that it must refuse with a given cause.
func check[T any](t *testing.T, parse func(string) (T, error), accepted map[string]T, refused map[string][]string) {
	t.Helper()
	for text, want := range accepted {
		if got, err := parse(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	for cause, texts := range refused {
		for _, text := range texts {
			if got, err := parse(text); err == nil || !strings.Contains(err.Error(), cause) || !isOneLineWithRemedy(err) {
				t.Errorf("%q: got %v, %v; want an error with %q and a remedy", text, got, err, cause)
			}
		}
	}
}

func isOneLineWithRemedy(err error) bool {
	return strings.Contains(err.Error(), "; ") && !strings.ContainsAny(err.Error(), "\r\n")
}

func TestCount(t *testing.T) {
	check(t, Count, map[string]int64{
		"0": 0, "-0": 0, "010": 10, "+7": 7, " 1000000\n": 1e6, "1_000_000": 1e6, "1e6": 1e6, "1E+6": 1e6, "2.5e6": 25e5,
		"100e-2": 1, "2^20": 1 << 20, "2**20": 1 << 20, "2 ^ 20": 1 << 20, "10^0": 1, "1^99999999999": 1, "0e999999999": 0,
		"1k": 1000, "1K": 1000, "1M": 1e6, "1m": 1e6, "1 G": 1e9, "1Mi": 1 << 20, "1.5Gi": 3 << 29, ".5Ki": 512, "7Ei": 7 << 60,
		"0x100": 256, "0X1e": 30, "9007199254740993": 1<<53 + 1, "9.223372036854775807e18": math.MaxInt64,
	}, map[string][]string{
		"not a count":                  {"", " ", "abc", "1e", "1__0", "_1", "1_", "1 000", "2^", "^2", "2^2^2", "1i", "0x", "1.2.3", ".", "--1", "nan", "1kk", "0^-1", "1\n2"},
		"negative":                     {"-1", "−1", "-2^70", "-1e999999999"},
		"not a whole":                  {"1.5", "1e-3", "2^-1", "1.0001k", "1e-999999999"},
		"limit of 9223372036854775807": {"2^63", "9223372036854775808", "8Ei", "1e19", "1e999999999", "2^99999999999999999999", "0x8000000000000000"},
		"ambiguous":                    {"0,5", "1,2,3", ","},
		"write 1000000 or 1_000_000":   {"1,000,000"},
	})
	check(t, Uint64, map[string]uint64{"18446744073709551615": math.MaxUint64, "0xDEAD_BEEF": 0xdeadbeef, "2^63": 1 << 63},
		map[string][]string{"limit of 18446744073709551615": {"2^64"}, "negative": {"-1"}})
	check(t, Bytes, map[string]int64{"64KiB": 65536, "48 kB": 48000, "1gib": 1 << 30, "12B": 12, "12": 12, "0x1B": 27},
		map[string][]string{`"B" is not`: {"B"}, "not a whole": {"0.5B"}})
}

func TestFloat(t *testing.T) {
	check(t, Float, map[string]float64{
		"2": 2, "-0.5": -0.5, "+.5": 0.5, "5.": 5, "0.1": 0.1, "1e-3": 1e-3, "2^-10": 0x1p-10, "-2^2": -4, "1.5k": 1500, "1M": 1e6,
		"0x1.8p1": 3, "1_000.5": 1000.5, "5e-324": 5e-324, "1.7976931348623157e308": math.MaxFloat64,
	}, map[string][]string{
		"not finite": {"nan", "NaN", "inf", "-Infinity"}, "such as 0.5": {"0,5"}, "ambiguous": {"1,000", "5m", "-0,5"},
		"not a number": {"", "two", "1e", "1.0f"}, "limits": {"1e309", "-1e999999999", "1e-400"},
	})
}

func TestFraction(t *testing.T) {
	check(t, Fraction, map[string]float64{"5%": 0.05, "0.05": 0.05, "0.7 %": 0.007, "100%": 1, "250%": 2.5, "0": 0},
		map[string][]string{"ambiguous": {"5", "1", "1.0", "2,5%"}, "negative": {"-5%"}, "not a percentage": {"", "%", "5%%", "nan"}})
}

func TestDuration(t *testing.T) {
	check(t, Duration, map[string]time.Duration{
		"0": 0, "2": 2 * time.Second, "0.25": 250 * time.Millisecond, "1e-3": time.Millisecond, "2min": 2 * time.Minute,
		"1m30s": 90 * time.Second, "1h 30 min": 90 * time.Minute, "10 Seconds": 10 * time.Second, "5µs": 5000, "5us": 5000, "1e-12": 1,
	}, map[string][]string{
		"negative": {"-1s", "-2"}, "not a duration": {"", "s", "1 fortnight", "1m30", "inf", "1s-1s"}, "limit": {"1e10", "9999999h"}, "ambiguous": {"1,5s"},
	})
}

func TestFormat(t *testing.T) {
	for n, want := range map[int64]string{0: "0", 512: "512", 1024: "2^10", 1025: "1025", 1 << 62: "2^62", -1024: "-1024"} {
		if got := FormatCount(n); got != want {
			t.Errorf("FormatCount(%d) = %q, want %q", n, got, want)
		}
	}
	for n, want := range map[int64]string{0: "0 B", 1023: "1023 B", 1024: "1 KiB", 1<<20 - 1: "1 MiB", 3 << 29: "1.5 GiB", math.MaxInt64: "8 EiB"} {
		if got := FormatBytes(n); got != want {
			t.Errorf("FormatBytes(%d) = %q, want %q", n, got, want)
		}
	}
}
