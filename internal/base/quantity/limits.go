package quantity

import (
	"fmt"
	"slices"
	"strings"
)

// OneOf returns a parser for a fixed set of words, in any case.
func OneOf[T ~string](choices ...T) func(string) (T, error) {
	return func(text string) (T, error) {
		if choice := T(strings.ToLower(strings.TrimSpace(text))); slices.Contains(choices, choice) {
			return choice, nil
		}
		return "", fmt.Errorf("there is no %q; choose one of %s", text, strings.ReplaceAll(strings.Trim(fmt.Sprint(choices), "[]"), " ", ", "))
	}
}

// Within returns a parser that also refuses values outside a range, which the text describes.
func Within[T ~int64 | ~float64](parse func(string) (T, error), least, most T, allowed string) func(string) (T, error) {
	return func(text string) (T, error) {
		value, err := parse(text)
		if err == nil && (value < least || value > most) {
			err = fmt.Errorf("%s is out of range; give %s", text, allowed)
		}
		return value, err
	}
}

// Alternatives joins words as "a, b or c".
func Alternatives(words []string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}
