package expr

import (
	"go/constant"
	"go/token"
	"go/types"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// arithmetic draws text that is also a Go constant expression, too small to overflow.
func arithmetic(t *rapid.T, depth int) string {
	if depth == 0 {
		return strconv.Itoa(rapid.IntRange(-99, 99).Draw(t, "number"))
	}
	text := arithmetic(t, depth-1) + rapid.SampledFrom([]string{" + ", " - ", " * ", " / ", " % "}).Draw(t, "operator") + arithmetic(t, depth-1)
	if rapid.Bool().Draw(t, "parenthesised") {
		return "(" + text + ")"
	}
	return text
}

func TestEvalAgreesWithGo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := arithmetic(t, rapid.IntRange(0, 3).Draw(t, "depth"))
		got, err := Eval(text, nil)
		want, wantErr := types.Eval(token.NewFileSet(), nil, token.NoPos, text)
		if (err != nil) != (wantErr != nil) || (err == nil && !constant.Compare(constant.MakeInt64(got), token.EQL, want.Value)) {
			t.Fatalf("%s: got %d, %v; want %v, %v", text, got, err, want.Value, wantErr)
		}
	})
}

func FuzzEval(f *testing.F) {
	for _, seed := range []string{"cdiv(w,16)xcdiv(h,16)", "-(n+255)/256%7", "2**3^2", "max(max,p.dim[1].y)", "1.5Ki*0x10", "f<1,2>,[3]", "nxxh", "1 < x <= 3 && !(w == h || k)"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		all := variables()
		value, err := Eval(text, all)
		dims, dimsErr := EvalDims(text, all)
		held, conditionErr := holds(text)
		if err == nil && (conditionErr != nil || held != (value != 0)) {
			t.Fatalf("as a condition it gives %v, %v, and Eval %d", held, conditionErr, value)
		}
		for _, err := range []error{err, dimsErr, conditionErr} {
			if err != nil && strings.ContainsAny(err.Error(), "\r\n") {
				t.Fatalf("the error is not one line: %q", err)
			}
		}
		if (dimsErr == nil && min(dims[0], dims[1], dims[2]) < 1) || (err == nil && dimsErr == nil && dims != [3]int64{value, 1, 1}) {
			t.Fatalf("EvalDims gives %v and Eval %d, %v", dims, value, err)
		}
		named := map[string]int64{}
		for _, name := range Names(text) {
			named[name] = all[name]
		}
		if again, againErr := Eval(text, named); err == nil && (againErr != nil || again != value) {
			t.Fatalf("with only %v it gives %d, %v; want %d", named, again, againErr, value)
		}
		if items := SplitList(text); len(items) > strings.Count(text, ",")+1 {
			t.Fatalf("SplitList gives %q", items)
		}
	})
}
