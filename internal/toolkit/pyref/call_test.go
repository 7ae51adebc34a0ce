package pyref

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func imports(module string) error {
	return exec.Command(cmp.Or(os.Getenv("CUDAKIT_PYTHON"), "python3"), "-c", "import "+module).Run()
}

var findNumPy = sync.OnceValue(func() error { return imports("numpy") })

// save writes a reference. A Python that was asked for by name, as .ci/run does, must work.
func save(t testing.TB, source string) string {
	t.Helper()
	if err := findNumPy(); err != nil && os.Getenv("CUDAKIT_PYTHON") == "" {
		t.Skip("this needs python3 with NumPy, or CUDAKIT_PYTHON")
	}
	path := filepath.Join(t.TempDir(), "ref.py")
	must(t, os.WriteFile(path, []byte(source), 0o600))
	return path
}

func started(t testing.TB, path string, device int) *Process {
	t.Helper()
	p, err := Start(t.Context(), path, "f", device, t.Output())
	must(t, err)
	t.Cleanup(p.Close)
	return p
}

func rawArray(name string, t dtype.Type, shape []int64, raw []byte) Value {
	return Value{Name: name, Type: t, Shape: shape, Data: func(w io.Writer) error {
		_, err := w.Write(raw)
		return err
	}}
}

func vector(name string, t dtype.Type, values ...float64) Value {
	raw := make([]byte, len(values)*t.Size())
	t.Encode(raw, values)
	return rawArray(name, t, []int64{int64(len(values))}, raw)
}

// called returns the outputs as text, such as "y f32[2] [1 2]".
func called(t *testing.T, p *Process, inputs ...Value) string {
	t.Helper()
	outputs, err := p.Call(t.Context(), inputs)
	must(t, err)
	var texts []string
	for _, output := range outputs {
		raw, values := make([]byte, 8*output.File.Count()), make([]float64, output.File.Count())
		must(t, errors.Join(output.File.ReadAs(dtype.F64, 0, raw), output.File.Close()))
		dtype.F64.Decode(values, raw)
		texts = append(texts, strings.TrimSpace(fmt.Sprintf("%s %s%v %v", output.Name, output.File.Type, output.File.Shape, values)))
	}
	return strings.Join(texts, ", ")
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func wantFailure(t *testing.T, err error, kind failure.Kind, parts ...string) {
	t.Helper()
	for _, part := range append(parts, "the reference ") {
		if failure.KindOf(err) != kind || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want kind %d with %q", err, kind, part)
		}
	}
}

func TestInputsGoByName(t *testing.T) {
	p := started(t, save(t, "def f(in_, /, a, *rest, n, on, b=5):\n  return in_.T * a + b, n == 2**64 - 1 and on is False"), -1)
	wantText(t, fmt.Sprint(p.Params, p.Kwargs, p.Torch), "[{in_ false} {a false} {n false} {on false} {b true}] false false")
	matrix := vector("in", dtype.F32, 1, 2, 3, 4, 5, 6)
	matrix.Shape = []int64{2, 3}
	unread := Value{Name: "z", Shape: []int64{1}, Data: func(io.Writer) error { return errors.New("z was read") }}
	inputs := []Value{unread, {Name: "n", Scalar: uint64(math.MaxUint64)}, {Name: "on", Scalar: false}, matrix}
	wantText(t, called(t, p, append(inputs, Value{Name: "a", Scalar: int64(2)})...), "f32[3 2] [7 13 9 15 11 17], bool[] [1]")
	wantText(t, called(t, p, append(inputs, Value{Name: "a", Scalar: math.Inf(-1)})...), "f32[3 2] [-Inf -Inf -Inf -Inf -Inf -Inf], bool[] [1]")
	_, err := p.Call(t.Context(), inputs)
	wantFailure(t, err, failure.Input, "no input is named a", "z, n, on, in")
}

// checkEveryType sends each type through an identity, with every bit pattern of those of one byte.
func checkEveryType(t *testing.T, p *Process) {
	for element := dtype.F32; element <= dtype.Bool; element++ {
		values, as := []float64{1, 0, min(element.Max(), 1<<53)}, element
		if element.Size() == 1 && element != dtype.Bool {
			for bits := range 256 {
				values = append(values, element.Value([]byte{byte(bits)}))
			}
		}
		if !p.Torch && slices.Contains([]dtype.Type{dtype.BF16, dtype.F8E4M3, dtype.F8E5M2}, element) {
			as = dtype.F32
		}
		wantText(t, called(t, p, vector("x", element, values...)), fmt.Sprintf("x %s[%d] %v", as, len(values), values))
	}
}

