package pyref

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cudakit/internal/base/failure"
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
	must(t, os.WriteFile(filepath.Join(filepath.Dir(path), "sibling.py"), []byte("N = 3"), 0o600))
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("json.py", []byte("raise ValueError"), 0o600))
	var log strings.Builder
	ctx, cancel := context.WithCancel(t.Context())
	p, err := Start(ctx, path, "f", 0, &log)
	cancel()
	must(t, err)
	wantText(t, called(t, p)+called(t, p), "i64[] [3]i64[] [3]")
	_, err = p.Time(t.Context(), launch.Batch{Calls: 1})
	wantFailure(t, err, failure.Input, ErrNoDeviceWork.Error())
	p.Close()
	wantText(t, log.String(), "imported once\ncalled\ncalled\n")
}

func TestFailuresToStart(t *testing.T) {
	start := func(path string) error {
		_, err := Start(t.Context(), path, "f", -1, io.Discard)
		return err
	}
	for source, cause := range map[string]string{
		"from os import getcwd\ndef g(): pass\ndef h(): pass": "no function named 'f'; choose from g, h",
		"def f(:":                "SyntaxError",
		"import absent_module":   "or set CUDAKIT_PYTHON",
		"import sys; sys.exit()": "sys.exit(None)",
		"import os; os._exit(0)": "ended without a result (exit status 0)",
	} {
		wantFailure(t, start(save(t, source)), failure.Input, cause)
	}
	path := save(t, "def f(): pass")
	wantFailure(t, start(path+"x"), failure.Input, "no such file")
	wantFailure(t, start(filepath.Dir(path)), failure.Input, "not a file")
	hidden := filepath.Dir(save(t, ""))
	must(t, os.WriteFile(hidden+"/numpy.py", []byte("raise ModuleNotFoundError('No module named numpy')"), 0o600))
	t.Setenv("PYTHONPATH", hidden)
	wantFailure(t, start(path), failure.Input, "numpy; install it for")
	t.Setenv("CUDAKIT_PYTHON", filepath.Join(hidden, "python"))
	wantFailure(t, start(path), failure.Input, "install Python 3")
}

func TestTracebackHasOnlyTheUsersFrames(t *testing.T) {
	p := started(t, save(t, `import json
def parse():
    return json.loads("{")
def f(bad):
    try:
        return parse() if bad else 1
    except ValueError as error:
        raise RuntimeError("100% wrong") from error
`), -1)
	_, err := p.Call(t.Context(), []Value{{Name: "bad", Scalar: true}})
	wantFailure(t, err, failure.Input, "ref.py:f failed: RuntimeError: 100% wrong\n", "line 3, in parse", `json.loads("{")`)
	if text := err.Error(); strings.Count(text, `File "`) != 3 || strings.Count(text, `ref.py", line`) != 3 {
		t.Errorf("got %s", text)
	}
	wantText(t, called(t, p, Value{Name: "bad", Scalar: false}), "i64[] [1]")
}

func TestCrash(t *testing.T) {
	// The forked child holds the pipes open.
	p := started(t, save(t, "import os, time\ndef f():\n  time.sleep(600) if os.fork() == 0 else os.kill(os.getpid(), 9)"), -1)
	for range 2 {
		_, err := p.Call(t.Context(), nil)
		wantFailure(t, err, failure.Input, "signal: killed")
	}
}

const endless = "import time\ndef f():\n  print('running')\n  time.sleep(600)"

func TestContextKills(t *testing.T) {
	p := started(t, save(t, endless), -1)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := p.Call(ctx, nil)
	wantFailure(t, err, failure.Timeout, "time limit")
	if p.Alive() {
		t.Error("Python still runs")
	}
	ctx, cancel = context.WithCancel(t.Context())
	cancel()
	_, err = Start(ctx, save(t, endless+"\nf()"), "f", -1, io.Discard)
	wantFailure(t, err, failure.Interrupted, "stopped")
}

func TestPythonDiesWithItsParent(t *testing.T) {
	if path := os.Getenv("PYREF_TEST_PARENT"); path != "" {
		p, err := Start(t.Context(), path, "f", -1, os.Stdout)
		must(t, err)
		called(t, p)
	}
	parent := exec.Command(os.Args[0], "-test.run", t.Name())
	parent.Env = append(os.Environ(), "PYREF_TEST_PARENT="+save(t, endless))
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
