package telemetry

import (
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"cudakit/internal/base/failure"
	"cudakit/internal/testkit/nvmltest"
)

const (
	childVariable = "CUDAKIT_TEST_NVML_CHILD"
	someUUID      = "GPU-11111111-2222-3333-4444-555555555555"
)

// withFake runs a subtest in a process of its own, bound to a fake library. A call that reaches a
// missing symbol kills that process, which fails the subtest. One with "container" in its name is
// taken to run in one.
func withFake(t *testing.T, name string, config nvmltest.Config, test func(t *testing.T, m *Monitor)) {
	t.Run(name, func(t *testing.T) {
		if os.Getenv(childVariable) != "" {
			InContainer = func() bool { return strings.Contains(name, "container") }
			test(t, Open())
			return
		}
		t.Parallel()
		pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
		child := exec.Command(os.Args[0], "-test.run="+pattern, "-test.v", "-test.timeout=1m")
		child.Env = append(os.Environ(), childVariable+"=1", LibraryVariable+"="+nvmltest.Build(t, config),
			"GORACE=atexit_sleep_ms=0")
		if output, err := child.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
			t.Fatalf("%v\n%s", err, output)
		}
	})
}

func oneGPU(gpu nvmltest.GPU) nvmltest.Config { return nvmltest.Config{GPUs: []nvmltest.GPU{gpu}} }

func asJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func wantJSON(t *testing.T, value any, want string) {
	t.Helper()
	if got := asJSON(t, value); got != strings.Join(strings.Fields(want), "") {
		t.Errorf("got %s, want %s", got, want)
	}
}

// countKnown checks that each reading has a value or a reason, never both, and counts the values.
func countKnown(t *testing.T, readings Readings) (known int) {
	t.Helper()
	var fields map[string]any
	if err := json.Unmarshal([]byte(asJSON(t, readings.NVML)), &fields); err != nil {
		t.Fatal(err)
	}
	delete(fields, "unknown")
	for key, value := range fields {
		if reason := readings.Unknown[key]; (value == nil) == (reason == "") {
			t.Errorf("%s is %v, with the reason %q", key, value, reason)
		}
		if value != nil {
			known++
		}
	}
	if known+len(readings.Unknown) != len(fields) {
		t.Errorf("a reason has no reading: %v", readings.Unknown)
	}
	return known
}

func wantMachineError(t *testing.T, err error, cause string) {
	t.Helper()
	if failure.KindOf(err) != failure.Machine || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "; ") {
		t.Errorf("got %v, want a machine failure with %q and a remedy", err, cause)
	}
}
