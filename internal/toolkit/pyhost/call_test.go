package pyhost

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/tool"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// need skips without a module. A Python that was asked for by name, as .ci/run does, must have it.
func need(t testing.TB, module string) {
	t.Helper()
	if os.Getenv(tool.PythonVariable) == "" && exec.Command(tool.Python(), "-c", "import "+module).Run() != nil {
		t.Skipf("this needs python3 with %s, or %s", module, tool.PythonVariable)
	}
}

func save(t testing.TB, source string) string {
	t.Helper()
	need(t, "numpy")
	path := filepath.Join(t.TempDir(), "ref.py")
	must(t, os.WriteFile(path, []byte(source), 0o600))
	return path
}

func started(t testing.TB, o Options) *Process {
	t.Helper()
	o.Ordinal, o.Cache = -1, t.TempDir()
	p, err := Start(t.Context(), o)
	must(t, err)
	t.Cleanup(p.Close)
	return p
}

// found returns the function f of a file.
func found(t testing.TB, path string, o Options) *Function {
	t.Helper()
	f, err := started(t, o).Find(Name{File: path, Name: "f"}, AsReference)
	must(t, err)
	return f
}

func rawArray(t dtype.Type, shape []int64, raw []byte) Array {
	return Array{Shaped: Shaped{t, shape}, Supplied: -1, Private: true, Write: func(w io.Writer) error {
		_, err := w.Write(raw)
		return err
	}}
}

func vector(t dtype.Type, values ...float64) Array {
	raw := make([]byte, len(values)*t.Size())
	t.Encode(raw, values)
	return rawArray(t, []int64{int64(len(values))}, raw)
}

// withArrays passes them as x and y.
func withArrays(arrays ...Array) Call {
	call := Call{Mode: Refer, Arrays: arrays, Shown: true}
	for i := range arrays {
		call.Arguments = append(call.Arguments, Argument{Param: "xy"[i:][:1], Type: "array", Index: i})
	}
	return call
}

