package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"cudakit/internal/cli"
	"cudakit/internal/launch"
	"cudakit/internal/testkit/devicetest"
	"cudakit/internal/testkit/fakegpu"
	"cudakit/internal/toolkit/nvcc"
	"cudakit/internal/toolkit/telemetry"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"cudakit": func() { os.Exit(cli.Main(os.Args[1:], selectForTest)) }})
}

// selectForTest keeps `auto` off the GPU outside the GPU suite, and applies $FAULTS. With $PLAYED,
// and no real GPU, a file is compiled and Go plays its kernels.
func selectForTest(name string) (launch.Backend, string, error) {
	if os.Getenv("PLAYED") != "" && !devicetest.OnGPU {
		return fakegpu.Backend(playedKernels()), "", takeCapturedAddress()
	}
	if name == "auto" && !devicetest.OnGPU {
		name = launch.CPUName
	}
	backend, notice, err := launch.Select(name)
	if faults := os.Getenv("FAULTS"); err == nil && faults != "" {
		parsed := devicetest.ParseFaults(faults)
		backend = devicetest.Faulty(backend, parsed)
		if parsed.GPU {
			telemetry.InContainer = func() bool { return parsed.Container }
		}
	}
	return backend, notice, err
}

// TestScripts runs testdata/script/*.txtar. Beside testscript's own, scripts have the conditions
// [gpu], [hopper], [nvcc], [numpy], [torch], [triton] and [cupy], $REPO for the repository's root, $NVCC, and the
// commands `exits`, `json` and `says`.
func TestScripts(t *testing.T) {
	scripts, _ := filepath.Glob("testdata/script/*.txtar")
	runScripts(t, scripts...)
}

// TestScriptsAlone runs one at a time those that need the GPU to themselves: another program can break a hold.
func TestScriptsAlone(t *testing.T) {
	scripts, _ := filepath.Glob("testdata/alone/*.txtar")
	for _, script := range scripts {
		t.Run("alone", func(t *testing.T) { runScripts(t, script) })
	}
}

func runScripts(t *testing.T, scripts ...string) {
	devicetest.Backend(t)
	repo, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Files: scripts,
		Setup: func(env *testscript.Env) error {
			env.Setenv("REPO", repo)
			env.Setenv("CUDAKIT_CACHE_DIR", filepath.Join(env.WorkDir, ".cache"))
			if compiler, err := nvcc.Find(); err == nil {
				env.Setenv("NVCC", compiler.Path)
			}
			for _, name := range []string{"CUDAKIT_NVCC", "CUDA_HOME", "CUDA_VISIBLE_DEVICES", "LD_LIBRARY_PATH", "CUDAKIT_PYTHON"} {
				if value, set := os.LookupEnv(name); set {
					env.Setenv(name, value)
				}
			}
			return nil
		},
		Condition: condition,
		Cmds:      map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "json": jsonValue, "says": says, "capture-paced": capturePaced, "capture-as": captureAs},
	})
}

func condition(name string) (bool, error) {
	switch name {
	case "gpu":
		return devicetest.OnGPU, nil
	case "hopper":
		backend, _, _ := selectForTest("auto")
		devices, err := backend.Devices()
		return err == nil && devices[0].GPU && devices[0].Major == 9, nil
	case "numpy", "torch", "triton", "cupy":
		return exec.Command(cmp.Or(os.Getenv("CUDAKIT_PYTHON"), "python3"), "-c", "import "+name).Run() == nil, nil
	case "nvcc":
		_, err := nvcc.Find()
		return err == nil, nil
	}
	return false, fmt.Errorf("unknown condition %q", name)
}

// exits CODE COMMAND... runs a command and requires that exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// says PATTERN is `stdout` for text that may be wrapped.
func says(ts *testscript.TestScript, negated bool, args []string) {
	text := strings.Join(strings.Fields(ts.ReadFile("stdout")), " ")
	if regexp.MustCompile(args[0]).MatchString(text) == negated {
		ts.Fatalf("want match=%v with %s", !negated, args[0])
	}
}

// json FILE PATH PATTERN requires strict JSON in which the value at a path such as results.0.status,
// written compactly and a string without its quotes, wholly matches a pattern. # is an array's length.
func jsonValue(ts *testscript.TestScript, negated bool, args []string) {
	var value any
	decoder := json.NewDecoder(strings.NewReader(ts.ReadFile(args[0])))
	decoder.UseNumber()
	ts.Check(decoder.Decode(&value))
	for _, step := range strings.Split(args[1], ".") {
		found := false
		switch node := value.(type) {
		case map[string]any:
			value, found = node[step]
		case []any:
			if i, err := strconv.Atoi(step); step == "#" {
				value, found = len(node), true
			} else if err == nil && i < len(node) {
				value, found = node[i], true
			}
		}
		if !found {
			ts.Fatalf("%s has no %s", args[0], args[1])
		}
	}
	text, isString := value.(string)
	if !isString {
		compact, err := json.Marshal(value)
		ts.Check(err)
		text = string(compact)
	}
	if regexp.MustCompile("^(?s:"+args[2]+")$").MatchString(text) == negated {
		ts.Fatalf("%s is %s; want match=%v with %s", args[1], text, !negated, args[2])
	}
}