func TestEveryType(t *testing.T) {
	checkEveryType(t, started(t, save(t, "def f(**all): return all"), -1))
}

func TestResults(t *testing.T) {
	p := started(t, save(t, "import numpy as np\ndef f(x, y):\n  return eval(open(__file__ + '.txt').read())"), -1)
	inputs := []Value{vector("x", dtype.BF16, 1, math.NaN()), vector("y", dtype.I32, 3, 4)}
	evaluate := func(expression string) {
		must(t, os.WriteFile(strings.TrimSuffix(p.name, ":f")+".txt", []byte(expression), 0o600))
	}
	for expression, want := range map[string]string{
		"[2.5, 7, y.max()]": "f64[] [2.5], i64[] [7], i32[] [4]", "{'b': y[::-1], 'a': y.astype('>i2')}": "b i32[2] [4 3], a i16[2] [3 4]",
		"y.fill(9)": "y i32[2] [9 9]", "(y * 1j).astype('c8')": "f32[2 2] [0 3 0 4]", "y.astype(np.longdouble)": "f64[2] [3 4]",
	} {
		evaluate(expression)
		wantText(t, called(t, p, inputs...), want)
	}
	for expression, cause := range map[string]string{
		"None": "changed no argument", "()": "returned nothing", "y, None": "result 2 is a NoneType", "'text'": "is a str",
		"y[:0]": "is empty", "[0] * 999": "make one array", "exit(3)": "sys.exit(3)", "input()": "Error",
	} {
		evaluate(expression)
		_, err := p.Call(t.Context(), inputs)
		wantFailure(t, err, failure.Input, cause)
	}
}

func TestArraysLargerThanThePipe(t *testing.T) {
	p := started(t, save(t, "def f(x, y): return y, x"), -1)
	raw := bytes.Repeat([]byte("\n{}\x00\xff"), 1<<20)
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	outputs, err := p.Call(t.Context(), []Value{rawArray("x", dtype.U8, []int64{5, 1 << 20}, raw), vector("y", dtype.F64, 1)})
	must(t, err)
	p.Close()
	got := make([]byte, len(raw))
	must(t, errors.Join(outputs[1].File.ReadAs(dtype.U8, 0, got), outputs[0].File.Close(), outputs[1].File.Close()))
	if left, _ := os.ReadDir(scratch); !bytes.Equal(got, raw) || len(left) > 0 {
		t.Errorf("wrong bytes, or files left: %v", left)
	}
}

func TestDataThatFails(t *testing.T) {
	path, lost := save(t, "def f(x): return x"), failure.Machine.Errorf("the device was lost")
	for want, input := range map[error]Value{
		lost:           {Name: "x", Shape: []int64{1}, Data: func(io.Writer) error { return lost }},
		errWrongLength: rawArray("x", dtype.F32, []int64{2}, make([]byte, 4)),
	} {
		p := started(t, path, -1)
		if _, err := p.Call(t.Context(), []Value{input}); !errors.Is(err, want) || p.Alive() {
			t.Errorf("got %v, want %v and no process", err, want)
		}
	}
}

func BenchmarkCall(b *testing.B) {
	p, raw := started(b, save(b, "def f(x): return x"), -1), make([]byte, 1<<28)
	b.SetBytes(2 * int64(len(raw)))
	for b.Loop() {
		outputs, err := p.Call(b.Context(), []Value{rawArray("x", dtype.F32, []int64{1 << 26}, raw)})
		must(b, err)
		outputs[0].File.Close()
	}
}

func TestAProcessThatLostItsContextTakesNoMoreCalls(t *testing.T) {
	useFakeTorch(t)
	p := started(t, save(t, `import torch
def fail(*_): raise RuntimeError("device-side assert triggered")
def f(for_good):
    if for_good:
        torch.cuda.synchronize = fail
    fail()
`), 0)
	for _, forGood := range []bool{false, true} {
		_, err := p.Call(t.Context(), []Value{{Name: "for_good", Scalar: forGood}})
		wantFailure(t, err, failure.Input, "device-side assert")
		if p.Alive() == forGood {
			t.Errorf("lost for good: %v, and alive: %v", forGood, p.Alive())
		}
	}
}