// called returns the outputs as text, such as "[0] f32[2] [1 2]".
func called(t *testing.T, f *Function, call Call) string {
	t.Helper()
	reply, err := f.Call(call)
	must(t, err)
	var texts []string
	for _, o := range slices.Concat(reply.Results, reply.Changed) {
		count := 1
		for _, extent := range o.Shape {
			count *= int(extent)
		}
		raw, values := make([]byte, count*o.Type.Size()), make([]float64, count)
		must(t, o.Contents.ReadAs(o.Type, 0, raw))
		o.Type.Decode(values, raw)
		texts = append(texts, strings.TrimSpace(fmt.Sprintf("%s %s%v %v", o.Key, o.Type, o.Shape, values)))
	}
	return strings.Join(texts, ", ")
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func wantFailure(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func TestEveryKindOfParameter(t *testing.T) {
	f := found(t, save(t, "def f(x, /, a, *rest, n: int, on=True, b=5):\n  return x.T * a + b, n == 2**64 - 1 and on is False and rest == (None, 'w')"), Options{})
	wantText(t, fmt.Sprint(f.Params, f.Varargs, f.Kwargs, " ", f.Library),
		"[{x  false false 0} {a  false false 0} {n int false true 0} {on bool true true 0} {b  true true 5}] true false numpy")
	matrix := vector(dtype.F32, 1, 2, 3, 4, 5, 6)
	matrix.Shape = []int64{2, 3}
	for a, want := range map[any]string{int64(2): "[7 13 9 15 11 17]", math.Inf(-1): "[-Inf -Inf -Inf -Inf -Inf -Inf]"} {
		call := withArrays(matrix)
		call.Arguments = append(call.Arguments, Scalar("n", uint64(math.MaxUint64)), Scalar("on", false), Scalar("a", a), Scalar("", nil), Scalar("", "w"))
		wantText(t, called(t, f, call), "[0] f32[3 2] "+want+", [1] bool[] [1]")
	}
}

// Each type goes through an identity, with every bit pattern of those of one byte.
func TestEveryType(t *testing.T) {
	for _, library := range []string{"numpy", "torch"} {
		t.Run(library, func(t *testing.T) {
			need(t, library)
			f := found(t, save(t, "import "+library+"\ndef f(**all): return all"), Options{})
			for element := dtype.F32; element <= dtype.Bool; element++ {
				values, as := []float64{1, 0, min(element.Max(), 1<<53)}, element
				for bits := 0; bits < 256 && element.Size() == 1 && element != dtype.Bool; bits++ {
					values = append(values, element.Value([]byte{byte(bits)}))
				}
				if library == "numpy" && slices.Contains([]dtype.Type{dtype.BF16, dtype.F8E4M3, dtype.F8E5M2}, element) {
					as = dtype.F32
				}
				wantText(t, called(t, f, withArrays(vector(element, values...))), fmt.Sprintf(".x %s[%d] %v", as, len(values), values))
			}
		})
	}
}

func TestResults(t *testing.T) {
	f := found(t, save(t, `import numpy as np
class Foreign:
    def __init__(self, a): self.__dlpack__, self.__dlpack_device__ = a.__dlpack__, a.__dlpack_device__
def f(x, y, expression):
    return eval(expression)`), Options{})
	evaluate := func(expression string) Call {
		call := withArrays(vector(dtype.BF16, 1, math.NaN()), vector(dtype.I32, 3, 4))
		call.Arguments = append(call.Arguments, Scalar("expression", expression))
		return call
	}
	for expression, want := range map[string]string{
		"[2.5, 7, y.max()]":                    "[0] f64[] [2.5], [1] i64[] [7], [2] i32[] [4]",
		"{'b': y[::-1], 'a': y.astype('>i2')}": ".b i32[2] [4 3], .a i16[2] [3 4]",
		"y.fill(9)":                            "i32[2] [9 9]",
		"(y * 1j).astype('c8')":                "[0] f32[2 2] [0 3 0 4]",
		"y.astype(np.longdouble)":              "[0] f64[2] [3 4]",
		"None, [Foreign(y + 1)]":               "[1][0] i32[2] [4 5]",
		"None":                                 "",
	} {
		wantText(t, called(t, f, evaluate(expression)), want)
	}
	for expression, cause := range map[string]string{
		"'text'": "is a str", "[0] * 999": "make one array", "exit(3)": "sys.exit(3)", "input()": "Error",
	} {
		_, err := f.Call(evaluate(expression))
		wantFailure(t, err, cause)
	}
}

func TestAResultThatPutsOffItsWorkIsTimedWithIt(t *testing.T) {
	var log strings.Builder
	f := found(t, save(t, `import numpy as np
class Lazy:
    def __dlpack_device__(self): return 1, 0
    def __dlpack__(self, **options):
        print("worked")
        return np.ones(2).__dlpack__(**options)
def f(): return Lazy()`), Options{Log: &log})
	_, err := f.Call(Call{Mode: Time, Shown: true})
	must(t, err)
	f.Process.Close()
	if !strings.Contains(log.String(), "worked") {
		t.Error("the work was left out of the call")
	}
}

func TestArraysLargerThanThePipe(t *testing.T) {
	f := found(t, save(t, "def f(x, y): return y, x"), Options{})
	raw := bytes.Repeat([]byte("\n{}\x00\xff"), 1<<20)
	reply, err := f.Call(withArrays(rawArray(dtype.U8, []int64{5, 1 << 20}, raw), vector(dtype.F64, 1)))
	must(t, err)
	got := make([]byte, len(raw)-3)
	must(t, reply.Results[1].Contents.ReadAs(dtype.U8, 3, got))
	if !bytes.Equal(got, raw[3:]) {
		t.Error("got other bytes")
	}
}

func TestDataThatFailsEndsTheProcess(t *testing.T) {
	f, lost := found(t, save(t, "def f(x): return x"), Options{}), errors.New("the device was lost")
	x := vector(dtype.F32, 1)
	x.Write = func(io.Writer) error { return lost }
	if _, err := f.Call(withArrays(x)); !errors.Is(err, lost) || f.Process.Alive() {
		t.Errorf("got %v, want that error and no process", err)
	}
}
