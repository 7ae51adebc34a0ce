package quantity

import (
	"math"
	"math/bits"
	"strconv"
	"strings"
)

// FormatCount writes powers of two from 1024 as "2^10", and other numbers as digits.
func FormatCount(n int64) string {
	if n >= 1024 && bits.OnesCount64(uint64(n)) == 1 {
		return "2^" + strconv.Itoa(bits.TrailingZeros64(uint64(n)))
	}
	return strconv.FormatInt(n, 10)
}

// FormatBytes writes a size in binary units to at most one decimal: "512 B", "64 KiB", "1.5 GiB".
func FormatBytes(n int64) string {
	units := []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}
	value := float64(n)
	for math.Abs(value) >= 1023.95 { // what would round to 1024 takes the next unit
		value /= 1024
		units = units[1:]
	}
	return strings.TrimSuffix(strconv.FormatFloat(value, 'f', 1, 64), ".0") + " " + units[0]
}
