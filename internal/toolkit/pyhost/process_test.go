package pyhost

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cudakit/internal/base/tool"
	"cudakit/internal/launch"
)

func TestImporting(t *testing.T) {
	// As a Windows editor saves it.
	path := save(t, "\ufeff"+strings.ReplaceAll(`import os, dataclasses, sibling
print("imported once")
@dataclasses.dataclass
class C:
    n: "int"
def f():
    os.write(1, b"called\n")
    return sibling.N
if __name__ == "__main__":
    import torch
    print("main")
`, "\n", "\r\n"))
	sibling := filepath.Join(filepath.Dir(path), "sibling.py")
	must(t, os.WriteFile(sibling, []byte("N = 2"), 0o600))
	must(t, exec.Command(tool.Python(), "-m", "py_compile", sibling).Run())
	// An edit within the second, which Python's own cache would miss.
	before, err := os.Stat(sibling)
	must(t, errors.Join(err, os.WriteFile(sibling, []byte("N = 3"), 0o600), os.Chtimes(sibling, time.Time{}, before.ModTime())))
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("json.py", []byte("raise ValueError"), 0o600))

	var log strings.Builder
	f := found(t, path, Options{Log: &log})
	wantText(t, f.Library+" "+strings.Join(f.Imports, " "), "numpy "+path+" "+sibling)
	wantText(t, called(t, f, withArrays())+called(t, f, Call{Mode: Check}), "[0] i64[] [3][0] i64[] [3]")
	f.Process.Close()
	wantText(t, log.String(), "imported once\ncalled\n")
}

func TestAFileOfAPackageAndItsWorkers(t *testing.T) {
	folder := filepath.Join(filepath.Dir(save(t, "")), "package")
	must(t, os.Mkdir(folder, 0o700))
	for name, text := range map[string]string{"__init__.py": "", "sizes.py": "N = -4", "op.py": `import multiprocessing
from .sizes import N
def f():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(abs, [N])`} {
		must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	wantText(t, called(t, found(t, filepath.Join(folder, "op.py"), Options{}), withArrays()), "[0] i64[] [4]")
}

func TestFailuresToImport(t *testing.T) {
	for source, cause := range map[string]string{
		"from os import getcwd\ndef g(): pass\ndef h(): pass": "no function named 'f'; choose from g, h",
		"def f(:":                "SyntaxError",
		"import absent_module":   "or set CUDAKIT_PYTHON",
		"import sys; sys.exit()": "sys.exit(None)",
		"import os; os._exit(0)": "Python ended (exit status 0)",
	} {
		path := save(t, source)
		_, err := started(t, Options{}).Find(Name{File: path, Name: "f"}, AsReference)
		wantFailure(t, err, cause)
	}
	for python, cause := range map[string]string{"/no/python": "install Python 3", "true": "is no Python that cudakit can use"} {
		t.Setenv(tool.PythonVariable, python)
		_, err := Start(t.Context(), Options{Cache: t.TempDir()})
		wantFailure(t, err, cause)
	}
}

func TestTracebackHasOnlyTheUsersFrames(t *testing.T) {
	f := found(t, save(t, `import json
def parse():
    return json.loads("{")
def f(bad):
    try:
        return parse() if bad else 1
    except ValueError as error:
        raise RuntimeError("100% wrong") from error
`), Options{})
	_, err := f.Call(Call{Mode: Refer, Arguments: []Argument{Scalar("bad", true)}})
	wantFailure(t, err, "RuntimeError: 100% wrong\n", "line 3, in parse", `json.loads("{")`)
	if text := err.Error(); strings.Count(text, `File "`) != 3 || strings.Count(text, `ref.py", line`) != 3 || launch.KillsContext(err) {
		t.Errorf("got %s", text)
	}
	wantText(t, called(t, f, Call{Mode: Refer, Arguments: []Argument{Scalar("bad", false)}}), "[0] i64[] [1]")
}

func TestEachFileHasItsOwnPrecision(t *testing.T) {
	need(t, "torch")
	const report = "def f(): return torch.get_float32_matmul_precision() != 'highest', torch.backends.cudnn.allow_tf32, torch.ones(1).dtype == torch.half"
	p := started(t, Options{})
	plain, err := p.Find(Name{File: save(t, "import torch\n"+report), Name: "f"}, AsReference)
	must(t, err)
	fast, err := p.Find(Name{File: save(t, "import torch\ntorch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = True\ntorch.set_default_dtype(torch.half)\n"+report), Name: "f"}, AsCandidate)
	must(t, err)
	for range 2 {
		wantText(t, called(t, plain, withArrays()), "[0] bool[] [0], [1] bool[] [0], [2] bool[] [0]")
		wantText(t, called(t, fast, withArrays()), "[0] bool[] [1], [1] bool[] [1], [2] bool[] [1]")
	}
}

func TestCrash(t *testing.T) {
	// The forked child holds the pipes open.
	f := found(t, save(t, "import os, time\ndef f():\n  time.sleep(600) if os.fork() == 0 else os.kill(os.getpid(), 9)"), Options{})
	for range 2 {
		_, err := f.Call(withArrays())
		wantFailure(t, err, "signal: killed")
		if !launch.KillsContext(err) {
			t.Error("the worker would go on")
		}
	}
}

const endless = "import time\ndef f():\n  print('running')\n  time.sleep(600)"

func TestAnInterruptKills(t *testing.T) {
	path := save(t, endless+"\nf()")
	ctx, cancel := context.WithCancel(t.Context())
	p, err := Start(ctx, Options{Ordinal: -1, Cache: t.TempDir()})
	must(t, err)
	cancel()
	if _, err := p.Find(Name{File: path, Name: "f"}, AsReference); !errors.Is(err, context.Canceled) || p.Alive() {
		t.Errorf("got %v, want the context's error and no process", err)
	}
}

func TestPythonDiesWithItsParent(t *testing.T) {
	if path := os.Getenv("PYHOST_TEST_PARENT"); path != "" {
		called(t, found(t, path, Options{Log: os.Stdout}), withArrays())
	}
	parent := exec.Command(os.Args[0], "-test.run", t.Name())
	parent.Env = append(os.Environ(), "PYHOST_TEST_PARENT="+save(t, endless), "TMPDIR="+t.TempDir())
	out, err := parent.StdoutPipe()
	must(t, err)
	must(t, parent.Start())
	line, _ := bufio.NewReader(out).ReadString('\n')
	wantText(t, line, "running\n")
	must(t, parent.Process.Kill())
	// Python shares this pipe, so it ends only when Python has.
	must(t, out.(*os.File).SetReadDeadline(time.Now().Add(time.Minute)))
	_, err = io.ReadAll(out)
	must(t, err)
	_ = parent.Wait()
}
