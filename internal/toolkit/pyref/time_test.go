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
	"cudakit/internal/launch"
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
def f(x, waits):
    assert x.device == "cuda:1" and x.array[0] == 1
    x.array[0] = 2
    before = [r.name for r in torch.records if r.name.startswith("fill")][-1:]
    torch.launch(f"after {before}", 10)
    if waits:
        torch.cuda.synchronize()
    torch.cuda._sleep(3)
    torch.cuda._sleep(4)
`), 1)
	_, err := p.Time(t.Context(), launch.Batch{Calls: 2})
	wantFailure(t, err, failure.Input, "no call to repeat")
	for _, test := range []struct {
		batch         launch.Batch
		waits, broken bool
		fill          int
	}{
		{batch: launch.Batch{Timer: launch.Activity, Cold: true}, fill: 40},
		{batch: launch.Batch{Timer: launch.Activity}, waits: true, fill: 1},
		{batch: launch.Batch{Timer: launch.HeldActivity, Cold: true}, fill: 40},
		{batch: launch.Batch{Timer: launch.HeldActivity}, waits: true, broken: true, fill: 1},
	} {
		wantText(t, called(t, p, vector("x", dtype.F32, 1), Value{Name: "waits", Scalar: test.waits}), "x f32[1] [2]")
		test.batch.Calls = 2
		timings, err := p.Time(t.Context(), test.batch)
		must(t, err)
		const spin = "at::cuda::spin_kernel(long)"
		want := launch.Timing{Microseconds: 19, HoldBroken: test.broken, Spans: []launch.Span{
			{Name: fmt.Sprintf("after ['fill %d']", test.fill), Count: 1, Microseconds: 10},
			{Name: spin, Count: 1, Microseconds: 3},
			{Name: spin, Count: 1, Microseconds: 4},
		}}
		wantText(t, fmt.Sprint(timings), fmt.Sprint([]launch.Timing{want, want}))
	}
	timings, err := p.Time(t.Context(), launch.Batch{Timer: launch.Host, Calls: 3})
	if err != nil || len(timings) != 3 || timings[2].Microseconds <= 0 || timings[2].Spans != nil {
		t.Errorf("on the host: got %v, %v", timings, err)
	}
}

func TestSplitCalls(t *testing.T) {
	mark := func(at float64) event { return event{"spin_kernel", 13, at, at + 1} }
	events := []event{mark(0), mark(2), mark(4), mark(90), {"long", 8, 10, 60}, {"short", 7, 20, 30}}
	byCall, err := splitCalls(events, 1)
	must(t, err)
	wantText(t, fmt.Sprint(byCall), "[[{long 8 10 60} {short 7 20 30}]]")
	if _, err := splitCalls(events[1:], 1); failure.KindOf(err) != failure.Machine {
		t.Errorf("with a marker lost: got %v", err)
	}
}

func TestTheHoldIsNoPartOfACall(t *testing.T) {
	hold := event{"spin_kernel", 7, 0, 1000}
	if _, err := summarize([]event{hold, {"spin_kernel", 7, 1001, 1002}}, true, false); !errors.Is(err, ErrNoDeviceWork) {
		t.Errorf("with no work: got %v", err)
	}
	// What follows the work after a broken hold is the host's delay, and else it is work that was not recorded.
	for isBroken, want := range map[bool]float64{true: 10, false: 110} {
		timing, err := summarize([]event{hold, {"work", 7, 1001, 1011}, {"spin_kernel", 7, 1111, 1112}}, true, isBroken)
		if err != nil || timing.Microseconds != want || timing.HoldBroken != isBroken {
			t.Errorf("broken is %v: got %+v, %v", isBroken, timing, err)
		}
	}
}
