package expr

import (
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func holds(text string) (bool, error) {
	condition, err := ParseCondition(text)
	if err != nil {
		return false, err
	}
	return condition.Holds(variables())
}

func TestConditions(t *testing.T) {
	for text, want := range map[string]bool{
		"w == h*k": true, "w!=64": false, "w*h <= 2Ki": true, "w<-1": false, "(w+h)*2 >= 192": true, "cdiv(n,w) > 15": true,
		"1 || 0 && 0": true, "(1 || 0) && 0": false, "!(w < h)": true, "!x == 1": false, "!!x == 1": true, "w % h": false, "k": true,
		"(w > 1) + (h > 1) == 2": true, "(2 && 3) == 1": true, "(2 || 0) == 1": true, "(w < h) == (n < h)": true,
		"w == 64 || 1/0": true, "w != 64 && n/(w-64) > 1": false,
		// C would give the opposite for each of these.
		"32 <= x <= 1024": false, "1 < x < 2": false, "100 > w >= h > k": true, "w == 64 == 2*h": true,
	} {
		if got, err := holds(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestConditionErrors(t *testing.T) {
	for cause, texts := range map[string][]string{
		"write ==":           {"w = 64", "(w=64)", "w === 64"},
		"write &&":           {"w > 1 & h > 1", "w > 1 and h > 1", "(w > 1 AND h > 1)", "w and(h)"},
		"write ||":           {"w | h", "w > 1 or h > 1"},
		"write !":            {"not w", "not(w > 1)", "w <> 1", "w !== 1"},
		"write <=":           {"w =< 1"},
		"2^n":                {"w < 1<<5", "w>>1"},
		"join conditions":    {"w > 1, h > 1", "n == 1,000"},
		"chain":              {"w < h == 1", "1 < w > 2", "w != h != k"},
		"a number or a name": {"", "w <", "w &&", "&& w", "!", "w == == 1"},
		"an operator is":     {"w h", "w order", "w > 1)", "w ! h"},
		"closing":            {"(w > 1"},
		"nesting":            {strings.Repeat("!", 1e5), strings.Repeat("(", 1e5)},
		"operands":           {strings.Repeat("1<", 1e5), strings.Repeat("1||", 1e5), strings.Repeat("0<(", 50) + "1" + strings.Repeat(")<2", 50)},
		"division by zero":   {"w == 64 && n/(w-64) > 1"},
		"overflows":          {"2^62*w > 0"},
		"is unknown":         {"rows > 1"},
		"\"2n\"":             {"1 || 2n"},
		"2*k":                {"w < 2k"},
	} {
		for _, text := range texts {
			_, err := holds(text)
			wantError(t, text, err, cause)
		}
	}
	for _, text := range []string{"1 < 2", "(1 < 2)", "!1"} {
		_, err := Eval(text, nil)
		wantError(t, text, err, "is missing")
	}
}

func TestConditionNames(t *testing.T) {
	condition, err := ParseCondition("x < 2k && (max(y, x) == p.rows || !xs)")
	if want := []string{"x", "y", "p.rows", "xs"}; err != nil || !slices.Equal(condition.Names(), want) {
		t.Errorf("got %v, %v; want %q", condition, err, want)
	}
}

// logic draws a condition that is also a Go constant expression.
func logic(t *rapid.T, depth int) string {
	if depth == 0 {
		return arithmetic(t, 0) + rapid.SampledFrom([]string{" == ", " != ", " < ", " <= ", " > ", " >= "}).Draw(t, "comparison") + arithmetic(t, 0)
	}
	text := logic(t, depth-1) + rapid.SampledFrom([]string{" && ", " || "}).Draw(t, "operator") + logic(t, depth-1)
	return rapid.SampledFrom([]string{text, "(" + text + ")", "!(" + text + ")"}).Draw(t, "form")
}

func TestConditionsAgreeWithGo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := logic(t, rapid.IntRange(0, 3).Draw(t, "depth"))
		got, err := holds(text)
		want, wantErr := types.Eval(token.NewFileSet(), nil, token.NoPos, text)
		if err != nil || wantErr != nil || got != constant.BoolVal(want.Value) {
			t.Fatalf("%s: got %v, %v; want %v, %v", text, got, err, want.Value, wantErr)
		}
	})
}

func TestQuickArithmeticIsExact(t *testing.T) {
	edges := []int64{-1 << 31, -1<<31 - 1, -7, -1, 1, 2, 7, 62, 63, 1<<31 - 1, 1 << 31, 1 << 32}
	for _, operator := range []string{"+", "-", "*", "/", "%", "^", "cdiv"} {
		for _, left := range edges {
			for _, right := range edges {
				got, err := apply(left, operator, right)
				if want, wantErr := applyExactly(left, operator, right); got != want || (err == nil) != (wantErr == nil) {
					t.Errorf("%d %s %d: got %d, %v; want %d, %v", left, operator, right, got, err, want, wantErr)
				}
			}
		}
	}
}

func BenchmarkHolds(b *testing.B) {
	condition, _ := ParseCondition("w == h*k && w*h <= 1024")
	vars := variables()
	b.ReportAllocs()
	for b.Loop() {
		_, _ = condition.Holds(vars)
	}
}
