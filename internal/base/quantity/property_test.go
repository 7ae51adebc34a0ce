package quantity

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestWhatGoPrintsReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.Int64Min(0).Draw(t, "n")
		for _, text := range []string{FormatCount(n), fmt.Sprintf("%#x", n), fmt.Sprintf("%d.%03dk", n/1000, n%1000)} {
			if got, err := Count(text); got != n || err != nil {
				t.Fatalf("Count(%q) = %d, %v", text, got, err)
			}
		}
		if got, err := Duration(time.Duration(n).String()); int64(got) != n || err != nil {
			t.Fatalf("Duration(%q) = %v, %v", time.Duration(n), got, err)
		}
		f := rapid.Float64().Draw(t, "f")
		for _, format := range []byte("efgx") {
			text := strconv.FormatFloat(f, format, -1, 64)
			if got, err := Float(text); got != f || err != nil {
				t.Fatalf("Float(%q) = %v, %v", text, got, err)
			}
		}
	})
}

func FuzzCount(f *testing.F) {
	for _, seed := range []string{"1_000", "2.5e6", "2**20", "1.5Gi", "0x1p4", "1,000", "1e999999999", "1..8,3", "1h2min", "5%", "8x8", "1e9999^5"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		n, err := Count(text)
		if plain, plainErr := strconv.ParseUint(text, 10, 63); plainErr == nil && len(text) <= maxLength && (err != nil || n != int64(plain)) {
			t.Fatalf("got %d, %v; want %d", n, err, plain)
		}
		value, floatErr := Float(text)
		if err == nil && (n < 0 || (floatErr == nil && value != float64(n))) {
			t.Fatalf("Count gives %d and Float %v", n, value)
		}
		_, durationErr := Duration(text)
		_, fractionErr := Fraction(text)
		for _, err := range []error{err, floatErr, durationErr, fractionErr} {
			if err != nil && !isOneLineWithRemedy(err) {
				t.Fatalf("the error is not one line with a remedy: %q", err)
			}
		}
	})
}
