package sweep

import (
	"fmt"
	"strconv"
	"strings"

	"cudakit/internal/base/expr"
	"cudakit/internal/base/quantity"
)

// values splits a comma list and expands each doubling range, such as 2^10..2^28, to decimal text.
// A range includes its end, even one that doubling does not reach. Other items are only trimmed, for
// the caller's own parser. Within brackets a comma belongs to its item, as in cdiv(n, 256).
//
// Text that reads as one number with grouped thousands is refused, unless that number is past most.
// A space after a comma always makes a list, and 65_536 is always one number.
func values(text string, most uint64) ([]string, error) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "@") || strings.Contains(text, ")+@") || strings.ContainsAny(text, `{"'`) {
		return []string{text}, nil // a file's name, or C++ for a macro
	}
	if parts := strings.Split(text, ","); !strings.ContainsAny(text, "(<[") && looksLikeThousands(parts, most) {
		return nil, fmt.Errorf("%q is ambiguous, as its commas may group thousands or separate a list; write %s for one number, or '%s' for a list",
			text, strings.Join(parts, "_"), strings.Join(parts, ", "))
	}
	parts := expr.SplitList(text)
	if parts == nil {
		parts = []string{""}
	}
	var items []string
	seen := map[string]bool{}
	for _, part := range parts {
		values, err := expand(part)
		if err != nil {
			return nil, err
		}
		for _, value := range values {
			if value == "" {
				return nil, fmt.Errorf("%q has an empty item; give a value, or values with one comma between them", text)
			}
			if !seen[value] {
				seen[value] = true
				items = append(items, value)
			}
		}
	}
	return items, nil
}

func expand(item string) ([]string, error) {
	fromText, toText, isRange := strings.Cut(item, "..")
	if !isRange || strings.Count(fromText, "(") > strings.Count(fromText, ")") {
		return []string{item}, nil
	}
	if fromText == "" || toText == "" || strings.HasPrefix(toText, ".") || strings.Contains(toText, "..") {
		return nil, fmt.Errorf("%q is not a range; write its two ends with two dots between, as in 2^10..2^20", item)
	}
	var ends [2]int64
	for i, end := range []string{fromText, toText} {
		var err error
		if ends[i], err = expr.Count(end); err != nil {
			return nil, fmt.Errorf("in the range %q, %w", item, err)
		}
	}
	from, to := ends[0], ends[1]
	switch {
	case from > to:
		return nil, fmt.Errorf("the range %q runs backwards; put the smaller end first", item)
	case from == 0:
		return nil, fmt.Errorf("the range %q doubles from 0 and would never end; start it at 1 or more", item)
	}
	var values []string
	for n := from; n > 0 && n < to; n *= 2 { // doubling past the top turns n negative
		values = append(values, strconv.FormatInt(n, 10))
	}
	return append(values, strconv.FormatInt(to, 10)), nil
}

// looksLikeThousands tells 65,536 from 64,128, which have the same form. Nobody pads a list item
// with zeros; people group powers of two and their neighbours; and a real list moves in likely steps.
func looksLikeThousands(parts []string, most uint64) bool {
	for i := 1; i < len(parts); i++ {
		before, part := parts[i-1], parts[i]
		if before != "" && isDigits(before[len(before)-1:]) && len(part) >= 3 && part[0] == '0' && isDigits(part[:3]) {
			return true
		}
	}
	if !quantity.IsGrouped(parts) || parts[0] == "0" {
		return false
	}
	switch n, err := strconv.ParseUint(strings.Join(parts, ""), 10, 64); {
	case err == nil && n > most:
		return false
	case err == nil && (isPowerOfTwo(n-1) || isPowerOfTwo(n) || isPowerOfTwo(n+1)):
		return true
	}
	for i := 1; i < len(parts); i++ {
		before, _ := strconv.ParseUint(parts[i-1], 10, 64)
		after, _ := strconv.ParseUint(parts[i], 10, 64)
		if !isLikelyStep(before, after) {
			return true
		}
	}
	return false
}

// isLikelyStep reports whether someone might list the three-digit number after next to before.
func isLikelyStep(before, after uint64) bool {
	low, high := min(before, after), max(before, after)
	switch {
	case isPowerOfTwo(after), after == 100:
		return true
	case after%16 == 0, after%10 == 0, after%25 == 0:
		return high <= 16*low // 32,192 is a list and 1,920 is not
	}
	return low != high && high <= 2*low+1 // 255,256,257
}

func isPowerOfTwo(n uint64) bool { return n != 0 && n&(n-1) == 0 }

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
