package pyref

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
)

func TestRealPyTorch(t *testing.T) {
	if imports("torch") != nil {
		t.Skip("this needs PyTorch, in python3 or CUDAKIT_PYTHON")
	}
	checkEveryType(t, started(t, save(t, "import torch\ndef f(**all): return all"), -1))
	p := started(t, save(t, `def f(x, y, in_place):
    import torch
    assert not torch.is_grad_enabled() and not torch.backends.cudnn.allow_tf32
    if not in_place:
        return x.sum(), x.expand(2, 2).T, x[1::2], torch.complex(y, y).conj(), x.numel()
    y.mul_(2)
`), -1)
	inputs := []Value{vector("x", dtype.BF16, 1, 2), vector("y", dtype.F32, 3)}
	wantText(t, called(t, p, append(inputs, Value{Name: "in_place", Scalar: true})...), "y f32[1] [6]")
	wantText(t, called(t, p, append(inputs, Value{Name: "in_place", Scalar: false})...),
		"bf16[] [3], bf16[2 2] [1 1 2 2], bf16[1] [2], f32[1 2] [3 -3], i64[] [2]")
}

func useFakeTorch(t *testing.T) {
	fake, err := os.ReadFile("testdata/fake_torch.py")
	must(t, err)
	folder := t.TempDir()
	must(t, os.WriteFile(filepath.Join(folder, "torch.py"), fake, 0o600))
	t.Setenv("PYTHONPATH", folder)
}

func TestWhichFilesGetTensors(t *testing.T) {
	useFakeTorch(t)
	const report = "def f(): return sys.modules['torch'].backends.cudnn.allow_tf32\nimport sys"
	for source, tf32 := range map[string]string{
		"from torch import nn\n" + report: "[0]", "from sibling import f": "[0]",
		"import torch\ntorch.backends.cudnn.allow_tf32 = True\n" + report: "[1]",
	} {
		path := save(t, source)
		must(t, os.WriteFile(filepath.Join(filepath.Dir(path), "sibling.py"), []byte("import torch\n"+report), 0o600))
		p := started(t, path, 0)
		wantText(t, fmt.Sprint(p.Torch, " ", called(t, p)), "true bool[] "+tf32)
	}
	p, err := Start(t.Context(), save(t, "def f(): pass\nif __name__ == '__main__': import torch"), "f", 0, io.Discard)
	must(t, err)
	p.Close()
	if p.Torch {
		t.Error("an import that never runs counts")
	}
}

func TestTime(t *testing.T) {
	useFakeTorch(t)
	p := started(t, save(t, `import torch
def f(x):
    assert x.device == "cuda:1" and x.array[0] == 1
    x.array[0] = 2
    before = [r.name for r in torch.records[-2:-1] if r.name.startswith("fill")]
    torch.launch(f"after {before}", 10)
    torch.cuda._sleep(3)
    torch.cuda._sleep(4)
`), 1)
	_, err := p.Time(t.Context(), true, 2)
	wantFailure(t, err, failure.Input, "no call to repeat")
	wantText(t, called(t, p, vector("x", dtype.F32, 1)), "x f32[1] [2]")
	for cold, fill := range map[bool]int{true: 40, false: 1} {
		timings, err := p.Time(t.Context(), cold, 2)
		must(t, err)
		if len(timings) != 2 || timings[1].HostMicroseconds <= 0 {
			t.Fatalf("got %v", timings)
		}
		for _, timing := range timings {
			wantText(t, fmt.Sprint(timing.Microseconds, timing.Launches), fmt.Sprintf("19 [{after ['fill %d'] 1 10} {at::cuda::spin_kernel(long) 2 7}]", fill))
		}
	}
}

func TestSplitCalls(t *testing.T) {
	mark := func(at float64) event { return event{"spin_kernel", 13, at, at + 1} }
	events := []event{mark(0), mark(2), mark(4), mark(90), {"long", 8, 10, 60}, {"short", 7, 20, 30}}
	timings, err := splitCalls(events, []float64{70})
	must(t, err)
	wantText(t, fmt.Sprint(timings), "[{50 70 [{long 1 50} {short 1 10}]}]")
	if _, err := splitCalls(events[1:], []float64{70}); failure.KindOf(err) != failure.Machine {
		t.Errorf("with a marker lost: got %v", err)
	}
	if _, err := splitCalls([]event{mark(0), mark(2), mark(4), mark(6)}, []float64{1}); !errors.Is(err, ErrNoDeviceWork) {
		t.Errorf("with no work: got %v", err)
	}
}
