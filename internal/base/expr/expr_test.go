package expr

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

func variables() map[string]int64 {
	return map[string]int64{"n": 1000, "w": 64, "h": 32, "x": 3, "nx": 5, "max": 7, "k": 2, "p.rows": 4, "p.dim[1].y": 6, "least": math.MinInt64}
}

func TestEval(t *testing.T) {
	for text, want := range map[string]int64{
		"w*h": 2048, " (n + 255) / 256 ": 4, "1+2*3": 7, "10-3-2": 5, "100/10/5": 2, "-7/2": -3, "-7%2": -1, "2^3^2": 512, "2**10*3": 3072,
		"-2^2": -4, "(-2)^63": math.MinInt64, "(-1)^1000001": -1, "0^0": 1, "2*-n": -2000, "--1": 1, "least % -1": 0,
		"cdiv(n,256)": 4, "ceil_div(w, 16)": 4, "cdiv(-7,2)": -3, "cdiv(-7,-2)": 4, "cdiv(9223372036854775807,2)": 1 << 62,
		"min(n,w,h)": 32, "max(max, x)": 7, "p.rows*p.dim[1].y": 24,
		"1e3+1": 1001, "2.5e+3": 2500, "1.5Ki-1": 1535, "1_000": 1000, "0x10*2": 32, "0x1e+1": 31, "1M": 1e6,
	} {
		if got, err := Eval(text, variables()); got != want || err != nil {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
}

func wantError(t *testing.T, text string, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "; ") {
		t.Errorf("%.40q: got %v, want %q and a remedy", text, err, cause)
	}
}

func TestEvalErrors(t *testing.T) {
	for cause, texts := range map[string][]string{
		"overflows":           {"2^63", "2^62*2", "2^62+2^62", "least-1", "-least", "least/-1", "cdiv(least,-1)", "n^1e18"},
		"division by zero":    {"1/0", "1%(w-64)", "cdiv(n,0)"},
		"nesting":             {strings.Repeat("(", 1e6), strings.Repeat("-", 1e6), strings.Repeat("1^", 1e5), strings.Repeat("min(", 1e5)},
		"use one of h, k, ":   {"rows", "p.cols", "wxh"},
		"a number or a name":  {"", "1+", "*2", "()", "min()", "min(1,)", "é"},
		"an operator":         {"1 2", "n)", "16x16", "n<<2"},
		"closing parenthesis": {"(1", "(1,2)", "min(1,2"},
		"ambiguous":           {"1,000", "2k", "2n"},
		"function":            {"sqrt(4)", "n(2)"},
		"argument":            {"cdiv(1)", "cdiv(1,2,3)", "min(1)"},
		"negative":            {"2^-1"},
		"whole number":        {"1.5"},
		"limit":               {"1e999999999"},
	} {
		for _, text := range texts {
			_, err := Eval(text, variables())
			wantError(t, text, err, cause)
		}
	}
	_, err := Eval("n", nil)
	wantError(t, "n", err, "use a number")
}

func TestEvalDims(t *testing.T) {
	for text, want := range map[string][3]int64{
		"w/16 x h/16": {4, 2, 1}, "w/16xh/16": {4, 2, 1}, "16x16": {16, 16, 1}, "8X8×4": {8, 8, 4}, "10x10": {10, 10, 1},
		"cdiv(w,16)xcdiv(h,16)": {4, 2, 1}, "(n+255)/256": {4, 1, 1}, "2^10 x 2": {1024, 2, 1}, "(0x10)x2": {16, 2, 1},
		"x": {3, 1, 1}, "x x x x x": {3, 3, 3}, "nx x max": {5, 7, 1}, "max(1,2)xmax": {2, 7, 1}, "2xx": {2, 3, 1},
		"wxh": {64, 32, 1}, "wx2xh": {64, 2, 32}, "p.rowsx2": {4, 2, 1},
	} {
		if got, err := EvalDims(text, variables()); got != want || err != nil {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	for text, cause := range map[string]string{
		"0x16": "x is 0", "4 x h/64": "y is 0", "1x1x-1": "z is -1", "1x2x3x4": "more than 3", "16x": "missing", "16,16": "16x16",
		"nxxh": "n or nx", "w x rows": `"rows" is unknown`, "(16x16)": "closing",
	} {
		_, err := EvalDims(text, variables())
		wantError(t, text, err, cause)
	}
}

func TestNames(t *testing.T) {
	for text, want := range map[string][]string{
		"w*h + w": {"w", "h"}, "cdiv(w,16)xcdiv (h,16)": {"w", "h"}, "16x16": nil, "1e6+2Mi+0xff": nil,
		"x x nx": {"x", "nx"}, "max(max, p.rows)": {"max", "p.rows"}, "w/16xh/16": {"w", "h"}, "2 × x": {"x"},
	} {
		if got := Names(text); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestSplitList(t *testing.T) {
	for text, want := range map[string]string{
		" ": `[]`, "a": `["a"]`, "a, b,,": `["a" "b" "" ""]`, "cdiv(n,2),min(a,max(b,c))": `["cdiv(n,2)" "min(a,max(b,c))"]`,
		"ns::add<half,2>,f<g<1,2>,3>": `["ns::add<half,2>" "f<g<1,2>,3>"]`, "[1,2],3": `["[1,2]" "3"]`,
		"(1<<2),3": `["(1<<2)" "3"]`, "f<(2>1),3>,4": `["f<(2>1),3>" "4"]`, "a),b": `["a)" "b"]`,
	} {
		if got := fmt.Sprintf("%q", SplitList(text)); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
