package smoke

import (
	"strings"
	"testing"
	"time"

	"cudakit/internal/base/failure"
	"cudakit/internal/result/record"
)

func runWith(t *testing.T, program string, args ...string) (*record.Record, error) {
	r := &record.Record{}
	return r, Run(t.Context(), Options{Timeout: time.Second}, append([]string{program}, args...), r, nil)
}

func TestAChildThatSaysNothingFails(t *testing.T) {
	for want, command := range map[string][]string{
		"its process died (exit status 0)":               {"/bin/true"},
		"its process died (exit status 2: last; of all)": {"/bin/sh", "-c", "seq 100000 >&2; echo 'last; of all' >&2; exit 2"},
		"its process died (signal: killed)":              {"/bin/sh", "-c", "kill -9 $$"},
		"its process could not be started":               {"/no/such/program"},
	} {
		r, err := runWith(t, command[0], command[1:]...)
		if failure.KindOf(err) != failure.Machine || !strings.HasPrefix(r.Checks[0].Detail, want) || r.Checks[1].Status != record.Skip {
			t.Errorf("want %q, got %v with %+v", want, err, r.Checks)
		}
	}
}

// No test can put a process beyond SIGKILL. But while a grandchild holds its pipes, waiting for it
// blocks just the same.
func TestAChildThatCannotBeReapedDoesNotHoldTheParent(t *testing.T) {
	start := time.Now()
	r, err := runWith(t, "/bin/sh", "-c", "setsid sleep 8 & wait")
	if failure.KindOf(err) != failure.Timeout || time.Since(start) > 7*time.Second {
		t.Errorf("got %v after %v", err, time.Since(start))
	}
	if len(r.Warnings) != 1 || !strings.Contains(r.Warnings[0].Text, "stuck in the driver") {
		t.Errorf("warnings are %q", r.Warnings)
	}
}
